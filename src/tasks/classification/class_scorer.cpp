#include "tasks/classification/class_scorer.h"

#include "base/resource/digest.h"
#include "base/stats/intervals.h"
#include "base/text.h"
#include "tasks/class_names.h"
#include "tasks/classification/label_map.h"

namespace headroom {
namespace {

constexpr size_t max_examples = 12;
constexpr size_t max_predictions = 5000;
constexpr int thumbnail_side = 128;

constexpr int64_t no_class = -1;

Number ratio(int64_t part, int64_t whole) {
  return whole > 0 ? Number(static_cast<double>(part) / static_cast<double>(whole)) : Number();
}

// A text has no thumbnail, so its start stands beside its name.
std::string caption_of(const LoadedSample& loaded) {
  constexpr size_t shown_bytes = 160;
  const std::string text = texts_of(loaded.sample);
  if (text.empty()) return loaded.sample.name;
  size_t end = std::min(shown_bytes, text.size());
  while ((text[end] & 0xC0) == 0x80) --end;
  return fmt::format("{}: {}{}", loaded.sample.name, text.substr(0, end),
                     end < text.size() ? "..." : "");
}

class ClassScorer final : public Scorer {
 public:
  explicit ClassScorer(ScorerSetup given) : Scorer(std::move(given), "classification") {
    if (setup().unscored_reason) return;
    const Legend& legend = setup().legend;
    // The legend's names are shortened, and a dataset may use any part of the given ones.
    Texts names = setup().parameters.declares("class_names") ? given_class_names(setup().parameters)
                                                             : legend.class_names;
    map_ = map_labels(setup().labels, std::move(names), legend.class_count,
                      setup().parameters.get<int64_t>("label_offset"));
  }

  bool needs_evaluation(const Sample& /*sample*/) const override {
    return !setup().unscored_reason;
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    add_classes(loaded, outputs);
    if (setup().unscored_reason) return;
    const Objects* best = outputs.get_if<Objects>(objects_value);
    const bool is_answered = best != nullptr && !best->empty();
    const int64_t truth = map_.index_of_label.at(loaded.sample.label);
    const int64_t predicted = is_answered ? best->front().label : no_class;
    ++cells_[{truth, predicted}];
    if (is_answered && contains(*best, truth, &Object::label)) ++top5_hits_;
    if (predictions_.sample.size() < max_predictions) {
      predictions_.sample.push_back(loaded.sample.name);
      predictions_.truth.push_back(truth);
      predictions_.predicted.push_back(predicted);
    }
    const Tensor* probabilities = outputs.get_if<Tensor>(evaluated_value);
    if (probabilities == nullptr || predicted == truth) return;
    keep_if_worst({caption_of(loaded), map_.class_names[truth], map_.class_names.at(predicted),
                   probabilities->get(truth), probabilities->get(predicted), ""},
                  loaded.inputs.get_if<SharedImage>(image_value));
  }

  // The worst mistakes are those made with the most confidence.
  void keep_if_worst(Example example, const SharedImage* image) {
    const auto confidence = [](const Example& e) {
      return e.predicted_score.value() - e.truth_score.value();
    };
    const auto place =
        std::ranges::upper_bound(worst_, confidence(example), std::greater(), confidence);
    if (place == worst_.end() && worst_.size() == max_examples) return;
    if (image != nullptr)
      example.png_base64 = base64(encode_png(shrink(*image->pixels, thumbnail_side)));
    worst_.insert(place, std::move(example));
    if (worst_.size() > max_examples) worst_.pop_back();
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (outputs.unscored_reason) return {};
    Quality quality;
    quality.label_mapping = map_.method;
    add_metrics(quality);
    quality.worst = worst_;
    quality.predictions = predictions_;
    return quality;
  }

  // Precision, recall and F1 are means over the classes that occur as truth or as prediction, and a
  // ratio with nothing below it counts as 0, as in scikit-learn's "macro".
  void add_metrics(Quality& quality) const {
    struct Totals {
      int64_t hits = 0;
      int64_t truths = 0;
      int64_t predictions = 0;
    };
    std::map<int64_t, Totals> classes;
    int64_t hits = 0;
    for (const auto& [cell, count] : cells_) {
      const auto [truth, predicted] = cell;
      quality.confusion.push_back({truth, predicted, count});
      quality.count += count;
      classes[truth].truths += count;
      if (predicted != no_class) classes[predicted].predictions += count;
      if (truth == predicted) {
        classes[truth].hits += count;
        hits += count;
      }
    }
    quality.class_count = std::ssize(map_.class_names);
    if (quality.count == 0) return;

    const Estimate top1 = proportion_estimate(hits, quality.count);
    auto& metrics = quality.metrics;
    metrics = {standard_metric("top1", top1.value, std::array{top1.low, top1.high})};
    // With five classes or fewer it would be 1 by definition.
    if (quality.class_count > 5)
      metrics.push_back(standard_metric("top5", ratio(top5_hits_, quality.count).value()));

    std::array<double, 3> sums{};
    for (const auto& [label, totals] : classes) {
      const ClassQuality& entry = quality.classes.emplace_back(
          ClassQuality{label, map_.class_names.at(label), totals.truths,
                       ratio(totals.hits, totals.predictions), ratio(totals.hits, totals.truths),
                       ratio(2 * totals.hits, totals.truths + totals.predictions).value_or(0)});
      sums = {sums[0] + entry.precision.value_or(0), sums[1] + entry.recall.value_or(0),
              sums[2] + entry.f1};
    }
    const auto count = static_cast<double>(classes.size());
    metrics.push_back(standard_metric("precision", sums[0] / count));
    metrics.push_back(standard_metric("recall", sums[1] / count));
    metrics.push_back(standard_metric("f1", sums[2] / count));
  }

  LabelMap map_;
  // These count the samples by truth and prediction, in memory that does not grow with their
  // number.
  std::map<std::pair<int64_t, int64_t>, int64_t> cells_;
  int64_t top5_hits_ = 0;
  std::vector<Example> worst_;
  Predictions predictions_;
};

}  // namespace

std::unique_ptr<Scorer> make_class_scorer(ScorerSetup setup) {
  return std::make_unique<ClassScorer>(std::move(setup));
}

}  // namespace headroom
