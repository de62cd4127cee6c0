#include "tasks/classification/classification.h"

#include "tasks/classification/class_head.h"
#include "tasks/classification/class_scorer.h"
#include "tasks/image_pipeline.h"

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
  const Json config = folder.config();
  const bool is_of_timm = config.contains("architecture") && config.value("num_classes", 0) > 0;
  // DeiT's and LeViT's distilled classifiers end in "WithTeacher".
  if (!is_of_timm && !contains(folder.architecture(), "ForImageClassification")) return {};
  return Recognition{"ImageClassifier", "an image classifier"};
}

}  // namespace

TaskType classification_task() {
  return {
      .name = "classification",
      .parameters = image_input_parameters() + class_parameters(),
      .feeds_on = Content::classes,
      .signature = fixed(image_signature(objects_value, ValueKind::objects, {ResultKind::classes})),
      .make_pipeline = pipeline_of<ImageClassifier>,
      .make_scorer = make_class_scorer,
      .model = {.recognize = recognize_image_classifier, .hub_config = HubConfig::beside_exports}};
}

}  // namespace headroom
