#include "tasks/speech_to_text/beam_search.h"

#include <algorithm>

namespace headroom {

void BeamSearch::advance(std::vector<Continuation> continuations) {
  for (Continuation& one : continuations) one.score += beams_.at(one.beam).score;
  std::ranges::stable_sort(continuations, std::greater(), &Continuation::score);
  const size_t length = beams_.at(0).tokens.size() + 1;
  const auto mean = [&](float sum) { return sum / static_cast<float>(length); };

  std::vector<Beam> next;
  for (size_t rank = 0; rank < continuations.size() && next.size() < width_; ++rank) {
    const auto [parent, token, score] = continuations[rank];
    const bool ends = token == end_token_ || length == most_tokens_;
    if (ends && rank >= width_) continue;
    Beam& beam = (ends ? finished_ : next)
                     .emplace_back(Beam{beams_[parent].tokens, ends ? mean(score) : score, parent});
    if (token != end_token_) beam.tokens.push_back(token);
  }
  std::ranges::stable_sort(finished_, std::greater(), &Beam::score);
  finished_.resize(std::min(finished_.size(), width_));
  if (finished_.size() == width_ && !next.empty() && mean(next[0].score) <= finished_.back().score)
    next.clear();
  beams_ = std::move(next);
}

}  // namespace headroom
