// libsndfile reads and writes audio files. Every error names the file.
#pragma once

#include <memory>
#include <optional>

#include "base/files.h"
#include "media/audio/audio.h"

namespace headroom {

// Returns whether the name is that of a WAV, FLAC, MP3, Ogg, Opus, AIFF, AU, CAF or SPHERE file.
bool has_audio_extension(const fs::path& path);

// Selects a part of a recording. Without a duration it goes to the end.
struct AudioRange {
  double offset_s = 0;
  std::optional<double> duration_s = {};
};

// Returns a recording at its own rate, with its channels averaged. The format is told from the
// content. A recording that is empty, damaged or longer than `most_loaded_samples` is refused.
Audio load_audio(const fs::path& path, const AudioRange& range = {});
// This is 1 GiB of memory: 4.6 hours at 16 kHz, or 1.5 hours at 48 kHz.
inline constexpr size_t most_loaded_samples = size_t{1} << 28;

// Writes 16-bit samples, as WAV or FLAC by the name's extension.
void save_audio(const fs::path& path, const Audio& audio);

// Holds a file that libsndfile has open.
class SoundFile;

// Reads a recording of any length, piece by piece.
class AudioReader {
 public:
  explicit AudioReader(const fs::path& path);

  int sample_rate() const;
  // Goes to this sample, counted from the start.
  void seek(int64_t sample);
  // Returns the next `count` samples, or fewer at the end.
  Audio read(size_t count);

 private:
  std::shared_ptr<SoundFile> file_;
  int64_t position_ = 0;
};

// Writes a recording piece by piece, in the formats of `save_audio`. A WAV file plays up to its
// last piece however the process ends.
class AudioWriter {
 public:
  AudioWriter(const fs::path& path, int sample_rate);
  // Throws an InputError unless the extension names a format that can be written.
  static void check_name(const fs::path& path);

  // Audio of another rate is resampled.
  void add(const Audio& audio);

 private:
  std::shared_ptr<SoundFile> file_;
};

}  // namespace headroom
