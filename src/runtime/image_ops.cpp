#include "runtime/image_ops.h"

#include <cmath>

#include "runtime/runner.h"

namespace headroom {
namespace {

bool is_in_colour(const SharedImage& image) { return image.pixels->channels == 3; }

// Shapes are fixed, so a short batch is filled up with its last picture.
Tensor filled_up(const Tensor& input, size_t count) {
  const size_t bytes = input.byte_size() / input.shape[0];
  for (size_t slot = count; slot < static_cast<size_t>(input.shape[0]); ++slot)
    std::copy_n(input.data + (count - 1) * bytes, bytes, input.data + slot * bytes);
  return input;
}

}  // namespace

bool ImageOps::uses_gpu(const ImageInput& format, Graph& graph) {
  if (cpu_reason_ || runner_.gpu_kernels() == nullptr) return false;
  using enum DataType;
  const DataType type = graph.inputs().at(0).type;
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
  Buffers& buffers = buffers_[&format];
  Tensor& host = buffers.on_host;
  const TensorSpec& spec = graph.inputs().at(0);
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
    GpuFrames& gpu = *runner_.gpu_kernels();
    buffers.on_gpu = host.shape[0] > 1 ? gpu.upload(host) : gpu.allocate_like(host);
  }
  return buffers;
}

void ImageOps::resample(const GpuFrames::Recipe& recipe, const SharedImage& image, Buffers& buffers,
                        int64_t slot) {
  GpuFrames& gpu = *runner_.gpu_kernels();
  const bool is_there = image.on_gpu && image.gpu == runner_.stream().device().index;
  GpuFrames::Buffer pixels = is_there ? image.on_gpu : uploads_[image.pixels];
  if (!pixels) {
    const auto& bytes = image.pixels->pixels;
    pixels = uploads_[image.pixels] = gpu.upload(bytes.data(), bytes.size());
  }
  gpu.resample(recipe, pixels, image.pixels->width, buffers.on_gpu, slot);
}

// Gives the GPU up unless its first input is what `on_cpu` makes.
Tensor ImageOps::finish_on_gpu(Buffers& buffers, const ImageInput& format,
                               const std::function<Tensor()>& on_cpu) {
  if (runner_.clock().is_detailed) runner_.stream().synchronize();
  if (std::exchange(buffers.is_checked, true)) return buffers.on_gpu;
  runner_.clock().leave_out([&] {
    const Tensor expected = on_cpu();
    const Tensor made = runner_.to_host(buffers.on_gpu);
    // OpenCV's own rounding differs by a level between CPUs.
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
  for (const SharedImage& image : images) {
    const Placement placement = format.placement(image.size(), buffers.on_host);
    if (on_gpu && std::exchange(buffers.fitted_size, image.size()) != image.size())
      buffers.recipe = runner_.gpu_kernels()->upload(format.recipe(placement), placement.input);
    if (on_gpu) resample(buffers.recipe.value(), image, buffers, std::ssize(fitted.placements));
    fitted.placements.push_back(placement);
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
  for (int64_t slot = 0; slot < std::ssize(crops); ++slot) {
    const auto& [image, how] = crops[slot];
    const InputRecipe recipe = format.recipe(plan_warp(image.size(), format.size(), how));
    resample(runner_.gpu_kernels()->upload(recipe, format.size()), image, buffers, slot);
  }
  return finish_on_gpu(buffers, format, on_cpu);
}

}  // namespace headroom
