// What a model makes of one frame of a flow.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "base/json.h"
#include "media/objects/object.h"
#include "tasks/depth/depth_scores.h"

namespace headroom {

enum class ResultKind { classes, boxes, masks, poses, depth };

inline const char* name_of(ResultKind kind) {
  return std::array{"classes", "boxes", "masks", "poses", "depth"}.at(static_cast<size_t>(kind));
}

// How to read a model's results. They all share one.
struct Legend {
  ResultKind kind = ResultKind::boxes;
  // By label. It may be empty.
  std::vector<std::string> class_names = {};
  // Unset if those are only the classes of one message from outside.
  bool names_every_class = true;
  DepthKind depth_kind = DepthKind::metric;
  // The least scores that are worth drawing.
  double draw_threshold = 0;
  double keypoint_threshold = 0;
  // Then classes and scores mean nothing.
  bool has_random_weights = false;
  // SAM's masks are of no class.
  bool has_classes = true;

  std::string class_name(int64_t label) const {
    if (!has_classes) return "object";
    const bool is_named =
        label >= 0 && label < std::ssize(class_names) && !class_names[label].empty();
    return is_named ? class_names[label] : std::to_string(label);
  }
};

struct Result {
  // Best first, in the frame's pixels. A class has only a label and a score.
  std::vector<Object> objects = {};
  // At the model's own resolution, and covering the whole frame.
  Plane depth = {};
  std::shared_ptr<const Legend> legend = {};
};

// Each with its class's name, and a mask as COCO's text. Numbers are rounded to what matters.
Json objects_json(const Result& result);

// The nearer is brighter.
Image colour_depth(Plane depth, DepthKind kind);

}  // namespace headroom
