#include "media/objects/coco_scores.h"
#include "tasks/detection/decoder.h"
#include "tasks/pose/people.h"
#include "tasks/pose/pose.h"
#include "tasks/pose/pose_head.h"
#include "tasks/pose/pose_ranking.h"
#include "tasks/pose/pose_task.h"

namespace headroom {
namespace {

constexpr int usual_blur_kernel = 11;

ParameterSpecs top_down_parameters() {
  using enum ValueType;
  return {
      {.name = "box_padding",
       .type = number,
       .help = "The factor by which a person's box grows before it is cropped.",
       .default_value = 1.25,
       .min = 0.1,
       .max = 10},
      {.name = "refinement",
       .help = "How a heatmap's peak is placed between its cells; it must be what the model was "
               "trained for. udp changes the crop too. By default quarter.",
       .choices = {"quarter", "dark", "udp"}},
      {.name = "blur_kernel",
       .type = integer,
       .help = "For dark and udp, an odd size: 17 for heatmaps with a sigma of 3. By default 11.",
       .min = usual_blur_kernel,
       .max = 99},
      {.name = "flip_test",
       .type = boolean,
       .help = "Also runs each crop mirrored, and takes the mean. By default the AP has it, as "
               "MMPose's "
               "published figures do, and the timed pipeline does not."},
      {.name = "flip_indices",
       .type = integer,
       .help = "For flip_test, each keypoint's mirror image. Known for COCO's 17 and Halpe's 26.",
       .arity = Arity::list,
       .min = 0},
      {.name = "oks_threshold",
       .type = number,
       .help = "A pose that is more similar than this to a better one is dropped.",
       .default_value = 0.9,
       .min = 0,
       .max = 1},
  };
}

PoseHead::Options head_options(const Parameters& parameters) {
  const Text name = parameters.find<std::string>("refinement");
  PoseHead::Options options = {.blur_kernel =
                                   parameters.find<int>("blur_kernel").value_or(usual_blur_kernel)};
  if (name == "dark") options.refinement = Refinement::dark;
  if (name == "udp") options.refinement = Refinement::udp;
  if (parameters.has("blur_kernel") && options.refinement == Refinement::quarter) {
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

class TopDownTask final : public PoseTask {
 public:
  explicit TopDownTask(const TaskSetup& setup)
      : PoseTask(setup, {.usual_size = {192, 256},
                         .padding = setup.parameters.get<double>("box_padding"),
                         .udp = setup.parameters.find<std::string>("refinement") == "udp"}),
        options_(head_options(parameters())),
        people_(parameters()),
        max_oks_(parameters().get<double>("oks_threshold")),
        times_flip_(parameters().find<bool>("flip_test") == true) {}

  bool crops_by_annotations() const override {
    return parameters().find<std::string>("people") != "picture";
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const PoseHead& head = head_.emplace(as_floats(outputs), batch, image_input().size(), options_);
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
    expect_keypoints(head.keypoint_count());
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    std::vector<std::vector<Object>> poses = find_poses(batch, false, stages);
    // The score has a pass of its own where MMPose evaluates otherwise than it deploys.
    const bool is_scored = batch[0].sample.truth && !setup().unscored_reason;
    const bool score_differs =
        people_.finds_more_for_score() || (!opposites_.empty() && !times_flip_);
    std::optional<std::vector<std::vector<Object>>> evaluated;
    stages.set_timed(false);
    for (size_t picture = 0; picture < batch.size(); ++picture) {
      const ObjectResults::Evaluator evaluate = [&] {
        if (!evaluated) evaluated = find_poses(batch, true, stages);
        return std::move((*evaluated)[picture]);
      };
      results().add(batch[picture], std::move(poses[picture]),
                    is_scored && score_differs ? evaluate : nullptr);
    }
    stages.set_timed(true);
  }

  void finish() override {
    people_.finish();
    PoseTask::finish();
  }

  Remainder look(Scene& scene) override {
    std::vector<Person> people;
    for (const Object& found :
         scene.people() != nullptr ? *scene.people() : people_.find({{}, scene.picture()}, scene)) {
      if (PoseCrop::can_take(found.box))
        people.push_back({0, crop_of(found.box), {.score = found.score, .box = found.box}});
    }
    estimate(people, times_flip_, scene, [&](std::span<const Person> some, bool is_mirrored) {
      std::vector<Warp> crops;
      for (const Person& person : some)
        crops.emplace_back(sampling_of(person.crop)).is_mirrored = is_mirrored;
      return scene.cut(crops);
    });
    std::vector<Pose> poses;
    for (Person& person : people) poses.push_back({std::move(person.object), person.crop.area()});
    return nothing_left({rank_poses(std::move(poses), sigmas_, max_oks_)});
  }

 private:
  struct Person {
    size_t picture;
    PoseCrop crop;
    Object object;
  };

  // Gives the input that holds these people's crops.
  using Cropper = std::function<Tensor(std::span<const Person>, bool is_mirrored)>;

  // Returns each picture's poses, best first.
  std::vector<std::vector<Object>> find_poses(std::span<const LoadedSample> batch,
                                              bool is_for_score, Stages& stages) {
    std::vector<Person> people;
    for (size_t picture = 0; picture < batch.size(); ++picture) {
      for (Object& found : is_for_score ? people_.find_for_score(batch[picture], stages)
                                        : people_.find(batch[picture], stages)) {
        const PoseCrop crop = crop_of(found.box);
        people.push_back({picture, crop, std::move(found)});
      }
    }
    const bool flips = is_for_score ? !opposites_.empty() : times_flip_;
    estimate(people, flips, stages, [&](std::span<const Person> some, bool is_mirrored) {
      for (int64_t slot = 0; slot < std::ssize(some); ++slot) {
        const Image crop = cut(batch[some[slot].picture].image, some[slot].crop);
        image_input().write_pixels(is_mirrored ? mirrored(crop) : crop, stages.input(), slot);
      }
      stages.lap(preprocess_stage);
      return stages.input();
    });

    std::vector<std::vector<Pose>> poses(batch.size());
    for (Person& person : people) {
      poses[person.picture].push_back({std::move(person.object), person.crop.area()});
    }
    std::vector<std::vector<Object>> ranked;
    for (std::vector<Pose>& own : poses)
      ranked.push_back(rank_poses(std::move(own), sigmas_, max_oks_));
    stages.lap(postprocess_stage);
    return ranked;
  }

  // Fills in their keypoints. A batch of the model holds people, from whichever pictures.
  void estimate(std::span<Person> people, bool flips, Stages& stages, const Cropper& crop) {
    const auto slots = static_cast<size_t>(stages.input().shape[0]);
    for (size_t first = 0; first < people.size(); first += slots) {
      const std::span<Person> some = people.subspan(first, std::min(slots, people.size() - first));
      std::vector<Tensor> outputs = as_floats(stages.run_main(crop(some, false)));
      if (flips) {
        // The next run may write over them.
        for (Tensor& output : outputs) output = output.copy_as(DataType::float32);
        stages.lap(postprocess_stage);
        head_.value().merge_mirrored(outputs, as_floats(stages.run_main(crop(some, true))),
                                     opposites_);
      }
      for (int64_t slot = 0; slot < std::ssize(some); ++slot)
        some[slot].object.keypoints = head_.value().decode(outputs, slot, some[slot].crop);
      stages.lap(postprocess_stage);
    }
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
  People people_;
  double max_oks_;
  bool times_flip_;
  std::optional<PoseHead> head_;
  // This is empty if not even the score has the flip test.
  std::vector<size_t> opposites_;
  std::vector<double> sigmas_;
};

}  // namespace

TaskType top_down_pose_task() {
  return {.name = "top_down_pose",
          .parameters = people_parameters() + top_down_parameters() + pose_parameters(),
          .make_task = [](const TaskSetup& setup) { return std::make_unique<TopDownTask>(setup); },
          .side_graphs =
              [](const Parameters& parameters) {
                // Refuses a mistake before anything is downloaded.
                head_options(parameters);
                return people_graphs(parameters);
              }};
}

}  // namespace headroom
