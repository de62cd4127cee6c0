// A Piper voice is a graph and a NAME.onnx.json, which says how text becomes the graph's ids.
#pragma once

#include <map>

#include "tasks/text_to_speech/espeak.h"

namespace headroom {

using PhonemeIds = std::vector<int64_t>;

// The memory of attention grows with the square of this. It is about a minute of speech.
inline constexpr int64_t most_phoneme_ids = 2048;

struct PiperVoice {
  // Throws an InputError that names the file if it is not a voice that Headroom can speak with.
  explicit PiperVoice(const fs::path& config);

  // Takes a speaker's name or number. It returns nothing for a voice with one speaker.
  std::optional<int64_t> speaker_id(const std::optional<std::string>& speaker) const;

  int sample_rate = 0;
  // It is a code such as "en".
  std::string language;
  // It is empty for a voice whose phonemes are the text's own letters.
  std::string espeak_voice;
  std::map<std::string, PhonemeIds> ids;
  // Each of these runs of phonemes counts as one.
  std::vector<Texts> vowel_clusters;
  int64_t speaker_count = 1;
  int64_t default_speaker = 0;
  std::map<std::string, int64_t> speakers;
  double noise_scale = 0;
  double length_scale = 1;
  double noise_w_scale = 0;
};

// Returns the ids of each sentence, as piper-tts gives them. One of over `most_phoneme_ids` is
// split between words. Text in [[double brackets]] is taken as phonemes.
std::vector<PhonemeIds> sentence_ids(std::string text, const PiperVoice& voice, Espeak& espeak);

}  // namespace headroom
