#pragma once

#include "record/speech.h"

namespace headroom {

// Returns the pipeline's milliseconds for a second of audio, by which such results are judged: the
// main graph may be a small part of the work. Tokens would not serve so, since each model has its
// own.
inline Number ms_per_audio_s(const std::optional<PipelineTiming>& pipeline) {
  const std::optional<Speech> speech = speech_of(pipeline);
  return speech ? 1e3 * speech->rtf : Number();
}

}  // namespace headroom
