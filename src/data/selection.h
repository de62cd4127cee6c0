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
  int64_t count() const { return count_; }

  enum class Part { scored, rest };
  void for_each(const SampleVisitor& visit, Part part = Part::scored) const;

 private:
  Block dataset_;
  bool in_sequence_;
  SampleReader read_;
  Labels labels_;
  int64_t dataset_count_ = 0;
  int64_t count_ = 0;
};

}  // namespace headroom
