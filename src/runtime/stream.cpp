#include "runtime/stream.h"

#include "base/cuda.h"

namespace headroom {

Stream::Stream(Device device, int priority) : device_(device) {
  if (!device.is_cuda()) return;
  cuda_ = &cuda_api();
  if (priority == 0) {
    call_plugin(cuda_->create_stream, device.index, &native_);
  } else {
    call_plugin(cuda_queue_api().create_stream, device.index, priority, &native_);
  }
}

Stream::~Stream() {
  if (cuda_ != nullptr) cuda_->destroy_stream(&native_);
}

void Stream::synchronize_cuda() const { call_plugin(native_.synchronize, native_.handle); }

}  // namespace headroom
