#include "measure/lane.h"

#include "runtime/registry.h"

namespace headroom {

namespace {

bool is_in_python(const std::pair<const std::string, GraphSpec>& graph) {
  return runs_in_python(graph.second.runtime);
}

bool all_in_python(const Job& job) { return std::ranges::all_of(job.model, is_in_python); }

}  // namespace

void conform_inputs(const std::string& graph, const std::vector<TensorSpec>& declared,
                    Tensors& inputs) {
  if (inputs.size() != declared.size())
    throw InputError("the {} has {} inputs, and the task feeds it {}", graph, declared.size(),
                     inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    if (input.type != declared[i].type || !input.is_contiguous()) {
      if (input.device.is_cuda())
        throw InputError("the {} takes '{}' as {}, and the main graph gives {}", graph,
                         declared[i].name, name_of(declared[i].type), name_of(input.type));
      input = input.copy_as(declared[i].type);
    }
    input.name = declared[i].name;
  }
}

bool can_pass_on(const Tensors& outputs) {
  return std::ranges::all_of(outputs, [](const Tensor& output) {
    return output.type == DataType::float32 && output.is_contiguous();
  });
}

Lane::Lane(const Job& job, int priority)
    : job_(job),
      // A second CUDA context would take memory, and count as a rival process.
      stream_(all_in_python(job) ? Device() : parse_device(job.device), priority),
      with_copies_(job.benchmark.get<std::string>("scope") == "copies") {}

void Lane::load() {
  session_.reset();
  session_ = open_session(job_.main(), parse_device(job_.device), stream_);
}

Session& Lane::side_graph(const std::string& name) {
  const GraphSpec& graph = job_.model.at(name);
  std::unique_ptr<Session>& session = side_graphs_[name];
  if (!session)
    session = open_session(graph, graph.on_cpu ? Device() : parse_device(job_.device),
                           graph.on_cpu ? host_stream_ : stream_);
  return *session;
}

bool Lane::shares_device_memory() const {
  const auto binds = [](const auto& graph) {
    return !graph.second.on_cpu &&
           graph.second.runtime.parameters.template find<bool>("io_binding").value_or(true);
  };
  return stream_.device().is_cuda() && !runs_in_python(job_.main().runtime) &&
         std::ranges::none_of(job_.model, is_in_python) && std::ranges::all_of(job_.model, binds);
}

Text Lane::capture(const Reference& reference) {
  Text failure = capture_checked(*session_, reference);
  if (failure) {
    load();
    infer(*session_, reference.first_inputs);
  }
  return failure;
}

void Lane::hold(const Tensors& inputs) {
  inputs_ = inputs;
  session_->set_inputs(inputs_);
  stream_.synchronize();
}

void Lane::run() {
  if (with_copies_) {
    infer(*session_, inputs_);
    return;
  }
  session_->enqueue();
  stream_.synchronize();
}

}  // namespace headroom
