#include "optimize/fidelity/sound_changes.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "base/stats/descriptive.h"

namespace headroom {
namespace {

constexpr size_t window_samples = 1024;
constexpr size_t hop_samples = 256;
constexpr size_t band_count = 32;
// Anything this far below the sound's mean level is as good as silence.
constexpr double quietest_db = -35;
// docs/internals/fidelity.md states these two bounds.
constexpr double most_length_change = 0.1;
constexpr double most_distance_db = 6;

using Bands = std::array<double, band_count>;
using Waves = std::array<std::complex<double>, window_samples>;

// Each frequency ends up at the place of its index with the bits reversed.
void fourier_transform(Waves& values) {
  for (size_t half = window_samples / 2; half > 0; half /= 2) {
    for (size_t offset = 0; offset < half; ++offset) {
      const auto turn = std::polar(
          1.0, -std::numbers::pi * static_cast<double>(offset) / static_cast<double>(half));
      for (size_t at = offset; at < window_samples; at += 2 * half) {
        const auto difference = values[at] - values[at + half];
        values[at] += values[at + half];
        values[at + half] = difference * turn;
      }
    }
  }
}

// The bands widen as the mel scale's do for speech at 22 kHz.
std::optional<size_t> band_at(size_t place) {
  constexpr double knee = 32;
  constexpr size_t frequencies = window_samples / 2;
  size_t frequency = 0;
  for (size_t bit = 1; bit < window_samples; bit *= 2)
    frequency = 2 * frequency + ((place & bit) != 0 ? 1 : 0);
  if (frequency >= frequencies) return {};
  return static_cast<size_t>(band_count * std::log1p(static_cast<double>(frequency) / knee) /
                             std::log1p(frequencies / knee));
}

std::vector<Bands> spectra_db(const Tensor& sound) {
  const auto count = static_cast<size_t>(sound.size());
  std::vector<Bands> frames(count / hop_samples + 1);
  double total = 0;
  for (size_t frame = 0; frame < frames.size(); ++frame) {
    Waves values = {};
    for (size_t i = 0, at = frame * hop_samples; i < window_samples && at < count; ++i, ++at) {
      const double fade = std::sin(std::numbers::pi * static_cast<double>(i) / window_samples);
      values[i] = fade * fade * sound.get(static_cast<int64_t>(at));
    }
    fourier_transform(values);
    for (size_t place = 0; place < window_samples; ++place) {
      if (const auto band = band_at(place)) frames[frame][*band] += std::norm(values[place]);
    }
    total += sum_of(frames[frame]);
  }
  const double level = total > 0 ? total / static_cast<double>(frames.size() * band_count) : 1;
  for (Bands& bands : frames) {
    for (double& band : bands) band = std::max(10 * std::log10(band / level), quietest_db);
  }
  return frames;
}

double bands_apart(const Bands& one, const Bands& other) {
  double squares = 0;
  for (size_t i = 0; i < band_count; ++i) squares += (one[i] - other[i]) * (one[i] - other[i]);
  return std::sqrt(squares / band_count);
}

bool is_silent(const Tensor& sound) {
  for (int64_t i = 1, size = sound.size(); i < size; ++i) {
    if (sound.get(i) != sound.get(0)) return false;
  }
  return true;
}

}  // namespace

// This is dynamic time warping, within a corridor around an even pace.
double spectral_distance_db(const Tensor& expected, const Tensor& found) {
  const std::vector<Bands> was = spectra_db(expected);
  const std::vector<Bands> is = spectra_db(found);
  const size_t corridor = 24 + is.size() / was.size();
  std::vector<double> before(is.size() + 1, INFINITY);
  before[0] = 0;
  for (size_t row = 0; row < was.size(); ++row) {
    std::vector<double> costs(before.size(), INFINITY);
    const size_t middle = row * is.size() / was.size();
    for (size_t at = middle - std::min(middle, corridor);
         at < std::min(is.size(), middle + corridor + 1); ++at) {
      const double apart = bands_apart(was[row], is[at]);
      costs[at + 1] = apart + std::min({before[at] + apart, before[at + 1], costs[at]});
    }
    before = std::move(costs);
  }
  return before.back() / static_cast<double>(was.size() + is.size());
}

void SoundChanges::add(const Tensor& expected, const Tensor& found) {
  const auto count_non_finite = [](const Tensor& sound) {
    int64_t count = 0;
    for (int64_t i = 0, size = sound.size(); i < size; ++i)
      count += std::isfinite(sound.get(i)) ? 0 : 1;
    return count;
  };
  if (count_non_finite(expected) > 0) return;
  const int64_t broken = count_non_finite(found);
  non_finite_count_ += broken;
  if (broken > 0) return;
  const double distance = distances_db_.emplace_back(spectral_distance_db(expected, found));
  const auto longer_by = static_cast<double>(std::abs(found.size() - expected.size()));
  const double allowed =
      std::max(most_length_change * static_cast<double>(expected.size()), 4.0 * hop_samples);
  // Long pauses would bring silence close to the original.
  const bool is_lost = is_silent(found) && !is_silent(expected);
  changed_count_ += distance > most_distance_db || longer_by > allowed || is_lost ? 1 : 0;
}

void SoundChanges::write(Fidelity& fidelity) const {
  static_cast<AnswerChanges&>(fidelity) = {"sounds", std::ssize(distances_db_), changed_count_, {}};
  fidelity.non_finite_count = non_finite_count_;
  fidelity.constant = false;
  if (!distances_db_.empty()) fidelity.spectral_distance_db = mean(distances_db_);
}

}  // namespace headroom
