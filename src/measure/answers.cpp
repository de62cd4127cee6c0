#include "measure/answers.h"

#include <cmath>

#include "base/json_fields.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Box, x, y, width, height)
HEADROOM_JSON_FIELDS(Mask, width, height, runs)
HEADROOM_JSON_FIELDS(Keypoint, x, y, score)
HEADROOM_JSON_FIELDS(TextSpan, start, end)
HEADROOM_JSON_FIELDS(Object, label, score, box, mask, keypoints, span)

// A map of depth is compared value by value, so its sides are not kept.
void to_json(Json& json, const Result& value) { json = {value.objects, value.depth.values}; }
void from_json(const Json& json, Result& value) {
  json.at(0).get_to(value.objects);
  json.at(1).get_to(value.depth.values);
}

HEADROOM_JSON_FIELDS(Answers, kind, depth_kind, results, texts, least_score)

namespace {

constexpr size_t max_results = 500;
constexpr size_t max_objects = 100;
constexpr size_t max_depth_values = 2000;
constexpr double faint_score = 0.1;

}  // namespace

void Answers::add(const Result& result) {
  if (results.size() == max_results) return;
  Result& kept = results.emplace_back();
  for (const Object& object : result.objects) {
    least_score = std::min(least_score, object.score);
    // The second class shows how clear the first is, however unlikely it is itself.
    const bool is_needed = kept.objects.size() < 2 || object.score >= faint_score;
    if (is_needed && kept.objects.size() < max_objects) kept.objects.push_back(object);
  }
  // A vector is compared value by value too.
  const auto* vector = result.others.get_if<Tensor>(features_value);
  for (int64_t i = 0; vector != nullptr && i < vector->size(); ++i)
    kept.depth.values.push_back(static_cast<float>(vector->get(i)));
  const auto& depth = result.depth.values;
  // The golden ratio spreads the places over rows and columns alike.
  for (size_t i = 0; i < std::min(depth.size(), max_depth_values); ++i) {
    const double place = std::fmod(static_cast<double>(i) * 0.6180339887498949, 1.0);
    kept.depth.values.push_back(
        depth[static_cast<size_t>(place * static_cast<double>(depth.size()))]);
  }
}

}  // namespace headroom
