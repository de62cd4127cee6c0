// This computes COCO's average precision and recall, by the rules of pycocotools.
#pragma once

#include <span>

#include "media/objects/object.h"
#include "record/quality.h"

namespace headroom {

enum class IouType { bbox, segm, keypoints };

std::string name_of(IouType metric);

// Matches each picture as it comes, so that no mask is kept.
class CocoScores {
 public:
  // `sigmas` are how exactly each keypoint can be marked. By default they are those of COCO's 17.
  explicit CocoScores(IouType metric, std::vector<double> sigmas = {});

  IouType metric() const { return metric_; }
  size_t keypoint_count() const { return sigmas_.size(); }
  const std::vector<double>& sigmas() const { return sigmas_; }

  // Labels are categories on both sides. Where scores are equal, earlier pictures rank first.
  void add(std::span<const Annotation> truth, std::span<const Annotation> found);
  // The result has no metrics if the truth had no object.
  Quality result(const Categories& names) const;

 private:
  static constexpr size_t range_count = 4;

  struct Outcome {
    double score;
    // Among its picture's detections of its category.
    uint16_t rank;
    // For each range of sizes, a bit for each threshold.
    std::array<uint16_t, range_count> matched;
    std::array<uint16_t, range_count> ignored;
  };
  struct Tally {
    std::vector<Outcome> outcomes;
    std::array<int64_t, range_count> truth_count{};
  };
  using Group = std::vector<const Annotation*>;

  size_t most_detections() const { return metric_ == IouType::keypoints ? 20 : 100; }
  std::vector<double> similarities(const Group& truth, const Group& found) const;
  void match(const Group& truth, const Group& found, Tally& tally) const;

  IouType metric_;
  std::vector<double> sigmas_;
  std::map<int64_t, Tally> tallies_;
};

}  // namespace headroom
