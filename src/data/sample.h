#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "base/json.h"
#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

// What a dataset knows of a picture's content.
struct Truth {
  std::vector<Annotation> objects = {};
  std::shared_ptr<const Categories> categories = {};
  bool has_masks = false;
  // How many keypoints its people have.
  size_t keypoint_count = 0;
  // If set, nobody looked for the other categories here, so finding one is no mistake.
  std::optional<std::set<int64_t>> verified = {};
  // In metres, at the picture's size. 0 where it is not known.
  Plane depth = {};
};

struct Sample {
  std::string name;        // As the dataset lists it.
  fs::path file;           // Empty for one that is not a file.
  std::string label;       // A class's name or number, as the dataset gives it.
  std::string label_name;  // For people, if the label is a number and the dataset has a name too.

  // What COCO results call it. If null, its name without folder or extension.
  Json image_id = nullptr;
  // For a picture that is not a file's, such as a video's frame. Call these once each, in order,
  // while the dataset is being read.
  std::function<Image()> decode = {};
  // Reads its annotations, given its size. Empty if it has none.
  std::function<Truth(Size)> truth = {};
  // Set for a video's frames.
  std::optional<double> frame_rate = {};
  // A prompt, or a text.
  std::string text = {};
};

inline Json image_id_of(const Sample& sample) {
  if (!sample.image_id.is_null()) return sample.image_id;
  return (sample.file.empty() ? fs::path(sample.name) : sample.file.stem()).string();
}

// For a message.
inline std::string place_of(const Sample& sample) {
  return sample.file.empty() ? sample.name : sample.file.string();
}

struct LoadedSample {
  Sample sample;
  Image image;
};

inline LoadedSample load_sample(const Sample& sample) {
  return {sample, sample.decode ? sample.decode() : load_image(sample.file)};
}

}  // namespace headroom
