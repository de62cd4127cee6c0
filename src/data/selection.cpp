#include "data/selection.h"

#include <cmath>
#include <random>

namespace headroom {
namespace {

constexpr size_t max_classes = 100'000;
// A search scores many candidates, and the final score only one.
constexpr int64_t most_search_samples = 1000;

}  // namespace

bool is_split_for_search(const Block& dataset) {
  return dataset.parameters.find_if_declared<std::string>("split_part").has_value();
}

Selection::Selection(Block dataset, std::optional<int64_t> limit, bool in_sequence)
    : dataset_(std::move(dataset)),
      in_sequence_(in_sequence || type_of(dataset_types(), dataset_).in_sequence),
      read_(type_of(dataset_types(), dataset_).read) {
  const Parameters& parameters = dataset_.parameters;
  read_(parameters, [&](const Sample& sample) {
    if (!sample.file.empty() && !fs::is_regular_file(sample.file))
      throw InputError("the dataset's {} {} is missing", sample.recording ? "recording" : "image",
                       sample.file.string());
    LabelInfo& label = labels_[sample.label];
    if (label.count++ == 0) label.name = sample.label_name;
    if (labels_.size() > max_classes)
      throw InputError("the dataset has over {} classes", max_classes);
    ++dataset_count_;
    return true;
  });
  if (dataset_count_ == 0) {
    throw InputError(
        "the dataset in {} has no images",
        parameters.find_if_declared<std::string>("dataset_root").value_or(dataset_.type));
  }
  // Running text is scored whole, and has neither parameter.
  const double share = parameters.find_if_declared<double>("split_fraction_test").value_or(1) *
                       parameters.find_if_declared<double>("reduce_dataset").value_or(1);
  // The margin keeps 0.2 x 15, which is a hair over 3 in binary, from rounding up to 4.
  held_out_count_ =
      static_cast<int64_t>(std::ceil(share * static_cast<double>(dataset_count_) - 1e-6));
  held_out_count_ = std::clamp<int64_t>(held_out_count_, 1, limit.value_or(dataset_count_));
  if (!is_split_for_search(dataset_) || held_out_count_ < 2) return;
  search_count_ = std::min(held_out_count_ / 2, most_search_samples);
  is_for_search_ = parameters.get<std::string>("split_part") == "search";
}

Selection::Selection(std::vector<Sample> samples, std::optional<int64_t> limit)
    : in_sequence_(true),
      dataset_count_(std::ssize(samples)),
      held_out_count_(std::min(dataset_count_, limit.value_or(dataset_count_))) {
  read_ = [samples = std::move(samples)](const Parameters&, const SampleVisitor& visit) {
    for (const Sample& sample : samples) {
      if (!visit(sample)) return;
    }
  };
}

void Selection::for_each(const SampleVisitor& visit, Part part) const {
  if (part != Part::scored || search_count_ == 0) return visit_held_out(visit, part == Part::rest);
  int64_t seen = 0;
  const auto visit_if_own = [&](const Sample& sample) {
    // The search's samples are spread evenly, since the samples come sorted by class.
    const bool is_for_search = in_sequence_
                                   ? seen < search_count_
                                   : seen * search_count_ % held_out_count_ < search_count_;
    ++seen;
    return is_for_search != is_for_search_ || visit(sample);
  };
  visit_held_out(visit_if_own, false);
}

void Selection::visit_held_out(const SampleVisitor& visit, bool is_rest) const {
  if (in_sequence_) {
    int64_t seen = 0;
    read_(dataset_.parameters, [&](const Sample& sample) {
      if (is_rest) return seen++ < held_out_count_ || visit(sample);
      return visit(sample) && ++seen < held_out_count_;
    });
    return;
  }
  struct Quota {
    int64_t wanted = 0;
    int64_t left = 0;
  };
  // The engine's raw output is the same in every standard library; its distributions are not.
  std::mt19937_64 random(dataset_.parameters.get<uint64_t>("split_seed"));
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % bound); };

  // Carrying each class's remainder into the next makes the quotas add up exactly.
  std::map<std::string, Quota> quotas;
  int64_t carried = below(dataset_count_);
  for (const auto& [label, info] : labels_) {
    carried += info.count * held_out_count_;
    quotas[label] = {carried / dataset_count_, info.count};
    carried %= dataset_count_;
  }
  read_(dataset_.parameters, [&](const Sample& sample) {
    Quota& quota = quotas[sample.label];
    if (quota.left == 0)
      throw InputError("the dataset changed while it was read, at {}", sample.name);
    if (below(quota.left--) >= quota.wanted) return !is_rest || visit(sample);
    --quota.wanted;
    return is_rest || visit(sample);
  });
}

}  // namespace headroom
