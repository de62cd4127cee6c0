// Scores transcripts by their word and character error rates.
#pragma once

#include "tasks/scorer.h"

namespace headroom {

// Returns the `normalizer` parameter, which a task that scores transcripts must declare. If it is
// unset, the task's `language` chooses, where it has one.
ParameterSpecs transcript_parameters();

// Adds up the errors of transcripts, whoever made them.
class TranscriptScores {
 public:
  explicit TranscriptScores(const Parameters& parameters);

  void add(const std::string& sample, const std::string& truth, const std::string& predicted);
  // Returns WER and CER with the worst transcripts, or nothing if no reference had a word.
  std::optional<Quality> summarize() const;

 private:
  std::string normalizer_;
  SampleErrors words_;
  std::vector<int64_t> character_errors_;
  std::vector<int64_t> character_counts_;
  std::vector<Transcript> worst_;
};

// Scores the output `text_value` against each sample's `transcript`. Without transcripts it only
// keeps the texts. The user's `predictions` file gets a line of JSON for each sample.
std::unique_ptr<Scorer> make_transcript_scorer(ScorerSetup setup);

}  // namespace headroom
