// This is Ukkonen's algorithm, whose time grows with the errors and not with the square of the
// length. Diagonal k holds the places where k more predicted items than true ones are used up.
#include "tasks/transcripts/edit_distance.h"

namespace headroom {
namespace {

// Holds, for the diagonals -d to d, the most true items that d edits use up.
using Front = std::vector<int32_t>;

// An edit comes from this diagonal, and leaves `used` true items behind. That is -1 if none can.
struct Edit {
  int32_t from = 0;
  int32_t used = -1;
};

Edit best_edit(const Front& before, int32_t diagonal, int64_t truth_size, int64_t predicted_size) {
  const auto reach = static_cast<int32_t>(before.size() / 2);
  Edit best;
  // These are a substitution, a deletion and an insertion.
  for (const int32_t from : {diagonal, diagonal + 1, diagonal - 1}) {
    if (std::abs(from) > reach || before[from + reach] < 0) continue;
    const int32_t used = before[from + reach] + (from < diagonal ? 0 : 1);
    if (used > best.used && used <= truth_size && used + diagonal <= predicted_size)
      best = {from, used};
  }
  return best;
}

// Returns the distance. `fronts`, unless it is null, is given the front of each number of edits.
template <typename Items>
int32_t search_edits(const Items& truth, const Items& predicted, std::vector<Front>* fronts) {
  const int64_t last = std::ssize(predicted) - std::ssize(truth);
  Front before;
  for (int32_t edits = 0;; ++edits) {
    Front front;
    for (int32_t k = -edits; k <= edits; ++k) {
      int32_t used =
          edits == 0 ? 0 : best_edit(before, k, std::ssize(truth), std::ssize(predicted)).used;
      while (used >= 0 && used < std::ssize(truth) && used + k < std::ssize(predicted) &&
             truth[used] == predicted[used + k])
        ++used;
      front.push_back(used);
    }
    if (fronts != nullptr) fronts->push_back(front);
    if (std::abs(last) <= edits && front[last + edits] == std::ssize(truth)) return edits;
    before = std::move(front);
  }
}

}  // namespace

int64_t edit_distance(const Texts& truth, const Texts& predicted) {
  return search_edits(truth, predicted, nullptr);
}

int64_t edit_distance(const std::u32string& truth, const std::u32string& predicted) {
  return search_edits(truth, predicted, nullptr);
}

std::vector<AlignedWords> align_words(const Texts& truth, const Texts& predicted) {
  // The fronts of this many edits take 16 MB.
  constexpr int64_t most_edits = 2000;
  if (edit_distance(truth, predicted) > most_edits)
    return {{join(truth, " "), join(predicted, " ")}};
  std::vector<Front> fronts;
  auto diagonal = static_cast<int32_t>(std::ssize(predicted) - std::ssize(truth));
  std::vector<AlignedWords> words;
  for (int32_t edits = search_edits(truth, predicted, &fronts); edits >= 0; --edits) {
    const auto [from, used] =
        edits > 0 ? best_edit(fronts[edits - 1], diagonal, std::ssize(truth), std::ssize(predicted))
                  : Edit{0, 0};
    const std::string same =
        join({truth.begin() + used, truth.begin() + fronts[edits][diagonal + edits]}, " ");
    if (!same.empty()) words.push_back({same, same});
    if (edits > 0) {
      words.push_back({from < diagonal ? "" : truth[used - 1],
                       from > diagonal ? "" : predicted[used + diagonal - 1]});
    }
    diagonal = from;
  }
  std::ranges::reverse(words);
  return words;
}

}  // namespace headroom
