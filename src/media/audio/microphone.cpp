#include "media/audio/microphone.h"

#include <alsa/asoundlib.h>

#include <numeric>

#include "base/system_library.h"

namespace headroom {
namespace {

// ALSA would write its own account of each failure to the terminal. NOLINTNEXTLINE(cert-dcl50-cpp)
void keep_quiet(const char* /*file*/, int /*line*/, const char* /*function*/, int /*error*/,
                const char* /*format*/, ...) {}

struct AlsaApi {
  SystemLibrary library{"libasound.so.2", "libasound2", "a microphone"};
  decltype(&snd_pcm_open) open = HEADROOM_FUNCTION(library, snd_pcm_open);
  decltype(&snd_pcm_close) close = HEADROOM_FUNCTION(library, snd_pcm_close);
  decltype(&snd_pcm_set_params) set_format = HEADROOM_FUNCTION(library, snd_pcm_set_params);
  decltype(&snd_pcm_state) state = HEADROOM_FUNCTION(library, snd_pcm_state);
  decltype(&snd_pcm_start) start = HEADROOM_FUNCTION(library, snd_pcm_start);
  decltype(&snd_pcm_wait) wait = HEADROOM_FUNCTION(library, snd_pcm_wait);
  decltype(&snd_pcm_readi) read = HEADROOM_FUNCTION(library, snd_pcm_readi);
  decltype(&snd_pcm_prepare) prepare = HEADROOM_FUNCTION(library, snd_pcm_prepare);
  decltype(&snd_strerror) describe = HEADROOM_FUNCTION(library, snd_strerror);

  AlsaApi() {
    library.function<int(decltype(&keep_quiet))>("snd_lib_error_set_handler")(keep_quiet);
  }
};

const AlsaApi& alsa() {
  static const AlsaApi api;
  return api;
}

}  // namespace

Microphone::Microphone(std::string device, int sample_rate, int channels)
    : device_(std::move(device)), channels_(channels) {
  // The device wakes its reader four times in this span.
  constexpr unsigned buffer_us = 400'000;
  snd_pcm_t* pcm = nullptr;
  if (const int status =
          alsa().open(&pcm, device_.c_str(), SND_PCM_STREAM_CAPTURE, SND_PCM_NONBLOCK);
      status < 0) {
    throw MachineError("cannot open the microphone '{}': {}; `arecord -L` lists the devices",
                       device_, alsa().describe(status));
  }
  handle_.reset(pcm, alsa().close);
  if (alsa().set_format(pcm, SND_PCM_FORMAT_S16_LE, SND_PCM_ACCESS_RW_INTERLEAVED, channels,
                        sample_rate, 1, buffer_us) < 0) {
    throw MachineError(
        "the microphone '{}' cannot record {} channel(s) of 16 bits at {} Hz; name it as "
        "plughw:CARD, which converts",
        device_, channels, sample_rate);
  }
}

int Microphone::check(int status, const char* verb) const {
  if (status < 0)
    throw MachineError("cannot {} the microphone '{}': {}", verb, device_, alsa().describe(status));
  return status;
}

Microphone::Sound Microphone::take() {
  constexpr size_t most_frames = 2048;
  constexpr int patience_ms = 100;
  auto* pcm = static_cast<snd_pcm_t*>(handle_.get());
  if (alsa().state(pcm) == SND_PCM_STATE_PREPARED) check(alsa().start(pcm), "start");
  // A failure here shows again in the reading.
  alsa().wait(pcm, patience_ms);
  std::vector<int16_t> values(most_frames * channels_);
  const auto count = static_cast<int>(alsa().read(pcm, values.data(), most_frames));
  if (count == -EAGAIN || count == -EINTR) return {};
  if (count == -EPIPE || count == -ESTRPIPE) {
    check(alsa().prepare(pcm), "restart");
    return {.has_gap = true};
  }
  Sound sound{std::vector<float>(check(count, "read"))};
  const int16_t* frame = values.data();
  for (float& sample : sound.samples) {
    sample = std::accumulate(frame, frame + channels_, 0.0F) /
             (32768.0F * static_cast<float>(channels_));
    frame += channels_;
  }
  return sound;
}

}  // namespace headroom
