// What flows and models of several graphs will need of every runtime, on the CPU and on a GPU.
#include "hardware/platform/gpu.h"
#include "runtime/device_choice.h"
#include "runtime/model.h"
#include "runtime/registry.h"
#include "support/gtest.h"

namespace headroom {
namespace {

class Sessions : public testing::TestWithParam<const char*> {};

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

// The fixture is y = x + x, for x of Nx4 floats.
TEST_P(Sessions, GraphsChainOnTheCallersStreamWithoutLeavingTheDevice) {
  const Device device = parse_device(GetParam());
  if (device.is_cuda() && (!gpu_if_present() || std::getenv("HEADROOM_ONNXRUNTIME") == nullptr)) {
    GTEST_SKIP() << "needs a GPU, and a CUDA build of ONNX Runtime in HEADROOM_ONNXRUNTIME";
  }
  const std::string file = TEST_DATA "/runtime/double.onnx";
  const Stream stream(device);
  const auto encoder = open_session({file, runtime_on(device)}, device, stream);
  const auto decoder = open_session({file, runtime_on(device)}, device, stream);

  for (const int64_t rows : {1, 3}) {
    const Tensor input = counting(rows);
    encoder->set_inputs({&input, 1});
    encoder->enqueue();
    const std::vector<Tensor> between = encoder->output_views();
    EXPECT_EQ(between.at(0).device, device);
    decoder->set_inputs(between);
    decoder->enqueue();

    const Tensor output = decoder->fetch_outputs().at(0);
    ASSERT_EQ(output.shape, input.shape);
    for (int64_t i = 0; i < output.size(); ++i) EXPECT_EQ(output.get(i), 4 * input.get(i));
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Sessions, testing::Values("cpu", "cuda"));

}  // namespace
}  // namespace headroom
