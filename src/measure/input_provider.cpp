#include "measure/input_provider.h"

#include "base/text.h"
#include "runtime/sequence_lengths.h"

namespace headroom {

namespace {

bool is_random(const std::optional<Filling>& filling) {
  return filling && filling->kind != Filling::Kind::constant &&
         filling->kind != Filling::Kind::length;
}

// Whatever a graph calls the axis, the user may call it `sequence_axis`.
void name_sequences(std::vector<TensorSpec>& inputs, const GivenShapes& given) {
  for (TensorSpec& input : inputs) {
    if (!input.shape) input.shape = Shape(2, dynamic_axis);
    if (input.shape->size() != 2) continue;
    input.axis_names.resize(2);
    if (!given.contains(input.axis_names[1])) input.axis_names[1] = sequence_axis;
  }
}

}  // namespace

InputProvider::InputProvider(const Job& job) : job_(job) {
  const TaskType& task = task_of(job.model_wrapper);
  if (!task.make_pipeline) return;
  signature_ = task.signature(job.model_wrapper.parameters);
  pipeline_ = task.make_pipeline(job.model_wrapper.parameters);
  if (!task.make_scorer) return;
  if (job.dataset && type_of(dataset_types(), *job.dataset).read) {
    selection_.emplace(*job.dataset, job.sample_limit, signature_.needs_sequence);
  } else if (generative() != nullptr) {
    selection_.emplace(generative()->own_samples(), job.sample_limit);
  }
}

void InputProvider::take_example(Runner& runner) {
  const std::vector<LoadedSample> first = load_first(1);
  others_ = plan_.tensors = generative()->example(runner, first.empty() ? nullptr : first.data());
  plan_.fillings.resize(plan_.tensors.size());
}

void InputProvider::narrow_by_dataset(TensorSpec& input) const {
  auto sample = job_.dataset && !selection_
                    ? job_.dataset->parameters.find_if_declared<Shape>("input_dims")
                    : std::nullopt;
  if (!sample) return;
  const int64_t batch_axis =
      input.shape && !input.shape->empty() ? input.shape->front() : dynamic_axis;
  sample->insert(sample->begin(), batch_axis < 0 ? 1 : batch_axis);
  std::vector<TensorSpec> one = {input};
  apply_shapes(one, {{input.name, to_string(*sample)}});
  input = one[0];
}

void InputProvider::fit(const std::vector<TensorSpec>& declared) {
  using Map = std::map<std::string, std::string>;
  InputRequest request{job_.benchmark.get<Map>("shape"), job_.benchmark.get<Map>("input"),
                       job_.batch};
  std::vector<TensorSpec> narrowed = declared;
  takes_samples_ = pipeline_ && request.files.empty();
  const bool takes_sequences = takes_samples_ && signature_.takes_sequences;
  if (takes_sequences) name_sequences(narrowed, request.shapes);
  axes_ = apply_shapes(narrowed, request.shapes);
  if (!narrowed.empty()) narrow_by_dataset(narrowed[0]);
  std::vector<LoadedSample> first = load_first(1);
  if (takes_samples_) {
    const auto shapes =
        pipeline_->settle_shapes(narrowed, declared, first.empty() ? nullptr : first.data());
    for (size_t i = 0; i < narrowed.size(); ++i) {
      const auto& known = narrowed[i].shape ? narrowed[i].shape : narrowed[i].example_shape;
      Shape shape = shapes.at(i);
      if (known && !known->empty()) shape[0] = known->at(0);
      narrowed[i].shape = shape;
    }
  }
  has_open_length_ = takes_sequences && narrowed[0].shape->at(1) < 0;
  if (has_open_length_) {
    const int64_t size = job_.batch.value_or(std::max<int64_t>(1, narrowed[0].shape->at(0)));
    first = load_typical(size);
    const int64_t length = timed_length(first, size);
    for (TensorSpec& input : narrowed) input.shape->at(1) = length;
  }
  if (takes_sequences) axes_[narrowed[0].axis_names.at(1)] = narrowed[0].shape->at(1);
  request.makes_up_values = !takes_samples_ || takes_sequences;
  if (job_.source_graph && !takes_samples_ && request.files.size() < declared.size())
    request.flow = read_data_flow(*job_.source_graph);
  plan_ = plan_inputs(declared, narrowed, request);
  if (selection_ && pipeline_->varies_shape() && batch() > 1)
    throw InputError(
        "each picture has a size of its own, so a batch needs one for all: set "
        "model_wrapper.input_size");
  plan_.tensors = redrawn(0);
  fed_ = narrowed;
  for (size_t i = 0; i < fed_.size(); ++i) fed_[i].shape = plan_.tensors[i].shape;
  if (selection_)
    pipeline_->write_example(batch() > 1 && !has_open_length_ ? load_first(batch()) : first,
                             plan_.tensors);
  others_ = other_inputs(plan_, seed() + plan_.tensors.size());
}

void InputProvider::make_up_inputs() {
  plan_.tensors = redrawn(0);
  others_ = other_inputs(plan_, seed() + plan_.tensors.size());
}

void InputProvider::find_range(const std::function<bool()>& is_sound) {
  if (selection_) return;
  const auto usual = plan_.fillings;
  for (const auto kind : {Filling::Kind::positive, Filling::Kind::large}) {
    bool has_changed = false;
    for (size_t i = 0; i < plan_.tensors.size(); ++i) {
      std::optional<Filling>& filling = plan_.fillings[i];
      if (!is_random(filling) || !is_floating(plan_.tensors[i].type)) continue;
      has_changed |= std::exchange(filling->kind, kind) != kind;
    }
    if (!has_changed) continue;
    make_up_inputs();
    if (is_sound()) return;
  }
  plan_.fillings = usual;
  make_up_inputs();
}

std::vector<LoadedSample> InputProvider::load_first(int64_t count) const {
  std::vector<LoadedSample> first;
  if (!selection_) return first;
  selection_->for_each([&](const Sample& sample) {
    first.push_back(load_sample(sample));
    return std::ssize(first) < count;
  });
  return first;
}

// Returns the batch of median length among the dataset's first.
std::vector<LoadedSample> InputProvider::load_typical(int64_t size) const {
  constexpr int64_t most_batches = 201;
  const std::vector<LoadedSample> samples = load_first(most_batches * size);
  if (samples.empty()) return {};
  const auto batch_at = [&](int64_t first) {
    return std::span(samples).subspan(first, std::min(size, std::ssize(samples) - first));
  };
  std::vector<std::pair<int64_t, int64_t>> lengths;
  for (int64_t first = 0; first < std::ssize(samples); first += size)
    lengths.emplace_back(timed_length(batch_at(first), size), first);
  std::ranges::sort(lengths);
  const auto typical = batch_at(lengths[lengths.size() / 2].second);
  return {typical.begin(), typical.end()};
}

int64_t InputProvider::timed_length(std::span<const LoadedSample> timed, int64_t size) const {
  const int64_t longest = pipeline_->longest_length();
  int64_t length = timed.empty() ? std::min(usual_sequence_length, longest) : 1;
  for (const LoadedSample& sample : timed) length = std::max(length, pipeline_->length_of(sample));
  return parse_device(job_.device).is_cuda() ? padded_length(length, size, longest) : length;
}

Tensors InputProvider::inputs_of_length(int64_t length, size_t variation) const {
  Tensors tensors;
  for (const Tensor& input : inputs()) {
    const size_t index = tensors.size();
    fill(tensors.emplace_back(Tensor::allocate(input.name, input.type, {batch(), length})),
         plan_.fillings[index].value(), seed() + variation * inputs().size() + index);
  }
  return tensors;
}

bool InputProvider::has_other_shapes() const {
  if (!selection_ || !pipeline_->varies_shape()) return false;
  // Each has to be decoded. Should a later picture differ, the runner copes with that.
  int64_t left = 64;
  bool differs = false;
  selection_->for_each([&](const Sample& sample) {
    differs = pipeline_->shapes_for(load_sample(sample)) != collect(inputs(), &Tensor::shape);
    return !differs && --left > 0;
  });
  return differs;
}

Tensors InputProvider::redrawn(size_t index) const {
  Tensors tensors = plan_.tensors;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!plan_.fillings[i]) continue;
    tensors[i] = Tensor::allocate(tensors[i].name, tensors[i].type, tensors[i].shape);
    fill(tensors[i], *plan_.fillings[i], seed() + index * tensors.size() + i);
  }
  return tensors;
}

