// Reads a text through a language model as llama-perplexity does: in windows that do not overlap,
// of which the first half is only context.
#pragma once

#include "runtime/llm_session.h"
#include "tasks/generative_pipeline.h"
#include "tasks/text_generation/expectation_file.h"

namespace headroom {

class TextScoring {
 public:
  // Refuses a text that is too short, and a reference that does not fit.
  TextScoring(const BenchmarkPlan& benchmark, const std::string& text, int64_t window,
              LlmSession& session);

  // Keeps the Record's `quality` up to date.
  void score(TaskResults& results, const PhaseReporter& reporter);
  void write_expectations(const fs::path& file, const PhaseReporter& reporter);

 private:
  using Visitor = std::function<void(std::span<const float> logits, Token truth)>;

  size_t window_count() const { return tokens_.size() / window_; }
  size_t scored_in_window() const { return window_ - window_ / 2 - 1; }
  void read_window(size_t index, const Visitor& visit);

  LlmSession& session_;
  size_t window_;
  // These fill whole windows.
  std::vector<Token> tokens_;
  int64_t text_token_count_ = 0;
  Text reference_name_;
  std::optional<ExpectationReader> reference_;
};

}  // namespace headroom
