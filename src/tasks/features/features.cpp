#include "tasks/features/features.h"

#include <cmath>
#include <numeric>

#include "media/image/drawing.h"
#include "tasks/hub_config.h"
#include "tasks/image_pipeline.h"

namespace headroom {
namespace {

class FeatureExtractor final : public ImagePipeline {
 public:
  using ImagePipeline::ImagePipeline;

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    if (outputs.empty() || outputs[0].shape.size() < 2 || outputs[0].shape[0] != batch) {
      throw InputError("the model's first output is not features for a batch of {}: {}", batch,
                       describe_tensors(outputs));
    }
  }

  Legend legend() const override { return {.kind = ResultKind::values}; }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    run_whole(batch, runner, responder, [&](const LoadedSample&, const Slot& slot) {
      Tensor own = slot.outputs[0];
      own.shape.erase(own.shape.begin());
      own.strides = contiguous_strides(own.shape);
      own.data += slot.index * own.byte_size();
      Response response = finished({features_value, own});
      response.evaluate = [this, own, input = slot.placement.input] {
        return patch_likeness(own, input);
      };
      return response;
    });
  }

 private:
  // A transformer's tokens start with one for the whole picture, and end with one for each patch.
  // Other features give an empty plane.
  Plane patch_likeness(const Tensor& tokens, Size input) const {
    const int patch = parameters().get<int>("patch_size");
    Plane likeness({input.width / patch, input.height / patch});
    const int64_t count = std::ssize(likeness.values);
    if (tokens.shape.size() != 2 || tokens.type != DataType::float32 || count == 0 ||
        tokens.shape[0] <= count)
      return {};
    const int64_t width = tokens.shape[1];
    const auto dot = [&](const float* a, const float* b) {
      return std::inner_product(a, a + width, b, 0.0F);
    };
    const float* whole = floats_of(tokens);
    const float* token = whole + (tokens.shape[0] - count) * width;
    for (float& value : likeness.values) {
      value = dot(whole, token) / std::sqrt(dot(token, token));
      token += width;
    }
    return likeness;
  }
};

// Features have no metric, so this only draws and saves them.
class FeatureScorer final : public Scorer {
 public:
  explicit FeatureScorer(ScorerSetup setup) : Scorer(std::move(setup), "features") {}

  bool needs_evaluation(const Sample& /*sample*/) const override { return true; }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const Tensor* features = outputs.get_if<Tensor>(features_value);
    if (features != nullptr) save_prediction(loaded.sample, *features);
    const Plane* likeness = outputs.get_if<Plane>(evaluated_value);
    if (likeness == nullptr || likeness->values.empty()) return;
    gallery().add(loaded.sample, "how like the whole picture each patch is",
                  [&] { return side_by_side(loaded.image(), colour_plane(likeness->view())); });
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    outputs.unscored_reason = outputs.unscored_reason.value_or("features have no true answer");
    return {};
  }
};

std::optional<Recognition> recognize_backbone(const ModelFolder& folder) {
  const Json config = folder.config();
  const bool is_of_timm =
      config.contains("architecture") && config.value("num_classes", Json()) == 0;
  // transformers gives a model with no head this ending. Those of video have channels too.
  const bool is_of_transformers = folder.architecture().ends_with("Model") &&
                                  config.contains("num_channels") && !config.contains("num_frames");
  if (!is_of_timm && !is_of_transformers) return {};
  return claim_vision_model(folder, "ImageFeatures", "a backbone for features");
}

}  // namespace

TaskType features_task() {
  const ParameterSpecs own = {{"patch_size", ValueType::integer,
                               "The side of a transformer's patches, for the pictures.", 14,
                               between(1, 1024)}};
  return {
      .name = "features",
      .parameters = image_input_parameters() + own,
      .feeds_on = Content::pictures,
      .signature = fixed(image_signature(features_value, ValueKind::tensor, {ResultKind::values})),
      .make_pipeline = pipeline_of<FeatureExtractor>,
      .make_scorer = scorer_of<FeatureScorer>,
      .model = {.recognize = recognize_backbone, .hub_config = HubConfig::beside_exports}};
}

}  // namespace headroom
