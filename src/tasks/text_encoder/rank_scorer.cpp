#include "tasks/text_encoder/rank_scorer.h"

#include <cmath>

#include "data/labelled_text_dataset.h"

namespace headroom {
namespace {

// Equal values share the mean of their ranks.
std::vector<double> ranks_of(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return collect(values, [&](double value) {
    const auto equal = std::ranges::equal_range(sorted, value);
    return static_cast<double>(equal.begin() - sorted.begin()) +
           static_cast<double>(equal.size() - 1) / 2;
  });
}

// Returns 0 if either side is constant.
double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const double mean_a = sum_of(a) / static_cast<double>(a.size());
  const double mean_b = sum_of(b) / static_cast<double>(b.size());
  double shared = 0;
  double spread_a = 0;
  double spread_b = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    shared += (a[i] - mean_a) * (b[i] - mean_b);
    spread_a += (a[i] - mean_a) * (a[i] - mean_a);
    spread_b += (b[i] - mean_b) * (b[i] - mean_b);
  }
  return spread_a * spread_b > 0 ? std::clamp(shared / std::sqrt(spread_a * spread_b), -1.0, 1.0)
                                 : 0;
}

// This is Fisher's interval, with Bonett and Wright's variance for ranks.
Interval rank_interval(double value, size_t count) {
  if (count < 4 || std::abs(value) == 1) return {};
  const double margin = 1.96 * std::sqrt((1 + value * value / 2) / static_cast<double>(count - 3));
  return std::array{std::tanh(std::atanh(value) - margin), std::tanh(std::atanh(value) + margin)};
}

class RankScorer final : public Scorer {
 public:
  using Scorer::Scorer;

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    if (const auto* embedding = outputs.get_if<Tensor>(features_value))
      save_prediction(loaded.sample, *embedding);
    if (setup().legend.kind == ResultKind::classes) add_classes(loaded, outputs);
    const Number truth = parse_number(loaded.sample.label);
    const auto* pair = loaded.inputs.get_if<std::string>(text_pair_value);
    if (!truth || (setup().legend.kind == ResultKind::embeddings && pair == nullptr)) return;
    const auto* similarity = outputs.get_if<Tensor>(similarity_value);
    const auto* classes = outputs.get_if<Objects>(objects_value);
    truths_.push_back(*truth);
    answers_.push_back(similarity != nullptr                     ? similarity->get(0)
                       : classes != nullptr && !classes->empty() ? classes->front().score
                                                                 : 0);
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (outputs.unscored_reason) return {};
    if (std::ssize(truths_) < count() || truths_.empty()) {
      outputs.unscored_reason =
          setup().legend.kind == ResultKind::embeddings
              ? "that takes pairs of texts, each with a number for their likeness"
              : "the model gives one score, so each label must be a number";
      return {};
    }
    if (std::ranges::min(truths_) == std::ranges::max(truths_)) {
      outputs.unscored_reason = "all samples have the same score";
      return {};
    }
    const double spearman = correlation(ranks_of(truths_), ranks_of(answers_));
    Quality quality{.count = count()};
    quality.metrics = {{"spearman", "Spearman's correlation", "", spearman,
                        rank_interval(spearman, truths_.size())},
                       {"pearson", "Pearson's correlation", "", correlation(truths_, answers_)}};
    return quality;
  }

  std::vector<double> truths_;
  std::vector<double> answers_;
};

}  // namespace

std::unique_ptr<Scorer> make_rank_scorer(ScorerSetup setup, std::string task) {
  return std::make_unique<RankScorer>(std::move(setup), std::move(task));
}

}  // namespace headroom
