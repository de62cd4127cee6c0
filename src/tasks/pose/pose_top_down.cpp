#include "media/objects/coco_scores.h"
#include "tasks/pose/people.h"
#include "tasks/pose/pose.h"
#include "tasks/pose/pose_head.h"
#include "tasks/pose/pose_pipeline.h"
#include "tasks/pose/pose_ranking.h"

namespace headroom {
namespace {

constexpr int usual_blur_kernel = 11;

ParameterSpecs top_down_parameters() {
  using enum ValueType;
  return {
      {"box_padding", number, "The factor by which a person's box grows before it is cropped.",
       1.25, between(0.1, 10)},
      {"refinement", text,
       "How a heatmap's peak is placed between its cells; it must be what the model was "
       "trained for. udp changes the crop too. By default quarter.",
       one_of({"quarter", "dark", "udp"})},
      {"blur_kernel", integer,
       "For dark and udp, an odd size: 17 for heatmaps with a sigma of 3. By default 11.",
       between(usual_blur_kernel, 99)},
      {"flip_test", boolean,
       "Also runs each crop mirrored, and takes the mean. By default the AP has it, as "
       "MMPose's "
       "published figures do, and the timed pipeline does not."},
      {"flip_indices", list_of(integer),
       "For flip_test, each keypoint's mirror image. Known for COCO's 17 and Halpe's 26.",
       at_least(0)},
      {"oks_threshold", number, "A pose that is more similar than this to a better one is dropped.",
       0.9, between(0, 1)},
  };
}

PoseHead::Options head_options(const Parameters& parameters) {
  const Text name = parameters.find<std::string>("refinement");
  PoseHead::Options options = {.blur_kernel =
                                   parameters.find<int>("blur_kernel").value_or(usual_blur_kernel)};
  if (name == "dark") options.refinement = PeakRefinement::dark;
  if (name == "udp") options.refinement = PeakRefinement::udp;
  if (parameters.has("blur_kernel") && options.refinement == PeakRefinement::quarter) {
    throw InputError("model_wrapper.blur_kernel needs a refinement of dark or udp");
  }
  if (options.blur_kernel % 2 == 0) {
    throw InputError("model_wrapper.blur_kernel must be odd, not {}", options.blur_kernel);
  }
  if (parameters.has("flip_indices") && parameters.find<bool>("flip_test") == false) {
    throw InputError("model_wrapper.flip_indices needs flip_test");
  }
  return options;
}

std::vector<size_t> opposites_for(const Parameters& parameters, size_t count) {
  std::vector<size_t> opposites =
      parameters.find<std::vector<size_t>>("flip_indices").value_or(opposite_keypoints(count));
  bool paired = opposites.size() == count;
  for (size_t i = 0; paired && i < count; ++i) {
    paired = opposites[i] < count && opposites[opposites[i]] == i;
  }
  if (!paired) {
    throw InputError(
        "flip_test needs model_wrapper.flip_indices: for each of the model's {} keypoints, the "
        "number of its mirror image, from 0",
        count);
  }
  return opposites;
}

// Larger sets of a body's keypoints begin with COCO's.
std::vector<double> sigmas_for(const Parameters& parameters, size_t count) {
  constexpr double middling = 0.05;
  std::vector<double> usual = CocoScores(IouType::keypoints).sigmas();
  if (count < usual.size()) usual.assign(count, middling);
  std::vector<double> sigmas =
      parameters.find<std::vector<double>>("keypoint_sigmas").value_or(usual);
  if (sigmas.empty() || sigmas.size() > count) {
    throw InputError("model_wrapper.keypoint_sigmas has {} values, and the model {} keypoints",
                     sigmas.size(), count);
  }
  return sigmas;
}

// A GPU takes hardly longer for eight people than for one.
constexpr int64_t usual_people = 8;

class TopDownPipeline final : public PosePipeline {
 public:
  explicit TopDownPipeline(const Parameters& parameters)
      : PosePipeline(parameters, {.usual_size = {192, 256},
                                  .padding = parameters.get<double>("box_padding"),
                                  .udp = parameters.find<std::string>("refinement") == "udp"}),
        options_(head_options(parameters)),
        people_(parameters),
        max_oks_(parameters.get<double>("oks_threshold")),
        times_flip_(parameters.find<bool>("flip_test") == true) {}

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const PoseHead& head = head_.emplace(as_floats(outputs), batch, format().size(), options_);
    if (head.is_simcc() && parameters().has("refinement")) {
      throw InputError("model_wrapper.refinement is for heatmaps, and this model has a SimCC head");
    }
    const bool has_opposites =
        parameters().has("flip_indices") ||
        opposite_keypoints(head.keypoint_count()).size() == head.keypoint_count();
    if (parameters().find<bool>("flip_test").value_or(has_opposites)) {
      opposites_ = opposites_for(parameters(), head.keypoint_count());
    }
    sigmas_ = sigmas_for(parameters(), head.keypoint_count());
    expect_keypoints(head.keypoint_count(), parameters().get<std::string>("class_name"));
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const People deployed = estimate(batch, false, runner);
    if (!head_) return;
    // The score has a pass of its own where MMPose evaluates otherwise than it deploys.
    const bool differs = people_.finds_more_for_score() || (!opposites_.empty() && !times_flip_);
    const bool has_own_pass = differs && batch[0].is_scored && batch[0].sample.truth;
    People evaluated;
    if (has_own_pass) runner.clock().leave_out([&] { evaluated = estimate(batch, true, runner); });
    for (size_t i = 0; i < batch.size(); ++i) {
      Response response{[this, own = deployed[i]] { return Values(objects_value, rank(own)); }};
      if (has_own_pass) response.evaluate = [this, own = evaluated[i]] { return rank(own); };
      responder.respond(i, std::move(response));
    }
  }

