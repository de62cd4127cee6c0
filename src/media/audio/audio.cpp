#include "media/audio/audio.h"

#include <soxr.h>

#include "base/system_library.h"

namespace headroom {

Audio resample(const Audio& audio, int sample_rate) {
  if (audio.sample_rate == sample_rate || audio.samples.empty())
    return {audio.samples, sample_rate};
  if (audio.sample_rate < least_sample_rate || audio.sample_rate > most_sample_rate) {
    throw InputError("the audio has a rate of {} Hz, and needs one from {} to {}",
                     audio.sample_rate, least_sample_rate, most_sample_rate);
  }
  static const SystemLibrary library("libsoxr.so.0", "libsoxr0", "resampling audio");
  static auto* const convert = HEADROOM_FUNCTION(library, soxr_oneshot);
  static auto* const quality_of = HEADROOM_FUNCTION(library, soxr_quality_spec);
  const soxr_quality_spec_t quality = quality_of(SOXR_HQ, 0);
  // The length is rounded up as in librosa, and soxr may leave the last sample silent.
  const size_t count =
      (audio.samples.size() * sample_rate + audio.sample_rate - 1) / audio.sample_rate;
  Audio result{std::vector<float>(count), sample_rate};
  if (const soxr_error_t error =
          convert(audio.sample_rate, sample_rate, 1, audio.samples.data(), audio.samples.size(),
                  nullptr, result.samples.data(), count, nullptr, nullptr, &quality, nullptr))
    throw MachineError("cannot resample the audio: {}", error);
  return result;
}

}  // namespace headroom
