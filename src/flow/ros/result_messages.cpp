#include "flow/ros/result_messages.h"

#include "media/objects/mask.h"

namespace headroom::ros {
namespace {

constexpr int covariance_size = 36;

void write_pose(Writer& out, double x, double y, double z) {
  for (const double value : {x, y, z, 0.0, 0.0, 0.0, 1.0}) out.put(value);
}

void skip_numbers(Reader& in, int count) {
  for (int i = 0; i < count; ++i) in.get<double>();
}

using Hypotheses = std::vector<std::pair<std::string, double>>;

void write_boxes(Writer& out, const Header& header, const Objects& objects,
                 const std::function<Hypotheses(const Object&)>& hypotheses_of) {
  write_header(out, header);
  out.count(objects.size());
  for (const Object& object : objects) {
    const Hypotheses hypotheses = hypotheses_of(object);
    write_header(out, header);
    out.count(hypotheses.size());
    for (const auto& [name, score] : hypotheses) {
      const auto [x, y, z] = object.position.value_or(std::array<double, 3>());
      out.text(name);
      out.put(score);
      write_pose(out, x, y, z);
      for (int i = 0; i < covariance_size; ++i) out.put(0.0);
    }
    const Box& box = object.box;
    for (const double value :
         {box.x + box.width / 2, box.y + box.height / 2, 0.0, box.width, box.height})
      out.put(value);
    out.text(object.track ? std::to_string(*object.track) : "");
  }
}

Hypotheses attribute_hypotheses(const Object& object) {
  Hypotheses hypotheses;
  for (const auto& [name, value] : object.attributes.items()) {
    const Json shown = value.is_object() ? value.value("class", Json()) : value;
    const Json score = value.is_object() ? value.value("score", Json()) : Json();
    if (shown.is_null() || shown.is_structured()) continue;
    hypotheses.emplace_back(
        name + "=" + (shown.is_string() ? shown.get<std::string>() : dump_json(shown)),
        score.is_number() ? score.get<double>() : 1);
  }
  return hypotheses;
}

// Of the likeliest hypothesis. One with none is of no class.
Object read_detection(Reader& in, ReceivedResult& received) {
  read_header(in);
  std::optional<std::pair<double, std::string>> best;
  for (size_t left = in.count(); left > 0; --left) {
    std::string name = in.text();
    const auto score = in.get<double>();
    skip_numbers(in, 7 + covariance_size);
    if (!best || score > best->first) best.emplace(score, std::move(name));
  }
  const auto x = in.get<double>();
  const auto y = in.get<double>();
  skip_numbers(in, 1);
  const auto width = in.get<double>();
  const auto height = in.get<double>();
  in.text();
  return {received.label_for(best ? best->second : "object"),
          best ? best->first : 1,
          {x - width / 2, y - height / 2, width, height}};
}

void read_keypoints(Reader& in, std::vector<Object>& objects) {
  read_header(in);
  const size_t count = in.count();
  if (count > 0 && (objects.empty() || count % objects.size() != 0))
    throw InputError("it has {} keypoints for {} detections", count, objects.size());
  for (size_t i = 0; i < count; ++i) {
    objects[i / (count / objects.size())].keypoints.push_back(
        {in.get<double>(), in.get<double>(), in.get<double>()});
    skip_numbers(in, 4);
  }
}

}  // namespace

void write_detections(Writer& out, const Header& header, const Result& result) {
  write_boxes(out, header, result.objects, [&](const Object& object) {
    return Hypotheses{{result.legend->class_name(object.label), object.score}};
  });
}

void write_attributes(Writer& out, const Header& header, const Result& result) {
  write_boxes(out, header, result.objects, attribute_hypotheses);
}

void write_classification(Writer& out, const Header& header, const Result& result) {
  write_header(out, header);
  out.count(result.objects.size());
  for (const Object& object : result.objects) {
    out.text(result.legend->class_name(object.label));
    out.put(object.score);
  }
}

void write_keypoints(Writer& out, const Header& header, const Result& result) {
  size_t count = 0;
  for (const Object& object : result.objects) count += object.keypoints.size();
  write_header(out, header);
  out.count(count);
  for (const Object& object : result.objects) {
    for (const Keypoint& point : object.keypoints) write_pose(out, point.x, point.y, point.score);
  }
}

Image label_image(const Result& result, Size frame) {
  Image labels(frame.width, frame.height, 1);
  const bool by_class = result.legend->kind == ResultKind::regions;
  for (size_t place = std::min<size_t>(result.objects.size(), 255); place > 0; --place) {
    const Object& object = result.objects[place - 1];
    const auto label = static_cast<uint8_t>(by_class ? object.label : static_cast<int64_t>(place));
    const std::vector<uint32_t>& runs = object.mask.runs;
    int64_t at = 0;
    for (size_t run = 0; run < runs.size(); at += runs[run++]) {
      for (int64_t i = at; run % 2 == 1 && i < at + runs[run]; ++i)
        labels.row(static_cast<int>(i % frame.height))[i / frame.height] = label;
    }
  }
  return labels;
}

Plane depth_at(const Result& result, Size frame) {
  if (result.depth.values.empty() || result.depth.size == frame) return result.depth;
  return resize(result.depth.view(), frame, Interpolation::bilinear);
}

void write_inference(Writer& out, const Header& header, const Result& result, Size frame) {
  write_detections(out, header, result);
  const bool has_masks = !result.objects.empty() && !result.objects[0].mask.runs.empty();
  out.count(has_masks ? result.objects.size() : 0);
  for (const Object& object : result.objects) {
    if (has_masks) write_image(out, header, mask_image(object.mask));
  }
  write_keypoints(out, header, result);
  const bool is_metric = !result.legend || result.legend->depth_kind == DepthKind::metric;
  write_image(out, header, is_metric ? depth_at(result, frame) : Plane());
  write_image(out, header, is_metric ? Plane() : depth_at(result, frame));
}

int64_t ReceivedResult::label_for(const std::string& name) {
  const int64_t label = index_in(class_names, name);
  if (label == std::ssize(class_names)) class_names.push_back(name);
  return label;
}

Result ReceivedResult::complete(Legend legend) {
  if (!all_of(result.objects, is_finite)) throw InputError("it has a number that is not finite");
  if (is_relative && legend.depth_kind == DepthKind::metric)
    throw InputError("its depth is relative, and not in metres; set depth_kind");
  std::ranges::stable_sort(result.objects, std::greater(), &Object::score);
  legend.class_names = std::move(class_names);
  result.legend = std::make_shared<const Legend>(std::move(legend));
  return std::move(result);
}

ReceivedResult read_detections(Reader& in) {
  ReceivedResult received{read_header(in)};
  for (size_t left = in.count(max_objects); left > 0; --left)
    received.result.objects.push_back(read_detection(in, received));
  return received;
}

ReceivedResult read_classification(Reader& in) {
  ReceivedResult received{read_header(in)};
  for (size_t left = in.count(max_objects); left > 0; --left)
    received.result.objects.push_back({received.label_for(in.text()), in.get<double>()});
  return received;
}

ReceivedResult read_depth(Reader& in) {
  const ImageMessage image = ImageMessage::read(in);
  return {image.header, {.depth = image.depth()}};
}

Mask mask_for(const Image& picture, Size frame) {
  if (Size{picture.width, picture.height} == frame) return mask_of(picture);
  return mask_of(resize(picture, frame, "nearest"));
}

ReceivedResult read_inference(Reader& in, Size frame) {
  ReceivedResult received = read_detections(in);
  std::vector<Object>& objects = received.result.objects;
  const size_t masks = in.count(max_masks);
  if (masks > 0 && masks != objects.size())
    throw InputError("it has {} masks for {} detections", masks, objects.size());
  for (size_t i = 0; i < masks; ++i)
    objects[i].mask = mask_for(with_channels(*ImageMessage::read(in).colour(), 1), frame);
  read_keypoints(in, objects);
  if (const ImageMessage depth = ImageMessage::read(in); !depth.data.empty())
    received.result.depth = depth.depth();
  if (const ImageMessage relative = ImageMessage::read(in);
      !relative.data.empty() && received.result.depth.values.empty()) {
    received.result.depth = relative.depth();
    received.is_relative = true;
  }
  return received;
}

}  // namespace headroom::ros
