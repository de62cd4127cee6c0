// A model that runs outside Headroom has no preset, so the kind of its results picks its scorer.
#pragma once

#include "base/text.h"
#include "tasks/scorer.h"

namespace headroom {

// Returns the parameters of a model wrapper that the scorers for such a model read.
ParameterSpecs outside_scorer_parameters();
std::unique_ptr<Scorer> make_outside_scorer(ScorerSetup setup);

// Numbers the classes of a model that lists none as the dataset does, by the names in its results.
class ClassMatcher {
 public:
  // Gives `legend` the dataset's classes. `first` is one of the dataset's samples.
  ClassMatcher(Legend& legend, const Labels& labels, const LoadedSample& first);

  // An object of a class that the dataset lacks is left out, but such a class counts as wrong.
  void relabel(Result& result);
  // Returns what a report must say of those, if there were any.
  Text note() const;
  // Returns why a score would mean nothing, if no result had a class of the dataset.
  Text unscored_reason() const;

 private:
  Texts names_;
  bool has_matched_ = false;
  int64_t unknown_count_ = 0;
  std::string unknown_name_;
};

}  // namespace headroom
