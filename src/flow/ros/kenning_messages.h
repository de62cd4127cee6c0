// Of kenning_computer_vision_msgs, which Antmicro's GUI and nodes use. Boxes are in fractions of
// the frame, and keypoints in fractions of their box.
#pragma once

#include "flow/ros/result_messages.h"

namespace headroom::ros {

inline constexpr const char* kenning_service_type =
    "kenning_computer_vision_msgs/srv/SegmentCVNodeSrv";
inline constexpr const char* kenning_action_type =
    "kenning_computer_vision_msgs/action/SegmentationAction";

// The message that holds a frame with a result of this kind.
std::string kenning_type(ResultKind kind);

void write_video_frame(Writer& out, const Header& header, const Image& image, int64_t number);
ImageMessage read_video_frame(Reader& in);

void write_segmentation(Writer& out, const Result& result, Size frame);
// What follows the frame in a message of `kenning_type`.
void write_kenning_result(Writer& out, const Result& result, Size frame);
ReceivedResult read_kenning_result(Reader& in, ResultKind kind, Size frame);

}  // namespace headroom::ros
