// A `model_wrapper` names a preset: a type of task with defaults for its parameters, in presets/.
#pragma once

#include "base/block.h"
#include "tasks/detection/decoder.h"
#include "tasks/task.h"

namespace headroom {

struct TaskType {
  std::string name;
  ParameterSpecs parameters = {};
  // What a dataset must hold to be fed to it.
  Content feeds_on = Content::pictures;
  // Empty for a model that is not fed pictures.
  std::function<std::unique_ptr<Task>(TaskSetup)> make_task = {};
  // Set if it finds objects in a whole picture with one graph, so that other tasks can use it.
  std::function<std::unique_ptr<Decoder>(const Parameters&)> make_decoder = {};
  // The graphs that it needs beside the main one, with these parameters. One that is a model of its
  // own, such as a detector, names its preset.
  std::function<std::map<std::string, Text>(const Parameters&)> side_graphs = {};
  // Set if its models are of one format alone.
  Text format = {};
};

struct Preset : BlockType {
  const TaskType* task = nullptr;
  Text licence = {};
  Text licence_restriction = {};
};

inline constexpr const char* bare_model_preset = "Model";

const Registry<Preset>& presets();
// With each parameter at its default. Refuses a name that is none.
Block preset_block(const std::string& name);
inline const TaskType& task_of(const Block& wrapper) { return *type_of(presets(), wrapper).task; }

}  // namespace headroom
