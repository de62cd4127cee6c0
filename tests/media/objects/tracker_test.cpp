#include "media/objects/tracker.h"

#include <random>
#include <set>

#include "media/objects/assignment.h"
#include "support/gtest.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Object seen_at(double x, double score = 0.9, int64_t label = 0) {
  return {label, score, {x, 0, 40, 100}};
}

class Tracking : public testing::Test {
 protected:
  std::vector<int64_t> numbers_for(const std::vector<Object>& objects, int64_t frames = 1) {
    std::vector<int64_t> numbers;
    for (const Object& one : tracker_.value().update(objects, frames))
      numbers.push_back(one.track.value());
    return numbers;
  }

  void start(Tracker::Options options = {}) { tracker_.emplace(options, last_number_); }

 private:
  int64_t last_number_ = 0;
  std::optional<Tracker> tracker_;
};

TEST_F(Tracking, KeepsObjectsApartThatCross) {
  start();
  for (int step = 0; step <= 40; ++step) {
    const double x = 5.0 * step;
    if (step % 2 == 0) {
      EXPECT_THAT(numbers_for({seen_at(x), seen_at(205 - x)}), ElementsAre(1, 2)) << step;
    } else {
      EXPECT_THAT(numbers_for({seen_at(205 - x), seen_at(x)}), ElementsAre(2, 1)) << step;
    }
  }
}

TEST_F(Tracking, LetsAFaintBoxContinueATrackButNotBeginOne) {
  start();
  numbers_for({seen_at(0)});
  for (int step = 0; step < 3; ++step)
    EXPECT_THAT(numbers_for({seen_at(1, 0.15), seen_at(500, 0.15)}), ElementsAre(1));
}

TEST_F(Tracking, WaitsForAHiddenObjectAsLongAsItsPatience) {
  start({.patience = 5});
  numbers_for({seen_at(0)});
  for (int step = 0; step < 5; ++step) numbers_for({});
  EXPECT_THAT(numbers_for({seen_at(0)}), ElementsAre(1));
  for (int step = 0; step < 6; ++step) numbers_for({});
  EXPECT_THAT(numbers_for({seen_at(0)}), IsEmpty());
  EXPECT_THAT(numbers_for({seen_at(0)}), ElementsAre(2));
}

TEST_F(Tracking, FollowsAnObjectAcrossDroppedFrames) {
  start();
  for (int step = 0; step <= 20; ++step) numbers_for({seen_at(10.0 * step)});
  EXPECT_THAT(numbers_for({seen_at(280)}, 8), ElementsAre(1));
}

TEST_F(Tracking, CanKeepClassesApart) {
  start({.keeps_classes_apart = true});
  numbers_for({seen_at(0)});
  numbers_for({seen_at(0, 0.9, 1)});
  EXPECT_THAT(numbers_for({seen_at(0, 0.9, 1)}), ElementsAre(2));
}

TEST(Assignment, FindsTheBestOfAllPairings) {
  constexpr size_t side = 5;
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::array<std::array<double, side>, side> gains{};
    std::vector<Pairing> candidates;
    for (size_t cell = 0; cell < side * side; ++cell) {
      if (random() % 4 > trial % 4U) continue;
      const double gain = gains.at(cell / side).at(cell % side) =
          1.0 + static_cast<double>(random() % 9);
      candidates.push_back({cell / side, cell % side, gain});
    }
    std::array<size_t, side> columns = {0, 1, 2, 3, 4};
    double best = 0;
    for (bool has_more = true; has_more; has_more = std::ranges::next_permutation(columns).found) {
      double sum = 0;
      for (size_t row = 0; row < side; ++row) sum += gains.at(row).at(columns.at(row));
      best = std::max(best, sum);
    }
    std::set<size_t> ends;
    for (const auto& [row, column, gain] : best_pairings(candidates)) {
      EXPECT_TRUE(ends.insert(row).second && ends.insert(side + column).second);
      best -= gains.at(row).at(column);
    }
    EXPECT_EQ(best, 0) << trial;
  }
}

}  // namespace
}  // namespace headroom
