#pragma once

#include "base/files.h"
#include "record/values.h"

namespace headroom {

struct Record;

// Scores a file of COCO results by itself. `metric` is bbox, segm or keypoints; by default the last
// of those that the results have.
Record score_predictions(const fs::path& predictions, const fs::path& annotations,
                         const Text& metric, const std::vector<double>& sigmas);

}  // namespace headroom
