// Records from one of ALSA's capture devices.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace headroom {

class Microphone {
 public:
  // Opens the device, and records nothing until the first `take`. It throws a MachineError if the
  // device is missing, is busy or has no such format.
  Microphone(std::string device, int sample_rate, int channels);

  struct Sound {
    // The channels are averaged.
    std::vector<float> samples = {};
    // The device's buffer ran over, so some sound is lost.
    bool has_gap = false;
  };
  // Returns what has been recorded since the last call, after waiting a moment for it.
  Sound take();

 private:
  int check(int status, const char* verb) const;

  std::string device_;
  size_t channels_;
  std::shared_ptr<void> handle_;
};

}  // namespace headroom
