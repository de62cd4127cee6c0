#include "tasks/result.h"

#include <cmath>

#include "media/image/drawing.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

double in_hundredths(double pixels) { return std::round(pixels * 100) / 100; }
double in_millionths(double score) { return std::round(score * 1e6) / 1e6; }

}  // namespace

Result result_of(Values outputs) {
  Result result;
  if (auto* objects = outputs.get_if<Objects>(objects_value)) result.objects = std::move(*objects);
  if (auto* depth = outputs.get_if<Plane>(depth_value)) result.depth = std::move(*depth);
  for (const char* name : {objects_value, depth_value}) outputs.erase(name);
  result.others = std::move(outputs);
  return result;
}

Values outputs_of(Result result) {
  Values outputs = std::move(result.others);
  if (result.legend->kind == ResultKind::depth) {
    outputs[depth_value] = std::move(result.depth);
  } else {
    outputs[objects_value] = std::move(result.objects);
  }
  return outputs;
}

Json objects_json(const Result& result) {
  const Legend& legend = *result.legend;
  Json objects = Json::array();
  for (const Object& object : result.objects) {
    Json entry = {{"class", legend.class_name(object.label)},
                  {"score", in_millionths(object.score)}};
    if (legend.names_every_class) entry["label"] = object.label;
    if (object.span) {
      entry.update(
          {{"start", object.span->start}, {"end", object.span->end}, {"text", object.span->text}});
    } else if (const Box& box = object.box; legend.kind != ResultKind::classes) {
      entry["box"] = {in_hundredths(box.x), in_hundredths(box.y), in_hundredths(box.width),
                      in_hundredths(box.height)};
    }
    if (const Mask& mask = object.mask; !mask.runs.empty())
      entry["mask"] = {{"size", {mask.height, mask.width}}, {"counts", compress_runs(mask)}};
    for (const auto& [x, y, score] : object.keypoints)
      entry["keypoints"].push_back({in_hundredths(x), in_hundredths(y), in_millionths(score)});
    objects.push_back(std::move(entry));
  }
  return objects;
}

Image colour_depth(Plane depth, DepthKind kind) {
  if (kind != DepthKind::relative_inverse)
    std::ranges::transform(depth.values, depth.values.begin(), std::negate());
  return colour_plane(depth.view());
}

}  // namespace headroom
