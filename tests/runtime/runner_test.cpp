// A Runner's graphs work together in the same way on the CPU and on a GPU.
#include "runtime/runner.h"

#include "hardware/platform/gpu.h"
#include "runtime/device_choice.h"
#include "runtime/registry.h"
#include "support/gtest.h"

namespace headroom {
namespace {

Block runtime_on(Device device) {
  const RuntimeType& type = *runtime_for("model.onnx");
  Block block{type.name,
              read_parameters(type.parameters, parse_value("{threads: 1}", "test"), type.name)};
  std::vector<std::string> notes;
  settle_device(block, device, {}, notes);
  return block;
}

Tensor counting(int64_t rows) {
  Tensor tensor = Tensor::allocate("x", DataType::float32, {rows, 4});
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, static_cast<double>(i));
  return tensor;
}

// Both graphs are y = x + x, for x of Nx4 floats.
class Graphs : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (device.is_cuda() && (!gpu_if_present() || std::getenv("HEADROOM_ONNXRUNTIME") == nullptr))
      GTEST_SKIP() << "needs a GPU, and a CUDA build of ONNX Runtime in HEADROOM_ONNXRUNTIME";
    const GraphSpec doubling{TEST_DATA "/runtime/double.onnx", runtime_on(device)};
    runner.emplace(Model{{main_graph, doubling}, {"decoder", doubling}}, device);
    runner->load_gpu_kernels();
  }

  void expect_four_times(int64_t rows, double first) {
    const Tensor input = counting(rows);
    input.set(0, first);
    const Tensors between = runner->graph().run_on_device({input});
    EXPECT_EQ(between.at(0).device, device);
    const Tensor output = runner->graph("decoder").run(between).at(0);
    ASSERT_EQ(output.shape, input.shape);
    for (int64_t i = 0; i < output.size(); ++i) EXPECT_EQ(output.get(i), 4 * input.get(i));
  }

  const Device device = parse_device(GetParam());
  std::optional<Runner> runner;
};

TEST_P(Graphs, ChainWithoutLeavingTheDevice) {
  for (const int64_t rows : {1, 3}) expect_four_times(rows, 7);
}

TEST_P(Graphs, BesideTheMainOneAreCapturedWhileTheirShapesAreSteady) {
  Graph& decoder = runner->graph("decoder");
  for (int call = 0; call < 12; ++call) {
    if (decoder.has_steady_shapes()) decoder.capture_as_used();
    expect_four_times(2, call);
  }
  EXPECT_EQ(decoder.is_captured(), device.is_cuda());
  expect_four_times(3, 1);
  EXPECT_FALSE(decoder.is_captured());
}

TEST_P(Graphs, AreShownToAnObserverWhichMayStandInForThem) {
  std::vector<std::string> seen;
  runner->observe({.before = [&](const Graph& graph, const Tensors& inputs) {
    seen.push_back(graph.name());
    return graph.name() == main_graph ? std::optional(inputs) : std::nullopt;
  }});
  const Tensors outputs =
      runner->graph("decoder").run(runner->graph().run_on_device({counting(1)}));
  EXPECT_EQ(outputs.at(0).get(3), 6);
  EXPECT_THAT(seen, testing::ElementsAre(main_graph, "decoder"));
}

INSTANTIATE_TEST_SUITE_P(Devices, Graphs, testing::Values("cpu", "cuda"));

}  // namespace
}  // namespace headroom
