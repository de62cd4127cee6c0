#include "measure/trace.h"

#include "analysis/explain/findings.h"
#include "measure/trace_summary.h"
#include "record/activities.h"
#include "support/gtest.h"

namespace headroom {
namespace {

TEST(Trace, ALoopThatTheStartCutsIsDroppedWithItsBody) {
  ProcessTrace process;
  process.layers = {{.name = "loop", .start_ns = 90, .end_ns = 200},
                    {.name = "body", .start_ns = 110, .end_ns = 190},
                    {.name = "next", .start_ns = 199, .end_ns = 300}};
  keep_between(100, 1000, process);
  EXPECT_EQ(collect(process.layers, &LayerSpan::name), Texts{"next"});
}

// In each of five inferences, "conv" runs for 1 ms and for 3 ms. "cast" takes 0.1 ms, but once 20.
TEST(Trace, OneStallDoesNotMakeALayerCostly) {
  ProcessTrace process;
  int64_t at_ns = 0;
  for (int inference = 0; inference < 5; ++inference) {
    for (const auto& [name, us] :
         {std::pair("conv", 1000), {"cast", inference == 2 ? 20'000 : 100}, {"conv", 3000}}) {
      const int64_t start_ns = std::exchange(at_ns, at_ns + int64_t{us} * 1000);
      process.layers.push_back({.name = name, .start_ns = start_ns, .end_ns = at_ns});
    }
  }
  Record record{.profile = Profile()};
  summarize_layers(process, 5, record);
  EXPECT_THAT(record.layers.at(0).median_ms, Optional(DoubleNear(4, 1e-9)));
  EXPECT_THAT(record.layers.at(1).mean_ms, Optional(DoubleNear(4.08, 1e-9)));
  EXPECT_NEAR(total_ms(record.layers), 4.1, 1e-9);

  record.layers[1].type = "Cast";
  EXPECT_FALSE(contains(find_all(record), "reformat-overhead", &Finding::id));
  for (Layer& layer : record.layers) layer.median_ms.reset();
  EXPECT_TRUE(contains(find_all(record), "reformat-overhead", &Finding::id));
}

}  // namespace
}  // namespace headroom
