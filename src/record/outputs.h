// The sections of a Record that show what a model gave.
#pragma once

#include "record/values.h"

namespace headroom {

struct Picture {
  std::string name;
  std::string caption;
  std::string jpeg_base64;
};

struct Sound {
  std::string name;
  std::string caption;
  std::string flac_base64;
};

struct OutputText {
  std::string name;
  std::string text;
};

// Shows what the model gave, whether or not it could be scored.
struct Outputs {
  std::string task;
  int64_t count = 0;
  Text preprocessing;
  // Postprocessing takes longer where there are more objects.
  Number objects_per_image;
  Text unscored_reason;
  std::vector<Picture> pictures;
  std::vector<Sound> sounds;
  // These are the texts that the model gave for the first samples.
  std::vector<OutputText> texts;
  Texts files;
  // The model saw only a part of this many samples. `first_cut` says how much the first one lost.
  int64_t cut_count = 0;
  Text first_cut;
};

struct OutputCheck {
  Texts non_finite;
  std::optional<bool> constant;
};

}  // namespace headroom
