#include "analysis/estimate/refinement.h"

#include "base/environment.h"
#include "hardware/platform/peaks.h"
#include "support/gtest.h"

namespace headroom {
namespace {

class Refining : public testing::Test {
 protected:
  void SetUp() override { setenv("HEADROOM_CACHE_DIR", cache.path().c_str(), 1); }
  void TearDown() override {
    if (usual_cache) {
      setenv("HEADROOM_CACHE_DIR", usual_cache->c_str(), 1);
    } else {
      unsetenv("HEADROOM_CACHE_DIR");
    }
  }

  Record run_of(double ratio) const {
    Record record{.kind = "benchmark", .timing = Timing{"compute"}, .platform = board};
    record.runtime = RuntimeInfo{"TensorRTRuntime"};
    record.model.emplace();
    record.work = ModelWork{.counted_share = 1};
    record.prediction = Prediction{10 * ratio, 10};
    return record;
  }

  double expected_ms() const {
    const GraphWork work{{{.type = "MatMul",
                           .precision = "fp16",
                           .multiply_adds = 1 << 30,
                           .columns = 1024,
                           .depth = 1024}}};
    Roofline line;
    predict_graph(work, 1, board, recall_refinement(board.name), line);
    return line.expected_ms.value();
  }

  const Text usual_cache = environment("HEADROOM_CACHE_DIR");
  const TemporaryFolder cache;
  const PlatformInfo board = with_peaks(Catalog().named("jetson_agx_orin_64gb"));
};

TEST_F(Refining, ARunCountsAsMuchAsTheFitAndOnlyOnce) {
  const double before = expected_ms();
  refine_predictions(run_of(1.1));
  refine_predictions(run_of(1.44));
  EXPECT_NEAR(expected_ms() / before, 1.2, 1e-9);
}

TEST_F(Refining, ADisturbedOrIncredibleRunChangesNothing) {
  const double before = expected_ms();
  Record disturbed = run_of(1.5);
  disturbed.findings = {{"clocks-not-pinned", "warning"}};
  refine_predictions(disturbed);
  refine_predictions(run_of(9));
  EXPECT_EQ(expected_ms(), before);
}

TEST_F(Refining, AProbeFarBelowThePeakSlowsTheArithmetic) {
  const double before = expected_ms();
  Record probed{.kind = "probe", .platform = board};
  probed.probe.emplace().compute = {
      {"fp16", {{"best", 0.45 * board.peak_tops.value().at("fp16")}}}};
  refine_predictions(probed);
  EXPECT_GT(expected_ms(), 1.1 * before);
}

}  // namespace
}  // namespace headroom
