#include "runtime/runner.h"

#include "runtime/registry.h"

namespace headroom {
namespace {

// A second CUDA context beside Python's would take memory, and count as a rival process.
Device device_of_stream(const Model& model, Device device) {
  const auto is_in_python = [](const auto& graph) { return runs_in_python(graph.second.runtime); };
  return std::ranges::all_of(model, is_in_python) ? Device() : device;
}

}  // namespace

Runner::Runner(const Model& model, Device device, int priority)
    : device_(device), stream_(device_of_stream(model, device), priority) {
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
  try {
    gpu_.load_kernels();
    has_kernels_ = true;
  } catch (const Error& error) {
    images_.give_up_gpu(error.what());
  }
}

bool Runner::needs_host() const {
  return std::ranges::any_of(observers_, &GraphObserver::needs_host);
}

bool Runner::shares_device_memory() {
  return stream_.device().is_cuda() && !needs_host() &&
         std::ranges::all_of(
             graphs_, [](auto& graph) { return graph.second.session().takes_device_tensors(); });
}

}  // namespace headroom
