#include "tasks/text_to_speech/piper.h"

#include <cmath>

#include "runtime/output_checks.h"
#include "tasks/text_to_speech/piper_voice.h"

namespace headroom {
namespace {

// A model that has no sample to go by is tried on this.
constexpr const char* trial_sentence = "The morning train was late again.";

// Piper scales each sentence to full range.
Audio at_full_scale(const Tensor& waveform, int sample_rate) {
  const Tensor floats = as_floats({&waveform, 1}).at(0);
  Audio audio{{floats_of(floats), floats_of(floats) + floats.size()}, sample_rate};
  float peak = 0;
  for (const float sample : audio.samples) peak = std::max(peak, std::abs(sample));
  // A NaN stays one, and makes the result invalid.
  const float divisor = peak < 1e-8F ? INFINITY : peak;
  for (float& sample : audio.samples) sample /= divisor;
  return audio;
}

class PiperPipeline final : public Pipeline {
 public:
  explicit PiperPipeline(const Parameters& parameters)
      : voice_(parameters.get<std::string>("voice_config")),
        espeak_(parameters.find<std::string>("espeak").value_or(""), voice_.espeak_voice),
        speaker_(voice_.speaker_id(parameters.find<std::string>("speaker"))),
        noise_scale_(parameters.find<double>("noise_scale").value_or(voice_.noise_scale)),
        length_scale_(parameters.find<double>("length_scale").value_or(voice_.length_scale)),
        noise_w_scale_(parameters.find<double>("noise_w_scale").value_or(voice_.noise_w_scale)) {}

  std::vector<Shape> settle_shapes(const std::vector<TensorSpec>& narrowed,
                                   const std::vector<TensorSpec>& declared,
                                   const LoadedSample* timed) override {
    std::vector<Shape> shapes = shapes_of(first_sentence(timed));
    const auto has_rank = [](const TensorSpec& input, const Shape& shape) {
      return !input.shape || input.shape->size() == shape.size();
    };
    if (!std::ranges::equal(narrowed, shapes, has_rank)) {
      throw InputError(
          "a Piper voice with {} takes input, input_lengths, scales{}, and this takes {}",
          speaker_ ? "several speakers" : "one speaker", speaker_ ? ", sid" : "",
          join(collect(narrowed, &TensorSpec::name)));
    }
    if (declared[0].shape && declared[0].shape->at(1) >= 0) {
      throw InputError("sentences differ in length, and this model takes only {} phoneme ids",
                       declared[0].shape->at(1));
    }
    if (narrowed[0].shape && narrowed[0].shape->at(1) > 0) shapes[0][1] = narrowed[0].shape->at(1);
    return shapes;
  }

  bool varies_shape() const override { return true; }
  std::vector<Shape> shapes_for(const LoadedSample& sample) const override {
    return shapes_of(first_sentence(&sample));
  }

  std::string describe_preprocessing() const override {
    return fmt::format("{}, a sentence at a time; {}noise {:g} and {:g}, length {:g}",
                       voice_.espeak_voice.empty()
                           ? "the text's letters"
                           : "espeak-ng's phonemes for " + voice_.espeak_voice,
                       speaker_ ? fmt::format("speaker {}, ", *speaker_) : "", noise_scale_,
                       noise_w_scale_, length_scale_);
  }

  // The sentence is repeated or cut to a length that the user gave.
  void write_example(Batch batch, const Tensors& inputs) const override {
    const PhonemeIds sentence = first_sentence(batch.empty() ? nullptr : batch.data());
    PhonemeIds ids(inputs[0].size());
    for (size_t at = 0; at < ids.size(); ++at) ids[at] = sentence[at % sentence.size()];
    write(ids, inputs);
  }

  void check(std::span<const Tensor> outputs, int64_t /*batch*/) override {
    if (outputs.empty() || !is_floating(outputs[0].type) || outputs[0].shape.empty() ||
        outputs[0].size() != outputs[0].shape.back())
      throw InputError("a Piper voice gives one waveform, and here {}", describe_tensors(outputs));
  }

  Legend legend() const override { return {.kind = ResultKind::values}; }
  void make_repeatable() override { noise_scale_ = noise_w_scale_ = 0; }
  Text work_unit() const override { return audio_seconds_unit; }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    Graph& graph = runner.graph();
    Audio speech{{}, voice_.sample_rate};
    for (const PhonemeIds& ids : sentences_of(batch[0])) {
      const std::vector<Shape> shapes = shapes_of(ids);
      Tensors inputs;
      for (const TensorSpec& input : graph.inputs())
        inputs.push_back(Tensor::allocate(input.name, input.type, shapes.at(inputs.size())));
      write(ids, inputs);
      runner.clock().lap(preprocess_stage);
      const Tensors outputs = graph.run(std::move(inputs));
      if (outputs.empty()) continue;
      Audio sentence = at_full_scale(outputs[0], voice_.sample_rate);
      if (!all_finite(sentence.samples))
        return responder.respond(0, {[]() -> Values { throw NonFiniteOutput(); }});
      append(speech.samples, sentence.samples);
      responder.respond_in_part(0, {audio_value, std::move(sentence)});
      runner.clock().lap(postprocess_stage);
    }
    const double seconds = speech.seconds();
    responder.respond(0, finished({audio_value, std::move(speech)}, seconds));
  }

 private:
  std::vector<PhonemeIds> sentences_of(const LoadedSample& sample) const {
    return sentence_ids(sample.inputs.get<std::string>(text_value), voice_, espeak_);
  }

  PhonemeIds first_sentence(const LoadedSample* sample) const {
    const auto sentences = sample != nullptr ? sentences_of(*sample) : std::vector<PhonemeIds>();
    return sentences.empty() ? sentence_ids(trial_sentence, voice_, espeak_).at(0) : sentences[0];
  }

  std::vector<Shape> shapes_of(const PhonemeIds& ids) const {
    std::vector<Shape> shapes = {{1, std::ssize(ids)}, {1}, {3}};
    if (speaker_) shapes.push_back({1});
    return shapes;
  }

  void write(const PhonemeIds& ids, const Tensors& inputs) const {
    for (int64_t at = 0; at < std::ssize(ids); ++at)
      inputs[0].set(at, static_cast<double>(ids[at]));
    inputs[1].set(0, static_cast<double>(ids.size()));
    inputs[2].set(0, noise_scale_);
    inputs[2].set(1, length_scale_);
    inputs[2].set(2, noise_w_scale_);
    if (speaker_) inputs[3].set(0, static_cast<double>(*speaker_));
  }

  PiperVoice voice_;
  mutable Espeak espeak_;
  Count speaker_;
  double noise_scale_;
  double length_scale_;
  double noise_w_scale_;
};

}  // namespace

std::unique_ptr<Pipeline> make_piper_pipeline(const Parameters& parameters) {
  return std::make_unique<PiperPipeline>(parameters);
}

}  // namespace headroom
