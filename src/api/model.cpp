#include "analysis/explain/findings.h"
#include "api/boundary.h"
#include "app/run/run.h"
#include "measure/model_instance.h"
#include "media/objects/mask.h"
#include "optimize/machine.h"
#include "tasks/presets.h"

namespace headroom::api {
namespace {

Image public_image(headroom::Image image) {
  return {image.width, image.height, image.channels, std::move(image.pixels)};
}

headroom::Image own_image(const Image& given) {
  if (given.width < 1 || given.height < 1 || (given.channels != 1 && given.channels != 3))
    throw InputError("an image has a size, and 1 or 3 channels");
  headroom::Image image(given.width, given.height, given.channels);
  if (given.pixels.size() != image.pixels.size())
    throw InputError("an image of {}x{}x{} has {} bytes, not {}", given.width, given.height,
                     given.channels, image.pixels.size(), given.pixels.size());
  image.pixels = given.pixels;
  return image;
}

Result public_result(headroom::Result found, const Legend& legend) {
  Result result{{}, std::move(found.depth.values), found.depth.size.width, found.depth.size.height};
  for (const headroom::Object& one : found.objects) {
    Object& object =
        result.objects.emplace_back(Object{one.label, legend.class_name(one.label), one.score,
                                           one.box.x, one.box.y, one.box.width, one.box.height});
    for (const auto& [x, y, score] : one.keypoints) object.keypoints.push_back({x, y, score});
    if (!one.mask.runs.empty()) object.mask = public_image(mask_image(one.mask));
  }
  return result;
}

Job job_from(const ModelOptions& options) {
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
  Scenario scenario = for_serving(load_scenario(options.model, overrides, here));
  if (!signature_of(scenario.model_wrapper).takes(image_value))
    throw InputError("{} does not say how to look at a picture; name a preset that does",
                     scenario.model_wrapper.type);
  for (const char* file : {"predictions", "render"})
    scenario.benchmark.parameters.set(file, nullptr);
  // Only calibration would read it.
  if (scenario.optimizers.empty()) scenario.dataset.reset();
  headroom::Record machine;
  describe_machine(scenario.platform.parameters, scenario.device, {}, machine, silent);
  Optimization optimization(scenario, silent);
  if (!scenario.optimizers.empty()) optimization.check_steps(compared_samples);
  headroom::Record record;
  optimization.describe(record);
  record.findings = find_all(record);
  if (const Text errors = why_invalid(record))
    throw headroom::Error(ExitCode::limit_missed, *errors);
  Job job = optimization.result_job();
  job.dataset.reset();
  return job;
}

}  // namespace

Image load_image(const std::string& path) {
  return with_public_errors([&] { return public_image(headroom::load_image(path)); });
}

class Model::Loaded {
 public:
  explicit Loaded(const Job& job) : model_(job) {
    model_.start_serving();
    legend_ = model_.legend();
  }

  const Legend& legend() const { return legend_; }

  Result infer(const Image& image, const std::vector<Object>* people) {
    LoadedSample sample{{}, {image_value, share(with_channels(own_image(image), 3))}};
    if (people != nullptr) {
      if (!model_.provider().signature().takes(boxes_value))
        throw InputError("only a top-down pose model takes people");
      Objects boxes;
      for (const Object& one : *people)
        boxes.push_back({one.label, one.score, {one.x, one.y, one.width, one.height}});
      sample.inputs[boxes_value] = std::move(boxes);
    }
    if (model_.must_adapt_to(sample)) model_.adapt_to(sample);
    return public_result(result_of(model_.submit({&sample, 1})[0].finish()), legend_);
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
  return with_public_errors([&] { return loaded_->infer(image, nullptr); });
}

Result Model::infer(const Image& image, const std::vector<Object>& people) {
  return with_public_errors([&] { return loaded_->infer(image, &people); });
}

}  // namespace headroom::api
