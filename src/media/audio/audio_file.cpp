#include "media/audio/audio_file.h"

#include <fcntl.h>
#include <sndfile.h>

#include <array>
#include <cmath>
#include <mutex>
#include <numeric>

#include "base/system_library.h"
#include "base/text.h"

namespace headroom {
namespace {

struct SoundFileApi {
  SystemLibrary library{"libsndfile.so.1", "libsndfile1", "an audio file"};
  decltype(&sf_open_fd) open = HEADROOM_FUNCTION(library, sf_open_fd);
  decltype(&sf_close) close = HEADROOM_FUNCTION(library, sf_close);
  decltype(&sf_command) command = HEADROOM_FUNCTION(library, sf_command);
  decltype(&sf_error) error = HEADROOM_FUNCTION(library, sf_error);
  decltype(&sf_strerror) describe = HEADROOM_FUNCTION(library, sf_strerror);
  decltype(&sf_seek) seek = HEADROOM_FUNCTION(library, sf_seek);
  decltype(&sf_readf_float) read = HEADROOM_FUNCTION(library, sf_readf_float);
  decltype(&sf_writef_float) write = HEADROOM_FUNCTION(library, sf_writef_float);
  decltype(&sf_get_chunk_iterator) find_chunk = HEADROOM_FUNCTION(library, sf_get_chunk_iterator);
  decltype(&sf_get_chunk_size) size_chunk = HEADROOM_FUNCTION(library, sf_get_chunk_size);
  decltype(&sf_version_string) version = HEADROOM_FUNCTION(library, sf_version_string);
};

const SoundFileApi& sndfile() {
  static const SoundFileApi api;
  return api;
}

}  // namespace

class SoundFile {
 public:
  SoundFile(fs::path path, int mode, SF_INFO format)
      : info(format), path_(std::move(path)), is_read_(mode == SFM_READ) {
    if (is_read_ && fs::exists(path_) && !fs::is_regular_file(path_)) fail("it is not a file");
    descriptor_ = open_file(path_, is_read_ ? O_RDONLY : O_RDWR | O_CREAT | O_TRUNC);
    // libsndfile keeps the cause of a failure to open in one place for all threads.
    static std::mutex opening;
    const std::scoped_lock lock(opening);
    // Some versions close the descriptor of a file that they refuse, whatever they are told.
    handle_.reset(
        sndfile().open(fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0), mode, &info, SF_TRUE));
    if (handle_) return;
    if (!is_read_) fail();
    const std::string version = sndfile().version();
    if (extension_of(path_) == ".mp3" && version.starts_with("libsndfile-1.0."))
      throw MachineError(
          "cannot read the audio {}: MP3 needs libsndfile 1.1 or later, and this is {}",
          path_.string(), version);
    fail(sndfile().error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT
             ? "it is not WAV, FLAC, MP3, Ogg or Opus"
             : sndfile().describe(nullptr));
  }

  SNDFILE* get() const { return handle_.get(); }

  // libsndfile would read as much of a WAV file as there is, and the rest would count as unheard.
  bool lacks_stated_data() const {
    // A program that writes to a pipe states a length of about 2 or 4 GiB, since it knows none.
    constexpr unsigned unknown_length = 0x7F000000;
    SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
    const SF_CHUNK_ITERATOR* found = sndfile().find_chunk(get(), &chunk);
    return found != nullptr && sndfile().size_chunk(found, &chunk) == SF_ERR_NO_ERROR &&
           chunk.datalen < unknown_length && chunk.datalen > fs::file_size(path_);
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(is_read_ ? ExitCode::bad_input : ExitCode::machine_cannot,
                fmt::format("cannot {} the audio {}: {}", is_read_ ? "read" : "write",
                            path_.string(), cause));
  }
  [[noreturn]] void fail() const { fail(sndfile().describe(get())); }

  SF_INFO info;

 private:
  fs::path path_;
  bool is_read_;
  FileDescriptor descriptor_;
  std::unique_ptr<SNDFILE, decltype(&sf_close)> handle_{nullptr, sndfile().close};
};

bool has_audio_extension(const fs::path& path) {
  constexpr std::array<std::string_view, 14> extensions = {".wav", ".wave", ".flac", ".mp3", ".ogg",
                                                           ".oga", ".opus", ".aiff", ".aif", ".au",
                                                           ".caf", ".sph",  ".w64",  ".rf64"};
  return contains(extensions, extension_of(path));
}

