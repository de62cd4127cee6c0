#include "optimize/fidelity/fidelity.h"

#include <cmath>

#include "optimize/fidelity/answer_changes.h"
#include "optimize/fidelity/quality_drop.h"
#include "optimize/fidelity/sound_changes.h"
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
    ordered.push_back(*find_in(found, tensor.name, &Tensor::name));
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
std::vector<bool> find_unaligned(const Evaluation& original, const std::string& graph,
                                 const Evaluation& optimized, int64_t batch) {
  const std::vector<Tensor> first = original.outputs(0, graph).value();
  const size_t count = original.summary().output_names.at(graph).size();
  if (graph == main_graph && original.summary().is_unaligned.size() == count)
    return original.summary().is_unaligned;
  if (optimized.summary().is_unaligned.size() == count) return optimized.summary().is_unaligned;
  std::vector<bool> unaligned(count);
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

// The errors of a model are those of its worst output.
void count_in(const OutputError& output, Fidelity& fidelity) {
  fidelity.max_error = std::max(fidelity.max_error, output.max_error);
  fidelity.relative_error = std::max(fidelity.relative_error, output.relative_error);
  fidelity.part_error = std::max(fidelity.part_error, output.part_error);
  if (output.cosine) fidelity.cosine = std::min(fidelity.cosine.value_or(1), *output.cosine);
  *fidelity.non_finite_count += output.non_finite_count.value_or(0);
}

class OutputComparison {
 public:
  OutputComparison(Texts names, bool finds_objects, ComparisonSetup setup,
                   std::vector<bool> unaligned)
      : outputs_(std::move(names)),
        finds_objects_(finds_objects),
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
      const OutputError& error = fidelity.outputs.emplace_back(sums_[i].result(outputs_[i]));
      if (is_unaligned_[i] && error.part_error > bound) is_in_place = false;
    }
    fidelity.constant = false;
    fidelity.non_finite_count = 0;
    for (size_t i = 0, list = 0; i < sums_.size(); ++i) {
      OutputError& output = fidelity.outputs[i];
      if (is_unaligned_[i] && has_lists_ && !is_in_place)
        output = lists_.result(list++, outputs_[i]);
      if (!is_unaligned_[i] && sums_[i].is_constant()) fidelity.constant = true;
      count_in(output, fidelity);
    }
    static_cast<AnswerChanges&>(fidelity) = lists_.rows();
  }

 private:
  Texts outputs_;
  bool finds_objects_;
  std::vector<bool> is_unaligned_;
  std::vector<ErrorSum> sums_;
  UnalignedOutputs lists_;
  bool has_lists_ = false;
  bool lengths_differ_ = false;
};

Fidelity unknown_since(std::string reason) {
  Fidelity unknown;
  unknown.unknown_reason = std::move(reason);
  return unknown;
}

// Compares what `graph` gave in the original with what the main graph of `optimized` gave.
Fidelity compare_calls(const Evaluation& original, const std::string& graph,
                       const Evaluation& optimized) {
  if (!original.outputs(0, graph)) return unknown_since("no sample calls this graph");
  const Record& before = original.record();
  const bool is_main = graph == main_graph;
  const ComparisonSetup setup{is_main ? before.timing.value().batch : 1,
                              original.summary().has_real_samples,
                              original.summary().has_random_weights};
  Fidelity fidelity;
  fidelity.samples = original.summary().samples;
  fidelity.batch_count = 0;
  OutputComparison comparison(original.summary().output_names.at(graph),
                              is_main && before.outputs && before.outputs->objects_per_image, setup,
                              find_unaligned(original, graph, optimized, setup.batch));
  const bool is_sound = is_main && original.summary().gives_sound;
  SoundChanges sounds;
  if (!optimized.outputs(0)) fidelity.mismatch = "it gave no output";
  for (size_t call = 0; !fidelity.mismatch; ++call) {
    const auto expected = original.outputs(call, graph);
    const auto found = optimized.outputs(call);
    if (!expected || !found) break;
    // Runtimes pass a NaN on in different ways, and a made-up input may well cause one.
    if (!setup.has_real_samples && any_of(*expected, has_nan)) continue;
    if (is_sound) {
      sounds.add(expected->at(0), found->at(0));
    } else {
      fidelity.mismatch = comparison.add(*expected, *found);
    }
    ++*fidelity.batch_count;
  }
  // Figures for the outputs that do match would pass a limit that the model should not.
  if (!fidelity.mismatch) is_sound ? sounds.write(fidelity) : comparison.write(fidelity);
  return fidelity;
}

