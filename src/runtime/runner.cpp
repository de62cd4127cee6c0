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

Runner::Runner(const Model& model, Device device, int priority)
    : device_(device),
      stream_(!device.is_cuda() || all_of(model, opens_device_itself) ? Device() : device,
              priority) {
  for (const auto& [name, spec] : model) graphs_.try_emplace(name, *this, name, spec);
}

std::unique_ptr<Session> Runner::open(const GraphSpec& spec) const {
  return spec.on_cpu ? open_session(spec, {}, host_stream_) : open_session(spec, device_, stream_);
}

Tensor Runner::to_host(const Tensor& tensor) {
  return tensor.device.is_cuda() ? gpu_.download(tensor) : tensor;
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
  return stream_.device().is_cuda() && !needs_host() &&
         all_of(graphs_, [](auto& graph) { return graph.second.session().takes_device_tensors(); });
}

}  // namespace headroom
