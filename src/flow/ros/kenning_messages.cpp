#include "flow/ros/kenning_messages.h"

#include "media/objects/mask.h"

namespace headroom::ros {
namespace {

constexpr size_t max_keypoints = 1'000;

void write_poses(Writer& out, const Result& result) {
  out.count(result.objects.size());
  for (const Object& object : result.objects) {
    const Box& box = object.box;
    out.count(object.keypoints.size());
    int32_t id = 0;
    for (const Keypoint& point : object.keypoints) {
      out.put(static_cast<float>(box.width > 0 ? (point.x - box.x) / box.width : 0));
      out.put(static_cast<float>(box.height > 0 ? (point.y - box.y) / box.height : 0));
      out.put(id++);
    }
  }
}

Mask read_mask(Reader& in, Size frame) {
  const std::string_view data = in.raw(in.count());
  const std::vector<int64_t> sides = in.sequence<int64_t>();
  if (data.empty()) return {};
  if (sides.size() != 2 || sides[0] <= 0 || std::ssize(data) % sides[0] != 0 ||
      std::ssize(data) / sides[0] != sides[1])
    throw InputError("a mask's dimension does not fit its {} bytes", data.size());
  Image picture(sides[1], sides[0], 1);
  std::ranges::copy(data, picture.pixels.begin());
  return mask_for(picture, frame);
}

ReceivedResult read_segmentation(Reader& in, Size frame) {
  std::vector<Mask> masks(in.count(max_masks));
  for (Mask& mask : masks) mask = read_mask(in, frame);
  ReceivedResult received;
  std::vector<Object>& objects = received.result.objects;
  objects.resize(in.count(max_objects));
  for (Object& object : objects) {
    const std::array corners{in.get<float>(), in.get<float>(), in.get<float>(), in.get<float>()};
    const double width = frame.width;
    const double height = frame.height;
    object.box = Box::from_corners(corners[0] * width, corners[1] * height, corners[2] * width,
                                   corners[3] * height);
  }
  const Texts classes = in.texts(max_objects);
  const std::vector<float> scores = in.sequence<float>();
  if (classes.size() != objects.size() || scores.size() != objects.size() ||
      (!masks.empty() && masks.size() != objects.size()))
    throw InputError("its masks, boxes, classes and scores differ in number");
  for (size_t i = 0; i < objects.size(); ++i) {
    objects[i].label = received.label_for(classes[i]);
    objects[i].score = scores[i];
    if (!masks.empty()) objects[i].mask = std::move(masks[i]);
  }
  return received;
}

// The message has no scores: a keypoint that is there counts as sure.
ReceivedResult read_poses(Reader& in, Size frame) {
  std::vector<std::vector<Keypoint>> poses(in.count(max_objects));
  for (std::vector<Keypoint>& pose : poses) {
    for (size_t left = in.count(max_keypoints); left > 0; --left) {
      const Keypoint point{in.get<float>(), in.get<float>(), 1};
      const size_t id = in.get<uint32_t>();
      if (id >= max_keypoints) throw InputError("it has a keypoint numbered {}", id);
      pose.resize(std::max(pose.size(), id + 1));
      pose[id] = point;
    }
  }
  ReceivedResult received = read_segmentation(in, frame);
  if (poses.size() != received.result.objects.size())
    throw InputError("its poses and boxes differ in number");
  for (size_t i = 0; i < poses.size(); ++i) {
    Object& object = received.result.objects[i];
    const Box& box = object.box;
    for (const auto& [x, y, score] : poses[i])
      object.keypoints.push_back({box.x + x * box.width, box.y + y * box.height, score});
  }
  return received;
}

ReceivedResult read_depth_rows(Reader& in) {
  const auto rows = in.get<int32_t>();
  const auto columns = in.get<int32_t>();
  ReceivedResult received;
  Plane& depth = received.result.depth;
  depth.values.resize(in.count());
  for (float& value : depth.values) value = in.get<float>();
  if (rows <= 0 || columns <= 0 || int64_t{rows} * columns != std::ssize(depth.values))
    throw InputError("it has {} values for {}x{}", depth.values.size(), columns, rows);
  depth.size = {columns, rows};
  return received;
}

std::string kenning_type(ResultKind kind) {
  return fmt::format("kenning_computer_vision_msgs/msg/Frame{}Msg",
                     kind == ResultKind::depth   ? "DepthEstimation"
                     : kind == ResultKind::poses ? "PoseEstimation"
                                                 : "Segmentation");
}

void write_video_frame(Writer& out, const Header& header, const Image& image, int64_t number) {
  write_image(out, header, image);
  out.put(number);
  out.text(header.frame_id);
}

ImageMessage read_video_frame(Reader& in) {
  ImageMessage image = ImageMessage::read(in);
  in.get<uint64_t>();
  in.text();
  return image;
}

void write_segmentation(Writer& out, const Result& result, Size frame) {
  const std::vector<Object>& objects = result.objects;
  out.count(objects.size());
  for (const Object& object : objects) {
    const Image mask = object.mask.runs.empty() ? Image() : mask_image(object.mask);
    out.sequence(mask.pixels);
    out.count(2);
    out.put<int64_t>(mask.height);
    out.put<int64_t>(mask.width);
  }
  out.count(objects.size());
  for (const Object& object : objects) {
    const Box& box = object.box;
    for (const double fraction : {box.x / frame.width, box.y / frame.height,
                                  box.right() / frame.width, box.bottom() / frame.height})
      out.put(static_cast<float>(fraction));
  }
  out.count(objects.size());
  for (const Object& object : objects) out.text(result.legend->class_name(object.label));
  out.count(objects.size());
  for (const Object& object : objects) out.put(static_cast<float>(object.score));
}

void write_kenning_result(Writer& out, const Result& result, Size frame) {
  if (result.legend->kind == ResultKind::depth) {
    out.put<int32_t>(result.depth.size.height);
    out.put<int32_t>(result.depth.size.width);
    return out.sequence(result.depth.values);
  }
  if (result.legend->kind == ResultKind::poses) write_poses(out, result);
  write_segmentation(out, result, frame);
}

void check_kenning_receives(ResultKind kind, Transport transport) {
  using enum ResultKind;
  if (kind == classes || (transport != Transport::topic && kind != boxes && kind != masks))
    throw InputError("Kenning has no such message for {}", name_of(kind));
}

ReceivedResult read_kenning_answer(Reader& in, Size frame, Transport transport) {
  if (!in.flag()) throw InputError("the node failed");
  if (transport == Transport::action) {
    for (size_t left = in.count(); left > 0; --left) read_video_frame(in);
    if (in.count() != 1) throw InputError("it does not have one segmentation for one frame");
  }
  return read_kenning_result(in, ResultKind::masks, frame);
}

}  // namespace

ReceivedResult read_kenning_result(Reader& in, ResultKind kind, Size frame) {
  if (kind == ResultKind::depth) return read_depth_rows(in);
  return kind == ResultKind::poses ? read_poses(in, frame) : read_segmentation(in, frame);
}

MessageSet kenning_messages() {
  return {
      .name = "kenning",
      .service_type = "kenning_computer_vision_msgs/srv/SegmentCVNodeSrv",
      .action_type = "kenning_computer_vision_msgs/action/SegmentationAction",
      .check_can_receive = check_kenning_receives,
      .check_can_serve =
          [](ResultKind kind) {
            if (kind == ResultKind::depth || kind == ResultKind::classes)
              throw InputError("Kenning has no service for {}", name_of(kind));
          },
      .result_type =
          [](ResultKind kind) {
            if (kind == ResultKind::classes) throw InputError("Kenning has no message for classes");
            return kenning_type(kind);
          },
      .read_result =
          [](Reader& in, ResultKind kind, Size frame) {
            read_video_frame(in);
            return read_kenning_result(in, kind, frame);
          },
      .write_request =
          [](Writer& out, const Header& header, const Image& image, int64_t number,
             Transport transport) {
            if (transport == Transport::action) out.count(1);
            write_video_frame(out, header, image, number);
          },
      .read_answer = read_kenning_answer,
      .write_answer =
          [](Writer& out, const Header&, const Result& result, Size frame, const Text& failure) {
            out.put(!failure);
            write_segmentation(out, result, frame);
          },
      .write_frame_with_result =
          [](Writer& out, const Header& header, const Image& image, int64_t number,
             const Result& result) {
            write_video_frame(out, header, image, number);
            write_kenning_result(out, result, {image.width, image.height});
          }};
}

}  // namespace headroom::ros
