// Where a top-down pose model's people come from. The choice changes its AP by several points.
#pragma once

#include "tasks/detection/detection.h"

namespace headroom {

ParameterSpecs people_parameters();
// The detector, if there is one. Refuses parameters that name two sources.
std::map<std::string, Text> people_graphs(const Parameters& parameters);

class People {
 public:
  explicit People(Parameters parameters);

  // Each has a box that a PoseCrop takes, and a score.
  std::vector<Object> find(const LoadedSample& loaded, Stages& stages);
  // Returns those that a score takes. From a detector they are more, down to eval_threshold.
  std::vector<Object> find_for_score(const LoadedSample& loaded, Stages& stages);
  bool finds_more_for_score() const { return source_ == Source::detector && !detector_is_random_; }
  // As a report states it, once there was a picture.
  std::string describe() const;
  // Refuses a file that turned out to be about other pictures.
  void finish() const;

 private:
  enum class Source { unsettled, detector, file, dataset, picture };

  std::optional<int64_t> category_in(const Truth& truth) const;
  void settle(const Truth& truth);
  std::vector<Object> detected(const Image& image, double threshold, Stages& stages);
  std::vector<Object> listed(const Sample& sample, const Truth& truth);
  std::vector<Object> marked(const Image& image, const Truth& truth) const;

  Parameters parameters_;
  std::string class_name_;
  Source source_ = Source::unsettled;
  double threshold_ = 0;
  // There is one for each threshold. They share a graph.
  std::map<double, SideDetector> detectors_;
  bool detector_is_random_ = false;
  // By picture.
  std::map<std::string, std::vector<Object>> listed_;
  bool file_was_of_use_ = false;
};

}  // namespace headroom
