#include "optimize/fidelity/answer_changes.h"
#include "support/gtest.h"

namespace headroom {
namespace {

Fidelity fidelity_of(const Texts& original, const Texts& optimized) {
  Fidelity fidelity;
  compare_answers({.results = {}, .texts = original}, {.results = {}, .texts = optimized},
                  fidelity);
  return fidelity;
}

TEST(TranscriptFidelity, WordsCountAndTheirCaseAndPunctuationDoNot) {
  const Fidelity found =
      fidelity_of({"Stop, robot.", "Turn left now", ""}, {"stop robot", "Turn now", "you you"});
  EXPECT_EQ(found.clear_count, 7);
  EXPECT_EQ(found.changed_count, 3);
  EXPECT_EQ(found.agreeing_count, 1);
}

TEST(TranscriptFidelity, ATextWithNoSpacesCountsByItsCharacters) {
  const Fidelity found = fidelity_of({"今天天气很好"}, {"今天天气真好"});
  EXPECT_EQ(found.clear_count, 6);
  EXPECT_EQ(found.changed_count, 1);
}

}  // namespace
}  // namespace headroom
