#include "tasks/transcripts/transcript_scorer.h"

#include "base/output_files.h"
#include "base/stats/intervals.h"
#include "tasks/transcripts/edit_distance.h"
#include "tasks/transcripts/normalizer.h"

namespace headroom {
namespace {

constexpr size_t shown_transcripts = 10;

std::string normalizer_of(const Parameters& parameters) {
  if (const Text asked = parameters.find<std::string>("normalizer")) return *asked;
  const std::string language =
      lower(parameters.find_if_declared<std::string>("language").value_or("en"));
  const std::string code = language.substr(0, language.find_first_of("-_"));
  return code == "en" || code == "eng" || code == "english" ? english_normalizer : basic_normalizer;
}

Metric error_rate(const char* key, const char* label, const char* note,
                  std::span<const int64_t> errors, std::span<const int64_t> lengths) {
  // The resamples of fewer clips are too much alike to bound anything.
  constexpr size_t least_for_interval = 10;
  const Estimate rate = ratio_estimate(errors, lengths);
  Metric metric{key, label, fraction_unit, rate.value, {}, false, note};
  if (errors.size() < least_for_interval) return metric;
  // With no error every resample has none, and the rule of three gives the bound.
  metric.interval = {rate.low, rate.value > 0 ? rate.high : std::min(1.0, 3 / sum_of(lengths))};
  return metric;
}

class TranscriptScorer final : public Scorer {
 public:
  explicit TranscriptScorer(ScorerSetup setup)
      : Scorer(std::move(setup), "speech_to_text"), scores_(this->setup().parameters) {}

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const Sample& sample = loaded.sample;
    const std::string* given = outputs.get_if<std::string>(text_value);
    const std::string text(given != nullptr ? trim(*given) : "");
    if (setup().predictions) add_prediction(manifest_line(sample, text));
    if (sample.transcript && !setup().unscored_reason) {
      scores_.add(sample.name, *sample.transcript, text);
    } else if (texts_.size() < shown_transcripts) {
      texts_.push_back({sample.name, text});
    }
  }

  // The keys are those of NeMo's manifests, so the file is also a dataset.
  static Json manifest_line(const Sample& sample, const std::string& text) {
    Json line = {{"audio_filepath",
                  sample.file.empty() ? fs::path(sample.name) : fs::absolute(sample.file)}};
    const AudioRange range = sample.recording.value_or(AudioRange());
    if (range.offset_s > 0) line["offset"] = range.offset_s;
    if (range.duration_s) line["duration"] = *range.duration_s;
    if (sample.transcript) line["text"] = *sample.transcript;
    line["pred_text"] = text;
    return line;
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    outputs.texts = texts_;
    std::optional<Quality> quality = scores_.summarize();
    if (!quality && !outputs.unscored_reason)
      outputs.unscored_reason = "the recordings have no transcripts";
    return quality;
  }

  TranscriptScores scores_;
  std::vector<OutputText> texts_;
};

}  // namespace

ParameterSpecs transcript_parameters() {
  return {
      {"normalizer", ValueType::text,
       "How transcripts are made uniform before they are compared. By default english, or basic "
       "for another language.",
       one_of({english_normalizer, basic_normalizer, no_normalizer})}};
}

TranscriptScores::TranscriptScores(const Parameters& parameters)
    : normalizer_(normalizer_of(parameters)) {}

void TranscriptScores::add(const std::string& sample, const std::string& truth,
                           const std::string& predicted) {
  const Texts true_words = normalized_words(truth, normalizer_);
  const Texts heard_words = normalized_words(predicted, normalizer_);
  const int64_t errors = edit_distance(true_words, heard_words);
  words_.sample.push_back(sample);
  words_.errors.push_back(errors);
  words_.length.push_back(std::ssize(true_words));
  const std::u32string characters = characters_of(join(true_words, " "));
  character_errors_.push_back(edit_distance(characters, characters_of(join(heard_words, " "))));
  character_counts_.push_back(std::ssize(characters));

  // The worst are those with the most errors, since they weigh most in the rate.
  const auto place =
      std::ranges::upper_bound(worst_, errors, std::greater(), &Transcript::error_count);
  if (errors == 0 || place - worst_.begin() == shown_transcripts) return;
  worst_.insert(place, {sample, truth, predicted, errors, std::ssize(true_words),
                        align_words(true_words, heard_words)});
  if (worst_.size() > shown_transcripts) worst_.pop_back();
}

std::optional<Quality> TranscriptScores::summarize() const {
  const auto word_count = sum_of<int64_t>(words_.length);
  if (word_count == 0) return {};
  Quality quality{.count_unit = "clip", .count = std::ssize(words_.sample)};
  quality.metrics = {error_rate("wer", "WER", "word errors, of the reference's words",
                                words_.errors, words_.length),
                     error_rate("cer", "CER", "character errors, of the reference's characters",
                                character_errors_, character_counts_)};
  quality.method = normalizer_ == no_normalizer
                       ? "the texts as they are, with no normalizer"
                       : "both texts through the " + normalizer_ + " normalizer";
  quality.worst_transcripts = worst_;
  quality.sample_errors = words_;
  return quality;
}

std::unique_ptr<Scorer> make_transcript_scorer(ScorerSetup setup) {
  return std::make_unique<TranscriptScorer>(std::move(setup));
}

}  // namespace headroom
