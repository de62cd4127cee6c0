#include "runtime/image_ops.h"

#include <cmath>

#include "runtime/runner.h"

namespace headroom {
namespace {

bool is_in_colour(const SharedImage& image) { return image.pixels.channels() == 3; }

// Shapes are fixed, so a short batch is filled up with its last picture.
Tensor filled_up(const Tensor& input, size_t count) {
  const size_t bytes = input.byte_size() / input.shape[0];
  for (size_t slot = count; slot < static_cast<size_t>(input.shape[0]); ++slot)
    std::copy_n(input.data + (count - 1) * bytes, bytes, input.data + slot * bytes);
  return input;
}

HeadroomInput input_of(const InputRecipe& recipe, const Tensor& input) {
  const size_t height_axis = recipe.channels_first ? 2 : 1;
  HeadroomInput made{input.data, static_cast<int>(input.type),
                     static_cast<int>(input.shape[height_axis + 1]),
                     static_cast<int>(input.shape[height_axis]), recipe.channels_first ? 1 : 0};
  for (size_t c = 0; c < recipe.channels.size(); ++c) {
    const InputRecipe::Channel& channel = recipe.channels.at(c);
    made.source[c] = channel.source;
    made.scale[c] = channel.scale;
    made.offset[c] = channel.offset;
    made.padding[c] = channel.padding;
  }
  return made;
}

int64_t pixel_count(const HeadroomInput& input) { return int64_t{input.width} * input.height; }

const HeadroomResampledPicture* plan_for(
    const std::vector<std::pair<Size, HeadroomResampledPicture>>& plans, Size size) {
  const auto* found = find_where(plans, [&](const auto& plan) { return plan.first == size; });
  return found != nullptr ? &found->second : nullptr;
}

}  // namespace

bool ImageOps::uses_gpu(const ImageInput& format, Graph& graph) {
  if (cpu_reason_ || runner_.gpu_kernels() == nullptr) return false;
  using enum DataType;
  const DataType type = graph.inputs().at(format.position).type;
  Text reason;
  if (!graph.session().takes_device_tensors()) reason = "its runtime takes inputs on the host";
  if (!format.is_colour()) reason = "the model takes grey pictures";
  if (type != float32 && type != float16 && type != uint8)
    reason = fmt::format("the model takes {}", name_of(type));
  if (graph.name() == main_graph) cpu_reason_ = reason;
  return !reason;
}

ImageOps::Buffers& ImageOps::buffers_for(const ImageInput& format, Graph& graph, Shape shape,
                                         bool on_gpu) {
  Buffers& buffers = buffers_[{&format, &graph}];
  Tensor& host = buffers.on_host;
  const TensorSpec& spec = graph.inputs().at(format.position);
  shape[0] = graph.batch();
  if (element_count(shape) * size_of(spec.type) > buffers.host_bytes) {
    host = Tensor::allocate(spec.name, spec.type, shape);
    buffers.host_bytes = host.byte_size();
  } else if (host.shape != shape) {
    host.strides = contiguous_strides(shape);
    host.shape = std::move(shape);
  }
  // The slots that a short batch leaves out must hold numbers too.
  if (on_gpu && buffers.on_gpu.shape != host.shape) {
    GpuQueue& gpu = *runner_.gpu_kernels();
    buffers.on_gpu = gpu.allocate_like(host);
    buffers.plans.clear();
    if (host.shape[0] > 1) gpu.clear(buffers.on_gpu.data, host.byte_size());
  }
  return buffers;
}

std::pair<const unsigned char*, int> ImageOps::pixels_on_gpu(const SharedImage& image,
                                                             bool takes_part) {
  const bool is_there = image.on_gpu && image.gpu == runner_.stream().device().index &&
                        (takes_part || image.gpu_width == 0);
  GpuQueue::Buffer& pixels = uploads_[{image.pixels, is_there}];
  if (!pixels) {
    pixels = is_there ? image.on_gpu : runner_.gpu_kernels()->upload(image.pixels);
    if (!is_there) runner_.clock().lap(upload_stage);
  }
  return {reinterpret_cast<const unsigned char*>(*pixels),
          is_there && image.gpu_width > 0 ? image.gpu_width : image.size().width};
}

// The taps of all sizes go up together, since each crop of a batch has its own.
void ImageOps::plan_resampling(const ImageInput& format, std::span<const Placement> placements,
                               Buffers& buffers) {
  const auto is_planned = [&](const Placement& one) {
    return plan_for(buffers.plans, one.image) != nullptr;
  };
  if (all_of(placements, is_planned)) return;
  buffers.plans.clear();
  std::vector<AxisWeights::Tap> taps;
  for (const Placement& placement : placements) {
    if (is_planned(placement)) continue;
    const InputRecipe recipe = format.recipe(placement);
    const auto& [columns, rows, rounding] = recipe.resampling;
    const Window& kept = recipe.kept;
    append(taps, columns.taps);
    append(taps, rows.taps);
    buffers.plans.push_back({placement.image,
                             {.columns = {nullptr, columns.taps_each, kept.size.width, kept.left},
                              .rows = {nullptr, rows.taps_each, kept.size.height, kept.top}}});
    buffers.resampling.rounding = static_cast<int>(rounding);
    buffers.resampling.input = input_of(recipe, buffers.on_gpu);
  }
  buffers.taps = runner_.gpu_kernels()->upload(taps.data(), taps.size() * sizeof taps[0]);
  const auto* next = reinterpret_cast<const int*>(*buffers.taps);
  for (auto& [size, plan] : buffers.plans) {
    for (HeadroomAxisWeights* axis : {&plan.columns, &plan.rows})
      axis->taps = std::exchange(next, next + ptrdiff_t{2} * axis->count * axis->taps_each);
  }
}

void ImageOps::resample(std::span<const SharedImage> images, const Buffers& buffers) {
  for (size_t first = 0; first < images.size(); first += HEADROOM_MAX_CROPS) {
    HeadroomResampling work = buffers.resampling;
    work.input.values = row_of(buffers.on_gpu, static_cast<int64_t>(first)).data;
    int count = 0;
    for (; count < HEADROOM_MAX_CROPS && first + count < images.size(); ++count) {
      const SharedImage& image = images[first + count];
      HeadroomResampledPicture& picture = work.pictures[count];
      picture = *plan_for(buffers.plans, image.size());
      std::tie(picture.pixels, picture.width) = pixels_on_gpu(image, true);
    }
    runner_.gpu_kernels()->launch(work, grid_for(pixel_count(work.input), count));
  }
}

// Gives the GPU up unless its first input is what `on_cpu` makes.
Tensor ImageOps::finish_on_gpu(Buffers& buffers, const ImageInput& format,
                               const std::function<Tensor()>& on_cpu) {
  if (std::exchange(buffers.is_checked, true)) return buffers.on_gpu;
  runner_.clock().leave_out([&] {
    const Tensor expected = on_cpu();
    const Tensor made = runner_.to_host(buffers.on_gpu);
    // Sums in floats may round to the next level.
    const double level = 1.01 * format.largest_step();
    for (int64_t i = 0; i < expected.strides[0] && !cpu_reason_; ++i) {
      const double value = expected.get(i);
      if (!(std::abs(made.get(i) - value) <= level + 0.002 * std::abs(value)))
        give_up_gpu(
            fmt::format("the GPU made {} of a value that the CPU makes {}", made.get(i), value));
    }
  });
  return cpu_reason_ ? buffers.on_host : buffers.on_gpu;
}

ImageOps::Fitted ImageOps::fit(const ImageInput& format, Graph& graph,
                               std::span<const SharedImage> images) {
  const bool on_gpu = uses_gpu(format, graph) && all_of(images, is_in_colour);
  Buffers& buffers = buffers_for(format, graph, format.shape_for(images[0].size()), on_gpu);
  const auto on_cpu = [&] {
    for (int64_t slot = 0; slot < std::ssize(images); ++slot)
      format.write(*images[slot].pixels, buffers.on_host, slot);
    return filled_up(buffers.on_host, images.size());
  };
  Fitted fitted;
  for (const SharedImage& image : images)
    fitted.placements.push_back(format.placement(image.size(), buffers.on_host));
  if (on_gpu) {
    // Uploads come first, since their stage takes all the time until then.
    for (const SharedImage& image : images) pixels_on_gpu(image, true);
    plan_resampling(format, fitted.placements, buffers);
    resample(images, buffers);
  }
  fitted.input = on_gpu ? finish_on_gpu(buffers, format, on_cpu) : on_cpu();
  return fitted;
}

Tensor ImageOps::crop(const ImageInput& format, Graph& graph, std::span<const Crop> crops) {
  const bool on_gpu = uses_gpu(format, graph) && all_of(crops, is_in_colour, &Crop::image);
  Buffers& buffers = buffers_for(format, graph, format.shape(), on_gpu);
  const auto on_cpu = [&] {
    for (int64_t slot = 0; slot < std::ssize(crops); ++slot) {
      const auto& [image, how] = crops[slot];
      format.write_pixels(warp(*image.pixels, format.size(), how), buffers.on_host, slot);
    }
    return filled_up(buffers.on_host, crops.size());
  };
  if (!on_gpu) return on_cpu();
  for (size_t first = 0; first < crops.size(); first += HEADROOM_MAX_CROPS) {
    HeadroomCropping work{
        .input = input_of(format.recipe(), row_of(buffers.on_gpu, static_cast<int64_t>(first)))};
    int count = 0;
    for (; count < HEADROOM_MAX_CROPS && first + count < crops.size(); ++count) {
      const auto& [image, how] = crops[first + count];
      work.crops[count] = {pixels_on_gpu(image, false).first,
                           image.size().width,
                           image.size().height,
                           how.across.start,
                           how.across.step,
                           how.down.start,
                           how.down.step,
                           how.outside,
                           how.is_mirrored ? 1 : 0};
    }
    runner_.gpu_kernels()->launch(work, grid_for(pixel_count(work.input), count));
  }
  return finish_on_gpu(buffers, format, on_cpu);
}

}  // namespace headroom
