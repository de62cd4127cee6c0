#include "optimize/fidelity/fidelity.h"

#include <cmath>

#include "optimize/fidelity/answer_changes.h"
#include "optimize/fidelity/unaligned_outputs.h"
#include "record/quality.h"
#include "tasks/paired_answers.h"

namespace headroom {
namespace {

// Below this, rows are in the same places, and their elements can be compared.
constexpr double aligned_error = 0.01;
// Where no score shows the order, the elements are the best evidence up to this.
constexpr double unrelated_error = 0.2;

// Converters rename outputs, and some reorder them. Names decide where all of them were kept.
void match_order(const std::vector<Tensor>& expected, std::vector<Tensor>& found) {
  std::vector<Tensor> ordered;
  for (const Tensor& tensor : expected) {
    if (std::ranges::count(found, tensor.name, &Tensor::name) != 1) return;
    ordered.push_back(*std::ranges::find(found, tensor.name, &Tensor::name));
  }
  found = ordered;
}

// Axes of size 1 move no value.
Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool has_nan(const Tensor& tensor) {
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    if (std::isnan(tensor.get(i))) return true;
  }
  return false;
}

// The graph tells which outputs are picked by score. Without one, a sorted list does, and then
// stands for all outputs that are as long.
std::vector<bool> find_unaligned(const Evaluation& original, const Evaluation& optimized,
                                 int64_t batch) {
  const size_t count = original.record().model.value().outputs.size();
  for (const Evaluation* one : {&original, &optimized}) {
    if (one->summary().is_unaligned.size() == count) return one->summary().is_unaligned;
  }
  std::vector<bool> unaligned(count);
  const std::vector<Tensor> first = original.outputs(0).value_or(std::vector<Tensor>());
  const auto rows_in = [&](const Tensor& output) {
    const Shape& shape = output.shape;
    return shape.empty() ? 0 : shape[shape.size() > 1 && shape[0] == batch ? 1 : 0];
  };
  for (const Tensor& list : first) {
    if (!looks_ranked(list, batch)) continue;
    for (size_t i = 0; i < first.size(); ++i)
      unaligned[i] = unaligned[i] || rows_in(first[i]) == rows_in(list);
  }
  return unaligned;
}

class OutputComparison {
 public:
  OutputComparison(const Record& original, ComparisonSetup setup, std::vector<bool> unaligned)
      : outputs_(original.model.value().outputs),
        finds_objects_(original.outputs && original.outputs->objects_per_image),
        is_unaligned_(std::move(unaligned)),
        sums_(outputs_.size(), ErrorSum(setup)),
        lists_(setup) {}

  // Returns why the two cannot be set side by side, if that is so.
  Text add(const std::vector<Tensor>& expected, std::vector<Tensor> found) {
    if (found.size() != expected.size())
      return fmt::format("it has {} output(s), and the original {}", found.size(), expected.size());
    match_order(expected, found);
    std::vector<Tensor> expected_lists;
    std::vector<Tensor> found_lists;
    for (size_t i = 0; i < expected.size(); ++i) {
      const Tensor& x = expected[i];
      const Tensor& y = found[i];
      if (squeezed(x.shape) == squeezed(y.shape)) {
        sums_[i].add(x, y);
      } else if ((is_unaligned_[i] || finds_objects_) && x.shape.size() == y.shape.size()) {
        // A detector with NMS inside may well find one object more.
        lengths_differ_ = true;
      } else {
        return fmt::format("its output '{}' is {}, and the original's {}", x.name,
                           to_string(y.shape), to_string(x.shape));
      }
      if (!is_unaligned_[i]) continue;
      expected_lists.push_back(x);
      found_lists.push_back(y);
    }
    if (expected.size() == outputs_.size()) {
      lists_.add(expected_lists, found_lists);
      has_lists_ = !expected_lists.empty();
    }
    return {};
  }

