#include "api/tensors.h"

#include "base/ranges.h"
#include "runtime/device_scope.h"

namespace headroom::api {
namespace {

std::string list_inputs(const std::vector<TensorSpec>& specs) {
  return join(collect(specs, [](const TensorSpec& spec) {
    return fmt::format("'{}' ({}{})", spec.name, name_of(spec.type),
                       spec.shape ? ", " + to_string(*spec.shape) : "");
  }));
}

// A scripted module tells neither types nor shapes.
bool is_undeclared(const TensorSpec& spec) { return !spec.shape && !spec.example_shape; }

void check_input(const headroom::Tensor& input, const TensorSpec& spec) {
  const auto fits = [](int64_t fixed, int64_t given) { return fixed < 0 || fixed == given; };
  if (spec.shape && !std::ranges::equal(*spec.shape, input.shape, fits))
    throw InputError("the input '{}' takes the shape {}, and not {}", spec.name,
                     to_string(*spec.shape), to_string(input.shape));
  // Pixels of 0 to 255 would pass for normalized ones, and fractions would be lost.
  if (is_floating(input.type) != is_floating(spec.type) && !is_undeclared(spec))
    throw InputError("the input '{}' takes {}, and not {}", spec.name, name_of(spec.type),
                     name_of(input.type));
}

headroom::Tensor converted_on_host(const headroom::Tensor& input, DataType type) {
  if (input.type == type || is_floating(type)) return input.copy_as(type);
  const headroom::Tensor given = input.copy_as(input.type);
  headroom::Tensor converted = given.copy_as(type);
  for (int64_t i = 0, count = given.size(); i < count; ++i) {
    // Conversions go through doubles, which hold no larger integer exactly.
    if (converted.get(i) != given.get(i) || std::abs(given.get(i)) >= 0x1p53)
      throw InputError("the input '{}' takes {}, and {:.0f} cannot be converted to that",
                       input.name, name_of(type), given.get(i));
  }
  return converted;
}

// The graph converts what is left, with the runner's kernels.
void prepare(headroom::Tensor& input, DataType type, Runner& runner) {
  const bool is_ready = input.type == type && input.is_contiguous();
  if (is_on_gpu(input) && runner.graph().session().takes_device_tensors() &&
      (is_ready || (runner.gpu_kernels() != nullptr && GpuQueue::can_copy(input, type))))
    return;
  input = on_host(input, runner);
  if (!is_ready) input = converted_on_host(input, type);
}

// An input may hold sizes, whose values a CUDA graph has fixed.
Tensors run_graph(Graph& graph, const Tensors& inputs) {
  try {
    return graph.run_on_device(inputs);
  } catch (const headroom::Error& error) {
    if (!graph.is_captured() || error.code() != ExitCode::bad_input) throw;
    graph.drop_capture(error.what());
  }
  return graph.run_on_device(inputs);
}

Pool<std::byte*> device_pool(Device device) {
  const auto allocate = [](size_t bytes) {
    void* memory = nullptr;
    call_plugin(cuda_queue_api().allocate, bytes, 0, &memory);
    return static_cast<std::byte*>(memory);
  };
  // The last tensor may be released on any thread, and after the driver has shut down.
  const auto release = [device](std::byte* memory) {
    HeadroomError ignored;
    int32_t saved = 0;
    if (cuda_guest_api().enter(device.index, &saved, &ignored) != HEADROOM_OK) return;
    cuda_queue_api().release(memory, 0);
    cuda_guest_api().leave(saved);
  };
  return Pool<std::byte*>(allocate, release);
}

}  // namespace

Tensor public_tensor(headroom::Tensor tensor) {
  return {std::move(tensor.name),
          static_cast<ElementType>(tensor.type),
          std::move(tensor.shape),
          tensor.data,
          std::move(tensor.strides),
          is_on_gpu(tensor) ? std::optional(tensor.device.index) : std::nullopt,
          nullptr,
          std::move(tensor.owner)};
}

headroom::Tensor view_of(const Tensor& given) {
  const auto type = data_type_numbered(static_cast<int64_t>(given.type));
  if (!type) throw InputError("a tensor has the unknown type {}", static_cast<int>(given.type));
  if (any_of(given.shape, [](int64_t size) { return size < 0; }))
    throw InputError("a tensor has a negative size");
  if (!given.strides.empty() && given.strides.size() != given.shape.size())
    throw InputError("a tensor has {} axes and {} strides", given.shape.size(),
                     given.strides.size());
  const bool is_empty = element_count(given.shape) == 0;
  if (given.data == nullptr && !is_empty) throw InputError("a tensor has no data");
  return {given.name,
          *type,
          given.shape,
          given.strides.empty() || is_empty ? contiguous_strides(given.shape) : given.strides,
          given.gpu ? Device{Device::Kind::cuda, *given.gpu} : Device(),
          static_cast<std::byte*>(given.data)};
}

Tensors match_inputs(const std::vector<Tensor>& given, const std::vector<TensorSpec>& specs) {
  if (given.size() != specs.size())
    throw InputError("the model takes {}, but was given {} tensor(s)", list_inputs(specs),
                     given.size());
  Tensors inputs(specs.size());
  std::vector<bool> is_given(specs.size());
  for (size_t position = 0; position < given.size(); ++position) {
    const std::string& name = given[position].name;
    const size_t index =
        name.empty() ? position : std::ranges::find(specs, name, &TensorSpec::name) - specs.begin();
    if (index == specs.size())
      throw InputError("the model has no input '{}'; it takes {}", name, list_inputs(specs));
    if (is_given[index]) throw InputError("the input '{}' is given twice", specs[index].name);
    is_given[index] = true;
    inputs[index] = view_of(given[position]);
    inputs[index].name = specs[index].name;
    check_input(inputs[index], specs[index]);
  }
  return inputs;
}

void await_tensor(const Tensor& given, Runner& runner) {
  if (!given.gpu) return;
  const Stream& own = runner.stream();
  if (own.device() != Device{Device::Kind::cuda, *given.gpu})
    throw InputError("a tensor is on cuda:{}, and this model takes them on the CPU{}", *given.gpu,
                     own.device().is_cuda() ? " or on " + to_string(own.device()) : "");
  call_plugin(cuda_guest_api().follow, own.native(), given.stream);
}

headroom::Tensor on_host(const headroom::Tensor& tensor, Runner& runner) {
  if (!is_on_gpu(tensor) || tensor.is_contiguous()) return runner.to_host(tensor);
  // All that lies between its first and last elements comes down in one copy.
  int64_t least = 0;
  int64_t most = 0;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis];
    (reach < 0 ? least : most) += reach;
  }
  const int64_t before = -least * static_cast<int64_t>(size_of(tensor.type));
  const headroom::Tensor stretch = runner.to_host(
      {"", tensor.type, {most - least + 1}, {1}, tensor.device, tensor.data - before});
  return {tensor.name, tensor.type,           tensor.shape, tensor.strides,
          {},          stretch.data + before, stretch.owner};
}

