// A CTC model, such as wav2vec2, takes the waveform and scores each token in each frame.
#include <cmath>
#include <numeric>

#include "tasks/speech_to_text/speech_to_text.h"

namespace headroom {
namespace {

constexpr const char* ctc_vocabulary_file = "vocab.json";
// The convolutions give no frame for much less than this.
constexpr int64_t least_ctc_samples = 800;
constexpr int64_t usual_clip_s = 10;
// A chunk's first and last sixth only serve as context, as in transformers' pipeline.
constexpr double context_share = 1.0 / 6;

ParameterSpecs ctc_parameters() {
  using enum ValueType;
  return {
      {"chunk_s", number,
       "A longer recording is heard in chunks of this many seconds, which overlap by a third.", 30,
       between(1, 3600)},
      {"vocabulary", location, "By default the vocab.json beside the model."},
      {"blank", text, "The token that stands for no letter. By default the tokenizer's pad_token."},
      {"word_delimiter", text, "The token that stands for a space. By default the tokenizer's."},
      {"lower_case", boolean, "Write the text in lower case. By default as the tokenizer does."},
      {"sample_rate", integer, "In Hz. By default the feature extractor's, or else 16000.",
       between(least_sample_rate, most_sample_rate)},
      {"normalize", boolean,
       "Give each chunk a mean of 0 and a variance of 1. By default as the feature extractor "
       "does."},
      {"frame_samples", integer,
       "How many samples make one frame. By default from the model's config.json, or else 320.",
       between(1, 1000)}};
}

// Returns the length of a whole number of frames that is nearest to this share of a chunk.
int64_t part_of_chunk(const Parameters& parameters, double share) {
  const auto frame = parameters.get<double>("frame_samples");
  const double samples = parameters.get<double>("chunk_s") * parameters.get<double>("sample_rate");
  return std::llround(std::nearbyint(samples * share / frame) * frame);
}

int64_t chunk_samples(const Parameters& parameters) {
  return std::max(part_of_chunk(parameters, 1), least_ctc_samples);
}

// Maps each token's number to what it adds to the text.
std::map<int64_t, std::string> load_spellings(const Parameters& parameters) {
  const std::string file = file_beside_model(parameters, "vocabulary", ctc_vocabulary_file);
  const Json vocabulary = load_json(file);
  if (!vocabulary.is_object() || !all_of(vocabulary, &Json::is_number_integer))
    throw InputError("{} does not map each token to its number", file);
  const auto blank = parameters.get<std::string>("blank");
  if (!vocabulary.contains(blank))
    throw InputError("{} has no token '{}'; name the blank in model_wrapper.blank", file, blank);
  std::map<int64_t, std::string> spellings;
  for (const auto& [token, number] : vocabulary.items()) {
    const bool is_space = token == parameters.get<std::string>("word_delimiter");
    spellings[number.get<int64_t>()] = token == blank ? "" : is_space ? " " : token;
  }
  return spellings;
}

class CtcPipeline final : public SpeechRecognizer {
 public:
  explicit CtcPipeline(const Parameters& parameters)
      : SpeechRecognizer(parameters.get<int>("sample_rate")),
        spellings_(load_spellings(parameters)),
        normalizes_(parameters.get<bool>("normalize")),
        lowers_case_(parameters.get<bool>("lower_case")),
        frame_(parameters.get<double>("frame_samples")),
        chunk_(chunk_samples(parameters)),
        context_(part_of_chunk(parameters, context_share)) {}

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& declared,
                                   const LoadedSample* timed) override {
    const auto has_two_axes = [](const TensorSpec& one) {
      return one.shape && one.shape->size() == 2;
    };
    input_count_ = narrowed.size();
    if (input_count_ < 1 || input_count_ > 2 || !all_of(narrowed, has_two_axes) ||
        !is_floating(narrowed[0].type))
      throw InputError(
          "a CTC model takes a batch of waveforms and perhaps a mask, and this takes {}",
          join(collect(narrowed, &TensorSpec::name)));
    if (const int64_t fixed = declared[0].shape.value_or(Shape(2, dynamic_axis)).at(1); fixed > 0) {
      least_ = chunk_ = fixed;
      context_ =
          std::llround(std::floor(static_cast<double>(fixed) * context_share / frame_) * frame_);
    }
    int64_t length = narrowed[0].shape.value()[1];
    if (length < 0)
      length =
          timed != nullptr ? shapes_for(*timed)[0][1] : fed_length(usual_clip_s * sample_rate());
    return {input_count_, {dynamic_axis, length}};
  }

