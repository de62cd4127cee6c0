#include "tasks/text_generation/text_scoring.h"

#include "base/clock.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

constexpr size_t least_stretches = 8;
constexpr const char* scoring_phase = "scoring";

}  // namespace

TextScoring::TextScoring(const BenchmarkPlan& benchmark, const std::string& text, int64_t window,
                         LlmSession& session)
    : session_(session),
      window_(window),
      tokens_(session.tokenize(text, false)),
      text_token_count_(std::ssize(tokens_)),
      reference_name_(benchmark.reference ? benchmark.reference->model : Text()) {
  if (window_count() == 0) {
    throw InputError("the text has {} tokens, and a perplexity_window takes {}", tokens_.size(),
                     window_);
  }
  tokens_.resize(window_ *
                 std::min<size_t>(window_count(), benchmark.sample_limit.value_or(INT64_MAX)));
  if (const auto first = session.info().first_token) {
    for (size_t start = 0; start < tokens_.size(); start += window_) tokens_[start] = *first;
  }
  if (benchmark.reference && !benchmark.reference->is_to_write)
    reference_.emplace(benchmark.reference->path, session.info().vocabulary, tokens_);
}

void TextScoring::read_window(size_t index, const Visitor& visit) {
  const auto window = std::span(tokens_).subspan(index * window_, window_);
  const auto truths = window.last(scored_in_window());
  const auto vocabulary = static_cast<size_t>(session_.info().vocabulary);
  session_.clear();
  // The last token's logits are of no use, but leaving it out would change the kernels' sizes.
  const std::span<const float> logits = session_.append(window, truths.size() + 1);
  for (size_t row = 0; row < truths.size(); ++row)
    visit(logits.subspan(row * vocabulary, vocabulary), truths[row]);
}

void TextScoring::score(TaskResults& results, const PhaseReporter& reporter) {
  reporter.enter(scoring_phase);
  PerplexityTally tally;
  int64_t next_report_ns = 0;
  for (size_t done = 1; done <= window_count(); ++done) {
    read_window(done - 1, [&](std::span<const float> logits, Token truth) {
      tally.add(logits, truth, reference_ ? &reference_->next() : nullptr);
    });
    if (done < window_count() && now_ns() < next_report_ns) continue;
    next_report_ns = now_ns() + to_ns(1);
    Quality& quality = results.quality.emplace();
    quality.task = language_task_name;
    quality.planned_count = static_cast<int64_t>(window_count() * scored_in_window());
    quality.reference = reference_name_;
    quality.dataset_count = text_token_count_;
    quality.method =
        fmt::format("the second half of each of {} window(s) of {} tokens", done, window_);
    tally.report(std::max(done, least_stretches), quality);
    // So that a crash or Ctrl-C loses little.
    reporter.enter(scoring_phase);
    reporter.advance(static_cast<double>(done) / static_cast<double>(window_count()));
  }
}

void TextScoring::write_expectations(const fs::path& file, const PhaseReporter& reporter) {
  reporter.enter(scoring_phase);
  ExpectationWriter writer(file, session_.info().vocabulary, tokens_);
  for (size_t done = 1; done <= window_count(); ++done) {
    read_window(done - 1, [&](std::span<const float> logits, Token truth) {
      writer.add(expectation_of(logits, truth));
    });
    reporter.advance(static_cast<double>(done) / static_cast<double>(window_count()));
  }
}

}  // namespace headroom
