#include "measure/input_provider.h"

#include "base/text.h"

namespace headroom {

namespace {

TaskSetup setup_for(const Job& job, Labels labels) {
  TaskSetup setup{job.model_wrapper.parameters, std::move(labels)};
  if (job.dataset && job.dataset->type == shapes_dataset_name)
    setup.unscored_reason = "the pictures are made up; name a --dataset";
  const bool lacks_classes =
      !job.dataset || type_of(dataset_types(), *job.dataset).content != Content::classes;
  if (task_of(job.model_wrapper).feeds_on == Content::classes && lacks_classes)
    setup.unscored_reason = "the pictures have no class";
  if (setup.parameters.find<bool>("random_weights") == true)
    setup.unscored_reason = "the weights are random";
  // The files are of the run that the user sees.
  if (!job.check_pass && !job.profile_pass && job.with_stages) {
    setup.predictions = job.benchmark.find<std::string>("predictions");
    setup.render = job.benchmark.find<std::string>("render");
  }
  return setup;
}

// Where pictures keep sizes of their own, the first one's is timed.
void note_first_size(const Selection& selection, Parameters& parameters) {
  const auto mode = parameters.find<std::string>("resize_mode").value_or("");
  if (parameters.has("input_size") || !(mode == "native" || mode.ends_with("_side"))) return;
  selection.for_each([&](const Sample& sample) {
    const Image image = load_sample(sample).image;
    parameters.set("first_picture_size", {image.width, image.height});
    return false;
  });
}

bool is_random(const std::optional<Filling>& filling) {
  return filling && filling->kind != Filling::Kind::constant &&
         filling->kind != Filling::Kind::length;
}

}  // namespace

Feed::Feed(const Job& job, AnswerListener on_answer) : job_(job) {
  // A text is read whole, and has no samples to choose from.
  if (task_of(job.model_wrapper).feeds_on == Content::text) return;
  if (job.dataset && type_of(dataset_types(), *job.dataset).read) {
    Block dataset = *job.dataset;
    // A tracker needs frames that follow each other, and an exemplar may be marked in the first.
    if (const Text mode = job.model_wrapper.parameters.find<std::string>("mode");
        mode == "video" ||
        (mode == "exemplar" && !job.model_wrapper.parameters.get<Json>("prompts").empty()))
      dataset.parameters.set("in_sequence", true);
    selection_.emplace(std::move(dataset), job.sample_limit);
  }
  const auto& make = task_of(job.model_wrapper).make_task;
  if (!make) return;
  TaskSetup setup = setup_for(job, selection_ ? selection_->labels() : Labels());
  if (selection_) note_first_size(*selection_, setup.parameters);
  setup.on_answer = std::move(on_answer);
  task_ = make(std::move(setup));
}

void Feed::narrow_by_dataset(TensorSpec& input) const {
  auto sample = job_.dataset && !selection_ ? job_.dataset->parameters.find<Shape>("input_dims")
                                            : std::nullopt;
  if (!sample) return;
  const int64_t batch_axis =
      input.shape && !input.shape->empty() ? input.shape->front() : dynamic_axis;
  sample->insert(sample->begin(), batch_axis < 0 ? 1 : batch_axis);
  std::vector<TensorSpec> one = {input};
  apply_shapes(one, {{input.name, to_string(*sample)}});
  input = one[0];
}

void Feed::fit(const std::vector<TensorSpec>& declared) {
  using Map = std::map<std::string, std::string>;
  InputRequest request{job_.benchmark.get<Map>("shape"), job_.benchmark.get<Map>("input"),
                       job_.batch};
  std::vector<TensorSpec> narrowed = declared;
  apply_shapes(narrowed, request.shapes);
  if (!narrowed.empty()) narrow_by_dataset(narrowed[0]);
  takes_images_ = task_ && request.files.empty();
  if (takes_images_) {
    if (narrowed.size() != 1) {
      throw InputError("{} is for models with one input, and this has {}", job_.model_wrapper.type,
                       narrowed.size());
    }
    Shape shape = task_->input_shape(narrowed[0], declared[0]);
    if (narrowed[0].shape) shape[0] = narrowed[0].shape->at(0);
    if (!narrowed[0].shape && narrowed[0].example_shape)
      shape[0] = narrowed[0].example_shape->at(0);
    narrowed[0].shape = shape;
  }
  request.makes_up_values = !takes_images_;
  if (job_.source_graph && !takes_images_ && request.files.size() < declared.size())
    request.flow = read_data_flow(*job_.source_graph);
  plan_ = plan_inputs(declared, narrowed, request);
  if (selection_ && task_->varies_shape() && batch() > 1)
    throw InputError(
        "each picture has a size of its own, so a batch needs one for all: set "
        "model_wrapper.input_size");
  make_up_inputs();
}

void Feed::make_up_inputs() {
  plan_.tensors = redrawn(0);
  if (selection_) load_first_batch();
  others_ = other_inputs(plan_, seed() + plan_.tensors.size());
}

void Feed::find_range(const std::function<bool()>& is_sound) {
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

void Feed::load_first_batch() {
  std::vector<LoadedSample> first;
  selection_->for_each([&](const Sample& sample) {
    first.push_back(load_sample(sample));
    return std::ssize(first) < batch();
  });
  preprocess(first, plan_.tensors[0]);
}

void Feed::preprocess(const std::vector<LoadedSample>& batch, const Tensor& input) const {
  for (int64_t slot = 0; slot < plan_.batch; ++slot) {
    const LoadedSample& loaded = batch[std::min(slot, std::ssize(batch) - 1)];
    try {
      task_->preprocess(loaded, input, slot);
    } catch (const InputError& error) {
      throw InputError("cannot use the image {}: {}", place_of(loaded.sample), error.what());
    }
  }
}

std::vector<Tensor> Feed::redrawn(size_t index) const {
  std::vector<Tensor> tensors = plan_.tensors;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!plan_.fillings[i]) continue;
    tensors[i] = Tensor::allocate(tensors[i].name, tensors[i].type, tensors[i].shape);
    fill(tensors[i], *plan_.fillings[i], seed() + index * tensors.size() + i);
  }
  return tensors;
}

// Some are positive, for a model that takes no other values and does not show it.
std::vector<Tensor> Feed::variation(size_t index) const {
  std::vector<Tensor> tensors = redrawn(index);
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

bool Feed::has_random_values() const { return std::ranges::any_of(plan_.fillings, is_random); }

size_t Feed::variation_count(size_t most) const { return has_random_values() ? most : 1; }

Texts Feed::inputs_affecting_time() const {
  Texts names;
  for (size_t i = 0; i < plan_.tensors.size(); ++i) {
    if (plan_.fillings[i] && plan_.fillings[i]->affects_time)
      names.push_back(plan_.tensors[i].name);
  }
  return names;
}

std::string Feed::describe_preprocessing() const {
  return takes_images_ ? task_->describe_preprocessing() : "";
}

std::string Feed::source() const {
  if (selection_) return "the dataset's first batch";
  const bool has_files =
      std::ranges::count(plan_.fillings, false, &std::optional<Filling>::has_value) > 0;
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
