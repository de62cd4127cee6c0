#include "tasks/text_to_speech/text_to_speech.h"

#include "base/resource/cache.h"
#include "tasks/text_to_speech/piper.h"
#include "tasks/text_to_speech/piper_voice.h"
#include "tasks/text_to_speech/speech_scorer.h"

namespace headroom {
namespace {

constexpr const char* usual_recognizer = "hf://openai/whisper-base";
constexpr const char* no_recognizer = "none";

// A repository of voices is claimed too, so that the error lists them whatever flags were given.
std::optional<Recognition> recognize_voice(const ModelFolder& folder) {
  const std::string name = folder.model().file_name();
  const bool is_voice =
      is_folder(folder.model())
          ? folder.has("voices.json")
          : name.ends_with(".onnx") && folder.json(name + ".json").contains("phoneme_id_map");
  if (!is_voice) return {};
  return Recognition{"Piper", "a text-to-speech model of Piper's"};
}

PiperVoice voice_of(const Parameters& wrapper, Progress& progress) {
  return PiperVoice(fetch_file(parse_resource(wrapper.get<std::string>("voice_config")), progress));
}

void adopt_voice_config(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  if (!wrapper.has("voice_config")) {
    Resource original = parse_resource(wrapper.get<std::string>("model_path"));
    if (is_folder(original)) original = parse_resource(model.info.source);
    const std::string name = original.file_name() + ".json";
    const auto file = find_beside(original, name, progress);
    if (!file)
      throw InputError("there is no {} beside the voice; name it in model_wrapper.voice_config",
                       name);
    wrapper.set("voice_config", *file);
  }
  voice_of(wrapper, progress).speaker_id(wrapper.find<std::string>("speaker"));
}

void prepare_phonemes(Parameters& wrapper, Progress& progress) {
  if (const Text own = wrapper.find<std::string>("espeak")) {
    wrapper.set("espeak", fs::absolute(expand_home(*own)));
  } else if (!voice_of(wrapper, progress).espeak_voice.empty()) {
    wrapper.set("espeak", provide_espeak(progress));
  }
}

// The graph does not tell where each sentence of a batch ends.
void refuse_batches(const ModelSetup& setup) {
  const Shape batches = setup.benchmark.parameters.find<Shape>("batch").value_or(Shape());
  if (any_of(batches, [](int64_t batch) { return batch > 1; }))
    throw InputError("Piper speaks one sentence at a time, so its batch is 1");
}

std::vector<ShapeRange> piper_ranges(const Parameters& /*parameters*/, const std::string& /*graph*/,
                                     const std::vector<TensorSpec>& inputs) {
  constexpr int64_t usual_ids = 160;
  std::vector<ShapeRange> ranges = {{{1, 3}, {1, usual_ids}, {1, most_phoneme_ids}}};
  for (const int64_t size : {1, 3, 1}) ranges.push_back({{size}, {size}, {size}});
  if (inputs.size() > ranges.size()) return {};
  ranges.resize(inputs.size());
  return ranges;
}

// The built-in sentences are for timing, which must not wait for a recognizer to be converted.
std::optional<Judge> choose_recognizer(const ModelSetup& setup, Progress& progress) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const Text named = wrapper.find<std::string>("recognizer");
  const bool has_own_texts =
      setup.dataset && setup.dataset->parameters.find_if_declared<std::string>("dataset_root");
  if (named == no_recognizer || (!named && !has_own_texts)) return {};
  return Judge{named.value_or(usual_recognizer),
               named.has_value(),
               {{"language", voice_of(wrapper, progress).language}}};
}

}  // namespace

TaskType text_to_speech_task() {
  using enum ValueType;
  const ParameterSpecs parameters = {
      {"speaker", text, "For a voice with several: a name of its speaker_id_map, or a number."},
      {"length_scale", number, "Above 1 it speaks more slowly. By default the voice's own.",
       between(0.1, 10)},
      {"noise_scale", number, "How much the sound varies by chance. By default the voice's own.",
       between(0, 2)},
      {"noise_w_scale", number, "How much the rhythm varies by chance. By default the voice's own.",
       between(0, 2)},
      {"recognizer", text,
       "The speech recognizer whose WER scores the speech, or none. By default Whisper base, if "
       "you name a dataset."},
      {"voice_config", location, "By default the NAME.onnx.json beside the model."},
      {"espeak", text,
       "The espeakbridge.so of your own piper-tts. By default Headroom downloads one."}};
  return {.name = "text_to_speech",
          .parameters = parameters,
          .feeds_on = Content::sentences,
          .signature = fixed({{{text_value, ValueKind::text}},
                              {{audio_value, ValueKind::audio}},
                              {ResultKind::values}}),
          .make_pipeline = make_piper_pipeline,
          .make_scorer = make_speech_scorer,
          .input_ranges = piper_ranges,
          .model = {.recognize = recognize_voice,
                    .check_settings = refuse_batches,
                    .adopt_metadata = adopt_voice_config,
                    .prepare = prepare_phonemes,
                    .judge = choose_recognizer,
                    // Both can run code, so an optimized model must not bring them along.
                    .model_parameters = {"recognizer", "espeak"}},
          .scores_itself = true};
}

}  // namespace headroom
