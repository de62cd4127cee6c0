#pragma once

#include "tasks/detection/decoder.h"
#include "tasks/presets.h"

namespace headroom {

// A type of task that is all in its decoder: one graph, whole pictures, COCO's scores. `own` adds
// to the parameters of images and of objects. `eval_threshold` is that of the makers' evaluation.
TaskType detection_task(std::string name, const ParameterSpecs& own, double eval_threshold,
                        std::function<std::unique_ptr<Decoder>(const Parameters&)> make_decoder,
                        ModelHooks hooks = {});

// Runs a detector that is another task's side graph.
class SideDetector {
 public:
  SideDetector(const Block& wrapper, std::string graph, Stages& stages);

  // Laps its own pre- and postprocessing, as GRAPH_preprocess and GRAPH_postprocess.
  std::vector<Object> detect(const Image& image, Stages& stages);
  // Known after the first picture.
  const std::vector<std::string>& class_names() const { return class_names_; }

 private:
  Parameters parameters_;
  std::string graph_;
  ImageInput input_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<std::string> class_names_;
  bool checked_ = false;
};

}  // namespace headroom
