// Makes masks of a picture's size from a model's coarse planes, on the CPU or the GPU, wherever the
// planes lie. The two give the same pixels but for rounding.
#pragma once

#include "media/objects/pixel_labels.h"
#include "runtime/gpu_queue.h"

namespace headroom {

struct MaskPlanes {
  // These are one picture's planes. On the host they are float32.
  Tensor values;
  bool channels_last = false;
  MaskGeometry geometry;
  // If this is set, a mask is where the sigmoid of its cells is above a half, and not the cells
  // above 0. That differs where cells are cut off.
  bool takes_sigmoid = false;
};

struct MaskRequest {
  // The mask is the plane `first_plane`, or with weights a mix of as many planes from that one on.
  // All requests of a call have as many weights.
  int64_t first_plane = 0;
  std::span<const float> weights = {};
  // The mask is cut to these pixels of the picture, and its cells are 0 outside `kept`.
  std::optional<Window> pixels = {};
  std::optional<Window> kept = {};
};

// A mask is stable if at least this share of its pixels above `-margin` is above `margin` too.
struct Stability {
  float margin = 0;
  double least = 0;

  bool holds(int64_t sure, int64_t possible) const {
    return possible == 0 || static_cast<double>(sure) / static_cast<double>(possible) >= least;
  }
};

class MaskOps {
 public:
  explicit MaskOps(GpuQueue& gpu) : gpu_(gpu) {}

  // Returns a mask for each request, which has no runs if it is not stable. Any thread may call
  // this with planes on the host.
  std::vector<Mask> draw(const MaskPlanes& planes, std::span<const MaskRequest> requests,
                         Stability stability = {});
  // Returns for each pixel the first of the planes that are greatest there once they are enlarged.
  // `values` has three axes, and at most 65,536 planes. The whole picture must be seen.
  PixelLabels label_pixels(const MaskPlanes& planes);

 private:
  struct GpuScaler {
    MaskScaler scaler;
    GpuQueue::Buffer taps;
  };

  const GpuScaler& gpu_scaler(const MaskGeometry& geometry);
  void draw_some_on_gpu(const MaskPlanes& planes, std::span<const MaskRequest> requests,
                        Stability stability, std::vector<Mask>& masks);

  GpuQueue& gpu_;
  std::vector<GpuScaler> scalers_;
  // The runs of one call's masks are expected to fit in this many.
  unsigned room_ = 1U << 16U;
};

}  // namespace headroom
