#include "tasks/pose/pose_ranking.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/ranges.h"

namespace headroom {
namespace {

double mean_confidence(std::span<const Keypoint> points) {
  constexpr double least_score = 0.2;
  double sum = 0;
  int count = 0;
  for (const Keypoint& point : points) {
    if (point.score <= least_score) continue;
    sum += point.score;
    ++count;
  }
  return count ? sum / count : 0;
}

double pose_similarity(const Pose& a, const Pose& b, std::span<const double> sigmas) {
  const double area = (a.area + b.area) / 2;
  double sum = 0;
  for (size_t i = 0; i < sigmas.size(); ++i) {
    const double dx = a.person.keypoints[i].x - b.person.keypoints[i].x;
    const double dy = a.person.keypoints[i].y - b.person.keypoints[i].y;
    sum += std::exp(-(dx * dx + dy * dy) / (8 * sigmas[i] * sigmas[i] * area));
  }
  return sum / static_cast<double>(sigmas.size());
}

}  // namespace

std::vector<Object> rank_poses(std::vector<Pose> poses, std::span<const double> sigmas,
                               double max_oks) {
  for (Pose& pose : poses) {
    ensure(sigmas.size() <= pose.person.keypoints.size(), "a keypoint for each sigma");
    pose.person.score *= mean_confidence(std::span(pose.person.keypoints).first(sigmas.size()));
  }
  std::ranges::stable_sort(poses, std::greater(),
                           [](const Pose& pose) { return pose.person.score; });
  std::vector<Pose> kept;
  for (Pose& pose : poses) {
    const auto hides = [&](const Pose& better) {
      return pose_similarity(better, pose, sigmas) > max_oks;
    };
    if (none_of(kept, hides)) kept.push_back(std::move(pose));
  }
  std::vector<Object> people;
  people.reserve(kept.size());
  for (Pose& pose : kept) people.push_back(std::move(pose.person));
  return people;
}

}  // namespace headroom
