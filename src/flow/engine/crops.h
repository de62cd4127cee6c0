// Lets any model of pictures run on another's boxes, each cut out as a picture of its own.
#pragma once

#include "data/sample.h"
#include "tasks/result.h"

namespace headroom::flow {

// Returns whether such a model adds its result to the box as an attribute. Otherwise its own
// objects take the boxes' place.
inline bool annotates_boxes(ResultKind kind) {
  return !has_boxes(kind) && kind != ResultKind::regions;
}

class Crops {
 public:
  // `picked` are positions in `objects`. A box with under two pixels a side in the frame is left
  // out.
  Crops(const Objects& objects, const std::vector<size_t>& picked, Size frame);

  std::vector<LoadedSample> samples_of(const LoadedSample& whole) const;
  // Returns the frame's objects, given the outputs for each of those samples.
  Objects merge(Objects objects, std::vector<Values> outputs, const Legend& legend,
                const std::string& node) const;

 private:
  struct Place {
    size_t object;
    Window window;
  };

  Size frame_;
  std::vector<Place> places_;
};

}  // namespace headroom::flow
