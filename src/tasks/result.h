// Says how to read the objects and the depth that a model gives for a picture.
#pragma once

#include <array>

#include "base/json.h"
#include "media/value.h"

namespace headroom {

// A scored sample has this output where the makers evaluate otherwise than they deploy.
inline constexpr const char* evaluated_value = "evaluated";
// A sample that was too long for the model has this output, a text that says what was left out.
inline constexpr const char* cut_value = "cut";

// `regions` share out a picture: there is one mask for each class that has any pixel.
// Spans are objects in a text. A model of the last two kinds gives neither objects nor depth.
enum class ResultKind { classes, boxes, masks, poses, depth, regions, spans, embeddings, values };

inline const char* name_of(ResultKind kind) {
  return std::array{"classes", "boxes", "masks",      "poses", "depth",
                    "regions", "spans", "embeddings", "values"}
      .at(static_cast<size_t>(kind));
}

inline bool has_objects(ResultKind kind) {
  return kind != ResultKind::depth && kind != ResultKind::embeddings && kind != ResultKind::values;
}

inline bool has_boxes(ResultKind kind) {
  return kind == ResultKind::boxes || kind == ResultKind::masks || kind == ResultKind::poses;
}

// Relative depth, or its inverse, is known up to a scale and a shift.
enum class DepthKind { metric, relative, relative_inverse };

inline const Texts depth_kind_names = {"metric", "relative", "relative_inverse"};

inline DepthKind depth_kind_named(const std::string& name) {
  return static_cast<DepthKind>(index_in(depth_kind_names, name));
}

// All results of one model share a legend.
struct Legend {
  ResultKind kind = ResultKind::boxes;
  // These are by label, and there may be none.
  Texts class_names = {};
  // This is unset if those are only the classes of one message from outside.
  bool names_every_class = true;
  DepthKind depth_kind = DepthKind::metric;
  // Objects and keypoints that score less than these are not worth drawing.
  double draw_threshold = 0;
  double keypoint_threshold = 0;
  // The classes and scores of a model with random weights mean nothing.
  bool has_random_weights = false;
  // This is unset for masks that are of no class.
  bool has_classes = true;
  int64_t class_count = 0;
  size_t keypoint_count = 0;
  // The model names no classes, and `class_names` were assumed from their number.
  bool has_assumed_names = false;
  // A flow's sinks write the result's other values that are among these.
  std::vector<ValueSpec> outputs = {};
  bool has_attributes = false;

  std::string class_name(int64_t label) const {
    if (!has_classes) return "object";
    const bool is_named =
        label >= 0 && label < std::ssize(class_names) && !class_names[label].empty();
    return is_named ? class_names[label] : std::to_string(label);
  }
};

struct Result {
  Objects objects = {};
  // The map covers the whole picture, at the model's own resolution.
  Plane depth = {};
  std::shared_ptr<const Legend> legend = {};
  // These are the pipeline's other outputs.
  Values others = {};
};

// Takes the objects and the depth out of a pipeline's outputs.
Result result_of(Values outputs);
// Returns the outputs again. The result must have its legend.
Values outputs_of(Result result);

// Gives each object its class's name, and a mask as COCO's text. Numbers are rounded.
Json objects_json(const Result& result);
// Reads what that writes. Keys of other names become attributes, and new classes join the legend.
Objects objects_from_json(const Json& list, Size picture, Legend& legend);
// Returns a value that is neither objects nor depth, as a flow's JSON Lines have it.
Json value_json(const Value& value);
// Returns the object's class, track, attributes and distance in a few words.
std::string describe_object(const Object& object, const std::string& class_name);

// Draws what is nearer brighter.
Image colour_depth(Plane depth, DepthKind kind);

}  // namespace headroom
