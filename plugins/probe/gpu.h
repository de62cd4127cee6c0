// A context and stream to measure on, and owners for CUDA's handles.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/compiler.h"
#include "common/cuda_driver.h"
#include "probe/memory_source.h"

namespace headroom::plugin {

using Json = nlohmann::ordered_json;
using Work = std::function<void()>;

// The one owner of a handle. It converts to it, and `&owner.value` receives it.
template <typename Handle>
class Owner {
 public:
  template <typename Release>
  explicit Owner(Release release) : release_(release) {}
  Owner(Owner&& other) noexcept
      : value(std::exchange(other.value, {})), release_(std::move(other.release_)) {}
  Owner& operator=(Owner&&) = delete;
  ~Owner() {
    if (value != Handle{}) release_(value);
  }
  operator Handle() const { return value; }

  Handle value{};

 private:
  std::function<void(Handle)> release_;
};

using Buffer = Owner<CUdeviceptr>;

Buffer allocate(size_t bytes);
Owner<CUevent> make_event(unsigned flags = CU_EVENT_DEFAULT);

// Microseconds on the host's clock.
template <typename Call>
double host_us(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

class Module {
 public:
  // Machine code or PTX.
  explicit Module(const std::string& image);
  CUfunction function(const char* name) const;

 private:
  Owner<CUmodule> module_;
};

class Gpu {
 public:
  explicit Gpu(CUdevice device);

  CUdevice device() const { return device_; }
  CUstream stream() const { return stream_; }
  int attribute(CUdevice_attribute which) const { return device_attribute(device_, which); }
  int capability() const;
  int sm_count() const { return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); }
  size_t free_bytes() const;
  void synchronize() const { CU(cuStreamSynchronize, stream_); }

  // As in "nvrtc". All come from one major version of CUDA, the newest that the driver serves.
  Library toolkit_library(const std::string& name);
  Compiler compiler() { return Compiler(toolkit_library("nvrtc")); }

  // Starts compiling on a thread of its own, unless that has been done. A cold NVRTC is slow.
  std::shared_future<std::string> compiled(const std::string& source);

  template <typename... Args>
  void launch(CUfunction function, unsigned blocks, unsigned threads, Args... args) const {
    void* pointers[] = {&args..., nullptr};
    CU(cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, stream_, pointers, nullptr);
  }
  void upload(CUdeviceptr target, const void* source, size_t bytes) const;
  void download(void* target, CUdeviceptr source, size_t bytes) const;
  Owner<CUgraph> capture(const Work& work) const;

  // The device's time for one of `count` calls in a row.
  double time_ms(const Work& work, int count) const;
  // The best of `bursts` bursts of a few milliseconds: what the device can do before power or heat
  // hold it back.
  double burst_ms(const Work& work, int bursts = 5) const;

 private:
  CUdevice device_;
  Owner<CUcontext> context_;
  Owner<CUstream> stream_;
  int toolkit_major_ = 0;
  std::map<std::string, std::shared_future<std::string>> compiled_;
};

Owner<CUgraphExec> instantiate(CUgraph graph);

}  // namespace headroom::plugin
