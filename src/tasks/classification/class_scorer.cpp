#include "tasks/classification/class_scorer.h"

#include "base/resource/digest.h"
#include "base/text.h"
#include "tasks/classification/class_tally.h"
#include "tasks/classification/label_map.h"

namespace headroom {
namespace {

constexpr size_t max_examples = 12;
constexpr size_t max_predictions = 5000;
constexpr int thumbnail_side = 128;

class ClassScorer final : public Scorer {
 public:
  explicit ClassScorer(ScorerSetup given) : Scorer(std::move(given), "classification") {
    if (setup().unscored_reason) return;
    const Legend& legend = setup().legend;
    map_ = map_labels(setup().labels, legend.has_assumed_names ? Texts() : legend.class_names,
                      legend.class_count, setup().parameters.get<int64_t>("label_offset"));
  }

  bool needs_evaluation(const Sample& /*sample*/) const override {
    return !setup().unscored_reason;
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    if (setup().unscored_reason) return;
    const Objects* best = outputs.get_if<Objects>(objects_value);
    const bool is_answered = best != nullptr && !best->empty();
    const int64_t truth = map_.index_of_label.at(loaded.sample.label);
    const int64_t predicted = is_answered ? best->front().label : ClassTally::no_class;
    tally_.add(truth, predicted,
               is_answered && std::ranges::count(*best, truth, &Object::label) > 0);
    if (predictions_.sample.size() < max_predictions) {
      predictions_.sample.push_back(loaded.sample.name);
      predictions_.truth.push_back(truth);
      predictions_.predicted.push_back(predicted);
    }
    const Tensor* probabilities = outputs.get_if<Tensor>(evaluated_value);
    if (probabilities == nullptr || predicted == truth) return;
    keep_if_worst({loaded.sample.name, map_.class_names[truth], map_.class_names.at(predicted),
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
    tally_.write(map_.class_names, quality);
    quality.worst = worst_;
    quality.predictions = predictions_;
    return quality;
  }

  LabelMap map_;
  ClassTally tally_;
  std::vector<Example> worst_;
  Predictions predictions_;
};

}  // namespace

std::unique_ptr<Scorer> make_class_scorer(ScorerSetup setup) {
  return std::make_unique<ClassScorer>(std::move(setup));
}

}  // namespace headroom