Fidelity unless_empty(const Fidelity& fidelity) {
  if (fidelity.mismatch || fidelity.unknown_reason || fidelity.part_error ||
      fidelity.clear_count > 0 || fidelity.non_finite_count > 0)
    return fidelity;
  return unknown_since(
      fidelity.batch_count == 0
          ? "the original gives NaN on made-up inputs; give real ones with --input"
          : "the original's outputs are empty, or depend on chance or on ties, so that a sound "
            "model's may differ from them");
}

}  // namespace

void compare_scores(const Record& original, const Record& optimized, Fidelity& fidelity) {
  const auto was = headline(original.quality);
  const auto is = headline(optimized.quality);
  // Two models that get nothing right need not be alike.
  if (!was || !is || !are_comparable(*was, *is) ||
      (was->higher_is_better && was->value == 0 && is->value == 0) ||
      original.quality->count != optimized.quality->count)
    return;
  fidelity.quality_key = is->key;
  fidelity.quality_unit = is->unit;
  fidelity.quality_change = is->value - was->value;
  fidelity.quality_count = original.quality->count;
  // An error rate that was 0 has no share to lose, so its loss is the change itself.
  fidelity.quality_loss = (merit(*was) - merit(*is)) / (was->value != 0 ? std::abs(was->value) : 1);
  const auto paired = pair_answers(*original.quality, *optimized.quality);
  if (paired && paired->answer_count) static_cast<PairedAnswers&>(fidelity) = *paired;
  if (paired) {
    fidelity.error_change = paired->error_change;
    fidelity.error_change_ci = paired->error_change_ci;
  }
  if (const auto drop =
          drop_in_score(*original.quality, *optimized.quality, paired.value_or(PairedAnswers())))
    static_cast<QualityDrop&>(fidelity) = *drop;
}

Fidelity compare_outputs(const Evaluation& original, const Evaluation& optimized) {
  Fidelity fidelity = compare_calls(original, main_graph, optimized);
  if (fidelity.mismatch || fidelity.unknown_reason) return fidelity;
  compare_answers(original.summary().answers, optimized.summary().answers, fidelity);
  compare_scores(original.record(), optimized.record(), fidelity);
  return unless_empty(fidelity);
}

Fidelity compare_graph(const Evaluation& original, const std::string& graph,
                       const Evaluation& replayed) {
  return unless_empty(compare_calls(original, graph, replayed));
}

Fidelity compare_graphs(const Evaluation& original, const Evaluation& optimized,
                        const std::map<std::string, Fidelity>& graphs) {
  Fidelity whole;
  whole.samples = original.summary().samples;
  whole.batch_count = original.summary().batch_count;
  whole.non_finite_count = 0;
  whole.constant = false;
  for (const auto& [name, own] : graphs) {
    const std::string subject = name == main_graph ? "" : fmt::format("the {}: ", name);
    if (own.mismatch) {
      Fidelity mismatched;
      mismatched.mismatch = subject + *own.mismatch;
      return mismatched;
    }
    if (own.unknown_reason) whole.unknown_reason = subject + *own.unknown_reason;
    if (own.constant == true) whole.constant = true;
    for (OutputError output : own.outputs) {
      if (name != main_graph) output.name.insert(0, name + ":");
      count_in(whole.outputs.emplace_back(output), whole);
    }
  }
  compare_answers(original.summary().answers, optimized.summary().answers, whole);
  compare_scores(original.record(), optimized.record(), whole);
  return whole;
}

}  // namespace headroom
