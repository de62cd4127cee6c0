// The probe plug-in: raw measurements of a GPU. What to measure and what it means is the core's.
//
// measure         request                     reply
// device                                      free_bytes, cache_bytes, max_clock_mhz
// idle_clock                                  clock_mhz
// compile         loops: [requests to come]
// loops           precision, sparse           loops: [{instruction, shape, tops, clock_mhz}]
// gemm            those, and m, n, k, layout  default_ms, searched_ms, algorithm, kernels, ...
// load            those, and seconds          ms for each product, over that time
// bandwidth       bytes: [...]                sizes: [{read, write, copy}], in GB/s
// transfers       bytes                       {pinned_to_device, ...}, in GB/s
// context, calls                              us: {call: [microseconds]}
// virtual_memory  bytes, live_handles         us and reused_us, likewise
// address_space                               largest_bytes, total_bytes, refusal, ...
#include <optional>

#include "common/boundary.h"
#include "headroom/probe_plugin.h"
#include "probe/gemm.h"
#include "probe/measurements.h"

namespace headroom::plugin {
namespace {

class Session {
 public:
  explicit Session(int index) {
    CU(cuInit, 0);
    CU(cuDeviceGet, &device_, index);
  }

  const char* answer(const Json& request) {
    try {
      reply_ = measure(request).dump();
    } catch (const WrongResult& error) {
      reply_ = Json{{"wrong", error.what()}}.dump();
    } catch (...) {
      // A failed kernel spoils its context, so the next measurement gets a new one.
      if (gpu_ && CU_FUNCTION(cuStreamSynchronize)(gpu_->stream()) != CUDA_SUCCESS) close_context();
      throw;
    }
    return reply_.c_str();
  }

 private:
  Json measure(const Json& request) {
    const std::string what = request.at("measure");
    if (what == "context") return time_contexts();
    if (!gpu_) gpu_.emplace(device_);
    Gpu& gpu = *gpu_;
    if (what == "load") return keep_busy(request);
    load_.reset();
    if (what == "device") {
      return {{"free_bytes", gpu.free_bytes()},
              {"cache_bytes", gpu.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)},
              {"max_clock_mhz", gpu.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3}};
    }
    if (what == "idle_clock") return measure_idle_clock(gpu);
    if (what == "compile") return compile_loops(gpu, request);
    if (what == "loops") return measure_loops(gpu, request);
    if (what == "gemm") return measure_gemm(gpu, request);
    if (what == "bandwidth") return measure_bandwidth(gpu, request);
    if (what == "transfers") return measure_transfers(gpu, request);
    if (what == "calls") return measure_calls(gpu);
    if (what == "virtual_memory") return measure_virtual_memory(gpu, request);
    if (what == "address_space") return measure_address_space(gpu);
    throw BadInput("there is no measurement " + what);
  }

  void close_context() {
    load_.reset();
    gpu_.reset();
  }

  Json time_contexts() {
    Json latencies;
    repeat(6, 0, [&] {
      close_context();
      // A library that has run here still holds the context, and taking it again costs nothing.
      unsigned flags = 0;
      int active = 0;
      CU(cuDevicePrimaryCtxGetState, device_, &flags, &active);
      if (active != 0) throw std::runtime_error("a library still holds the context");
      record_us(latencies, "context creation", [&] { gpu_.emplace(device_); });
    });
    return {{"us", latencies}};
  }

  // The operands stay from one call to the next, so that the load has no gaps.
  Json keep_busy(const Json& request) {
    const Work product = [this] { load_->library().enqueue(); };
    if (!load_) {
      load_.emplace(*gpu_, request);
      load_->library().select(0);
      load_->check();
      load_ms_ = gpu_->time_ms(product, 1);
    }
    load_ms_ = gpu_->time_ms(
        product, 1 + static_cast<int>(1e3 * request.at("seconds").get<double>() / load_ms_));
    return {{"ms", load_ms_}};
  }

  CUdevice device_ = 0;
  std::optional<Gpu> gpu_;
  std::optional<Gemm> load_;
  double load_ms_ = 0;
  std::string reply_;
};

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomProbeApi* headroom_probe_plugin() {
  using namespace headroom::plugin;
  static const HeadroomProbeApi table = {
      HEADROOM_PROBE_ABI,
      [](int32_t device, void** session, HeadroomError* error) {
        return guarded(error, [&] { *session = new Session(device); });
      },
      [](void* session) { delete static_cast<Session*>(session); },
      [](void* session, const char* request, const char** reply, HeadroomError* error) {
        return guarded(
            error, [&] { *reply = static_cast<Session*>(session)->answer(Json::parse(request)); });
      },
  };
  return &table;
}
