#include "tasks/detection/decoder.h"
#include "tasks/pose/pose.h"
#include "tasks/pose/pose_task.h"
#include "tasks/pose/rtmo_head.h"

namespace headroom {
namespace {

class RtmoTask final : public PoseTask {
 public:
  explicit RtmoTask(TaskSetup setup)
      : PoseTask(std::move(setup), {.usual_size = {640, 640}}),
        options_{parameters().get<double>("eval_threshold")} {}

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    head_.emplace(as_floats(outputs), batch, image_input().size(),
                  RtmoHead::Options{parameters().get<double>("score_threshold"),
                                    parameters().get<double>("iou_threshold")});
    evaluator_.emplace(as_floats(outputs), batch, image_input().size(), options_);
    expect_keypoints(head_->keypoint_count());
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    const Tensor& input = stages.input();
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot) {
      preprocess(batch[slot], input, slot);
    }
    stages.lap(preprocess_stage);
    const std::vector<Tensor> outputs = as_floats(stages.run_main(input));
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot) {
      const PoseCrop crop = crop_of(whole_picture(batch[slot].image));
      std::vector<Object> people = head_.value().decode(outputs, slot, crop);
      stages.lap(postprocess_stage);
      results().add(batch[slot], std::move(people),
                    [&] { return evaluator_.value().decode(outputs, slot, crop); });
      stages.skip();
    }
  }

  Remainder look(Scene& scene) override {
    const PoseCrop crop = crop_of(whole_picture(scene.picture()));
    const Tensor input = scene.cut(std::array{sampling_of(crop)});
    return [this, outputs = scene.run_main(input), crop] {
      return Result{head_.value().decode(as_floats(outputs), 0, crop)};
    };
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
      ParameterSpecs{{.name = "score_threshold",
                      .type = ValueType::number,
                      .help = "A person must score above this in the pipeline that is timed.",
                      .default_value = usual.score_threshold,
                      .min = 0.01,
                      .max = 1},
                     {.name = "iou_threshold",
                      .type = ValueType::number,
                      .help = "A person whose box overlaps a better one's by more is dropped. The "
                              "graph has done so at 0.65 already.",
                      .default_value = usual.max_iou,
                      .min = 0,
                      .max = usual.max_iou},
                     eval_threshold_parameter(usual.score_threshold)} +
      pose_parameters();
  spec_named(specs, "normalization").default_value = "none";
  spec_named(specs, "channel_order").default_value = "BGR";
  spec_named(specs, "pad_level").default_value = 114;
  return {.name = "rtmo", .parameters = specs, .make_task = [](TaskSetup setup) {
            return std::make_unique<RtmoTask>(std::move(setup));
          }};
}

}  // namespace headroom
