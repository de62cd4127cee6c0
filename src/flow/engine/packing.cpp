#include "flow/engine/packing.h"

namespace headroom {

HEADROOM_JSON_FIELDS(ValueSpec, name, kind)
HEADROOM_JSON_FIELDS(Legend, kind, class_names, names_every_class, depth_kind, draw_threshold,
                     keypoint_threshold, has_random_weights, has_classes, class_count,
                     keypoint_count, has_assumed_names, outputs, has_attributes)

namespace flow {
namespace {

Json pack_bytes(const void* data, size_t count) {
  const auto* first = static_cast<const uint8_t*>(data);
  return Json::binary({first, first + count});
}

Json pack_items(const auto& items) {
  return pack_bytes(items.data(), items.size() * sizeof items[0]);
}

void unpack_items(const Json& json, auto& items) {
  const auto& bytes = json.get_binary();
  items.resize(bytes.size() / sizeof items[0]);
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(items.data()));
}

Json pack_object(const Object& object) {
  const auto& [label, score, box, mask, keypoints, span, track, position, attributes] = object;
  return {label,
          score,
          box.x,
          box.y,
          box.width,
          box.height,
          mask.width,
          mask.height,
          pack_items(mask.runs),
          pack_items(keypoints),
          span ? Json{span->start, span->end, span->text} : Json(),
          fields::encode(track),
          fields::encode(position),
          attributes};
}

Object unpack_object(const Json& item) {
  Object object{item[0], item[1], {item[2], item[3], item[4], item[5]}, {item[6], item[7], {}}};
  unpack_items(item[8], object.mask.runs);
  unpack_items(item[9], object.keypoints);
  if (const Json& span = item[10]; !span.is_null()) object.span = {span[0], span[1], span[2]};
  if (!item[11].is_null()) object.track = item[11].get<int64_t>();
  if (!item[12].is_null()) object.position = item[12].get<std::array<double, 3>>();
  object.attributes = item[13];
  return object;
}

Json pack_value(const Objects& objects) {
  Json list = Json::array();
  for (const Object& object : objects) list.push_back(pack_object(object));
  return list;
}

Objects unpack_objects(const Json& list) {
  Objects objects;
  for (const Json& item : list) objects.push_back(unpack_object(item));
  return objects;
}

Json pack_value(const std::string& text) { return text; }

Json pack_value(const Plane& plane) {
  return {plane.size.width, plane.size.height, pack_items(plane.values)};
}

Json pack_value(const Audio& audio) { return {audio.sample_rate, pack_items(audio.samples)}; }

Json pack_value(const SharedImage& picture) {
  const Image& image = *picture.pixels;
  return {image.width, image.height, image.channels, pack_items(image.pixels)};
}

Json pack_value(const Tensor& tensor) {
  const Tensor dense = tensor.is_contiguous() ? tensor : tensor.copy_as(tensor.type);
  return {dense.name, static_cast<int>(dense.type), dense.shape,
          pack_bytes(dense.data, dense.byte_size())};
}

Value unpack_value(ValueKind kind, const Json& json) {
  if (kind == ValueKind::text) return json.get<std::string>();
  if (kind == ValueKind::objects) return unpack_objects(json);
  if (kind == ValueKind::plane) {
    Plane plane(Size{json[0], json[1]});
    unpack_items(json[2], plane.values);
    return plane;
  }
  if (kind == ValueKind::audio) {
    Audio audio{.sample_rate = json[0]};
    unpack_items(json[1], audio.samples);
    return audio;
  }
  if (kind == ValueKind::image) {
    Image image(json[0], json[1], json[2]);
    unpack_items(json[3], image.pixels);
    return share(std::move(image));
  }
  Tensor tensor = Tensor::allocate(json[0], static_cast<DataType>(json[1].get<int>()), json[2]);
  std::ranges::copy(json[3].get_binary(), reinterpret_cast<uint8_t*>(tensor.data));
  return tensor;
}

Json pack_truth(const Truth& truth) {
  Json json = {{"objects", Json::array()},
               {"has_masks", truth.has_masks},
               {"keypoint_count", truth.keypoint_count},
               {"verified", fields::encode(truth.verified)}};
  for (const Annotation& object : truth.objects)
    json["objects"].push_back({pack_object(object), object.area, object.crowd});
  if (truth.categories) json["categories"] = *truth.categories;
  return json;
}

Truth unpack_truth(const Json& json) {
  Truth truth{.has_masks = json.at("has_masks"), .keypoint_count = json.at("keypoint_count")};
  fields::decode(json, "verified", truth.verified);
  for (const Json& item : json.at("objects"))
    truth.objects.push_back({unpack_object(item[0]), item[1], item[2]});
  if (json.contains("categories"))
    truth.categories = std::make_shared<const Categories>(json["categories"].get<Categories>());
  return truth;
}

}  // namespace

HEADROOM_JSON_FIELDS(StageTimes, stages, thread_ns)

Json pack(const Values& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values)
    json[name] = {value.index(),
                  std::visit([](const auto& one) { return pack_value(one); }, value)};
  return json;
}

Values unpack_values(const Json& json) {
  Values values;
  for (const auto& [name, item] : json.items())
    values.emplace(name, unpack_value(static_cast<ValueKind>(item[0].get<int>()), item[1]));
  return values;
}

Json pack(const Result& result) {
  return {pack_value(result.objects), result.depth.size.width, result.depth.size.height,
          pack(result.others)};
}

std::string_view bytes_of_depth(const Result& result) {
  const auto& values = result.depth.values;
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

Result unpack_result(const Json& json, std::string_view depth) {
  Result result{.objects = unpack_objects(json[0]), .others = unpack_values(json[3])};
  result.depth.size = {json[1], json[2]};
  result.depth.values.resize(depth.size() / sizeof(float));
  std::ranges::copy(depth, reinterpret_cast<char*>(result.depth.values.data()));
  return result;
}

Json pack(const Sample& sample, const Truth& truth) {
  return {{"name", sample.name},           {"file", sample.file},
          {"image_id", sample.image_id},   {"frame_rate", fields::encode(sample.frame_rate)},
          {"inputs", pack(sample.inputs)}, {"truth", sample.truth ? pack_truth(truth) : Json()}};
}

Sample unpack_sample(const Json& json) {
  Sample sample{.name = json.at("name"),
                .file = json.at("file").get<std::string>(),
                .inputs = unpack_values(json.at("inputs"))};
  sample.image_id = json.at("image_id");
  fields::decode(json, "frame_rate", sample.frame_rate);
  if (!json.at("truth").is_null())
    sample.truth = [truth = unpack_truth(json["truth"])](Size) { return truth; };
  return sample;
}

}  // namespace flow
}  // namespace headroom