  void finish() const override { people_.finish(); }

 private:
  // These are by picture.
  using People = std::vector<std::vector<Pose>>;

  // A batch of the model holds people, from whichever pictures.
  People estimate(Batch batch, bool is_for_score, Runner& runner) {
    People people(batch.size());
    std::vector<Object*> all;
    std::vector<PoseCrop> places;
    std::vector<Crop> crops;
    for (size_t i = 0; i < batch.size(); ++i) {
      for (const Object& found : people_.find(batch[i], is_for_score, runner)) {
        const PoseCrop& place = places.emplace_back(crop_of(found.box));
        people[i].push_back({found, place.area()});
        crops.push_back({batch[i].inputs.get<SharedImage>(image_value), sampling_of(place)});
      }
      for (Pose& pose : people[i]) all.push_back(&pose.person);
    }
    const bool flips = is_for_score ? !opposites_.empty() : times_flip_;
    for (size_t first = 0; first < all.size();) {
      const auto left = static_cast<int64_t>(all.size() - first);
      const auto count =
          static_cast<size_t>(std::min(left, runner.graph().for_count(left).batch()));
      auto found = find_keypoints({&crops[first], count}, {&places[first], count}, flips, runner);
      for (size_t i = 0; i < found.size(); ++i) all[first + i]->keypoints = std::move(found[i]);
      runner.clock().lap(postprocess_stage);
      first += count;
    }
    return people;
  }

  std::vector<std::vector<Keypoint>> find_keypoints(std::span<Crop> crops,
                                                    std::span<const PoseCrop> places, bool flips,
                                                    Runner& runner) const {
    const Tensors outputs = run_crops(crops, runner, head_ && head_->reads_gpu() && !flips);
    if (flips) {
      for (Crop& crop : crops) crop.warp.is_mirrored = true;
      const Tensors mirrored = run_crops(crops, runner);
      if (head_) head_->merge_mirrored(outputs, mirrored, opposites_);
    }
    if (!head_) return {};
    return head_->decode(outputs, places, runner.gpu_kernels());
  }

  // Returns one picture's poses, best first.
  Objects rank(const std::vector<Pose>& poses) const {
    return rank_poses(poses, sigmas_, max_oks_);
  }

  std::string describe_method() const override {
    const std::string head =
        head_.value().is_simcc()
            ? "SimCC"
            : fmt::format("heatmaps with {} refinement",
                          parameters().find<std::string>("refinement").value_or("quarter"));
    return fmt::format("{}; {}, {} flip test; OKS suppression at {}", people_.describe(), head,
                       opposites_.empty() ? "no" : "with", max_oks_);
  }

  PoseHead::Options options_;
  PeopleSource people_;
  double max_oks_;
  bool times_flip_;
  std::optional<PoseHead> head_;
  // This is empty if not even the score has the flip test.
  std::vector<size_t> opposites_;
  std::vector<double> sigmas_;
};

Signature top_down_signature(const Parameters& parameters) {
  return {.inputs = {{image_value}, {boxes_value, ValueKind::objects, true}},
          .outputs = {{objects_value, ValueKind::objects}},
          .result_kinds = {ResultKind::poses},
          .reads_annotations =
              !parameters.has("detector") && parameters.find<std::string>("people") != "picture",
          .crops_per_batch = usual_people,
          .box_class = parameters.get<std::string>("class_name"),
          .box_parameter = people_parameter(parameters)};
}

}  // namespace

TaskType top_down_pose_task() {
  return {.name = "top_down_pose",
          .parameters = people_parameters() + top_down_parameters() + pose_parameters(),
          .signature = top_down_signature,
          .make_pipeline = pipeline_of<TopDownPipeline>,
          .make_scorer = make_object_scorer,
          .side_graphs = [](const Parameters& parameters) {
            // Refuses a mistake before anything is downloaded.
            head_options(parameters);
            return people_graphs(parameters);
          }};
}

}  // namespace headroom
