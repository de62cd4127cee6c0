// What a detector finds and a dataset marks, in a picture's own pixels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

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

// As COCO stores one: column by column, the lengths of runs outside and inside by turns.
struct Mask {
  int width = 0;
  int height = 0;
  // Empty for an object that has no mask.
  std::vector<uint32_t> runs;
};

struct Keypoint {
  double x = 0;
  double y = 0;
  // A model's confidence. In an annotation, 0 for a point that is not marked.
  double score = 0;
};

struct Object {
  // A model's class number, or a dataset's category.
  int64_t label = 0;
  double score = 1;
  Box box = {};
  Mask mask = {};
  std::vector<Keypoint> keypoints = {};
};

struct Annotation : Object {
  // Puts it among the small, medium or large.
  double area = 0;
  bool crowd = false;
};

// Names by number.
using Categories = std::map<int64_t, std::string>;

double overlap(const Box& a, const Box& b);
double iou(const Box& a, const Box& b);

bool is_finite(const Object& object);

}  // namespace headroom
