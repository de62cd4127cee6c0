#include "onnxruntime/placement.h"

#include "support/gtest.h"

namespace headroom::plugin {
namespace {

TEST(Placement, NamesCpuNodesAndCountsCopiesApart) {
  const Placement placement = read_placement(
      {"Node placements", " Node(s) placed on [CPUExecutionProvider]. Number of nodes: 1",
       "  Det (odd)", " Node(s) placed on [CUDAExecutionProvider]. Number of nodes: 3", "  Tanh ()",
       "  MemcpyToHost (Memcpy)", "  MemcpyFromHost (Memcpy_token_0)", "something else"});
  EXPECT_THAT(placement.cpu_nodes, ElementsAre("Det (odd)"));
  EXPECT_EQ(placement.nodes_by_provider.at("CUDAExecutionProvider"), 1);
  EXPECT_EQ(placement.copy_count, 2);
}

TEST(Placement, OneProviderListsNoNodes) {
  const Placement placement =
      read_placement({" All nodes placed on [CPUExecutionProvider]. Number of nodes: 65", "x"});
  EXPECT_EQ(placement.nodes_by_provider.at("CPUExecutionProvider"), 65);
  EXPECT_THAT(read_placement({"nothing of the kind"}).nodes_by_provider, IsEmpty());
}

}  // namespace
}  // namespace headroom::plugin
