#include "tasks/text_classification/word_piece.h"

#include "support/gtest.h"

namespace headroom {
namespace {

std::string pieces_of(Texts vocabulary, std::string_view text) {
  vocabulary.emplace_back("[UNK]");
  Texts pieces;
  for (const int64_t token : WordPiece(vocabulary, {}).tokenize(text))
    pieces.push_back(vocabulary.at(token));
  return join(pieces, " ");
}

TEST(WordPiece, TakesTheLongestPiecesOrGivesTheWordUp) {
  const Texts vocabulary = {"un", "una", "##able", "##b", "##le", "##s"};
  EXPECT_EQ(pieces_of(vocabulary, "unables unz"), "una ##b ##le ##s [UNK]");
  EXPECT_EQ(pieces_of(vocabulary, "un" + std::string(99, 's')), "[UNK]");
}

TEST(WordPiece, SplitsAsBertDoes) {
  const Texts vocabulary = {"cafe", "$", "5", "中", "文", "’", "s"};
  EXPECT_EQ(pieces_of(vocabulary, " CA\u00adFÉ’s\u00a0$5\t中文"), "cafe ’ s $ 5 中 文");
}

TEST(WordPiece, ACasedVocabularyKeepsCapitalsAndAccents) {
  EXPECT_EQ(pieces_of({"Café", "cafe"}, "Café cafe CAFE"), "Café cafe [UNK]");
}

}  // namespace
}  // namespace headroom
