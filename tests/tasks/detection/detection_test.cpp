#include "tasks/detection/detection.h"

#include <cmath>

#include "support/given_outputs.h"

namespace headroom {
namespace {

LoadedSample with_boxes(const std::vector<Object>& objects,
                        const Categories& categories = {{3, "dog"}, {7, "cat"}}) {
  Truth truth{.categories = std::make_shared<const Categories>(categories)};
  for (const Object& object : objects) truth.objects.push_back({object, object.box.area()});
  LoadedSample loaded = blank_picture(100, 100);
  loaded.sample.truth = [truth](Size) { return truth; };
  return loaded;
}

std::unique_ptr<Scorer> pet_scorer() {
  const TaskType task = detr_task();
  return task.make_scorer(
      {parameters_of(task, "{}"), {.class_names = {"cat", "dog"}, .class_count = 2}});
}

MATCHER_P4(is_box, x, y, width, height, "") {
  const Box& box = arg.box;
  *result_listener << box.x << " " << box.y << " " << box.width << " " << box.height;
  return std::hypot(box.x - x, box.y - y) + std::hypot(box.width - width, box.height - height) <
         1e-3;
}

// The first query is a dog at 0.7, and the second a cat at 0.2.
Values detr_answer(const std::string& parameters) {
  const TaskType task = detr_task();
  std::vector<double> logits = {0.1, 0.7, 0.2, 0.2, 0.05, 0.75};
  for (double& logit : logits) logit = std::log(logit);
  return answer(
      *task.make_pipeline(parameters_of(task, parameters)), floats({1, 3, 8, 8}, {}),
      {floats({1, 2, 3}, logits), floats({1, 2, 4}, {0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.1, 0.1})},
      blank_picture(200, 100));
}

TEST(Detection, BoxesAreInThePicturesPixelsAndTheBestIsFirst) {
  const Values outputs = detr_answer("{resize_mode: stretch}");
  const auto& objects = outputs.get<Objects>(objects_value);
  EXPECT_THAT(objects, ElementsAre(is_box(50, 37.5, 100, 25), is_box(40, 20, 20, 10)));
  EXPECT_THAT(collect(objects, &Object::label), ElementsAre(1, 0));
  EXPECT_THAT(collect(objects, &Object::score),
              ElementsAre(DoubleNear(0.7, 1e-6), DoubleNear(0.2, 1e-6)));
}

TEST(Detection, TheScoreSeesWhatTheDeployedSettingsLeaveOut) {
  for (const char* parameters : {"{score_threshold: 0.5}", "{top_k: 1}"}) {
    const Values outputs = detr_answer(parameters);
    EXPECT_EQ(outputs.get<Objects>(objects_value).size(), 1U);
    EXPECT_EQ(outputs.get<Objects>(evaluated_value).size(), 2U);
  }
}

TEST(Detection, NamesMustBeAsManyAsTheClasses) {
  EXPECT_THAT(refusal([] { detr_answer("{class_names: [cat, dog, bird]}"); }),
              HasSubstr("2 classes, and 3 names"));
}

// An IoU of 0.62 is a hit at three of COCO's ten thresholds.
TEST(Detection, ApIsAMeanOverThresholdsOfIou) {
  const auto scorer = pet_scorer();
  scorer->add(with_boxes({{7, 1, {0, 0, 100, 50}}}),
              {objects_value, Objects{{0, 0.9, {0, 0, 62, 50}}}});
  const auto quality = report_of(*scorer).quality;
  EXPECT_NEAR(metric_of(quality, "box_ap").value, 0.3, 1e-9);
  EXPECT_NEAR(metric_of(quality, "ap50").value, 1, 1e-9);
  EXPECT_NEAR(metric_of(quality, "ap75").value, 0, 1e-9);
}

// The cat is found after one false find, which gives it 0.5. The dog is found at once.
TEST(Detection, ClassesAreMatchedByNameAndWeighTheSame) {
  const auto scorer = pet_scorer();
  const Box left = {0, 0, 40, 40};
  const Box right = {50, 50, 40, 40};
  scorer->add(with_boxes({{7, 1, left}, {3, 1, right}}),
              {objects_value, Objects{{0, 0.9, right}, {0, 0.8, left}, {1, 0.7, right}}});
  const TaskResults results = report_of(*scorer);
  EXPECT_NEAR(metric_of(results.quality, "box_ap").value, 0.75, 1e-9);
  EXPECT_EQ(results.outputs.value().objects_per_image, 3);
}

// A recall of a half reaches 51 of COCO's 101 points.
TEST(Detection, APictureWithNoAnswerMissesItsObjects) {
  const auto scorer = pet_scorer();
  const Box box = {0, 0, 40, 40};
  scorer->add(with_boxes({{7, 1, box}}), {objects_value, Objects{{0, 0.9, box}}});
  scorer->add_non_finite(with_boxes({{7, 1, box}}));
  const auto quality = report_of(*scorer).quality;
  EXPECT_NEAR(metric_of(quality, "box_ap").value, 51.0 / 101, 1e-9);
  EXPECT_EQ(quality.value().non_finite_count, 1);
}

TEST(Detection, ACategoryThatTheModelLacksIsNamedAndNotScored) {
  const auto scorer = pet_scorer();
  const Box box = {0, 0, 40, 40};
  scorer->add(with_boxes({{1, 1, box}, {2, 1, box}}, {{1, "cat"}, {2, "bird"}}),
              {objects_value, Objects{{0, 0.9, box}}});
  const auto quality = report_of(*scorer).quality;
  EXPECT_NEAR(metric_of(quality, "box_ap").value, 1, 1e-9);
  EXPECT_THAT(quality.value().unscored_classes, ElementsAre("bird"));
  EXPECT_THAT(refusal([&] { pet_scorer()->add(with_boxes({}, {{1, "car"}, {2, "bus"}}), {}); }),
              HasSubstr("no name is in both"));
}

}  // namespace
}  // namespace headroom
