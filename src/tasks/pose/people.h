// Finds the people whom a top-down pose model is given. The choice changes its AP by several
// points.
#pragma once

#include "tasks/detection/detection.h"

namespace headroom {

ParameterSpecs people_parameters();
// Returns the name of the parameter that says where the people come from, if one is set.
Text people_parameter(const Parameters& parameters);
// Returns the detector's graph, if there is one. It refuses parameters that name two sources.
std::map<std::string, Text> people_graphs(const Parameters& parameters);

class PeopleSource {
 public:
  explicit PeopleSource(Parameters parameters);

  // Each person has a score, and a box that a PoseCrop takes. Boxes that come with the sample are
  // taken as they are. For a score, a detector finds more people, down to eval_threshold.
  Objects find(const LoadedSample& loaded, bool is_for_score, Runner& runner);
  bool finds_more_for_score() const { return source_ == Source::detector && !detector_is_random_; }
  // Returns the source as a report states it, once there was a picture.
  std::string describe() const;
  // Refuses a file that turned out to be about other pictures.
  void finish() const;

 private:
  enum class Source { unsettled, detector, file, dataset, picture };

  std::optional<int64_t> category_in(const Truth& truth) const;
  void settle(const Truth& truth);
  std::vector<Object> detected(const SharedImage& image, double threshold, Runner& runner);
  std::vector<Object> listed(const Sample& sample, const Truth& truth);
  std::vector<Object> marked(const Image& image, const Truth& truth) const;

  Parameters parameters_;
  std::string class_name_;
  Source source_ = Source::unsettled;
  bool were_given_ = false;
  double threshold_ = 0;
  // There is one for each threshold. They share a graph.
  std::map<double, Detector> detectors_;
  bool detector_is_random_ = false;
  // These are the file's boxes by picture.
  std::map<std::string, std::vector<Object>> listed_;
  bool file_was_of_use_ = false;
};

}  // namespace headroom
