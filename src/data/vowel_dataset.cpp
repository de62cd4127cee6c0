// Sung vowels, which give a recognizer's layers values like those of speech.
#include <cmath>
#include <numbers>

#include "data/made_up.h"

namespace headroom {
namespace {

constexpr int rate = 16000;
constexpr int syllable_length = rate / 4;
constexpr int syllable_count = 12;
// These are the first two formants of a, e, i, o and u, in Hz.
constexpr std::array<std::array<double, 2>, 5> formants = {
    {{730, 1090}, {530, 1840}, {270, 2290}, {570, 840}, {300, 870}}};

Audio sing(int64_t clip) {
  constexpr double pi = std::numbers::pi;
  Audio audio{std::vector<float>(size_t{syllable_count} * syllable_length), rate};
  for (int64_t syllable = 0; syllable < syllable_count; ++syllable) {
    const auto pitch = static_cast<double>(100 + 30 * (clip % 4) + 7 * (syllable % 3));
    const auto sound =
        std::span(audio.samples).subspan(syllable * syllable_length, syllable_length);
    for (int harmonic = 1; harmonic * pitch < 3000; ++harmonic) {
      double gain = 0;
      for (const double formant : formants.at((clip + 2 * syllable) % formants.size()))
        gain += 0.1 / (1 + std::pow((harmonic * pitch - formant) / 90, 2));
      for (int at = 0; at < syllable_length; ++at) {
        sound[at] += static_cast<float>(gain * std::sin(pi * at / syllable_length) *
                                        std::sin(2 * pi * harmonic * pitch * at / rate));
      }
    }
  }
  return audio;
}

void read_vowels(const Parameters& parameters, const SampleVisitor& visit) {
  for (int64_t clip = 0; clip < parameters.get<int64_t>("num_samples"); ++clip) {
    if (!visit({.name = fmt::format("vowels-{}", clip), .inputs = {audio_value, sing(clip)}}))
      return;
  }
}

}  // namespace

DatasetType vowel_dataset() {
  const ParameterSpecs own = {
      {"num_samples", ValueType::integer, "How many sounds to make up.", 2, between(1, 1000)}};
  DatasetType type{{vowel_dataset_name,
                    "Made-up sounds of 3 s, on which an optimized recognizer is checked if there "
                    "are no recordings.",
                    own + selection_parameters(1)},
                   read_vowels,
                   {},
                   Content::speech};
  type.values = {{audio_value, ValueKind::audio}};
  return type;
}

}  // namespace headroom
