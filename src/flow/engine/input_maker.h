// Makes a model's input of a frame: on its GPU if that can be done, and else as a benchmark does.
#pragma once

#include "flow/nodes/frame.h"
#include "runtime/gpu_frames.h"
#include "tasks/task.h"

namespace headroom::flow {

class InputMaker {
 public:
  // `usual` is a whole batch on the host. `gpu` is null, with a reason if the model is on one.
  InputMaker(const ImageInput& how, const Tensor& usual, GpuFrames* gpu, Text reason);

  // At the batch size, and on the host.
  const Tensor& host_input() const { return usual_; }
  bool uses_gpu() const { return gpu_ != nullptr; }
  const Text& reason() const { return reason_; }

  // `pixels` is null if the frame is not on this GPU yet.
  void begin(const Image& image, GpuFrames::Buffer pixels);
  void end() { pixels_.reset(); }
  Scene::Fitted fit();
  Tensor cut(std::span<const Warp> crops);

 private:
  void resample(const GpuFrames::Recipe& recipe, int64_t slot);
  // Gives the GPU up unless its first input is the CPU's, which `write` makes.
  bool agrees(const InputRecipe& recipe, const Tensor& on_host, const std::function<void()>& write);

  const ImageInput& how_;
  Tensor usual_;
  GpuFrames* gpu_;
  Text reason_;
  bool is_checked_ = false;

  const Image* image_ = nullptr;
  GpuFrames::Buffer pixels_;
  // These are for frames of one size.
  Size fitted_size_;
  Tensor fitted_;
  Tensor on_gpu_;
  std::optional<GpuFrames::Recipe> recipe_;
};

}  // namespace headroom::flow
