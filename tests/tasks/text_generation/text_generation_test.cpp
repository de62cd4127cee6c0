#include <cmath>

#include "support/given_outputs.h"
#include "tasks/text_generation/expectation_file.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

// The offset must change nothing, and would overflow a plain softmax.
std::vector<float> logits_of(const std::vector<float>& probabilities) {
  return collect(probabilities, [](float probability) { return std::log(probability) + 100; });
}

Quality quality_of(const PerplexityTally& tally) {
  Quality quality;
  tally.report(8, quality);
  return quality;
}

LanguagePlan plan_of(const std::string& parameters, Count trained, bool scores_text = false) {
  return plan_language(parameters_of(language_task(), parameters), trained, scores_text);
}

TEST(Perplexity, IsTheGeometricMeanOfTheInverseProbabilities) {
  PerplexityTally tally;
  tally.add(logits_of({0.5, 0.375, 0.125}), 0, nullptr);
  tally.add(logits_of({0.5, 0.375, 0.125}), 2, nullptr);
  const Quality quality = quality_of(tally);
  EXPECT_NEAR(metric_of(quality, "perplexity").value, 4, 1e-4);
  EXPECT_EQ(std::tuple(quality.count, quality.metrics.size()), std::tuple(2, 1U));
}

TEST(Perplexity, TheDivergenceIsFromTheReference) {
  const Expectation reference = expectation_of(logits_of({0.8, 0.2}), 1);
  PerplexityTally tally;
  tally.add(logits_of({0.4, 0.6}), 1, &reference);
  tally.add(logits_of({0.8, 0.2}), 1, &reference);
  const Quality quality = quality_of(tally);
  EXPECT_NEAR(metric_of(quality, "kl_divergence").value,
              (0.8 * std::log(0.8 / 0.4) + 0.2 * std::log(0.2 / 0.6)) / 2, 1e-4);
  EXPECT_NEAR(metric_of(quality, "reference_perplexity").value, 5, 1e-4);
  EXPECT_EQ(metric_of(quality, "same_token_share").value, 0.5);
}

TEST(Perplexity, OneNanLeavesNoMetric) {
  PerplexityTally tally;
  tally.add(logits_of({0.5, 0.5}), 0, nullptr);
  tally.add(std::vector{0.0F, NAN}, 0, nullptr);
  const Quality quality = quality_of(tally);
  EXPECT_THAT(quality.metrics, IsEmpty());
  EXPECT_EQ(std::tuple(quality.count, quality.non_finite_count), std::tuple(2, 1));
}

TEST(Expectations, KeepOnlyLikelyTokensAndServeOnlyTheSameText) {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "expectations";
  const std::vector<int32_t> text = {0, 2};
  ExpectationWriter(file, 3, text).add(expectation_of(logits_of({0.75, 1e-9, 0.25}), 2));
  ExpectationReader reader(file, 3, text);
  const Expectation& read = reader.next();
  EXPECT_NEAR(read.log_probability, std::log(0.25), 1e-4);
  EXPECT_THAT(collect(read.likely, &Expectation::Entry::token), ElementsAre(0, 2));
  EXPECT_THROW(reader.next(), MachineError);
  EXPECT_THAT(refusal([&] { ExpectationReader(file, 4, text); }), HasSubstr("do not compare"));
  EXPECT_THAT(refusal([&] { ExpectationReader(file, 3, std::vector{0, 1}); }),
              HasSubstr("other tokens"));
}

TEST(LanguagePlan, FitsTheContextThatTheModelWasTrainedFor) {
  EXPECT_THAT(plan_of("{}", 8192),
              testing::FieldsAre(ElementsAre(0, 2048), 512, 128, 512, 2560, ElementsAre(1)));
  EXPECT_THAT(plan_of("{}", 2048),
              testing::FieldsAre(ElementsAre(0), 512, 128, 512, 512, ElementsAre(1)));
  EXPECT_THAT(plan_of("{}", 256),
              testing::FieldsAre(ElementsAre(0), 256, 128, 256, 256, ElementsAre(1)));
}

TEST(LanguagePlan, HasRoomForAWindowOnlyIfATextIsScored) {
  const char* lengths = "{depths: [8, 0, 8], prompt_tokens: 4, generated_tokens: 16}";
  EXPECT_THAT(plan_of(lengths, {}).depths, ElementsAre(0, 8));
  EXPECT_EQ(plan_of(lengths, {}).context, 24);
  EXPECT_EQ(plan_of(lengths, {}, true).context, 512);
}

TEST(LanguagePlan, RefusesLengthsThatCannotFit) {
  EXPECT_THAT(refusal([] { plan_of("{context_tokens: 64, prompt_tokens: 100}", {}); }),
              HasSubstr("the tests need 100"));
  EXPECT_THAT(refusal([] { plan_of("{depths: [4096]}", 4096); }), HasSubstr("asks for 4608"));
}

}  // namespace
}  // namespace headroom