// Some are positive, for a model that takes no other values and does not show it.
Tensors InputProvider::variation(size_t index) const {
  Tensors tensors = redrawn(index);
  for (size_t i = 0; i < tensors.size() && index > 0; ++i) {
    const std::optional<Filling>& filling = plan_.fillings[i];
    if (!filling || filling->kind != Filling::Kind::random || !is_floating(tensors[i].type))
      continue;
    const uint64_t own_seed = seed() + index * tensors.size() + i;
    if (index % 4 == 2) {
      fill(tensors[i], {Filling::Kind::positive}, own_seed);
    } else {
      paint_if_picture(tensors[i], own_seed);
    }
  }
  return tensors;
}

bool InputProvider::has_random_values() const { return any_of(plan_.fillings, is_random); }

size_t InputProvider::variation_count(size_t most) const { return has_random_values() ? most : 1; }

Texts InputProvider::inputs_affecting_time() const {
  Texts names;
  for (size_t i = 0; i < plan_.tensors.size(); ++i) {
    if (plan_.fillings[i] && plan_.fillings[i]->affects_time)
      names.push_back(plan_.tensors[i].name);
  }
  return names;
}

std::string InputProvider::source() const {
  if (selection_)
    return has_open_length_ ? "a batch of the dataset's median length"
                            : "the dataset's first batch";
  const bool has_files = contains(plan_.fillings, false, &std::optional<Filling>::has_value);
  const std::string source = !has_files            ? random_samples
                             : has_random_values() ? "the given files and seeded random data"
                                                   : "the given files";
  Texts chosen;
  for (size_t i = 0; i < plan_.tensors.size(); ++i) {
    const std::optional<Filling>& filling = plan_.fillings[i];
    if (!filling || filling->kind == Filling::Kind::random) continue;
    chosen.push_back(
        fmt::format("'{}' {}", plan_.tensors[i].name,
                    is_random(filling) ? "positive" : fmt::format("at {}", filling->value)));
  }
  return chosen.empty() ? source : fmt::format("{}, with {}", source, join(chosen));
}

}  // namespace headroom
