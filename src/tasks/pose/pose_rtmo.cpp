#include "tasks/pose/pose.h"
#include "tasks/pose/pose_pipeline.h"
#include "tasks/pose/rtmo_head.h"

namespace headroom {
namespace {

class RtmoPipeline final : public PosePipeline {
 public:
  explicit RtmoPipeline(const Parameters& parameters)
      : PosePipeline(parameters, {.usual_size = {640, 640}}),
        options_{parameters.get<double>("eval_threshold")} {}

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    head_.emplace(as_floats(outputs), batch, format().size(),
                  RtmoHead::Options{parameters().get<double>("score_threshold"),
                                    parameters().get<double>("iou_threshold")});
    evaluator_.emplace(as_floats(outputs), batch, format().size(), options_);
    expect_keypoints(head_->keypoint_count());
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    std::vector<Crop> crops;
    for (const LoadedSample& loaded : batch) {
      crops.push_back({loaded.inputs.get<SharedImage>(image_value),
                       sampling_of(crop_of(whole_picture(loaded.image_size())))});
    }
    const Tensors outputs = run_crops(crops, runner);
    for (int64_t slot = 0; slot < std::ssize(batch) && !outputs.empty(); ++slot) {
      const auto decode = [outputs, slot, crop = crop_of(whole_picture(batch[slot].image_size()))](
                              const RtmoHead& head) { return head.decode(outputs, slot, crop); };
      responder.respond(slot,
                        {[this, decode] { return Values(objects_value, decode(head_.value())); },
                         [this, decode] { return decode(evaluator_.value()); }});
    }
  }

 private:
  std::string describe_method() const override {
    return fmt::format(
        "people that the model finds in the whole picture, scoring above {}; suppression at an IoU "
        "of {}",
        options_.score_threshold, options_.max_iou);
  }

  // These are MMPose's for evaluation, which the second head decodes with. The first is timed.
  RtmoHead::Options options_;
  std::optional<RtmoHead> head_;
  std::optional<RtmoHead> evaluator_;
};

}  // namespace

TaskType rtmo_task() {
  const RtmoHead::Options usual;
  ParameterSpecs specs =
      ParameterSpecs{{"score_threshold", ValueType::number,
                      "A person must score above this in the pipeline that is timed.",
                      usual.score_threshold, between(0.01, 1)},
                     {"iou_threshold", ValueType::number,
                      "A person whose box overlaps a better one's by more is dropped. The "
                      "graph has done so at 0.65 already.",
                      usual.max_iou, between(0, usual.max_iou)},
                     eval_threshold_parameter(usual.score_threshold)} +
      pose_parameters();
  spec_named(specs, "normalization").default_value = "none";
  spec_named(specs, "channel_order").default_value = "BGR";
  spec_named(specs, "pad_level").default_value = 114;
  return {
      .name = "rtmo",
      .parameters = specs,
      .signature = fixed(image_signature(objects_value, ValueKind::objects, {ResultKind::poses})),
      .make_pipeline = pipeline_of<RtmoPipeline>,
      .make_scorer = make_object_scorer};
}

}  // namespace headroom