  bool varies_shape() const override { return least_ < chunk_; }
  std::vector<Shape> shapes_for(const LoadedSample& sample) const override {
    return {input_count_, {1, fed_length(std::ssize(samples_of(sample)))}};
  }

  std::string describe_preprocessing() const override {
    const double rate = sample_rate();
    return fmt::format(
        "the waveform at {:g} kHz{}, {} chunks of {:g} s with {:g} s of context; greedy",
        rate / 1000, normalizes_ ? " with a mean of 0 and a variance of 1" : "",
        varies_shape() ? "whole or in" : "padded to", static_cast<double>(chunk_) / rate,
        static_cast<double>(context_) / rate);
  }

  void write_example(Batch batch, const Tensors& inputs) const override {
    std::vector<float> samples = samples_of(batch[0]);
    samples.resize(std::min(std::ssize(samples), inputs.at(0).size()));
    const Tensors made = inputs_for(samples, inputs[0].size());
    for (size_t i = 0; i < inputs.size(); ++i)
      std::copy_n(made[i].copy_as(inputs[i].type).data, inputs[i].byte_size(), inputs[i].data);
  }

  void check(std::span<const Tensor> outputs, int64_t /*batch*/) override {
    if (outputs.empty() || outputs[0].shape.size() != 3 || !is_floating(outputs[0].type))
      throw InputError("a CTC model gives scores of batch x frames x tokens, but {}",
                       describe_tensors(outputs));
    if (outputs[0].shape[2] < std::ssize(spellings_))
      throw InputError("the model scores {} tokens, and its vocabulary has {}", outputs[0].shape[2],
                       spellings_.size());
  }

 private:
  int64_t fed_length(int64_t samples) const { return std::clamp(samples, least_, chunk_); }

  // Returns the waveform, padded to this length, and its mask if the graph takes one.
  Tensors inputs_for(std::span<const float> samples, int64_t length) const {
    const auto count = static_cast<double>(samples.size());
    const double mean = normalizes_ ? sum_of(samples) / count : 0;
    const auto square = [&](float value) { return (value - mean) * (value - mean); };
    const double scale = normalizes_ ? 1 / std::sqrt(sum_of(samples, square) / count + 1e-7) : 1;
    Tensors inputs = {Tensor::allocate("", DataType::float32, {1, length})};
    std::ranges::transform(samples, reinterpret_cast<float*>(inputs[0].data),
                           [&](float value) { return static_cast<float>((value - mean) * scale); });
    if (input_count_ == 1) return inputs;
    const Tensor& mask = inputs.emplace_back(Tensor::allocate("", DataType::int64, {1, length}));
    std::fill_n(reinterpret_cast<int64_t*>(mask.data), samples.size(), 1);
    return inputs;
  }

  // Adds the likeliest token of each frame, but for those of the context on either side.
  void add_frames(const Tensor& scores, int64_t length, int64_t left, int64_t right,
                  std::vector<int64_t>& tokens) const {
    const auto in_frames = [&](int64_t samples) {
      return std::llrint(static_cast<double>(samples) / frame_);
    };
    const int64_t width = scores.shape.at(2);
    const int64_t end = std::min<int64_t>(in_frames(length) - in_frames(right), scores.shape[1]);
    for (int64_t frame = in_frames(left); frame < end; ++frame) {
      const float* row = floats_of(scores) + frame * width;
      tokens.push_back(std::max_element(row, row + width) - row);
    }
  }

