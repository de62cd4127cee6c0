#pragma once

#include <memory>

#include "common/cuda_driver.h"

namespace headroom::plugin {

// Memory that only grows: on the device, or pinned on the host.
class Buffer {
 public:
  explicit Buffer(bool on_host) : on_host_(on_host), data_(nullptr, on_host ? free_host : free) {}

  // Growing loses the contents. Never null, since TensorRT wants an address for an empty tensor.
  void* reserve(size_t bytes) {
    if (data_ != nullptr && bytes <= capacity_) return data();
    data_.reset();
    capacity_ = bytes > 0 ? bytes : 1;
    data_.reset(on_host_ ? allocate_host(capacity_) : allocate(capacity_));
    return data();
  }

  void* data() const { return data_.get(); }
  bool on_host() const { return on_host_; }

 private:
  static void* allocate(size_t bytes) {
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, bytes);
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
  static void* allocate_host(size_t bytes) {
    void* address = nullptr;
    CU(cuMemAllocHost, &address, bytes);
    return address;
  }
  static void free(void* data) { CU_FUNCTION(cuMemFree)(reinterpret_cast<CUdeviceptr>(data)); }
  static void free_host(void* data) { CU_FUNCTION(cuMemFreeHost)(data); }

  bool on_host_;
  size_t capacity_ = 0;
  std::unique_ptr<void, void (*)(void*)> data_;
};

}  // namespace headroom::plugin
