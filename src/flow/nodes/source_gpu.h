// A SourceGpu is a source's way to the GPU on which its models run. It stays on the source's
// thread, and keeps to the gate.
#pragma once

#include "base/clock.h"
#include "flow/nodes/gpu_gate.h"
#include "runtime/frame_uploader.h"

namespace headroom::flow {

class SourceGpu {
 public:
  SourceGpu(Device device, GpuGate& gate) : gate_(gate), uploader_(device) {}

  Device device() const { return uploader_.stream().device(); }
  const HeadroomDecoderGpu& for_decoder() const { return for_decoder_; }

  // The decoder has waited this long for models that had the GPU to themselves.
  int64_t waited_ns() const { return waited_ns_; }

  // Calls one of the uploader's functions.
  auto call(auto function, const auto&... arguments) {
    const auto shared = gate_.share();
    return std::invoke(function, uploader_, arguments...);
  }

 private:
  static void enter(void* context) {
    auto& self = *static_cast<SourceGpu*>(context);
    const int64_t start_ns = now_ns();
    self.decoding_ = self.gate_.share();
    self.waited_ns_ += now_ns() - start_ns;
  }
  static void leave(void* context) { static_cast<SourceGpu*>(context)->decoding_.unlock(); }

  GpuGate& gate_;
  FrameUploader uploader_;
  std::shared_lock<std::shared_mutex> decoding_;
  int64_t waited_ns_ = 0;
  HeadroomDecoderGpu for_decoder_{uploader_.stream().native(), enter, leave, this};
};

}  // namespace headroom::flow
