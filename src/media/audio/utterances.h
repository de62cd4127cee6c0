// Cuts a stream of sound into utterances at its pauses, by its level above the background.
#pragma once

#include <deque>
#include <optional>

#include "media/audio/audio.h"

namespace headroom {

struct UtteranceSettings {
  double pause_s = 0.5;
  // An utterance that would grow longer is cut at a quiet moment.
  double longest_s = 30;
  // Sound above this many dB of full scale is speech. By default the background sets the level.
  std::optional<double> threshold_db = {};
};

struct Utterance {
  Audio audio;
  // These count from the start of the stream. The audio goes on a little after the speech has
  // ended.
  double start_s = 0;
  double speech_end_s = 0;
};

class UtteranceCutter {
 public:
  UtteranceCutter(int sample_rate, const UtteranceSettings& settings);

  // Returns the utterances that these samples complete.
  std::vector<Utterance> add(const std::vector<float>& samples);
  // Returns the utterance that the stream's end has cut off, if there is one.
  std::optional<Utterance> finish() { return cut(true); }

 private:
  void end_block();
  std::optional<Utterance> cut(bool is_last);
  Utterance take(size_t first, size_t end, size_t speech_end);
  void drop(size_t count);

  int sample_rate_;
  UtteranceSettings settings_;
  size_t block_size_;
  // This holds the sound that is not yet part of an utterance, and the level of each whole block.
  std::deque<float> held_;
  std::deque<double> levels_;
  size_t dropped_blocks_ = 0;
  // The lowest of these levels is the background's.
  std::deque<double> recent_levels_;
  double low_pass_ = 0;
  double energy_ = 0;
};

}  // namespace headroom
