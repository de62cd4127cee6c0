// A type of task describes itself here, so that no layer above tasks/ needs to know it by name.
#pragma once

#include "base/block.h"
#include "tasks/model_hooks.h"
#include "tasks/pipeline.h"
#include "tasks/scorer.h"
#include "tasks/signature.h"

namespace headroom {

class Decoder;
using MakeDecoder = std::function<std::unique_ptr<Decoder>(const Parameters&)>;

// A task feeds an input shapes within these bounds, and most often the usual one.
struct ShapeRange {
  Shape least;
  Shape usual;
  Shape most;
};

struct TaskType {
  std::string name;
  ParameterSpecs parameters = {};
  // A dataset must hold this to be fed to the task.
  Content feeds_on = Content::pictures;
  // These three are empty for a bare model, which is only timed. A task that `scores_itself` needs
  // no scorer.
  std::function<Signature(const Parameters&)> signature = {};
  std::function<std::unique_ptr<Pipeline>(const Parameters&)> make_pipeline = {};
  std::function<std::unique_ptr<Scorer>(ScorerSetup)> make_scorer = {};
  // A task that finds objects in a whole picture with one graph sets this, for other tasks to use.
  MakeDecoder make_decoder = {};
  // Returns the graphs that the task needs beside the main one. One that is a model of its own,
  // such as a detector, names its preset.
  std::function<std::map<std::string, Text>(const Parameters&)> side_graphs = {};
  // Returns a range for each input of the named graph, for which an engine is then built. It
  // returns none if it cannot tell them all, or if the graph is only fed the shapes that are timed.
  std::function<std::vector<ShapeRange>(const Parameters&, const std::string& graph,
                                        const std::vector<TensorSpec>&)>
      input_ranges = {};
  // The inputs whose names start with one of these stay on the device from run to run. A graph in
  // FP16 takes them in FP16, or it would convert them anew in each run.
  Texts resident_inputs = {};
  // This is set if the task's models are of one format alone.
  Text format = {};
  ModelHooks model = {};
  // The metrics take further runs of a model, by a GenerativePipeline's `score` or by a Judge.
  bool scores_itself = false;
  // On a CPU, INT8 then finds the activations' ranges in each run, as suits a transformer.
  bool quantizes_dynamically = false;
  // `--dataset` takes this type where the files would suit several, as a list of pairs does.
  std::string_view preferred_dataset = {};
};

// These fill a TaskType whose signature does not depend on its parameters, and whose pipeline or
// scorer needs nothing else to be made.
inline auto fixed(Signature signature) {
  return [signature = std::move(signature)](const Parameters&) { return signature; };
}
template <typename Concrete>
std::unique_ptr<Pipeline> pipeline_of(const Parameters& parameters) {
  return std::make_unique<Concrete>(parameters);
}
template <typename Concrete>
std::unique_ptr<Scorer> scorer_of(ScorerSetup setup) {
  return std::make_unique<Concrete>(std::move(setup));
}

// Returns every built-in type of task. The list is in tasks/catalog/task_types.cpp.
const std::vector<TaskType>& task_types();

}  // namespace headroom
