// Says what a task takes and gives, so that a flow can be wired before any model is loaded.
#pragma once

#include "media/value.h"
#include "record/values.h"

namespace headroom {

struct ValueSpec {
  std::string name;
  ValueKind kind = ValueKind::image;
  bool is_optional = false;
};

struct Signature {
  std::vector<ValueSpec> inputs;
  std::vector<ValueSpec> outputs;
  // The pipeline remembers earlier samples, so it must not be warmed up on them.
  bool is_stateful = false;
  // The pipeline needs a dataset's first samples in order, and not a spread of them.
  bool needs_sequence = false;
  // A sample's annotations, if it has any, stand in for prompts or boxes that a user would give.
  bool reads_annotations = false;
  // If this is set, a batch of the main graph holds crops and not samples. On a GPU, a live model
  // takes this many at once.
  Count crops_per_batch = {};

  bool takes(std::string_view name) const {
    return std::ranges::count(inputs, name, &ValueSpec::name) > 0;
  }
};

// Returns the signature of a task that takes one picture and gives one value.
inline Signature image_signature(const char* output, ValueKind kind) {
  return {{{image_value}}, {{output, kind}}};
}

}  // namespace headroom
