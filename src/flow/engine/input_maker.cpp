#include "flow/engine/input_maker.h"

#include <cmath>

namespace headroom::flow {

InputMaker::InputMaker(const ImageInput& how, const Tensor& usual, GpuFrames* gpu, Text reason)
    : how_(how), usual_(usual.copy_as(usual.type)), gpu_(gpu), reason_(std::move(reason)) {
  if (gpu_ == nullptr) return;
  using enum DataType;
  if (!how.is_colour()) reason_ = "the model takes grey pictures";
  if (usual.type != float32 && usual.type != float16 && usual.type != uint8)
    reason_ = fmt::format("the model takes {}", name_of(usual.type));
  if (reason_) gpu_ = nullptr;
}

void InputMaker::begin(const Image& image, GpuFrames::Buffer pixels) {
  image_ = &image;
  pixels_ = std::move(pixels);
}

void InputMaker::resample(const GpuFrames::Recipe& recipe, int64_t slot) {
  if (!pixels_) pixels_ = gpu_->upload(image_->pixels.data(), image_->pixels.size());
  gpu_->resample(recipe, pixels_, image_->width, on_gpu_, slot);
}

bool InputMaker::agrees(const InputRecipe& recipe, const Tensor& on_host,
                        const std::function<void()>& write) {
  is_checked_ = true;
  write();
  const Tensor made = gpu_->fetch({on_gpu_})[0];
  // OpenCV's own rounding differs by a level between CPUs.
  double level = 0;
  for (const InputRecipe::Channel& channel : recipe.channels)
    level = std::max<double>(level, std::abs(channel.scale));
  for (int64_t i = 0; i < on_host.strides[0]; ++i) {
    const double expected = on_host.get(i);
    if (std::abs(made.get(i) - expected) <= 1.01 * level + 0.002 * std::abs(expected)) continue;
    reason_ =
        fmt::format("the GPU made {} of a value that the CPU makes {}", made.get(i), expected);
    gpu_ = nullptr;
    return false;
  }
  return true;
}

Scene::Fitted InputMaker::fit() {
  const Size size{image_->width, image_->height};
  if (std::exchange(fitted_size_, size) != size) {
    fitted_ = how_.varies() ? how_.allocate(*image_) : usual_;
    recipe_.reset();
  }
  if (gpu_ == nullptr) return {fitted_, how_.write(*image_, fitted_, 0)};

  const Placement placement = how_.placement(size, fitted_);
  if (on_gpu_.shape != fitted_.shape) on_gpu_ = gpu_->upload(fitted_);
  if (!recipe_) recipe_ = gpu_->upload(how_.recipe(placement), placement.input);
  resample(*recipe_, 0);
  const bool is_right = is_checked_ || agrees(how_.recipe(placement), fitted_,
                                              [&] { how_.write(*image_, fitted_, 0); });
  return {is_right ? on_gpu_ : fitted_, placement};
}

Tensor InputMaker::cut(std::span<const Warp> crops) {
  for (int64_t slot = 0; slot < std::ssize(crops); ++slot) {
    const auto write = [&] {
      how_.write_pixels(warp(*image_, how_.size(), crops[slot]), usual_, slot);
    };
    if (gpu_ == nullptr) {
      write();
      continue;
    }
    if (on_gpu_.shape != usual_.shape) on_gpu_ = gpu_->upload(usual_);
    const InputRecipe recipe =
        how_.recipe(plan_warp({image_->width, image_->height}, how_.size(), crops[slot]));
    resample(gpu_->upload(recipe, how_.size()), slot);
    if (!is_checked_) agrees(recipe, usual_, write);
  }
  return gpu_ != nullptr ? on_gpu_ : usual_;
}

}  // namespace headroom::flow
