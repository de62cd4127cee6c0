// Says what a task takes and gives, so that a flow can be wired before any model is loaded.
#pragma once

#include "record/values.h"
#include "tasks/result.h"

namespace headroom {

inline constexpr const char* sequence_axis = "sequence";

struct Signature {
  std::vector<ValueSpec> inputs;
  std::vector<ValueSpec> outputs;
  // The loaded model's legend has one of these kinds. If there are none, it may have any.
  std::vector<ResultKind> result_kinds = {};
  // The pipeline remembers earlier samples, so it must not be warmed up on them.
  bool is_stateful = false;
  // The pipeline needs a dataset's first samples in order, and not a spread of them.
  bool needs_sequence = false;
  // A sample's annotations, if it has any, stand in for prompts or boxes that a user would give.
  bool reads_annotations = false;
  // If this is set, a batch of the main graph holds crops and not samples. On a GPU, a live model
  // takes this many at once.
  Count crops_per_batch = {};
  // A model that takes `boxes_value` wants those of this class.
  std::string box_class = {};
  // If a parameter already says where the boxes come from, this is its name.
  Text box_parameter = {};
  // Each input of the main graph is a batch of sequences, whose second axis is `sequence_axis`.
  bool takes_sequences = false;
  // Each sample is one row of the main graph's batch, which may be the graph's wide twin.
  bool is_batchable = false;
  // It picks what it needs from all values that it is given, and only running it tells which.
  bool takes_any = false;

  bool takes(std::string_view name) const { return contains(inputs, name, &ValueSpec::name); }
};

// Returns the signature of a task that takes one picture and gives one value.
inline Signature image_signature(const char* output, ValueKind kind,
                                 std::vector<ResultKind> result_kinds) {
  return {.inputs = {{image_value}},
          .outputs = {{output, kind}},
          .result_kinds = std::move(result_kinds),
          .is_batchable = true};
}

}  // namespace headroom
