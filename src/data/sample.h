#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "base/json.h"
#include "media/audio/audio_file.h"
#include "media/value.h"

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
  // Each pixel's class, at the picture's size. It is NaN where a pixel is not to be scored.
  Plane label_map = {};
  // The dataset may name those classes.
  std::shared_ptr<const Categories> label_names = {};
};

// Marks the characters of a text from `start` up to `end`.
struct TaggedSpan {
  int64_t start = 0;
  int64_t end = 0;
  std::string tag;
};

struct TextTags {
  std::vector<TaggedSpan> spans;
  // The spans are all of the text's words, with tags such as B-PER and O. Otherwise they are its
  // entities, with their types.
  bool are_words = false;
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
  // A sample that is no picture has its inputs here.
  Values inputs = {};
  // A recording is this part of `file`. The transcript says what is spoken in it, if that is known.
  std::optional<AudioRange> recording = {};
  std::optional<std::string> transcript = {};
  std::optional<TextTags> tags = {};
};

// Returns the sample's texts joined together, which tell it from any other that is no picture.
inline std::string texts_of(const Sample& sample) {
  std::string texts;
  for (const auto& [name, value] : sample.inputs) {
    if (const auto* text = std::get_if<std::string>(&value))
      texts += (texts.empty() ? "" : "\n") + *text;
  }
  return texts + sample.transcript.value_or("");
}

inline Json image_id_of(const Sample& sample) {
  if (!sample.image_id.is_null()) return sample.image_id;
  return (sample.file.empty() ? fs::path(sample.name) : sample.file.stem()).string();
}

// For a message.
inline std::string place_of(const Sample& sample) {
  return sample.file.empty() ? sample.name : sample.file.string();
}

// A pipeline takes these. A camera's frame has inputs, and an empty `sample`.
struct LoadedSample {
  Sample sample;
  Values inputs;
  // A scorer is waiting for the outputs, so the pipeline also gives those of the makers'
  // evaluation.
  bool is_scored = false;
  // The sample is from a folder beside the dataset, so no file of annotations knows it.
  bool is_foreign = false;

  Size image_size() const { return inputs.get<SharedImage>(image_value).size(); }
  const Image& image() const { return *inputs.get<SharedImage>(image_value).pixels; }
};

// Returns the sample with all of its inputs. Its picture or its recording is decoded now.
inline LoadedSample load_sample(const Sample& sample) {
  LoadedSample loaded{sample, sample.inputs};
  if (sample.recording) {
    loaded.inputs[audio_value] = load_audio(sample.file, *sample.recording);
  } else if (sample.inputs.empty()) {
    loaded.inputs[image_value] = share(sample.decode ? sample.decode() : load_image(sample.file));
  }
  return loaded;
}

}  // namespace headroom
