// The baseline: plain Run calls on ONNX Runtime, with nothing of Headroom's around them.
// Usage: bare_loop MODEL ITERATIONS cpu|cuda|profile. The model has one input and one output.
// `profile` runs on the CPU, and leaves ONNX Runtime's own profile for the tests to read.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "onnxruntime/api.h"

namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Ort::Value make_input(const Ort::Session& session) {
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  const auto info = type.GetTensorTypeAndShapeInfo();
  std::vector<int64_t> shape = info.GetShape();
  std::ranges::replace(shape, -1, 1);
  Ort::Value input = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                              shape.size(), info.GetElementType());
  const size_t count = input.GetTensorTypeAndShapeInfo().GetElementCount();
  for (size_t i = 0; i < count; ++i) {
    const float value = static_cast<float>(i * 7919 % 2001) / 1000 - 1;
    if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16) {
      input.GetTensorMutableData<Ort::Float16_t>()[i] = Ort::Float16_t(value);
    } else {
      input.GetTensorMutableData<float>()[i] = value;
    }
  }
  return input;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int iterations = std::stoi(argv[2]);
  const auto runtime = headroom::plugin::load_onnxruntime("");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  if (std::string_view(argv[3]) == "cuda") {
    OrtCUDAProviderOptionsV2* defaults = nullptr;
    Ort::ThrowOnError(Ort::GetApi().CreateCUDAProviderOptions(&defaults));
    options.AppendExecutionProvider_CUDA_V2(*defaults);
  }
  if (std::string_view(argv[3]) == "profile") options.EnableProfiling("profile");
  Ort::Session session(*runtime.environment, argv[1], options);

  const Ort::AllocatorWithDefaultOptions allocator;
  const auto input_name = session.GetInputNameAllocated(0, allocator);
  const auto output_name = session.GetOutputNameAllocated(0, allocator);
  const char* inputs = input_name.get();
  const char* outputs = output_name.get();
  const Ort::Value input = make_input(session);
  const Ort::RunOptions run_options;
  const auto run = [&] { session.Run(run_options, &inputs, &input, 1, &outputs, 1); };

  run();
  for (const auto start = Clock::now(); milliseconds_since(start) < 40;) run();

  std::vector<double> latencies(iterations);
  for (double& latency : latencies) {
    const auto start = Clock::now();
    run();
    latency = milliseconds_since(start);
  }
  std::ranges::sort(latencies);

  // Again with no clock inside the loop, for the cost of the inferences alone.
  const auto start = Clock::now();
  for (int i = 0; i < iterations; ++i) run();
  std::printf(R"({"p50_ms": %.9f, "each_ms": %.9f})"
              "\n",
              latencies[iterations / 2], milliseconds_since(start) / iterations);
}
