// Whisper hears windows of 30 s. Its main graph is the encoder, and its decoder writes the text.
#include "model/tokenizer/tokenizer.h"
#include "tasks/speech_to_text/log_mel.h"
#include "tasks/speech_to_text/speech_to_text.h"
#include "tasks/speech_to_text/whisper_decoder.h"

namespace headroom {
namespace {

constexpr const char* whisper_tokenizer_file = "tokenizer.json";

class WhisperPipeline final : public SpeechRecognizer {
 public:
  explicit WhisperPipeline(const Parameters& parameters)
      : SpeechRecognizer(whisper_sample_rate),
        tokens_(parameters),
        tokenizer_(file_beside_model(parameters, "tokenizer", whisper_tokenizer_file)),
        search_(parameters) {}

  const char* main_stage() const override { return "encoder"; }

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& /*declared*/,
                                   const LoadedSample* /*timed*/) override {
    const Shape shape =
        narrowed.size() == 1 ? likely_shape(narrowed[0]).value_or(Shape()) : Shape();
    if (shape.size() != 3 || shape[1] < 1 || shape[2] < 2 || narrowed[0].type != DataType::float32)
      refuse_encoder();
    bins_ = shape[1];
    window_ = shape[2];
    log_mel_.emplace(bins_);
    return {{dynamic_axis, bins_, window_}};
  }

  std::string describe_preprocessing() const override {
    return fmt::format("{} log-mel bins at 16 kHz, in whole windows of {:g} s; {}; {}", bins_,
                       static_cast<double>(window_ * samples_per_mel_frame) / sample_rate(),
                       tokens_.describe(),
                       search_.beams > 1 ? fmt::format("{} beams", search_.beams) : "greedy");
  }

  void write_example(Batch batch, const Tensors& inputs) const override {
    write_window(log_mel_.value().of(samples_of(batch[0]), window_), 0, inputs.at(0));
  }

  void check(std::span<const Tensor> outputs, int64_t /*batch*/) override {
    if (outputs.size() < 2 || outputs[0].shape.size() != 4) refuse_encoder();
  }

  void annotate(TaskResults& results) const override {
    if (!results.outputs) return;
    std::string told = describe_preprocessing();
    const auto tally = [](const auto& one) {
      return fmt::format("'{}' in {}", one.first, one.second);
    };
    if (!detected_.empty()) told += "; it detected " + join(collect(detected_, tally));
    if (cut_count_ > 0) told += fmt::format("; {} window(s) reached max_tokens", cut_count_);
    if (decoder_ != nullptr) {
      const RuntimeInfo runtime = decoder_->describe();
      if (runtime.cuda_graph) told += "; each step replays a CUDA graph";
      if (runtime.cuda_graph_failure)
        told += "; the step has no CUDA graph, as " + *runtime.cuda_graph_failure;
    }
    results.outputs->preprocessing = told;
  }

 private:
  [[noreturn]] static void refuse_encoder() {
    throw InputError(
        "the encoder is not the one that Headroom exports; name a repository or a folder with "
        "transformers' weights, or what `headroom optimize` made of one");
  }

  // A window that reaches past the spectrogram's end keeps its zeros there.
  void write_window(const Spectrogram& whole, int64_t first, const Tensor& window) const {
    for (int64_t bin = 0; bin < bins_; ++bin) {
      std::copy_n(&whole.values[bin * whole.frames + first],
                  std::min(window_, whole.frames - first),
                  reinterpret_cast<float*>(window.data) + bin * window_);
    }
  }

