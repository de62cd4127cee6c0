#pragma once

#include "base/plugin_manifest.h"
#include "tasks/detection/decoder.h"
#include "tasks/presets.h"

namespace headroom {

TaskType yolo_task();
TaskType yolact_task();
TaskType darknet_task();
TaskType detr_task();
// Returns a detector whose outputs a plug-in from outside the tree reads.
TaskType plugin_task(const PluginManifest& manifest);

// Returns the kinds of result that a detector with these parameters may give.
using ResultKinds = std::function<std::vector<ResultKind>(const Parameters&)>;
inline ResultKinds always(std::vector<ResultKind> kinds) {
  return [kinds = std::move(kinds)](const Parameters&) { return kinds; };
}

template <typename Concrete>
std::unique_ptr<Decoder> decoder_of(const Parameters& parameters) {
  return std::make_unique<Concrete>(parameters);
}

// Returns a task that is all in its decoder: one graph, whole pictures and COCO's scores. `own`
// adds to the parameters of images and of objects. `eval_threshold` is that of the makers'
// evaluation.
TaskType detection_task(std::string name, const ParameterSpecs& own, double eval_threshold,
                        MakeDecoder make_decoder, ResultKinds kinds);

// Finds objects with a graph that is a detector of its own within another task's model.
class Detector {
 public:
  // `wrapper` is the detector's preset, with its parameters.
  Detector(const Block& wrapper, Graph& graph);

  // Laps its own work as GRAPH_preprocess and GRAPH_postprocess.
  Objects detect(const SharedImage& image, Runner& runner);
  // The names are known after the first picture.
  const Texts& class_names() const { return legend_.value().class_names; }

 private:
  Parameters parameters_;
  Graph& graph_;
  ImageInput format_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<Legend> legend_;
};

// The finest grid comes first.
struct DarknetHeads {
  std::vector<double> anchors;
  std::vector<double> scale_x_y;
};

DarknetHeads read_darknet_config(const fs::path& file);
// Returns the hooks that take the anchors from a .cfg file beside the model.
ModelHooks darknet_hooks();

// Returns the hooks for Ultralytics' detectors. They set the head, the size and the class names
// that a file gives, and refuse a preset that says otherwise.
ModelHooks yolo_hooks();

}  // namespace headroom
