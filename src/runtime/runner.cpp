#include "runtime/runner.h"

#include "runtime/registry.h"

namespace headroom {
namespace {

// Python and llama.cpp open the GPU themselves. A second CUDA context beside theirs would take
// memory, and count as a rival process.
bool opens_device_itself(const std::pair<const std::string, GraphSpec>& graph) {
  const Block& runtime = graph.second.runtime;
  return runs_in_python(runtime) || type_of(runtime_types(), runtime).format == gguf_format;
}

}  // namespace

bool has_own_stream(const Model& model) { return !all_of(model, opens_device_itself); }

Tensors as_floats(std::span<const Tensor> tensors) {
  return collect(tensors, [](const Tensor& tensor) {
    const DataType type = is_floating(tensor.type) ? DataType::float32 : tensor.type;
    const bool is_ready =
        tensor.device.is_cuda() || (type == tensor.type && tensor.is_contiguous());
    return is_ready ? tensor : tensor.copy_as(type);
  });
}

Tensor row_of(Tensor tensor, int64_t row) {
  tensor.data += row * tensor.strides.at(0) * static_cast<int64_t>(size_of(tensor.type));
  tensor.shape[0] = 1;
  return tensor;
}

Runner::Runner(const Model& model, Device device, int priority)
    : device_(device),
      stream_(device.is_cuda() && has_own_stream(model) ? device : Device(), priority) {
  for (const auto& [name, spec] : model) graphs_.try_emplace(name, *this, name, spec);
}

std::unique_ptr<Session> Runner::open(const GraphSpec& spec) const {
  return spec.on_cpu ? open_session(spec, {}, host_stream_) : open_session(spec, device_, stream_);
}

Tensor Runner::to_host(const Tensor& tensor) {
  return tensor.device.is_cuda() ? gpu_.download(tensor) : tensor;
}

Tensors Runner::fetch(Tensors tensors) {
  return as_floats(any_of(tensors, is_on_gpu) ? gpu_.fetch(std::move(tensors)) : tensors);
}

Tensor Runner::place(const Tensor& contiguous) {
  return !is_on_gpu(contiguous) && shares_device_memory() ? gpu_.upload(contiguous) : contiguous;
}

Tensor Runner::zeros(DataType type, const Shape& shape) {
  if (!shares_device_memory()) return Tensor::allocate("", type, shape);
  Tensor tensor = gpu_.allocate_like({.type = type, .shape = shape});
  gpu_.clear(tensor.data, tensor.byte_size());
  return tensor;
}

void Runner::copy(const Tensor& source, const Tensor& target) {
  if (is_on_gpu(target)) return gpu_.copy(place(source), target);
  ensure(source.size() == target.size(), "tensors that fit");
  const Tensor on_host = to_host(source);
  const bool is_alike = source.type == target.type && source.is_contiguous();
  std::copy_n((is_alike ? on_host : on_host.copy_as(target.type)).data, target.byte_size(),
              target.data);
}

void Runner::end_batch() {
  gpu_.finish();
  images_.end_batch();
  ++batch_number_;
}

void Runner::load_gpu_kernels() {
  if (!device_.is_cuda() || has_kernels_) return;
  if (runs_in_python(graph().spec().runtime))
    return images_.give_up_gpu("the model runs in a Python process");
  if (!stream_.device().is_cuda()) return;
  try {
    gpu_.load_kernels();
    has_kernels_ = true;
  } catch (const Error& error) {
    images_.give_up_gpu(error.what());
  }
}

bool Runner::needs_host() const { return any_of(observers_, &GraphObserver::needs_host); }

bool Runner::shares_device_memory() {
  return gpu_kernels() != nullptr &&
         all_of(graphs_, [](auto& graph) { return graph.second.session().takes_device_tensors(); });
}

}  // namespace headroom