  // A recording that is longer than a window gets timestamps, which say where the next one starts.
  Text transcribe(std::span<const float> samples, bool is_scored, Runner& runner) override {
    const Spectrogram whole = log_mel_.value().of(samples, window_);
    Count language = tokens_.language();
    TokenIds text;
    for (int64_t first = 0; first < whole.frames;) {
      const Tensor window = Tensor::allocate("", DataType::float32, {1, bins_, window_});
      write_window(whole, first, window);
      runner.clock().lap(preprocess_stage);
      const Tensors heard = runner.graph().run_on_device({window});
      if (heard.empty()) return {};
      decoder_ = &runner.graph(whisper_decoder_graph);
      WhisperDecoder decoder(runner, heard, tokens_, search_);
      if (first == 0 && tokens_.detects_language()) {
        const std::string code = tokens_.code_of(language.emplace(decoder.detect_language()));
        if (is_scored) ++detected_[code];
      }
      const auto [tokens, is_cut] = decoder.transcribe(language, whole.frames > window_);
      cut_count_ += is_scored && is_cut ? 1 : 0;
      const FinalText part = tokens_.final_part(tokens);
      append(text, std::span(tokens).first(part.token_count));
      first += part.frames.value_or(window_);
      runner.clock().lap(postprocess_stage);
    }
    // All special tokens come after the end token.
    std::erase_if(text, [&](int64_t token) { return token >= tokens_.end(); });
    return tokenizer_.decode(text);
  }

  WhisperTokens tokens_;
  Tokenizer tokenizer_;
  SearchSettings search_;
  int64_t bins_ = 0;
  int64_t window_ = 0;
  std::optional<LogMel> log_mel_;
  // These three are for the report.
  Graph* decoder_ = nullptr;
  std::map<std::string, int64_t> detected_;
  int64_t cut_count_ = 0;
};

std::optional<Recognition> recognize_whisper(const ModelFolder& folder) {
  if (folder.architecture() != "WhisperForConditionalGeneration") return {};
  return Recognition{"Whisper", "a Whisper speech recognizer"};
}

void adopt_whisper_files(const FetchedModel& /*model*/, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const ModelFolder folder(wrapper.get<std::string>("model_path"), progress);
  for (const auto& [parameter, name] : {std::pair("tokenizer", whisper_tokenizer_file),
                                        {"generation_config", generation_config_file}}) {
    if (const auto file = wrapper.has(parameter) ? std::nullopt : folder.find(name))
      wrapper.set(parameter, *file);
  }
  // A wrong language or task is refused here, before the long export.
  const WhisperTokens tokens(wrapper);
  file_beside_model(wrapper, "tokenizer", whisper_tokenizer_file);
  if (tokens.language()) wrapper.set("language", tokens.code_of(*tokens.language()));
  if (!wrapper.has("max_tokens")) wrapper.set("max_tokens", tokens.usual_max_tokens());
}

}  // namespace

TaskType whisper_task() {
  using enum ValueType;
  TaskType task = speech_to_text_task(
      "whisper",
      {{"language", text,
        "The language that is spoken, as in 'de' or 'german'. By default it is detected in each "
        "recording, unless the model names one."},
       {"task", text, "translate writes English. By default the model's own, or else transcribe.",
        one_of({"transcribe", "translate"})},
       {"beams", integer, "The width of the search. 1 is greedy, which is faster.", 5,
        between(1, most_whisper_beams)},
       {"max_tokens", integer,
        "The most tokens for a window. By default the model's max_length. Fewer make a step on a "
        "GPU faster.",
        between(1, whisper_positions)},
       {"tokenizer", location, "By default the tokenizer.json beside the model."},
       {"generation_config", location,
        "The special tokens. By default the generation_config.json beside the model."}});
  task.make_pipeline = pipeline_of<WhisperPipeline>;
  task.side_graphs = [](const Parameters&) {
    return std::map<std::string, Text>{{whisper_decoder_graph, {}}};
  };
  task.input_ranges = [](const Parameters& parameters, const std::string& graph,
                         const std::vector<TensorSpec>& inputs) {
    return graph == main_graph ? std::vector<ShapeRange>()
                               : whisper_decoder_ranges(SearchSettings(parameters), inputs);
  };
  task.resident_inputs = {"past_", "audio_"};
  task.model.recognize = recognize_whisper;
  task.model.adopt_metadata = adopt_whisper_files;
  task.model.companions = {whisper_tokenizer_file, generation_config_file};
  return task;
}

}  // namespace headroom
