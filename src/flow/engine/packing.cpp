#include "flow/engine/packing.h"

#include "base/json_fields.h"

namespace headroom {

HEADROOM_JSON_FIELDS(Legend, kind, class_names, names_every_class, depth_kind, draw_threshold,
                     keypoint_threshold, has_random_weights, has_classes, class_count,
                     keypoint_count, has_assumed_names)

namespace flow {
namespace {

template <typename Item>
Json pack_items(const std::vector<Item>& items) {
  const auto* first = reinterpret_cast<const uint8_t*>(items.data());
  return Json::binary({first, first + items.size() * sizeof(Item)});
}

template <typename Item>
void unpack_items(const Json& json, std::vector<Item>& items) {
  const auto& bytes = json.get_binary();
  items.resize(bytes.size() / sizeof(Item));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(items.data()));
}

}  // namespace

Json pack(const Legend& legend) { return legend; }
Legend unpack_legend(const Json& json) { return json; }

Json pack(const Result& result) {
  Json objects = Json::array();
  for (const auto& [label, score, box, mask, keypoints] : result.objects) {
    objects.push_back({label, score, box.x, box.y, box.width, box.height, mask.width, mask.height,
                       pack_items(mask.runs), pack_items(keypoints)});
  }
  return {objects, result.depth.size.width, result.depth.size.height};
}

std::string_view bytes_of_depth(const Result& result) {
  const std::vector<float>& values = result.depth.values;
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

Result unpack_result(const Json& json, std::string_view depth) {
  Result result;
  for (const Json& item : json[0]) {
    Object& object = result.objects.emplace_back(
        Object{item[0], item[1], {item[2], item[3], item[4], item[5]}, {item[6], item[7], {}}});
    unpack_items(item[8], object.mask.runs);
    unpack_items(item[9], object.keypoints);
  }
  result.depth.size = {json[1], json[2]};
  result.depth.values.resize(depth.size() / sizeof(float));
  std::ranges::copy(depth, reinterpret_cast<char*>(result.depth.values.data()));
  return result;
}

Json pack(const StageTimes& times) {
  return {{"stages", times.stages}, {"thread_ns", times.thread_ns}};
}
StageTimes unpack_times(const Json& json) { return {json.at("stages"), json.at("thread_ns")}; }

}  // namespace flow
}  // namespace headroom
