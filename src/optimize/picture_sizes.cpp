#include "base/interrupt.h"
#include "measure/input_provider.h"
#include "optimize/examples.h"

namespace headroom {

bool has_bounded_size(const Job& job) {
  return job.model_wrapper.parameters.get<std::string>("resize_mode") != "native";
}

std::optional<Shape> varying_size(Job job, const std::vector<TensorSpec>& declared) {
  if (!signature_of(job.model_wrapper).takes(image_value) || declared.empty()) return {};
  job.batch = {};
  InputProvider provider(job);
  provider.fit(declared);
  if (provider.selection() == nullptr || !provider.pipeline()->varies_shape()) return {};
  const Shape& shape = provider.inputs()[0].shape;
  return shape[1] <= 3 ? Shape{shape[2], shape[3]} : Shape{shape[1], shape[2]};
}

ShapeRange range_of_shapes(Job job, const std::vector<TensorSpec>& declared, bool any_picture,
                           std::span<const std::array<int, 2>> coming, Progress& progress) {
  job.batch = {};
  InputProvider provider(job);
  provider.fit(declared);
  const Shape first = provider.inputs().at(0).shape;
  ShapeRange range{first, first, first};
  const auto blank = [](Size size) {
    return LoadedSample{{}, {image_value, share(Image(size.width, size.height, 1))}};
  };
  const auto widen = [&](const LoadedSample& sample, bool may_grow) {
    const Shape shape = provider.pipeline()->shapes_for(sample).at(0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      range.least[axis] = std::min(range.least[axis], shape[axis]);
      if (may_grow) range.most[axis] = std::max(range.most[axis], shape[axis]);
    }
    return shape;
  };
  if (any_picture) {
    // An engine's memory follows its largest shape, so only the lower bound is generous.
    if (coming.empty() || has_bounded_size(job)) {
      for (const Size picture : {Size{1920, 1080}, Size{1080, 1920}}) widen(blank(picture), true);
    }
    for (const Size picture : {Size{256, 64}, Size{64, 256}, Size{4096, 1024}, Size{1024, 4096}})
      widen(blank(picture), false);
  }
  if (provider.selection() != nullptr) {
    provider.selection()->for_each([&](const Sample& sample) {
      throw_if_interrupted();
      progress.update("Reading the pictures' sizes", {});
      if (widen(load_sample(sample), true) != first) range.usual.clear();
      return true;
    });
  }
  for (size_t i = 0; i < coming.size(); ++i) {
    const Shape shape = widen(blank({coming[i][0], coming[i][1]}), true);
    range.usual = i == 0 || shape == range.usual ? shape : Shape();
  }
  if (range.least == range.most && has_bounded_size(job)) return range;
  // TensorRT fixes a side whose bounds are equal, and pictures would then be stretched to it.
  const size_t height = range.least[1] <= 3 ? 2 : 1;
  const int64_t step =
      job.model_wrapper.parameters.find_if_declared<int64_t>("size_multiple").value_or(1);
  for (const size_t side : {height, height + 1}) {
    if (range.least[side] == range.most[side]) range.most[side] += step > 1 ? step : 32;
  }
  return range;
}

}  // namespace headroom
