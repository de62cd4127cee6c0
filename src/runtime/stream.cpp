#include "runtime/stream.h"

#include "core/cuda.h"

namespace headroom {

Stream::Stream(Device device) : device_(device) {
  if (!device.is_cuda()) return;
  cuda_ = &cuda_api();
  call_plugin(cuda_->create_stream, device.index, &native_);
}

Stream::~Stream() {
  if (cuda_ != nullptr) cuda_->destroy_stream(&native_);
}

void Stream::synchronize_cuda() const { call_plugin(native_.synchronize, native_.handle); }

}  // namespace headroom
