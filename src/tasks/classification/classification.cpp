#include "tasks/classification/classification.h"

#include "base/document.h"
#include "model/formats.h"
#include "model/source/conversion.h"
#include "tasks/class_names.h"
#include "tasks/classification/class_head.h"
#include "tasks/classification/class_scorer.h"
#include "tasks/hub_config.h"
#include "tasks/image_pipeline.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

class ImageClassifier final : public ImagePipeline {
 public:
  using ImagePipeline::ImagePipeline;

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    head_.emplace(parameters(), outputs, batch);
  }

  Legend legend() const override { return head_.value().legend(); }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    run_whole(batch, runner, responder, [&](const LoadedSample&, const Slot& slot) {
      return head_.value().respond(slot.outputs, slot.index);
    });
  }

 private:
  std::optional<ClassHead> head_;
};

std::optional<Recognition> recognize_image_classifier(const ModelFolder& folder) {
  if (ultralytics_task(folder) == "classify")
    return Recognition{"YOLOClassifier", "Ultralytics' YOLO for classes"};
  const Json config = folder.config();
  const bool is_of_timm = config.contains("architecture") && config.value("num_classes", 0) > 1;
  // DeiT's and LeViT's distilled classifiers end in "WithTeacher". One label is a regression.
  const bool is_of_transformers = contains(folder.architecture(), "ForImageClassification") &&
                                  config.value("id2label", Json()).size() != 1;
  if (!is_of_timm && !is_of_transformers) return {};
  return claim_vision_model(folder, "ImageClassifier", "an image classifier");
}

// timm keeps the names of ImageNet's sets in its package, and picks one by the number of classes.
void adopt_timm_names(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  constexpr int64_t smallest_imagenet = 1000;
  Parameters& wrapper = setup.model_wrapper.parameters;
  if (model.info.format != pytorch_format || !fs::is_directory(model.file) ||
      has_random_weights(setup) || !lacks_class_names(wrapper))
    return;
  const Json config = load_json(model.file / hub_config_file);
  const auto count = config.value("num_classes", int64_t{0});
  if (!config.contains("architecture") || count < smallest_imagenet) return;
  const Block& opener = setup.optimizers.empty() ? setup.runtime : setup.optimizers[0];
  const Exporter exporter{"TimmClassNames", "timm_class_names", "torch", ".json",
                          opener.parameters.find_if_declared<std::string>("python")};
  wrapper.set("class_names",
              load_json(export_in_python(exporter, {}, {{"count", count}}, progress)));
}

void adopt_classifier(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  adopt_ultralytics_basics(model, setup, progress);
  adopt_timm_names(model, setup, progress);
}

}  // namespace

TaskType classification_task() {
  ModelHooks hooks = ultralytics_hooks();
  hooks.recognize = recognize_image_classifier;
  hooks.adopt_metadata = adopt_classifier;
  hooks.hub_config = HubConfig::beside_exports;
  return {
      .name = "classification",
      .parameters = image_input_parameters() + class_parameters(),
      .feeds_on = Content::classes,
      .signature = fixed(image_signature(objects_value, ValueKind::objects, {ResultKind::classes})),
      .make_pipeline = pipeline_of<ImageClassifier>,
      .make_scorer = make_class_scorer,
      .model = hooks};
}

}  // namespace headroom
