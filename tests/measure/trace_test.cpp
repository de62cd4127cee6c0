#include "measure/trace.h"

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

}  // namespace
}  // namespace headroom
