// The section of a Record that gives a pipeline's rate in the words of speech. It is written from
// `pipeline.work`, and never read.
#pragma once

#include "record/timing.h"

namespace headroom {

struct Speech {
  // These are the seconds of audio for a second of work, and the inverse.
  double rtfx = 0;
  double rtf = 0;
  double audio_s = 0;
  double work_s = 0;
  int64_t clip_count = 0;
  Number energy_per_audio_s_j;
  // This is the median, or the mean where there were too few clips for one.
  Number first_audio_ms;
  Number first_audio_p90_ms;
};

// Returns nothing unless the pipeline counted its work in seconds of audio.
inline std::optional<Speech> speech_of(const std::optional<PipelineTiming>& pipeline) {
  if (!pipeline || !pipeline->work) return {};
  const WorkRate& work = *pipeline->work;
  if (work.unit != audio_seconds_unit || !(work.amount > 0 && work.duration_s > 0)) return {};
  Speech speech{work.amount / work.duration_s,
                work.duration_s / work.amount,
                work.amount,
                work.duration_s,
                work.sample_count,
                work.energy_per_unit_j};
  if (work.first_part == "audio") {
    speech.first_audio_ms =
        work.first_part_p50_ms ? work.first_part_p50_ms : work.first_part_mean_ms;
    speech.first_audio_p90_ms = work.first_part_p90_ms;
  }
  return speech;
}

}  // namespace headroom
