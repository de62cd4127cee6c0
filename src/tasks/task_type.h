// A type of task describes itself here, so that no layer above tasks/ needs to know it by name.
#pragma once

#include "base/block.h"
#include "tasks/model_hooks.h"
#include "tasks/task.h"

namespace headroom {

class Decoder;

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
  ModelHooks model = {};
};

// Returns every built-in type of task. The list is in tasks/catalog/task_types.cpp.
const std::vector<TaskType>& task_types();

}  // namespace headroom
