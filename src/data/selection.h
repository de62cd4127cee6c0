#pragma once

#include <map>

#include "data/dataset.h"

namespace headroom {

struct LabelInfo {
  std::string name;
  int64_t count = 0;
};

// By the label as the dataset gives it.
using Labels = std::map<std::string, LabelInfo>;

// Tells whether the dataset is one of the two parts that a search and its final score use.
bool is_split_for_search(const Block& dataset);

// The part of a dataset that is scored: the same share of every class, picked by a seed. It holds
// counts only, and reads the dataset again for each pass.
class Selection {
 public:
  // Reads the whole list once, so that a mistake in it shows before anything is measured.
  // With `in_sequence` it takes the first samples, for a model that remembers what it has seen.
  Selection(Block dataset, std::optional<int64_t> limit, bool in_sequence = false);
  // Takes the first of these samples, which stand in for a dataset.
  Selection(std::vector<Sample> samples, std::optional<int64_t> limit);

  const Block& dataset() const { return dataset_; }
  const Labels& labels() const { return labels_; }
  int64_t dataset_count() const { return dataset_count_; }
  int64_t count() const { return is_for_search_ ? search_count_ : held_out_count_ - search_count_; }

  // A search and its final score may each have a part of the samples that are `held_out` from
  // calibration. Otherwise all of those are scored.
  enum class Part { scored, held_out, rest };
  void for_each(const SampleVisitor& visit, Part part = Part::scored) const;

 private:
  void visit_held_out(const SampleVisitor& visit, bool is_rest) const;

  Block dataset_;
  bool in_sequence_;
  SampleReader read_;
  Labels labels_;
  int64_t dataset_count_ = 0;
  int64_t held_out_count_ = 0;
  int64_t search_count_ = 0;
  bool is_for_search_ = false;
};

}  // namespace headroom
