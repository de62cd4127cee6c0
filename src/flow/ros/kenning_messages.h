#pragma once

#include "flow/ros/message_set.h"

namespace headroom::ros {

// Returns the set of kenning_computer_vision_msgs, which Antmicro's GUI and nodes use. Its boxes
// are in fractions of the frame, and its keypoints in fractions of their box.
MessageSet kenning_messages();

// Reads what follows the frame in one of its messages.
ReceivedResult read_kenning_result(Reader& in, ResultKind kind, Size frame);

}  // namespace headroom::ros
