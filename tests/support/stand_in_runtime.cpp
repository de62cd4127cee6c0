// A runtime that copies its input to its output, on any device, and misbehaves on request: the
// model's file holds one word that says how. A second, `picture`, makes it take one of 2x2 pixels.
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "common/runtime_table.h"

namespace headroom::plugin {
namespace {

class StandIn {
 public:
  StandIn(const Json& request, const HeadroomStream* stream)
      : device_(stream != nullptr ? "cuda:" + std::to_string(stream->device) : "cpu") {
    std::string takes;
    std::ifstream(request.at("model").get<std::string>()) >> fault_ >> takes;
    if (takes == "picture") {
      input_shape_ = {1, 3, 2, 2};
      shape_[1] = strides_[0] = 12;
    }
    std::puts("a vendor's banner");
    std::fflush(stdout);
    if (fault_ == "aborts-on-load") crash();
  }

  template <typename Work>
  static void translating_errors(const Work& work) {
    work();
  }

  Json describe() const {
    return {{"runtime", {{"version", "0"}, {"device", device_}, {"tf32", true}}},
            {"inputs", {{{"name", "x"}, {"type", "float32"}, {"example_shape", input_shape_}}}},
            {"can_capture", device_ != "cpu"}};
  }

  void set_inputs(std::span<const HeadroomTensor> inputs) {
    const auto* values = static_cast<const float*>(inputs[0].data);
    if (!frozen_) values_.assign(values, values + shape_[1]);
  }

  void enqueue() {
    using namespace std::chrono_literals;
    std::this_thread::sleep_for(1ms);
    if (++runs_ < 50) return;
    if (fault_ == "aborts") crash();
    if (fault_ == "fails") throw std::runtime_error("the device fell off the bus");
    if (fault_ == "hangs") std::this_thread::sleep_for(1h);
  }

  std::vector<HeadroomTensor> outputs(bool /*to_host*/) {
    return {{"y", 1, HEADROOM_HOST, 2, shape_.data(), strides_.data(), values_.data()}};
  }

  void capture() {
    if (fault_ == "cannot-capture") throw std::runtime_error("it waits for the host");
    frozen_ = fault_ == "freezes-input";
  }

  static Json end_profile() { return Json::array(); }

 private:
  [[noreturn]] static void crash() {
    std::fputs("assertion 'tensor != null' failed\n", stderr);
    std::abort();
  }

  std::string device_;
  std::string fault_;
  std::vector<int64_t> input_shape_ = {1, 8};
  std::vector<int64_t> shape_ = {1, 8};
  std::vector<int64_t> strides_ = {8, 1};
  std::vector<float> values_;
  int runs_ = 0;
  bool frozen_ = false;
};

// Returns the table as the first release's header lays it out: the version and eight functions. A
// page that cannot be read follows it.
const HeadroomRuntimeApi* released_table() {
  constexpr size_t bytes = 9 * sizeof(void*);
  static_assert(offsetof(HeadroomRuntimeApi, end_profile) == bytes - sizeof(void*));
  HeadroomRuntimeApi table = *RuntimeTable<StandIn>::get();
  table.abi_version = 1;
  const size_t page = getpagesize();
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0) std::abort();
  return static_cast<HeadroomRuntimeApi*>(std::memcpy(pages + page - bytes, &table, bytes));
}

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  static const HeadroomRuntimeApi* const table = headroom::plugin::released_table();
  return table;
}
