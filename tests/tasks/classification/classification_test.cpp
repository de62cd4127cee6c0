#include "tasks/classification/classification.h"

#include <cmath>

#include "support/given_outputs.h"

namespace headroom {
namespace {

LoadedSample pet(const std::string& label) {
  return {{.name = label, .label = label}, {image_value, share(Image(8, 8, 3))}};
}

struct Classifier : testing::Test {
  Values classify(const std::vector<double>& scores) const {
    return answer(*pipeline, floats({1, 3, 8, 8}, {}), {floats({1, 3}, scores)}, pet("cat"));
  }

  const TaskType task = classification_task();
  const Parameters parameters = parameters_of(task, "{class_names: [cat, dog, fish]}");
  const std::unique_ptr<Pipeline> pipeline = task.make_pipeline(parameters);
};

TEST_F(Classifier, LogitsBecomeProbabilitiesAndProbabilitiesStay) {
  for (const Values& outputs :
       {classify({0, std::log(3.0), -HUGE_VAL}), classify({0.25, 0.75, 0})}) {
    const auto& classes = outputs.get<Objects>(objects_value);
    EXPECT_EQ(classes.at(0).label, 1);
    EXPECT_NEAR(classes.at(0).score, 0.75, 1e-6);
    EXPECT_EQ(classes.at(2).score, 0);
  }
  EXPECT_FALSE(is_finite(classify({0, HUGE_VAL, 0}).get<Objects>(objects_value).at(0)));
}

TEST_F(Classifier, ASampleWithNoAnswerCountsAsWrong) {
  const Values says_dog = classify({0.25, 0.75, 0});
  const auto scorer =
      task.make_scorer({parameters, pipeline->legend(), {{"cat", {}}, {"dog", {}}}, 4});
  scorer->add(pet("dog"), says_dog);
  scorer->add(pet("cat"), says_dog);
  scorer->add(pet("dog"), {});
  scorer->add_non_finite(pet("dog"));
  TaskResults results;
  scorer->report(results);
  EXPECT_EQ(results.quality.value().metrics.at(0).value, 0.25);
  EXPECT_EQ(results.quality->non_finite_count, 1);
  EXPECT_EQ(results.quality->worst.at(0).truth_score, 0.25);
}

}  // namespace
}  // namespace headroom
