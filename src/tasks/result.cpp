#include "tasks/result.h"

#include <cmath>

#include "base/resource/digest.h"
#include "media/image/drawing.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

double in_hundredths(double pixels) { return std::round(pixels * 100) / 100; }
double in_millionths(double score) { return std::round(score * 1e6) / 1e6; }

double distance_of(const std::array<double, 3>& position) {
  return std::hypot(position[0], position[1], position[2]);
}

template <size_t count>
std::array<double, count> numbers_in(const Json& list, const char* what) {
  if (!list.is_array() || list.size() != count || !all_of(list, [](const Json& one) {
        return one.is_number() && std::abs(one.get<double>()) < 1e9;
      }))
    throw InputError("{} is a list of {} numbers, and not {:.60}", what, count, dump_json(list));
  return list.get<std::array<double, count>>();
}

void read_object_key(const std::string& key, const Json& value, Size picture, Object& object) {
  if (key == "score") {
    object.score = value.get<double>();
  } else if (key == "box") {
    const auto [x, y, width, height] = numbers_in<4>(value, "a box");
    object.box = {x, y, width, height};
  } else if (key == "mask") {
    object.mask = mask_of_text(value.at("counts").get<std::string>(), picture);
  } else if (key == "keypoints") {
    for (const Json& point : value) {
      const auto [x, y, score] = numbers_in<3>(point, "a keypoint");
      object.keypoints.push_back({x, y, score});
    }
  } else if (key == "track") {
    if (!value.is_number_integer() || value < 0) throw InputError("a track is a number from 0");
    object.track = value.get<int64_t>();
  } else if (key == "position_m") {
    object.position = numbers_in<3>(value, "a position");
  } else if (key == "attributes") {
    object.attributes.update(value);
  } else if (!contains(Texts{"class", "label", "distance_m"}, key)) {
    object.attributes[key] = value;
  }
}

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
    if (object.track) entry["track"] = *object.track;
    if (object.position) {
      entry["position_m"] = collect(*object.position, in_millionths);
      entry["distance_m"] = in_millionths(distance_of(*object.position));
    }
    if (!object.attributes.empty()) entry["attributes"] = object.attributes;
    objects.push_back(std::move(entry));
  }
  return objects;
}

Objects objects_from_json(const Json& list, Size picture, Legend& legend) {
  if (!list.is_array()) throw InputError("the objects are not a list");
  Objects objects;
  for (Json entry : list) {
    if (!entry.is_object() || !entry["class"].is_string() ||
        (has_boxes(legend.kind) && !entry["box"].is_array()))
      throw InputError("each object needs a name as its class{}",
                       has_boxes(legend.kind) ? ", and a box" : "");
    Object& object = objects.emplace_back(
        Object{index_in(legend.class_names, entry["class"].get<std::string>())});
    if (object.label == std::ssize(legend.class_names))
      legend.class_names.push_back(entry["class"]);
    if (legend.kind == ResultKind::spans) {
      object.span = {entry["start"], entry["end"], entry["text"]};
      for (const char* key : {"start", "end", "text"}) entry.erase(key);
    }
    for (const auto& [key, value] : entry.items()) {
      if (!value.is_null()) read_object_key(key, value, picture, object);
    }
  }
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  return objects;
}

Json value_json(const Value& value) {
  const auto floats = [](const Shape& shape, std::string_view bytes) {
    return Json{{"shape", shape}, {"float32_base64", base64(bytes)}};
  };
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* image = std::get_if<SharedImage>(&value))
    return {{"png_base64", base64(encode_png(*image->pixels))}};
  if (const auto* audio = std::get_if<Audio>(&value))
    return {{"sample_rate", audio->sample_rate}, {"duration_s", audio->seconds()}};
  if (const auto* plane = std::get_if<Plane>(&value)) {
    return floats({plane->size.height, plane->size.width},
                  {reinterpret_cast<const char*>(plane->values.data()),
                   plane->values.size() * sizeof(float)});
  }
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor != nullptr ? floats(tensor->shape, tensor->copy_as(DataType::float32).bytes())
                           : Json();
}

std::string describe_object(const Object& object, const std::string& class_name) {
  Texts parts = {object.track ? fmt::format("{} #{}", class_name, *object.track) : class_name};
  for (const auto& [name, value] : object.attributes.items()) {
    const Json shown = value.is_object() ? value.value("class", Json()) : value;
    if (shown.is_string()) parts.push_back(shown);
    if (shown.is_number()) parts.push_back(fmt::format("{} {:.3g}", name, shown.get<double>()));
    if (shown == true) parts.push_back(name);
  }
  if (object.position) parts.push_back(fmt::format("{:.2f} m", distance_of(*object.position)));
  return one_line(join(parts, " · "));
}

Image colour_depth(Plane depth, DepthKind kind) {
  if (kind != DepthKind::relative_inverse)
    std::ranges::transform(depth.values, depth.values.begin(), std::negate());
  return colour_plane(depth.view());
}

}  // namespace headroom
