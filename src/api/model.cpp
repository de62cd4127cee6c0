#include "analysis/explain/findings.h"
#include "api/boundary.h"
#include "app/run/run.h"
#include "measure/model_instance.h"
#include "media/objects/mask.h"
#include "optimize/machine.h"
#include "record/serialize.h"
#include "tasks/presets.h"

namespace headroom::api {
namespace {

Image public_image(const headroom::Image& image) {
  return {image.width, image.height, image.channels, {image.pixels.begin(), image.pixels.end()}};
}

Values inputs_of(const Image& given) {
  if (given.width < 1 || given.height < 1 || (given.channels != 1 && given.channels != 3))
    throw InputError("an image has a size, and 1 or 3 channels");
  headroom::Image image(given.width, given.height, given.channels);
  if (given.pixels.size() != image.pixels.size())
    throw InputError("an image of {}x{}x{} has {} bytes, not {}", given.width, given.height,
                     given.channels, image.pixels.size(), given.pixels.size());
  std::ranges::copy(given.pixels, image.pixels.begin());
  return {image_value, share(with_channels(std::move(image), 3))};
}

Result public_result(Values outputs, const Legend& legend) {
  Result result;
  if (const auto* text = outputs.get_if<std::string>(text_value)) result.text = *text;
  if (const auto* image = outputs.get_if<SharedImage>(image_value))
    result.image = public_image(*image->pixels);
  if (const auto* features = outputs.get_if<Tensor>(features_value)) {
    const Tensor floats = features->copy_as(DataType::float32);
    result.features.assign(floats_of(floats), floats_of(floats) + floats.size());
    result.features_shape = floats.shape;
  }
  if (auto* depth = outputs.get_if<Plane>(depth_value)) {
    result.depth.assign(depth->values.begin(), depth->values.end());
    result.depth_width = depth->size.width;
    result.depth_height = depth->size.height;
  }
  outputs.try_emplace(objects_value, Objects());
  for (const headroom::Object& one : outputs.get<Objects>(objects_value)) {
    Object& object =
        result.objects.emplace_back(Object{one.label, legend.class_name(one.label), one.score,
                                           one.box.x, one.box.y, one.box.width, one.box.height});
    for (const auto& [x, y, score] : one.keypoints) object.keypoints.push_back({x, y, score});
    if (!one.mask.runs.empty()) object.mask = public_image(mask_image(one.mask));
  }
  return result;
}

Scenario scenario_from(const ModelOptions& options, bool is_served) {
  std::vector<Override> overrides;
  for (const auto& [key, value] : {std::pair("model_wrapper.type=", options.preset),
                                   {"runtime.type=", options.runtime},
                                   {"benchmark.device=", options.device}}) {
    if (!value.empty()) overrides.push_back(parse_override(key + value));
  }
  std::ranges::transform(options.settings, std::back_inserter(overrides), parse_override);
  if (options.model.empty() && options.preset.empty()) throw InputError("name a model or a preset");
  Progress silent;
  Machine here(silent);
  Scenario scenario = load_scenario(options.model, overrides, here, nullptr, is_served);
  if (!task_of(scenario.model_wrapper).make_pipeline)
    throw InputError("{} does not say how to look at a picture; name a preset that does",
                     scenario.model_wrapper.type);
  for (const char* file : {"predictions", "render"})
    scenario.benchmark.parameters.set(file, nullptr);
  return scenario;
}

void refuse_invalid(const headroom::Record& record) {
  if (const Text errors = why_invalid(record))
    throw headroom::Error(ExitCode::limit_missed, *errors);
}

Job job_from(const ModelOptions& options) {
  Scenario scenario = scenario_from(options, true);
  Progress silent;
  // Only calibration would read it.
  if (scenario.optimizers.empty()) scenario.dataset.reset();
  headroom::Record machine;
  describe_machine(scenario.platform.parameters, scenario.device, {}, machine, silent);
  Optimization optimization(scenario, silent);
  if (!scenario.optimizers.empty()) optimization.check_steps(compared_samples);
  headroom::Record record;
  optimization.describe(record);
  record.findings = find_all(record);
  refuse_invalid(record);
  Job job = optimization.result_job();
  job.dataset.reset();
  job.with_stages = false;
  return job;
}

}  // namespace

Image load_image(const std::string& path) {
  return with_public_errors([&] { return public_image(headroom::load_image(path)); });
}

Record score(const ModelOptions& options) {
  return Record::parse(with_public_errors([&] {
    Progress silent;
    const headroom::Record record = ScenarioRun(scenario_from(options, false), {}, silent).score();
    refuse_invalid(record);
    if (record.quality) return record_text(record);
    const Text reason = record.outputs ? record.outputs->unscored_reason : Text();
    throw InputError("the model has no score: {}", reason.value_or("no dataset is named"));
  }));
}

class Model::Loaded {
 public:
  explicit Loaded(const Job& job) : model_(job) {
    model_.start_serving();
    legend_ = model_.legend();
  }

  const Legend& legend() const { return legend_; }

  Result infer(Values inputs, const ModelInstance::PartListener& on_part = {}) {
    const Signature& signature = model_.provider().signature();
    const std::string& preset = model_.job().model_wrapper.type;
    for (const ValueSpec& input : signature.inputs) {
      if (!input.is_optional && !inputs.contains(input.name))
        throw InputError("{} needs the input '{}'", preset, input.name);
    }
    for (const auto& [name, value] : inputs) {
      const auto* input = find_in(signature.inputs, name, &ValueSpec::name);
      if (input != nullptr && static_cast<size_t>(input->kind) == value.index()) continue;
      if (std::holds_alternative<Objects>(value))
        throw InputError("only a top-down pose model takes people");
      throw InputError("{} takes no such input as '{}'", preset, name);
    }
    const LoadedSample sample{{}, std::move(inputs)};
    if (model_.must_adapt_to(sample)) model_.adapt_to(sample);
    return public_result(model_.submit({&sample, 1}, on_part)[0].finish(), legend_);
  }

 private:
  ModelInstance model_;
  Legend legend_;
};

Model::Model(const ModelOptions& options)
    : loaded_(with_public_errors([&] { return std::make_unique<Loaded>(job_from(options)); })) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::string Model::depth_kind() const {
  const Legend& legend = loaded_->legend();
  return legend.kind == ResultKind::depth
             ? depth_kind_names.at(static_cast<size_t>(legend.depth_kind))
             : "";
}

Result Model::infer(const Image& image) {
  return with_public_errors([&] { return loaded_->infer(inputs_of(image)); });
}

Result Model::infer(const Image& image, const std::vector<Object>& people) {
  return with_public_errors([&] {
    Objects boxes;
    for (const Object& one : people)
      boxes.push_back({one.label, one.score, {one.x, one.y, one.width, one.height}});
    Values inputs = inputs_of(image);
    inputs[boxes_value] = std::move(boxes);
    return loaded_->infer(std::move(inputs));
  });
}

Result Model::infer_text(const std::map<std::string, std::string>& texts,
                         const std::function<void(const std::string&)>& on_text) {
  return with_public_errors([&] {
    Values inputs;
    inputs.insert(texts.begin(), texts.end());
    return loaded_->infer(std::move(inputs), [&](size_t, const Values& part) {
      if (on_text) on_text(part.get<std::string>(text_value));
    });
  });
}

}  // namespace headroom::api