AudioReader::AudioReader(const fs::path& path)
    : file_(std::make_shared<SoundFile>(path, SFM_READ, SF_INFO())) {
  if (file_->lacks_stated_data()) file_->fail("it is cut short");
  if (sample_rate() < least_sample_rate || sample_rate() > most_sample_rate) {
    file_->fail(fmt::format("its rate is {} Hz, and must be from {} to {}", sample_rate(),
                            least_sample_rate, most_sample_rate));
  }
}

int AudioReader::sample_rate() const { return file_->info.samplerate; }

void AudioReader::seek(int64_t sample) {
  if (sample > file_->info.frames) {
    file_->fail(fmt::format("it ends at {:.2f} s, before the offset",
                            static_cast<double>(file_->info.frames) / sample_rate()));
  }
  if (sndfile().seek(file_->get(), sample, SEEK_SET) < 0) file_->fail();
  position_ = sample;
}

Audio AudioReader::read(size_t count) {
  constexpr size_t values_at_once = 1 << 16;
  const auto channels = static_cast<size_t>(file_->info.channels);
  Audio audio{.sample_rate = sample_rate()};
  std::vector<float> block(std::min(count, values_at_once / channels) * channels);
  while (audio.samples.size() < count) {
    const size_t wanted = std::min(count - audio.samples.size(), block.size() / channels);
    const sf_count_t got =
        sndfile().read(file_->get(), block.data(), static_cast<sf_count_t>(wanted));
    if (sndfile().error(file_->get()) != SF_ERR_NO_ERROR) file_->fail();
    position_ += got;
    for (const float* frame = block.data(); frame < block.data() + got * channels;
         frame += channels) {
      const float sum = std::accumulate(frame, frame + channels, 0.0F);
      if (!std::isfinite(sum)) file_->fail("it has a sample that is NaN or infinite");
      audio.samples.push_back(sum / static_cast<float>(channels));
    }
    if (got > 0) continue;
    // Only FLAC states a length that can be trusted. That of an MP3 is often an estimate.
    const SF_INFO& info = file_->info;
    if ((info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info.frames != SF_COUNT_MAX &&
        position_ < info.frames)
      file_->fail("it is cut short");
    break;
  }
  return audio;
}

Audio load_audio(const fs::path& path, const AudioRange& range) {
  AudioReader reader(path);
  const auto samples_in = [&](double seconds) {
    return static_cast<int64_t>(std::min(seconds * reader.sample_rate() + 0.5, 1e18));
  };
  if (range.offset_s > 0) reader.seek(samples_in(range.offset_s));
  const size_t wanted = range.duration_s ? samples_in(*range.duration_s) : SIZE_MAX;
  Audio audio = reader.read(std::min(wanted, most_loaded_samples));
  if (audio.samples.empty())
    throw InputError("cannot read the audio {}: it has no samples{}", path.string(),
                     range.offset_s > 0 ? " after the offset" : "");
  if (wanted > most_loaded_samples && !reader.read(1).samples.empty()) {
    throw InputError("the audio {} is longer than {:.0f} minutes; split it, or play it in a flow",
                     path.string(), audio.seconds() / 60);
  }
  return audio;
}

void AudioWriter::check_name(const fs::path& path) {
  if (extension_of(path) != ".wav" && extension_of(path) != ".flac")
    throw InputError("cannot write the audio {}: its name must end in .wav or .flac",
                     path.string());
}

AudioWriter::AudioWriter(const fs::path& path, int sample_rate) {
  check_name(path);
  const int container = extension_of(path) == ".wav" ? SF_FORMAT_WAV : SF_FORMAT_FLAC;
  file_ = std::make_shared<SoundFile>(
      path, SFM_WRITE,
      SF_INFO{.samplerate = sample_rate, .channels = 1, .format = container | SF_FORMAT_PCM_16});
  // Without clipping, a sample past full scale would wrap around.
  for (const int setting : {SFC_SET_CLIPPING, SFC_SET_UPDATE_HEADER_AUTO})
    sndfile().command(file_->get(), setting, nullptr, SF_TRUE);
}

void AudioWriter::add(const Audio& audio) {
  const std::vector<float> samples = resample(audio, file_->info.samplerate).samples;
  if (sndfile().write(file_->get(), samples.data(), std::ssize(samples)) != std::ssize(samples))
    file_->fail();
}

void save_audio(const fs::path& path, const Audio& audio) {
  AudioWriter(path, audio.sample_rate).add(audio);
}

}  // namespace headroom
