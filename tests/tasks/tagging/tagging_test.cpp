#include "support/gtest.h"
#include "tasks/tagging/tags.h"

namespace headroom {
namespace {

std::string entities_of(const char* line) {
  const Texts tags = words(line);
  const std::vector<std::string_view> views(tags.begin(), tags.end());
  return join(collect(group_tags(views), [](const TagRun& run) {
    return fmt::format("{} {}-{}", run.type, run.first, run.end);
  }));
}

TEST(Tags, AnEntityBeginsAtBOrAtAnotherType) {
  EXPECT_EQ(entities_of("B-PER I-PER B-PER I-LOC O"), "PER 0-2, PER 2-3, LOC 3-4");
}

TEST(Tags, AnEntityMayBeginWithIAsInIob1) {
  EXPECT_EQ(entities_of("I-ORG I-ORG B-ORG O I-ORG"), "ORG 0-2, ORG 2-3, ORG 4-5");
}

TEST(Tags, TheLongerSchemesMarkAnEntitysEnd) {
  EXPECT_EQ(entities_of("S-A B-A E-A I-A"), "A 0-1, A 1-3, A 3-4");
  EXPECT_EQ(entities_of("U-A B-A L-A U-A"), "A 0-1, A 1-3, A 3-4");
}

TEST(Tags, ATypeMayHaveNoPrefixOrAHyphenOfItsOwn) {
  EXPECT_EQ(entities_of("PER PER O B-work-of-art"), "PER 0-2, work-of-art 3-4");
  EXPECT_EQ(entities_of("O O"), "");
}

}  // namespace
}  // namespace headroom
