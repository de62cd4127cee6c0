// A `model_wrapper` names a preset: a type of task with defaults for its parameters, in presets/.
#pragma once

#include "base/block.h"
#include "tasks/task_type.h"

namespace headroom {

struct Preset : BlockType {
  const TaskType* task = nullptr;
  Text licence = {};
  Text licence_restriction = {};
};

inline constexpr const char* bare_model_preset = "Model";
// A flow runs a bare model under this preset.
inline constexpr const char* served_bare_preset = "TensorModel";

const Registry<Preset>& presets();
// Returns the preset with each parameter at its default. Refuses a name that is none.
Block preset_block(const std::string& name);
// Returns the name of a preset that is fed this content, and if possible one with no model of its
// own.
const std::string& example_preset(Content content);
inline const TaskType& task_of(const Block& wrapper) { return *type_of(presets(), wrapper).task; }
// Tells whether a parameter has the value that its preset gives it.
inline bool has_default(const Block& wrapper, const std::string& name) {
  return wrapper.parameters.get<Json>(name) ==
         preset_block(wrapper.type).parameters.get<Json>(name);
}
// A bare model's signature is empty.
inline Signature signature_of(const Block& wrapper) {
  const TaskType& task = task_of(wrapper);
  return task.signature ? task.signature(wrapper.parameters) : Signature();
}

}  // namespace headroom
