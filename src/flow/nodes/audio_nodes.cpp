// Sources that give a frame for each utterance, and a sink that writes sound.
#include "base/resource/cache.h"
#include "flow/nodes/playback.h"
#include "flow/nodes/types.h"
#include "media/audio/microphone.h"
#include "media/audio/utterances.h"

namespace headroom::flow {
namespace {

const ValueSpec audio_spec{audio_value, ValueKind::audio};

ParameterSpecs utterance_parameters() {
  const UtteranceSettings usual;
  return {{"pause", ValueType::number, "A pause of this many seconds ends an utterance.",
           usual.pause_s, between(0.1, 600)},
          {"longest", ValueType::number,
           "An utterance is cut at a quiet moment before it lasts this many seconds.",
           usual.longest_s, between(1, 600)},
          {"threshold", ValueType::number,
           "Sound above this level, in dB of full scale, is speech. By default it is 10 dB above "
           "the background.",
           between(-120, 0)}};
}

Frame warmup_frame() {
  return {.sample = Sample{.inputs = warmup_values({audio_spec})}, .is_warmup = true};
}

// Turns one stream of sound into frames. Its methods return whether the source should go on.
class UtteranceStream {
 public:
  UtteranceStream(const NodeSetup& setup, const Emit& emit, std::string name, int sample_rate,
                  bool is_live)
      : emit_(emit),
        name_(std::move(name)),
        sample_rate_(sample_rate),
        is_live_(is_live),
        cutter_(sample_rate,
                {setup.parameters.get<double>("pause"), setup.parameters.get<double>("longest"),
                 setup.parameters.find<double>("threshold")}) {}

  bool add(const std::vector<float>& samples) {
    heard_s_ += static_cast<double>(samples.size()) / sample_rate_;
    std::vector<Utterance> complete = cutter_.add(samples);
    return all_of(complete, [&](Utterance& utterance) { return pass(std::move(utterance)); });
  }

  bool finish() {
    std::optional<Utterance> last = cutter_.finish();
    return !last || pass(std::move(*last));
  }

  double heard_s() const { return heard_s_; }
  bool has_spoken() const { return has_spoken_; }

 private:
  bool pass(Utterance utterance) {
    has_spoken_ = true;
    // A speaker waits from the last word on, so the pause that ends it is part of the latency.
    const int64_t waited_ns = is_live_ ? to_ns(heard_s_ - utterance.speech_end_s) : 0;
    const AudioRange range{utterance.start_s, utterance.audio.seconds()};
    return emit_({.captured_ns = now_ns() - waited_ns,
                  .is_live = is_live_,
                  .sample = Sample{.name = name_,
                                   .inputs = {audio_value, std::move(utterance.audio)},
                                   .recording = range},
                  .is_sporadic = true});
  }

  const Emit& emit_;
  std::string name_;
  int sample_rate_;
  bool is_live_;
  UtteranceCutter cutter_;
  double heard_s_ = 0;
  bool has_spoken_ = false;
};

// Returns whether the source should go on.
bool play_audio_file(const NodeSetup& setup, const Emit& emit) {
  const fs::path path = setup.parameters.get<std::string>("path");
  const bool is_paced = setup.parameters.get<bool>("realtime");
  AudioReader reader(path);
  UtteranceStream stream(setup, emit, path.filename(), reader.sample_rate(), is_paced);
  for (const int64_t start_ns = now_ns();;) {
    const Audio block = reader.read(reader.sample_rate() / 50);
    if (block.samples.empty()) break;
    const bool goes_on =
        is_paced ? setup.context.sleep_until(start_ns + to_ns(stream.heard_s() + block.seconds()))
                 : !setup.context.is_stopping();
    if (!goes_on || !stream.add(block.samples)) return false;
  }
  if (!stream.finish()) return false;
  if (!stream.has_spoken())
    throw InputError("{} has no sound that stands out from its background; set a threshold",
                     path.string());
  return true;
}

void read_audio_file(const NodeSetup& setup, const Emit& emit) {
  if (!emit(warmup_frame())) return;
  while (play_audio_file(setup, emit) && setup.parameters.get<bool>("loop")) {
  }
}

Microphone open_microphone(const Parameters& parameters) {
  return {parameters.get<std::string>("device"), parameters.get<int>("sample_rate"),
          parameters.get<int>("channels")};
}

void read_microphone(const NodeSetup& setup, const Emit& emit) {
  constexpr int64_t patience_ns = to_ns(5);
  const auto device = setup.parameters.get<std::string>("device");
  Microphone microphone = open_microphone(setup.parameters);
  if (!emit(warmup_frame())) return;
  setup.stats.is_lost = false;
  setup.log(fmt::format("listening to '{}'", device));
  UtteranceStream stream(setup, emit, device, setup.parameters.get<int>("sample_rate"), true);
  try {
    for (int64_t last_ns = now_ns(); !setup.context.is_stopping();) {
      const Microphone::Sound sound = microphone.take();
      if (sound.has_gap)
        setup.skip_malformed("the microphone's buffer ran over, and some sound is lost");
      if (!sound.samples.empty()) last_ns = now_ns();
      if (now_ns() - last_ns > patience_ns)
        throw MachineError("the microphone '{}' gave no sound for {} s", device,
                           to_seconds(patience_ns));
      if (!stream.add(sound.samples)) return;
    }
    if (!stream.has_spoken()) setup.log("heard nothing that stood out from the background");
  } catch (const Error&) {
    // What was said before the device was lost still counts.
    if (stream.finish()) throw;
  }
}

class AudioSink final : public Sink {
 public:
  using Sink::Sink;