headroom::Tensor GraphCaller::own_copy(const headroom::Tensor& output, const Stream& own,
                                       void* stream) {
  if (!pools_.contains(stream)) pools_.emplace(stream, device_pool(own.device()));
  const GpuQueue::Buffer buffer = pools_.at(stream).lend(output.byte_size());
  call_plugin(own.native()->copy, own.native()->handle, *buffer, output.data, output.byte_size());
  return {output.name,
          output.type,
          output.shape,
          contiguous_strides(output.shape),
          own.device(),
          *buffer,
          std::const_pointer_cast<std::byte*>(buffer)};
}

Tensors GraphCaller::run(Tensors inputs, const std::vector<TensorSpec>& specs, Runner& runner,
                         std::optional<void*> stream) {
  Graph& graph = runner.graph();
  runner.clock().restart();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool keeps_type = is_undeclared(specs[i]) && !is_floating(inputs[i].type);
    prepare(inputs[i], keeps_type ? inputs[i].type : specs[i].type, runner);
  }
  if (any_of(specs, is_undeclared)) {
    Tensors example = inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (is_floating(inputs[i].type)) example[i].type = specs[i].type;
    }
    graph.declare(example);
  }
  const Tensors outputs = run_graph(graph, inputs);
  // The session's next run overwrites what it has left on the GPU.
  Tensors owned = collect(outputs, [&](const headroom::Tensor& output) {
    return stream ? own_copy(output, runner.stream(), *stream) : runner.to_host(output);
  });
  if (stream) runner.clock().begin_device_work();
  runner.end_batch();
  return owned;
}

}  // namespace headroom::api
