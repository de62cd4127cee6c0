// Says whether a measured time is normal for its board, and what makes up the gap if it is not.
#pragma once

#include <functional>

#include "model/onnx/work.h"
#include "record/record.h"

namespace headroom {

// Counts the model's work as if it were converted to a precision, or else as it ran.
using WorkCounter = std::function<GraphWork(const Text& precision)>;

// Sets `record.prediction`, if the Record times one stream of inferences on a Jetson. Without a
// graph to count, it needs published figures of the same model.
void add_prediction(const WorkCounter& count, Record& record);

}  // namespace headroom
