// These functions read and write a result as vision_msgs, geometry_msgs and images, and as
// Headroom's service, which has them all.
#pragma once

#include "flow/ros/image_messages.h"
#include "tasks/result.h"

namespace headroom::ros {

inline constexpr const char* detections_type = "vision_msgs/msg/Detection2DArray";
inline constexpr const char* classification_type = "vision_msgs/msg/Classification";
inline constexpr const char* keypoints_type = "geometry_msgs/msg/PoseArray";
inline constexpr const char* inference_service_type = "headroom_msgs/srv/Infer";
inline constexpr const char* inference_action_type = "headroom_msgs/action/Infer";

inline constexpr size_t max_objects = 10'000;
inline constexpr size_t max_masks = 1'000;

void write_detections(Writer& out, const Header& header, const Result& result);
// Writes the same boxes, each with a hypothesis NAME=VALUE for each attribute that is a class, a
// text or a number.
void write_attributes(Writer& out, const Header& header, const Result& result);
void write_classification(Writer& out, const Header& header, const Result& result);
// Writes the keypoints of each detection in turn: x and y in pixels, and the score as z.
void write_keypoints(Writer& out, const Header& header, const Result& result);
// Returns a picture in which a pixel is 0, or the position from 1 of the best detection that covers
// it. For regions it is the class.
Image label_image(const Result& result, Size frame);
Plane depth_at(const Result& result, Size frame);
// Writes the fields that follow `success` and `message`.
void write_inference(Writer& out, const Header& header, const Result& result, Size frame);

// This is a result of someone else's node. Its labels number the class names in the order in which
// they come.
struct ReceivedResult {
  Header header;
  Result result;
  Texts class_names;
  // The sender says that its depth is not in metres.
  bool is_relative = false;

  int64_t label_for(const std::string& name);
  // Sorts the objects, refuses numbers that are not finite, and adds the legend.
  Result complete(Legend legend);
};

ReceivedResult read_detections(Reader& in);
ReceivedResult read_classification(Reader& in);
ReceivedResult read_depth(Reader& in);
ReceivedResult read_inference(Reader& in, Size frame);
// Returns the mask of a picture of any size, whose pixels that are not 0 are inside.
Mask mask_for(const Image& picture, Size frame);

}  // namespace headroom::ros
