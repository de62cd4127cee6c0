#include "media/audio/utterances.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace headroom {
namespace {

constexpr double block_s = 0.02;
// Even steady speech dips to the background within this time.
constexpr size_t background_blocks = 250;
constexpr double above_background_db = 10;
constexpr double quietest_speech_db = -65;
// An utterance keeps this much on either side, where soft consonants may be.
constexpr size_t margin_blocks = 15;
// A stream that opens in mid-speech has no background yet, so its first seconds are judged again.
constexpr size_t undecided_blocks = 100;
// Anything shorter is a click.
constexpr ptrdiff_t least_loud_blocks = 4;
// Hum, rumble and an offset lie below this frequency.
constexpr double lowest_hz = 200;

size_t blocks_in(double seconds) { return std::max<size_t>(1, std::lround(seconds / block_s)); }

}  // namespace

UtteranceCutter::UtteranceCutter(int sample_rate, const UtteranceSettings& settings)
    : sample_rate_(sample_rate),
      settings_(settings),
      block_size_(static_cast<size_t>(sample_rate * block_s)) {}

std::vector<Utterance> UtteranceCutter::add(const std::vector<float>& samples) {
  const double pull = 1 - std::exp(-2 * std::numbers::pi * lowest_hz / sample_rate_);
  std::vector<Utterance> complete;
  for (const float sample : samples) {
    if (held_.empty() && dropped_blocks_ == 0) low_pass_ = sample;
    low_pass_ += pull * (sample - low_pass_);
    energy_ += (sample - low_pass_) * (sample - low_pass_);
    held_.push_back(sample);
    if (held_.size() % block_size_ != 0) continue;
    end_block();
    if (auto utterance = cut(false)) complete.push_back(std::move(*utterance));
  }
  return complete;
}

void UtteranceCutter::end_block() {
  const double level =
      10 * std::log10(std::exchange(energy_, 0) / static_cast<double>(block_size_) + 1e-12);
  levels_.push_back(level);
  recent_levels_.push_back(level);
  if (recent_levels_.size() > background_blocks) recent_levels_.pop_front();
}

std::optional<Utterance> UtteranceCutter::cut(bool is_last) {
  if (levels_.empty()) return {};
  const double threshold = settings_.threshold_db.value_or(
      std::max(std::ranges::min(recent_levels_) + above_background_db, quietest_speech_db));
  const auto is_loud = [&](double level) { return level > threshold; };
  const size_t count = levels_.size();
  const size_t start = std::ranges::find_if(levels_, is_loud) - levels_.begin();
  if (start == count) {
    if (count > undecided_blocks) drop(count - undecided_blocks);
    return {};
  }
  const size_t first = start - std::min(start, margin_blocks);
  const size_t end = levels_.rend() - std::find_if(levels_.rbegin(), levels_.rend(), is_loud);
  const size_t longest = blocks_in(settings_.longest_s);
  if (count - first >= longest) {
    const auto last_third = levels_.begin() + static_cast<ptrdiff_t>(first + longest - longest / 3);
    const size_t quietest =
        std::min_element(last_third, last_third + static_cast<ptrdiff_t>(longest / 3)) -
        levels_.begin();
    return take(first, quietest, std::min(quietest, end));
  }
  if (count - end < blocks_in(settings_.pause_s) && !is_last) return {};
  if (std::ranges::count_if(levels_, is_loud) >= least_loud_blocks)
    return take(first, is_last ? end + margin_blocks : std::min(end + margin_blocks, count), end);
  drop(end);
  return {};
}

Utterance UtteranceCutter::take(size_t first, size_t end, size_t speech_end) {
  const auto at = [&](size_t block) {
    return held_.begin() + static_cast<ptrdiff_t>(std::min(block * block_size_, held_.size()));
  };
  const auto seconds_at = [&](size_t block) {
    return static_cast<double>((dropped_blocks_ + block) * block_size_) / sample_rate_;
  };
  Utterance utterance{
      {{at(first), at(end)}, sample_rate_}, seconds_at(first), seconds_at(speech_end)};
  drop(std::min(end, levels_.size()));
  return utterance;
}

void UtteranceCutter::drop(size_t count) {
  held_.erase(held_.begin(), held_.begin() + static_cast<ptrdiff_t>(count * block_size_));
  levels_.erase(levels_.begin(), levels_.begin() + static_cast<ptrdiff_t>(count));
  dropped_blocks_ += count;
}

}  // namespace headroom
