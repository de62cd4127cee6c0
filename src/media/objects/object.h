// These types hold what a detector finds and a dataset marks, in a picture's own pixels.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace headroom {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  static Box from_corners(double left, double top, double right, double bottom) {
    return {left, top, right - left, bottom - top};
  }
  double right() const { return x + width; }
  double bottom() const { return y + height; }
  double area() const { return width * height; }
};

// A mask is stored as in COCO: column by column, the lengths of runs outside and inside by turns.
struct Mask {
  int width = 0;
  int height = 0;
  // This is empty for an object that has no mask.
  std::vector<uint32_t> runs;
};

struct Keypoint {
  double x = 0;
  double y = 0;
  // This is a model's confidence. In an annotation, it is 0 for a point that is not marked.
  double score = 0;
};

// A part of a text, counted in characters. `end` is one past its last.
struct TextSpan {
  int64_t start = 0;
  int64_t end = 0;
  std::string text = {};
};

struct Object {
  // This is a model's class number, or a dataset's category.
  int64_t label = 0;
  double score = 1;
  Box box = {};
  Mask mask = {};
  std::vector<Keypoint> keypoints = {};
  std::optional<TextSpan> span = {};
  // A flow's nodes add the rest. A track's number stays the same from frame to frame.
  std::optional<int64_t> track = {};
  // This is in metres from the camera: to the right, down and ahead.
  std::optional<std::array<double, 3>> position = {};
  // This is null, or maps names to what later nodes made of the object.
  Json attributes = nullptr;
};

struct Annotation : Object {
  // The area puts the object among the small, medium or large.
  double area = 0;
  bool crowd = false;
};

// This maps each category's number to its name.
using Categories = std::map<int64_t, std::string>;

double overlap(const Box& a, const Box& b);
double iou(const Box& a, const Box& b);

bool is_finite(const Object& object);

}  // namespace headroom
