#include "tasks/speech_to_text/speech_to_text.h"

#include <cmath>

#include "support/given_outputs.h"
#include "tasks/speech_to_text/beam_search.h"
#include "tasks/speech_to_text/log_mel.h"
#include "tasks/speech_to_text/whisper_tokens.h"

namespace headroom {
namespace {

// Text ends at 10, and the timestamp of the step N is 100 + N.
WhisperTokens whisper_tokens(const std::string& parameters, const std::string& more_config = "") {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / generation_config_file;
  write_atomically(file, R"({"eos_token_id": 10, "decoder_start_token_id": 11,
      "no_timestamps_token_id": 99, "max_initial_timestamp_index": 50)" +
                             more_config + "}");
  Parameters given = parameters_of(whisper_task(), parameters);
  given.set("generation_config", file);
  return WhisperTokens(given);
}

const std::string multilingual = R"(, "lang_to_id": {"<|en|>": 12, "<|ht|>": 13},
    "task_to_id": {"translate": 20, "transcribe": 21})";

TEST(WhisperTokens, ThePromptNamesTheLanguageAndTheTask) {
  const WhisperTokens named =
      whisper_tokens("{language: Haitian Creole, task: translate}", multilingual);
  EXPECT_THAT(named.prompt(named.language(), false), ElementsAre(11, 13, 20, 99));
  EXPECT_THAT(named.prompt(named.language(), true), ElementsAre(11, 13, 20));
  EXPECT_TRUE(whisper_tokens("{}", multilingual + R"(, "forced_decoder_ids": [[1, null], [2, 21]])")
                  .detects_language());
  EXPECT_THAT(refusal([] { whisper_tokens("{language: de}", multilingual); }),
              HasSubstr("it knows en, ht"));
}

TEST(WhisperTokens, AFineTunedModelKeepsItsOwnLanguageAndTask) {
  for (const char* own :
       {R"(, "forced_decoder_ids": [[1, 13], [2, 20]])",
        R"(, "language": "<|ht|>", "task": "translate", "forced_decoder_ids": null)"}) {
    const WhisperTokens tokens = whisper_tokens("{}", multilingual + own);
    EXPECT_THAT(tokens.prompt(tokens.language(), false), ElementsAre(11, 13, 20, 99));
    EXPECT_EQ(whisper_tokens("{language: en}", multilingual + own).language(), 12);
  }
}

TEST(WhisperTokens, AnEnglishModelHasNoLanguageInItsPrompt) {
  const WhisperTokens tokens =
      whisper_tokens("{language: English}", R"(, "forced_decoder_ids": [[1, 99]])");
  EXPECT_FALSE(tokens.detects_language());
  EXPECT_THAT(tokens.prompt(tokens.language(), false), ElementsAre(11, 99));
  EXPECT_THAT(refusal([] { whisper_tokens("{language: de}"); }),
              HasSubstr("only transcribes English"));
}

TEST(WhisperTokens, TimestampsComeInPairsAndNeverGoBack) {
  using enum TextRule;
  using testing::FieldsAre;
  const auto after = [tokens = whisper_tokens("{}")](const TokenIds& text) {
    return tokens.rule_after(text, true);
  };
  EXPECT_THAT(after({}), FieldsAre(first_timed, 0, 50));
  EXPECT_THAT(after({103}), FieldsAre(timed, 0, -1));
  EXPECT_THAT(after({103, 1}), FieldsAre(timed, 4, INT32_MAX));
  EXPECT_THAT(after({103, 1, 140}), FieldsAre(after_timestamp, 40, INT32_MAX));
  EXPECT_THAT(after({103, 1, 140, 141}), FieldsAre(timed, 0, -1));
}

TEST(WhisperTokens, TheNextWindowStartsWhereTheLastWholeSegmentEnded) {
  using testing::FieldsAre;
  const auto part = [tokens = whisper_tokens("{}")](const TokenIds& text) {
    return tokens.final_part(text);
  };
  EXPECT_THAT(part({100, 1, 140, 141, 2, 3}), FieldsAre(3, 80));
  EXPECT_THAT(part({100, 1, 140, 141}), FieldsAre(3, 80));
  EXPECT_THAT(part({100, 1, 140, 141, 2, 150}), FieldsAre(6, std::nullopt));
  EXPECT_THAT(part({100, 1, 2}), FieldsAre(3, std::nullopt));
  EXPECT_THAT(part({100, 100}), FieldsAre(2, std::nullopt));
}

TEST(BeamSearch, ASecondBeamFindsTheTextThatAGreedySearchMisses) {
  constexpr int64_t end = 0;
  const auto search = [](size_t width) {
    BeamSearch beams(width, end, 2);
    beams.advance({{0, 1, -0.5F}, {0, 2, -1}, {0, end, -9}});
    std::vector<Continuation> next = {{0, end, -3}, {0, 1, -4}, {0, 2, -5}};
    if (width > 1) append(next, std::vector<Continuation>{{1, 1, -0.1F}, {1, end, -6}, {1, 2, -7}});
    beams.advance(next);
    EXPECT_TRUE(beams.beams().empty());
    return beams.text();
  };
  EXPECT_THAT(search(1), ElementsAre(1));
  EXPECT_THAT(search(2), ElementsAre(2, 1));
}

// The values are those of transformers' WhisperFeatureExtractor.
TEST(LogMel, AChirpHasTheMakersValuesAtBothEnds) {
  std::vector<float> chirp(8010);
  for (int i = 0; i < std::ssize(chirp); ++i)
    chirp[i] = static_cast<float>(std::sin(1.9e-4 * i * i) / 2);
  struct Known {
    int64_t bins, least_frames, bin, frame;
    float value;
  };
  for (const auto [bins, least_frames, bin, frame, value] :
       std::initializer_list<Known>{{80, 3000, 0, 0, 1.22108F},
                                    {80, 3000, 40, 0, -0.65232F},
                                    {80, 3000, 79, 49, 1.22176F},
                                    {80, 3000, 70, 51, 0.01340F},
                                    {80, 3000, 10, 52, -0.65232F},
                                    {80, 3000, 52, 20, 0.17888F},
                                    {128, 10, 1, 0, 1.24289F},
                                    {128, 10, 85, 20, 0.57797F},
                                    {128, 10, 127, 49, 1.00764F},
                                    {128, 10, 108, 33, 1.06248F}}) {
    const Spectrogram found = LogMel(bins).of(chirp, least_frames);
    EXPECT_EQ(found.frames, std::max<int64_t>(least_frames, 50));
    EXPECT_NEAR(found.values.at(bin * found.frames + frame), value, 1e-4) << bin << " " << frame;
  }
}

}  // namespace
}  // namespace headroom
