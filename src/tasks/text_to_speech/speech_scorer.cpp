#include "tasks/text_to_speech/speech_scorer.h"

#include "base/output_files.h"
#include "base/resource/digest.h"
#include "tasks/model_hooks.h"

namespace headroom {
namespace {

constexpr size_t shown_sounds = 3;
constexpr int longest_shown_s = 10;
constexpr const char* manifest_file = "manifest.jsonl";

// FLAC loses nothing, so a fault that is heard is the model's.
Sound make_sound(const std::string& name, const std::string& text, Audio audio) {
  audio.samples.resize(std::min<size_t>(audio.samples.size(),
                                        static_cast<size_t>(audio.sample_rate) * longest_shown_s));
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "sound.flac";
  save_audio(file, audio);
  return {name, text, base64(read_file(file, 64 * mebibyte))};
}

class SpeechScorer final : public Scorer {
 public:
  explicit SpeechScorer(ScorerSetup setup) : Scorer(std::move(setup), "text_to_speech") {}

  void finish() override {
    const auto write = [&](const fs::path& file) { write_atomically(file, manifest_); };
    if (setup().predictions) write_output(fs::path(*setup().predictions) / manifest_file, write);
    if (setup().judged_folder) write(fs::path(*setup().judged_folder) / judged_list);
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const std::string& name = loaded.sample.name;
    const auto& text = loaded.inputs.get<std::string>(text_value);
    const Audio* given = outputs.get_if<Audio>(audio_value);
    // All words of a text that was not spoken count as errors.
    const Audio silence{std::vector<float>(1600), 16'000};
    const Audio& audio = given != nullptr && !given->samples.empty() ? *given : silence;
    if (sounds_.size() < shown_sounds) sounds_.push_back(make_sound(name, text, audio));

    const std::string file = name + ".wav";
    const auto write = [&](const fs::path& path) { save_audio(path, audio); };
    if (setup().predictions) write_output(fs::path(*setup().predictions) / file, write);
    if (setup().judged_folder) write(fs::path(*setup().judged_folder) / file);
    manifest_ += dump_json({{"audio_filepath", file}, {"text", text}}) + '\n';
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    outputs.sounds = sounds_;
    if (!setup().judged_folder)
      outputs.unscored_reason = "no recognizer heard it; name a --dataset of texts";
    return {};
  }

  std::vector<Sound> sounds_;
  // The keys are those of NeMo's manifests.
  std::string manifest_;
};

}  // namespace

std::unique_ptr<Scorer> make_speech_scorer(ScorerSetup setup) {
  return std::make_unique<SpeechScorer>(std::move(setup));
}

}  // namespace headroom
