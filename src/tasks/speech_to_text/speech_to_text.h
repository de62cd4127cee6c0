#pragma once

#include "tasks/task_type.h"

namespace headroom {

TaskType ctc_task();
TaskType whisper_task();

// Returns a task that takes a recording and gives its transcript, for these two to complete.
TaskType speech_to_text_task(std::string name, const ParameterSpecs& parameters);

// Returns a file that `adopt_metadata` has looked for, or says how to name it.
std::string file_beside_model(const Parameters& parameters, const char* parameter,
                              const char* name);

class SpeechRecognizer : public Pipeline {
 public:
  Legend legend() const override { return {.kind = ResultKind::values}; }
  Text work_unit() const override { return audio_seconds_unit; }
  void submit(Batch batch, Runner& runner, Responder& responder) final;

 protected:
  explicit SpeechRecognizer(int sample_rate) : sample_rate_(sample_rate) {}
  int sample_rate() const { return sample_rate_; }
  // Returns the sample's recording at the model's rate.
  std::vector<float> samples_of(const LoadedSample& sample) const;

  // There is at least one sample. Returns nothing if the main graph gave no outputs.
  virtual Text transcribe(std::span<const float> samples, bool is_scored, Runner& runner) = 0;

 private:
  int sample_rate_;
};

}  // namespace headroom
