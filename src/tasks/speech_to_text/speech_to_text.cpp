#include "tasks/speech_to_text/speech_to_text.h"

#include "tasks/transcripts/transcript_scorer.h"

namespace headroom {
namespace {

void check_speech_settings(const ModelSetup& setup) {
  const std::string& preset = setup.model_wrapper.type;
  const Shape batches = setup.benchmark.parameters.find<Shape>("batch").value_or(Shape());
  if (any_of(batches, [](int64_t batch) { return batch > 1; }))
    throw InputError("{} transcribes one recording at a time, so it has no batch", preset);
  if (has_random_weights(setup))
    throw InputError("{} is built from a model's own files, and has no random weights", preset);
}

// In a Python process, a decoder's cache would cross a pipe for each token. That would be slow, and
// no fair original to set a faster model against.
bool holds_speech_module(const ModelSetup& setup) {
  const Resource model = parse_resource(setup.model_location);
  Progress silent;
  return is_folder(model) && (model.is_repository() || holds_torch_model(model, silent));
}

}  // namespace

TaskType speech_to_text_task(std::string name, const ParameterSpecs& parameters) {
  return {.name = std::move(name),
          .parameters = parameters + transcript_parameters(),
          .feeds_on = Content::speech,
          .signature = fixed({{{audio_value, ValueKind::audio}},
                              {{text_value, ValueKind::text}},
                              {ResultKind::values}}),
          .make_scorer = make_transcript_scorer,
          .model = {.check_settings = check_speech_settings, .needs_export = holds_speech_module},
          .quantizes_dynamically = true};
}

std::string file_beside_model(const Parameters& parameters, const char* parameter,
                              const char* name) {
  if (!parameters.has(parameter))
    throw InputError("there is no {} beside the model; name one in model_wrapper.{}", name,
                     parameter);
  return parameters.get<std::string>(parameter);
}

std::vector<float> SpeechRecognizer::samples_of(const LoadedSample& sample) const {
  const auto& audio = sample.inputs.get<Audio>(audio_value);
  return audio.samples.empty() ? audio.samples : resample(audio, sample_rate_).samples;
}

void SpeechRecognizer::submit(Batch batch, Runner& runner, Responder& responder) {
  for (size_t index = 0; index < batch.size(); ++index) {
    const std::vector<float> samples = samples_of(batch[index]);
    const double seconds = batch[index].inputs.get<Audio>(audio_value).seconds();
    try {
      const Text text = samples.empty() ? "" : transcribe(samples, batch[index].is_scored, runner);
      if (text) responder.respond(index, finished({text_value, std::string(trim(*text))}, seconds));
    } catch (const NonFiniteOutput&) {
      responder.respond(index, {[]() -> Values { throw NonFiniteOutput(); }, {}, seconds});
    }
  }
}

}  // namespace headroom