  void take(const Packet& packet) override {
    const Values& values =
        packet.result ? packet.result->others : packet.frame->sample.value().inputs;
    const auto& audio = values.get<Audio>(audio_value);
    if (writer_) {
      const auto gap =
          static_cast<size_t>(setup_.parameters.get<double>("gap") * audio.sample_rate);
      writer_->add({std::vector<float>(gap), audio.sample_rate});
    } else {
      setup_.keep_earlier(path_);
      writer_.emplace(path_, audio.sample_rate);
    }
    writer_->add(audio);
  }

  void finish(FlowNode& node, Record& /*record*/) override {
    if (writer_) node.files.push_back(path_);
    writer_.reset();
  }

 private:
  std::string path_ = setup_.parameters.get<std::string>("path");
  std::optional<AudioWriter> writer_;
};

}  // namespace

NodeType audio_file_source() {
  const ParameterSpecs own = {
      required_text("path", "A WAV, FLAC, MP3, Ogg or Opus file, of any length.",
                    ValueType::location),
      switch_parameter("realtime", "Play it at the pace of life, as a microphone would give it."),
      switch_parameter("loop", "Start again at its end.")};
  NodeType type{
      {"AudioFile", "A recording, with a frame for each utterance.", own + utterance_parameters()},
      Role::source,
      read_audio_file};
  type.gives = giving(audio_spec);
  type.prepare = [](Parameters& parameters, Progress& progress) {
    const fs::path file = fetch_file(parse_resource(parameters.get<std::string>("path")), progress);
    const AudioReader opens(file);
    parameters.set("path", file);
  };
  return type;
}

NodeType microphone_source() {
  const ParameterSpecs own = {
      {"device", ValueType::text, "A name that `arecord -L` lists, such as plughw:CARD=Device.",
       "default"},
      {"sample_rate", ValueType::integer, "Samples a second.", 16000,
       between(least_sample_rate, most_sample_rate)},
      {"channels", ValueType::integer, "This many channels are recorded, and averaged.", 1,
       between(1, 64)}};
  NodeType type =
      connection({"Microphone", "An ALSA capture device, with a frame for each utterance.",
                  own + utterance_parameters()},
                 read_microphone);
  type.gives = giving(audio_spec);
  type.prepare = [](Parameters& parameters, Progress& /*progress*/) {
    if (!parameters.get<bool>("wait")) open_microphone(parameters);
  };
  return type;
}

NodeType audio_sink() {
  NodeType type =
      sink_type<AudioSink>({"AudioWriter",
                            "Writes the sound of each result or frame into one file, with 16 bits.",
                            {required_text("path", "A .wav or .flac file."),
                             {"gap", ValueType::number, "Seconds of silence between two of them.",
                              0.25, between(0, 60)}}});
  type.takes = {audio_spec};
  type.uses = {audio_spec};
  type.accepts = {ResultKind::values};
  type.check = [](const Parameters& parameters) {
    AudioWriter::check_name(parameters.get<std::string>("path"));
  };
  return type;
}

}  // namespace headroom::flow
