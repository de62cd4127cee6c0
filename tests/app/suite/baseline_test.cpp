#include "app/suite/baseline.h"

#include "record/serialize.h"
#include "support/gtest.h"

namespace headroom {
namespace {

SuiteRow measured_row(double p50_ms, double noise) {
  return {.group = "g", .name = "n", .status = "done", .p50_ms = p50_ms, .p50_noise = noise};
}

TEST(Baseline, ARowPassesOnlyIfItsNoiseFitsUnderTheLimit) {
  const TemporaryFolder folder;
  write_atomically(folder.path() / "result.json", record_text({.suite = {measured_row(10, 0.03)}}));
  Progress silent;
  const Baseline baseline(folder.path(), {.slower = 0.1}, {.cells = {Cell{{"g", "n"}}}}, silent);
  // The two noises make 5% together in all but the last two cases.
  for (const auto& [p50_ms, noise, status, wants_more] : {std::tuple(10.4, 0.04, "done", false),
                                                          {10.5, 0.04, "missed", true},
                                                          {11.5, 0.04, "missed", true},
                                                          {11.6, 0.04, "missed", false},
                                                          {10.5, 0.01, "done", false},
                                                          {10.9, 0.001, "missed", false}}) {
    SuiteRow row = measured_row(p50_ms, noise);
    EXPECT_EQ(baseline.wants_more_repeats(row), wants_more) << p50_ms;
    baseline.judge(row);
    EXPECT_EQ(row.status, status) << p50_ms;
  }
}

}  // namespace
}  // namespace headroom
