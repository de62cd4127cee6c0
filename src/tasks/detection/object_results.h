// What becomes of the objects that a model finds: COCO's scores, pictures, and a file of results.
#pragma once

#include "tasks/detection/decoder.h"
#include "tasks/gallery.h"
#include "tasks/task.h"

namespace headroom {

// class_names, class_names_file, draw_threshold, keypoint_threshold and keypoint_sigmas.
ParameterSpecs object_parameters();
// The score threshold of the makers' evaluation, which AP uses in the place of the deployed one.
ParameterSpec eval_threshold_parameter(double usual);
// The model's classes in order. Without names, COCO's for 80 or 91 classes and "person" for one
// with keypoints; else none.
std::vector<std::string> class_names(const Parameters& parameters,
                                     const Decoder::Contract& contract);

class ObjectResults {
 public:
  // With a `class_count` of 0, objects have no class and match those of any.
  ObjectResults(const TaskSetup& setup, std::string task, Decoder::Contract contract);
  ~ObjectResults();

  // `objects` are those of the pipeline as it is deployed, which pictures show. If a score or a
  // check needs them, `evaluate` is asked for those that the makers' evaluation settings give.
  using Evaluator = std::function<std::vector<Object>()>;
  void add(const LoadedSample& loaded, std::vector<Object> objects, const Evaluator& evaluate = {});
  void report(const std::string& preprocessing, TaskResults& record) const;
  void finish();

  Legend legend() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headroom