  Text transcribe(std::span<const float> samples, bool /*is_scored*/, Runner& runner) override {
    std::vector<int64_t> tokens;
    for (int64_t first = 0, end = 0; end < std::ssize(samples); first += chunk_ - 2 * context_) {
      end = std::min(first + chunk_, std::ssize(samples));
      Tensors inputs = inputs_for(samples.subspan(first, end - first), fed_length(end - first));
      runner.clock().lap(preprocess_stage);
      const Tensors outputs = as_floats(runner.graph().run(std::move(inputs)));
      if (outputs.empty()) return {};
      add_frames(outputs[0], end - first, first > 0 ? context_ : 0,
                 end < std::ssize(samples) ? context_ : 0, tokens);
      runner.clock().lap(postprocess_stage);
    }
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
    std::string text;
    for (const int64_t token : tokens) {
      if (const std::string* spelling = find_value(spellings_, token)) text += *spelling;
    }
    return lowers_case_ ? lower(text) : text;
  }

  std::map<int64_t, std::string> spellings_;
  bool normalizes_;
  bool lowers_case_;
  // These four count samples.
  double frame_;
  int64_t chunk_;
  int64_t context_;
  int64_t least_ = least_ctc_samples;
  size_t input_count_ = 1;
};

std::optional<Recognition> recognize_ctc(const ModelFolder& folder) {
  // Those with no convolutions of their own take a spectrogram.
  if (!folder.architecture().ends_with("ForCTC") || !folder.config().contains("conv_stride"))
    return {};
  return Recognition{"CTC", "a CTC speech recognizer"};
}

// A special token is either its text, or an object that holds it.
Json special_token(const Json& config, const char* name, const char* usual) {
  const Json token = config.value(name, Json());
  return token.is_object() ? token.at("content") : token.is_null() ? Json(usual) : token;
}

void adopt_ctc_files(const FetchedModel& /*model*/, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const ModelFolder folder(wrapper.get<std::string>("model_path"), progress);
  Json extractor = folder.json("processor_config.json").value("feature_extractor", Json::object());
  extractor.update(folder.json("preprocessor_config.json"));
  const Json tokenizer = folder.json("tokenizer_config.json");
  const Shape strides = folder.json(hub_config_file).value("conv_stride", Shape{320});
  const auto vocabulary =
      wrapper.has("vocabulary") ? std::nullopt : folder.find(ctc_vocabulary_file);
  const Json found = {{"vocabulary", vocabulary ? Json(*vocabulary) : Json()},
                      {"sample_rate", extractor.value("sampling_rate", 16'000)},
                      {"normalize", extractor.value("do_normalize", true)},
                      {"frame_samples", element_count(strides)},
                      {"blank", special_token(tokenizer, "pad_token", "<pad>")},
                      {"word_delimiter", special_token(tokenizer, "word_delimiter_token", "|")},
                      {"lower_case", tokenizer.value("do_lower_case", false)}};
  for (const ParameterSpec& spec : ctc_parameters()) {
    const Json value = found.value(spec.name, Json());
    if (!wrapper.has(spec.name) && !value.is_null())
      wrapper.set(spec.name, read_value(spec, {.kind = Node::Kind::scalar,
                                               .text = value.is_string() ? value.get<std::string>()
                                                                         : dump_json(value),
                                               .where = folder.model().display}));
  }
  // A wrong vocabulary is refused here, before the long export.
  load_spellings(wrapper);
}

std::vector<ShapeRange> ctc_ranges(const Parameters& parameters, const std::string& /*graph*/,
                                   const std::vector<TensorSpec>& inputs) {
  if (inputs.empty() || inputs[0].shape.value_or(Shape{0}).back() != dynamic_axis) return {};
  const int64_t most = chunk_samples(parameters);
  const int64_t usual = std::min(usual_clip_s * parameters.get<int64_t>("sample_rate"), most);
  return {inputs.size(), {{1, least_ctc_samples}, {1, usual}, {1, most}}};
}

}  // namespace

TaskType ctc_task() {
  TaskType task = speech_to_text_task("ctc", ctc_parameters());
  task.make_pipeline = pipeline_of<CtcPipeline>;
  task.input_ranges = ctc_ranges;
  task.model.recognize = recognize_ctc;
  task.model.adopt_metadata = adopt_ctc_files;
  task.model.companions = {ctc_vocabulary_file, "tokenizer_config.json", "processor_config.json"};
  return task;
}

}  // namespace headroom