  void write(Fidelity& fidelity) const {
    bool is_in_place = !lengths_differ_;
    const double bound = lists_.has_scores() ? aligned_error : unrelated_error;
    for (size_t i = 0; i < sums_.size(); ++i) {
      const OutputError& error = fidelity.outputs.emplace_back(sums_[i].result(outputs_[i].name));
      if (is_unaligned_[i] && error.part_error > bound) is_in_place = false;
    }
    fidelity.constant = false;
    fidelity.non_finite_count = 0;
    for (size_t i = 0, list = 0; i < sums_.size(); ++i) {
      OutputError& output = fidelity.outputs[i];
      if (is_unaligned_[i] && has_lists_ && !is_in_place)
        output = lists_.result(list++, outputs_[i].name);
      if (!is_unaligned_[i] && sums_[i].is_constant()) fidelity.constant = true;
      fidelity.max_error = std::max(fidelity.max_error, output.max_error);
      fidelity.relative_error = std::max(fidelity.relative_error, output.relative_error);
      fidelity.part_error = std::max(fidelity.part_error, output.part_error);
      if (output.cosine) fidelity.cosine = std::min(fidelity.cosine.value_or(1), *output.cosine);
      *fidelity.non_finite_count += output.non_finite_count.value_or(0);
    }
    static_cast<AnswerChanges&>(fidelity) = lists_.rows();
  }

 private:
  std::vector<TensorInfo> outputs_;
  bool finds_objects_;
  std::vector<bool> is_unaligned_;
  std::vector<ErrorSum> sums_;
  UnalignedOutputs lists_;
  bool has_lists_ = false;
  bool lengths_differ_ = false;
};

}  // namespace

void compare_scores(const Record& original, const Record& optimized, Fidelity& fidelity) {
  const auto was = headline(original.quality);
  const auto is = headline(optimized.quality);
  // Two scores of 0 say nothing of how alike the models are.
  if (!was || !is || !are_comparable(*was, *is) || (was->value == 0 && is->value == 0) ||
      original.quality->count != optimized.quality->count)
    return;
  fidelity.quality_key = is->key;
  fidelity.quality_unit = is->unit;
  fidelity.quality_change = is->value - was->value;
  fidelity.quality_count = original.quality->count;
  // An error rate that was 0 has no share to lose, so its loss is the change itself.
  fidelity.quality_loss = (merit(*was) - merit(*is)) / (was->value != 0 ? std::abs(was->value) : 1);
  if (const auto paired = pair_answers(*original.quality, *optimized.quality))
    static_cast<PairedAnswers&>(fidelity) = *paired;
}

Fidelity compare_outputs(const Evaluation& original, const Evaluation& optimized) {
  const Record& before = original.record();
  const ComparisonSetup setup{before.timing.value().batch, original.summary().has_real_samples,
                              original.summary().has_random_weights};
  Fidelity fidelity;
  fidelity.samples = original.summary().samples;
  fidelity.batch_count = 0;
  OutputComparison comparison(before, setup, find_unaligned(original, optimized, setup.batch));
  size_t batch = 0;
  for (; !fidelity.mismatch; ++batch) {
    const auto expected = original.outputs(batch);
    const auto found = optimized.outputs(batch);
    if (!expected || !found) break;
    // Runtimes pass a NaN on in different ways, and a made-up input may well cause one.
    if (!setup.has_real_samples && std::ranges::any_of(*expected, has_nan)) continue;
    fidelity.mismatch = comparison.add(*expected, *found);
    ++*fidelity.batch_count;
  }
  if (batch == 0 && original.outputs(0)) fidelity.mismatch = "it gave no output";
  // Figures for the outputs that do match would pass a limit that the model should not.
  if (fidelity.mismatch) return fidelity;

  comparison.write(fidelity);
  compare_answers(original.summary().answers, optimized.summary().answers, fidelity);
  compare_scores(before, optimized.record(), fidelity);
  if (fidelity.part_error || fidelity.clear_count > 0 || fidelity.non_finite_count > 0)
    return fidelity;
  Fidelity unknown;
  unknown.unknown_reason =
      batch == 0 ? "the samples hold nothing that the original runs on"
      : fidelity.batch_count == 0
          ? "the original gives NaN on made-up inputs; give real ones with --input"
          : "the original's outputs are empty, or depend on chance or on ties, so that a sound "
            "model's may differ from them";
  return unknown;
}

}  // namespace headroom
