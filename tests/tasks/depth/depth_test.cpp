#include "tasks/depth/depth.h"

#include "support/given_outputs.h"

namespace headroom {
namespace {

using testing::ElementsAre;

LoadedSample scene(int width, int height, float true_depth) {
  LoadedSample loaded{{.name = "scene"}, {image_value, share(Image(width, height, 3))}};
  loaded.sample.truth = [true_depth](Size size) {
    Truth truth{.depth = Plane(size)};
    std::ranges::fill(truth.depth.values, true_depth);
    return truth;
  };
  return loaded;
}

TEST(Depth, TheMapLosesItsPadding) {
  const TaskType task = depth_task();
  const auto pipeline = task.make_pipeline(parameters_of(task, "{resize_mode: pad}"));
  const Values outputs = answer(*pipeline, floats({1, 3, 4, 4}, {}),
                                {floats({1, 2, 2}, {1, 2, 8, 9})}, scene(8, 4, 1));
  EXPECT_THAT(outputs.get<Plane>(depth_value).values, ElementsAre(1, 2));
  EXPECT_EQ(outputs.get<Plane>(evaluated_value).size, (Size{8, 4}));
}

TEST(Depth, ErrorsAreMeansOverThePicturesThatWereAnswered) {
  const TaskType task = depth_task();
  const auto scorer = task.make_scorer({parameters_of(task, "{}"), {ResultKind::depth}, {}, 3});
  Plane two({1, 1});
  two.values = {2};
  scorer->add(scene(4, 4, 2), {depth_value, two});
  scorer->add(scene(4, 4, 4), {depth_value, two});
  scorer->add_non_finite(scene(4, 4, 4));
  TaskResults results;
  scorer->report(results);
  const Quality& quality = results.quality.value();
  EXPECT_EQ(find_metric(quality.metrics, "abs_rel")->value, 0.25);
  EXPECT_EQ(find_metric(quality.metrics, "delta1")->value, 0.5);
  EXPECT_EQ(std::tuple(quality.count, quality.planned_count, quality.non_finite_count),
            std::tuple(2, 2, 1));
}

}  // namespace
}  // namespace headroom
