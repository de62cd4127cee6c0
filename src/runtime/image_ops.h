// Makes a graph's input from pictures, on the GPU where it can and otherwise on the CPU. The two
// give the same values, which is checked on the first picture.
#pragma once

#include "media/image/warp.h"
#include "media/value.h"
#include "runtime/gpu_queue.h"
#include "runtime/graph.h"
#include "runtime/image_input.h"

namespace headroom {

struct Crop {
  SharedImage image;
  Warp warp;
};

// Both operations take at most a batch, and return a tensor that lasts until the next call with the
// same `format` and `graph`. They lap an upload, and leave the rest to the caller's next lap.
class ImageOps {
 public:
  struct Fitted {
    Tensor input;
    // These say where each picture lies in the input.
    std::vector<Placement> placements;
  };

  explicit ImageOps(Runner& runner) : runner_(runner) {}

  Fitted fit(const ImageInput& format, Graph& graph, std::span<const SharedImage> images);
  Tensor crop(const ImageInput& format, Graph& graph, std::span<const Crop> crops);
  // Lets go of the pictures that were uploaded for the last batch.
  void end_batch() { uploads_.clear(); }

  // Returns whether a colour picture would be made into this graph's input on the GPU.
  bool uses_gpu(const ImageInput& format, Graph& graph);
  // Returns why it would not, if the model runs on a GPU.
  const Text& cpu_reason() const { return cpu_reason_; }
  void give_up_gpu(std::string reason) { cpu_reason_ = std::move(reason); }

 private:
  // These are kept from call to call, since fresh pages cost more than preprocessing does.
  struct Buffers {
    Tensor on_host;
    size_t host_bytes = 0;
    Tensor on_gpu;
    // These are for the last batch's sizes, which a camera's next batch has too.
    std::vector<std::pair<Size, HeadroomResampledPicture>> plans;
    HeadroomResampling resampling{};
    GpuQueue::Buffer taps;
    bool is_checked = false;
  };

  Buffers& buffers_for(const ImageInput& format, Graph& graph, Shape shape, bool on_gpu);
  // Uploads the picture if need be, and returns its pixels with their distance from row to row.
  // That is its width unless the caller `takes_part` of a larger picture.
  std::pair<const unsigned char*, int> pixels_on_gpu(const SharedImage& image, bool takes_part);
  void plan_resampling(const ImageInput& format, std::span<const Placement> placements,
                       Buffers& buffers);
  void resample(std::span<const SharedImage> images, const Buffers& buffers);
  Tensor finish_on_gpu(Buffers& buffers, const ImageInput& format,
                       const std::function<Tensor()>& on_cpu);

  Runner& runner_;
  std::map<std::pair<const ImageInput*, const Graph*>, Buffers> buffers_;
  std::map<std::pair<LazyImage, bool>, GpuQueue::Buffer> uploads_;
  Text cpu_reason_;
};

}  // namespace headroom
