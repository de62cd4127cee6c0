#include "tasks/features/features.h"

#include "data/npy.h"
#include "support/given_outputs.h"

namespace headroom {
namespace {

// The input has two patches, side by side.
Values features_answer(const Tensor& output) {
  const TaskType task = features_task();
  return answer(*task.make_pipeline(parameters_of(task, "{patch_size: 4}")),
                floats({1, 3, 4, 8}, {}), {output}, blank_picture(16, 8));
}

// The tokens are the whole picture's, a register, and those of the patches.
TEST(Features, EachPatchIsSetAgainstTheWholePicture) {
  const Values outputs = features_answer(floats({1, 4, 2}, {1, 0, 9, 9, 3, 4, -2, 0}));
  const auto& features = outputs.get<Tensor>(features_value);
  EXPECT_EQ(features.shape, (Shape{4, 2}));
  EXPECT_EQ(features.get(5), 4);
  EXPECT_THAT(outputs.get<Plane>(evaluated_value).values, ElementsAre(0.6F, -1));
}

TEST(Features, APooledVectorHasNoPatchesToDraw) {
  const Values outputs = features_answer(floats({1, 3}, {1, 2, 3}));
  EXPECT_EQ(outputs.get<Tensor>(features_value).shape, Shape{3});
  EXPECT_THAT(outputs.get<Plane>(evaluated_value).values, IsEmpty());
}

TEST(Features, AnOutputWithNoBatchIsRefused) {
  EXPECT_THAT(refusal([] { features_answer(floats({3, 2}, {})); }), HasSubstr("'y' is 3x2"));
}

TEST(Features, AreSavedAndNotScored) {
  const TemporaryFolder folder;
  const TaskType task = features_task();
  const auto scorer = task.make_scorer({.parameters = parameters_of(task, "{}"),
                                        .legend = {ResultKind::values},
                                        .predictions = folder.path()});
  scorer->add(blank_picture(4, 4), {features_value, floats({2}, {1.5, -2})});
  const Tensor saved = load_npy(folder.path() / "picture.npy");
  EXPECT_EQ(std::tuple(saved.shape, saved.get(0), saved.get(1)), std::tuple(Shape{2}, 1.5, -2));
  const TaskResults results = report_of(*scorer);
  EXPECT_FALSE(results.quality);
  EXPECT_EQ(results.outputs.value().unscored_reason, "features have no true answer");
}

}  // namespace
}  // namespace headroom
