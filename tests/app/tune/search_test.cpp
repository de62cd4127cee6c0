// The search against a made-up machine, whose true times are known.
#include "app/tune/search.h"

#include <random>

#include "app/tune/standings.h"
#include "support/gtest.h"

namespace headroom {
namespace {

class MadeUpBench final : public Bench {
 public:
  struct Truth {
    double ms = 0;
    double top1 = 0;
  };

  explicit MadeUpBench(unsigned seed) : random_(seed) {
    std::uniform_real_distribution<double> unit;
    for (int family = 0; family < 6; ++family) {
      const double each_ms = std::pow(8, unit(random_));
      const double fixed_ms = 4 * unit(random_) * each_ms;
      const double top1 = family == 0 || unit(random_) < 0.6 ? 0.8 : 0.6;
      for (const int threads : {4, 2, 1}) {
        for (const int64_t batch : {1, 2, 4, 8, 16}) {
          Variant& variant = variants.emplace_back();
          variant.family = std::to_string(family);
          variant.line = fmt::format("{} {}", family, threads);
          variant.name = fmt::format("{} {}", variant.line, batch);
          variant.scenario.benchmark.parameters = Parameters(Json{{"batch", {batch}}});
          truths[variant.name] = {
              fixed_ms + each_ms * static_cast<double>(batch) / std::pow(threads, 0.7), top1};
        }
      }
    }
  }

  Attempt screen(const Variant& variant, int /*heat*/) override { return time(variant, 0.08); }
  Attempt measure(const Variant& variant, int /*round*/, double /*expected_ms*/) override {
    return time(variant, 0.02);
  }
  Attempt time_nodes(const Variant& variant) override { return screen(variant, 0); }

  Attempt score(const Variant& variant) override {
    Record record;
    record.quality = Quality{.metrics = {standard_metric("top1", truths[variant.name].top1)}};
    return {record};
  }

  std::vector<Variant> variants;
  std::map<std::string, Truth> truths;
  std::string crashing_family;
  int timings = 0;
  // The first brief timing of this one falls into a slow spell.
  std::string unlucky;
  int affordable_screens = INT_MAX;

 private:
  Attempt time(const Variant& variant, double noise) {
    if (noise > 0.05 && timings >= affordable_screens) throw OutOfTime();
    ++timings;
    if (variant.family == crashing_family) return {{}, "it crashed"};
    double ms = truths[variant.name].ms * std::lognormal_distribution<double>(0, noise)(random_);
    if (variant.name == unlucky) {
      ms *= 1.7;
      unlucky.clear();
    }
    const int64_t batch = variant.batch().value();
    return {Record{.timing = Timing{.batch = batch,
                                    .p50_ms = ms,
                                    .p99_ms = 1.05 * ms,
                                    .samples_per_s = 1e3 * static_cast<double>(batch) / ms}}};
  }

  std::mt19937 random_;
};

TEST(Search, FindsTheBestThroughputUnderLimitsWithFewTimings) {
  int near = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    MadeUpBench bench(seed);
    Searcher searcher(bench.variants,
                      {"timing.samples_per_s", true, {"quality.top1>=0.75", "timing.p99_ms<45"}},
                      bench, 5);
    searcher.race();
    const auto rate = [&](const Variant& one) {
      return static_cast<double>(*one.batch()) / bench.truths[one.name].ms;
    };
    double best = 0;
    for (const Variant& one : bench.variants) {
      const auto [ms, top1] = bench.truths[one.name];
      if (top1 >= 0.75 && 1.05 * ms < 44) best = std::max(best, rate(one));
    }
    const Variant& winner = bench.variants.at(searcher.winner().value());
    EXPECT_GE(bench.truths[winner.name].top1, 0.75) << seed;
    EXPECT_LT(searcher.winning_record().timing->p99_ms, 45) << seed;
    EXPECT_LT(bench.timings, std::ssize(bench.variants) * 5 / 6) << seed;
    near += static_cast<int>(rate(winner) >= 0.95 * best);
  }
  EXPECT_GE(near, 19);
}

TEST(Search, OneSlowSpellDoesNotCostTheBestItsPlace) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    MadeUpBench bench(seed);
    const auto ms = [&](const Variant& one) { return bench.truths[one.name].ms; };
    const Variant best = std::ranges::min(bench.variants, {}, ms);
    bench.unlucky = best.name;
    Searcher searcher(bench.variants, {}, bench, 3);
    searcher.race();
    EXPECT_LT(ms(bench.variants.at(searcher.winner().value())), 1.05 * ms(best)) << seed;
  }
}

TEST(Search, ALoneFinalistNeedsOnlyMostOfTheRounds) {
  MadeUpBench bench(1);
  bench.variants.resize(1);
  Searcher searcher(bench.variants, {}, bench, 5);
  searcher.race();
  EXPECT_EQ(searcher.summary().candidates.at(0).runs, 3);
}

TEST(Search, AnExhaustiveOneTimesEveryRoundOfEveryVariant) {
  MadeUpBench bench(1);
  Searcher searcher(bench.variants, {}, bench, 2);
  searcher.exhaust();
  for (const Candidate& one : searcher.summary().candidates) EXPECT_EQ(one.runs, 2);
}

TEST(Search, SurvivesAFamilyThatFails) {
  MadeUpBench bench(2);
  bench.crashing_family = "0";
  Searcher searcher(bench.variants, {}, bench, 3);
  searcher.race();
  const Search search = searcher.summary();
  EXPECT_EQ(search.candidates[0].status, "failed");
  EXPECT_FALSE(search.candidates[0].on_front);
  EXPECT_NE(bench.variants.at(searcher.winner().value()).family, "0");
}

TEST(Search, OutOfTimeItStillHoldsToTheQualityLimit) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    MadeUpBench bench(seed);
    bench.affordable_screens = 7;
    Searcher searcher(bench.variants, {.limits = {"quality.top1>=0.75"}}, bench, 3);
    searcher.race();
    const Search search = searcher.summary();
    EXPECT_TRUE(search.out_of_time);
    EXPECT_EQ(search.candidates.back().status, "untried");
    EXPECT_GE(headline(searcher.winning_record().quality).value().value, 0.75);
  }
}

TEST(Pareto, KeepsWhatIsBestInSomeWay) {
  std::vector<Candidate> all = {
      {.p50_ms = 1, .quality = standard_metric("top1", 0.6), .energy_per_sample_j = 5},
      {.p50_ms = 2, .quality = standard_metric("top1", 0.8), .energy_per_sample_j = 5},
      {.p50_ms = 3, .quality = standard_metric("top1", 0.7), .energy_per_sample_j = 1},
      {.p50_ms = 3, .quality = standard_metric("top1", 0.8), .energy_per_sample_j = 6},
      {.p50_ms = 0.1}};
  mark_front(all);
  std::vector<bool> marks;
  for (const Candidate& one : all) marks.push_back(one.on_front);
  EXPECT_EQ(marks, (std::vector{true, true, true, false, false}));
}

}  // namespace
}  // namespace headroom
