#include "tasks/text_generation/perplexity.h"

#include <algorithm>
#include <cmath>

#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"

namespace headroom {
namespace {

// One in nine million. The tokens below it count as one outcome.
constexpr double least_log_probability = -16;

// A logit less this is a log-probability.
double log_sum_exp(std::span<const float> logits) {
  const float top = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  return top + std::log(sum);
}

double divergence(const Expectation& reference, std::span<const float> logits, double offset) {
  double sum = 0;
  double reference_rest = 1;
  double own_rest = 1;
  for (const auto& [token, theirs] : reference.likely) {
    const double ours = logits[token] - offset;
    const double probability = std::exp(static_cast<double>(theirs));
    sum += probability * (theirs - ours);
    reference_rest -= probability;
    own_rest -= std::exp(ours);
  }
  // Below this, what is left is rounding.
  constexpr double least_rest = 1e-6;
  if (reference_rest > least_rest)
    sum += reference_rest * std::log(reference_rest / std::max(own_rest, least_rest));
  return std::max(sum, 0.0);
}

Interval interval_of_mean(std::span<const double> values, size_t stretches) {
  stretches = std::min(stretches, values.size());
  if (stretches < 2) return {};
  std::vector<double> means;
  for (const auto stretch : split_evenly(values, stretches)) means.push_back(mean(stretch));
  const Estimate estimate = mean_estimate(means);
  const double shift = mean(values) - estimate.value;
  return {{std::max(0.0, estimate.low + shift), estimate.high + shift}};
}

}  // namespace

Expectation expectation_of(std::span<const float> logits, int32_t truth) {
  const double offset = log_sum_exp(logits);
  Expectation expectation{logits[truth] - offset};
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    if (const double own = logits[token] - offset; own > least_log_probability)
      expectation.likely.push_back({token, static_cast<float>(own)});
  }
  return expectation;
}

void PerplexityTally::add(std::span<const float> logits, int32_t truth,
                          const Expectation* reference) {
  const double offset = log_sum_exp(logits);
  const double surprise = offset - logits[truth];
  if (!std::isfinite(surprise)) {
    ++non_finite_count_;
    return;
  }
  surprises_.push_back(surprise);
  if (reference == nullptr) return;
  reference_surprises_.push_back(-reference->log_probability);
  divergences_.push_back(divergence(*reference, logits, offset));
  const int32_t theirs =
      std::ranges::max(reference->likely, {}, &Expectation::Entry::log_probability).token;
  if (std::ranges::max_element(logits) - logits.begin() == theirs) ++same_count_;
}

void PerplexityTally::report(size_t stretches, Quality& quality) const {
  quality.count_unit = "token";
  quality.count = count();
  quality.non_finite_count = non_finite_count_;
  // The tokens that are left would flatter a model that is broken.
  if (surprises_.empty() || non_finite_count_ > 0) return;
  quality.metrics.push_back(standard_metric("perplexity", std::exp(mean(surprises_))));
  if (const Interval logarithms = interval_of_mean(surprises_, stretches))
    quality.metrics.back().interval = {std::exp((*logarithms)[0]), std::exp((*logarithms)[1])};
  if (divergences_.empty()) return;
  quality.metrics.push_back(
      standard_metric("reference_perplexity", std::exp(mean(reference_surprises_))));
  quality.metrics.push_back(standard_metric("kl_divergence", mean(divergences_),
                                            interval_of_mean(divergences_, stretches)));
  quality.metrics.push_back(
      standard_metric("same_token_share",
                      static_cast<double>(same_count_) / static_cast<double>(divergences_.size())));
}

}  // namespace headroom
