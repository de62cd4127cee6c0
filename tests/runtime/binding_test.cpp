// What `Session::bind_inputs` promises. The model is y = x + x for an x of Nx4 numbers.
// test_conformance.py runs these tests on each runtime, by naming a model and a device in the
// environment.
#include "base/cuda.h"
#include "base/environment.h"
#include "base/installation.h"
#include "model/onnx/onnx_model.h"
#include "runtime/device_choice.h"
#include "runtime/model.h"
#include "runtime/registry.h"
#include "support/gtest.h"

namespace headroom {
namespace {

class Binding : public testing::Test {
 protected:
  Session& open(const std::string& file) {
    const RuntimeType& type = *runtime_for(file);
    Block runtime{type.name,
                  read_parameters(type.parameters, parse_value("{threads: 1}", "test"), type.name)};
    std::vector<std::string> notes;
    settle_device(runtime, device_, {}, notes);
    GraphSpec graph{.file = file, .runtime = runtime, .cache_folder = cache_.path()};
    Progress silent;
    prepare_runtime(graph, device_, silent);
    return *sessions_.emplace_back(open_session(graph, device_, stream_));
  }

  void SetUp() override {
    session_ = &open(file_);
    type_ = session_->describe().inputs.at(0).type;
    // A runtime may need one run to learn that the model leaves its inputs alone.
    ASSERT_EQ(run(filled(1)), 2);
  }

  // Returns a buffer of the caller's, on the device if the session reads there.
  Tensor filled(double value, int64_t rows = 2, size_t offset = 0) {
    Tensor buffer = Tensor::allocate("x", type_, {rows, 4});
    if (session_->takes_device_tensors()) {
      void* memory = nullptr;
      call_plugin(cuda_queue_api().allocate, buffer.byte_size() + offset, 0, &memory);
      buffer.owner.reset(memory, [](void* held) { cuda_queue_api().release(held, 0); });
      buffer.device = device_;
    } else {
      buffer.owner.reset(std::malloc(buffer.byte_size() + offset), std::free);
    }
    buffer.data = static_cast<std::byte*>(buffer.owner.get()) + offset;
    fill(buffer, value);
    return buffers_.emplace_back(buffer);
  }

  void copy(const Tensor& target, const Tensor& source) const {
    if (const HeadroomStream* native = stream_.native()) {
      call_plugin(native->copy, native->handle, target.data, source.data, source.byte_size());
      stream_.synchronize();
    } else {
      std::copy_n(source.data, source.byte_size(), target.data);
    }
  }

  void fill(const Tensor& buffer, double value) const {
    const Tensor values = Tensor::allocate("", type_, buffer.shape);
    for (int64_t i = 0; i < values.size(); ++i) values.set(i, value);
    copy(buffer, values);
  }

  // Returns the value that all elements have.
  double value_of(const Tensor& tensor) const {
    const Tensor values = Tensor::allocate("", tensor.type, tensor.shape);
    copy(values, tensor);
    for (int64_t i = 1; i < values.size(); ++i) EXPECT_EQ(values.get(i), values.get(0));
    return values.get(0);
  }

  double answer() {
    session_->enqueue();
    return value_of(session_->fetch_outputs().at(0));
  }

  double run(const Tensor& input) {
    session_->bind_inputs({&input, 1});
    return answer();
  }

  const std::string file_ = environment("BINDING_MODEL").value_or(TEST_DATA "/runtime/double.onnx");
  const bool in_place_ = !environment("BINDING_COPIES");
  const Device device_ = parse_device(environment("BINDING_DEVICE").value_or("cpu"));
  const TemporaryFolder cache_;
  const Stream stream_{device_};
  std::vector<Tensor> buffers_;
  std::vector<std::unique_ptr<Session>> sessions_;
  Session* session_ = nullptr;
  DataType type_ = DataType::float32;
};

TEST_F(Binding, EachRunSeesTheBufferThatWasBoundLast) {
  const Tensor first = filled(3);
  EXPECT_EQ(run(first), 6);
  EXPECT_EQ(value_of(first), 3);
  fill(first, 4);
  EXPECT_EQ(run(first), 8);
  EXPECT_EQ(run(filled(5)), 10);
  EXPECT_EQ(run(filled(6, 3)), 12);
  EXPECT_EQ(run(filled(7, 2, size_of(type_))), 14) << "from an unaligned address";
  EXPECT_EQ(run(first), 8);
}

TEST_F(Binding, TheBufferIsReadInPlace) {
  if (!in_place_) GTEST_SKIP() << "this runtime is given a copy";
  const Tensor input = filled(3);
  session_->bind_inputs({&input, 1});
  fill(input, 4);
  EXPECT_EQ(answer(), 8);
}

TEST_F(Binding, SettingInputsLetsGoOfTheBuffer) {
  const Tensor bound = filled(3);
  EXPECT_EQ(run(bound), 6);
  const Tensor other = filled(4);
  session_->set_inputs({&other, 1});
  EXPECT_EQ(answer(), 8);
  EXPECT_EQ(value_of(bound), 3);

  EXPECT_EQ(run(bound), 6);
  session_->set_inputs({&bound, 1});
  fill(bound, 5);
  EXPECT_EQ(answer(), 6);
}

TEST_F(Binding, OutputsFeedAnotherSessionOrTheSameOne) {
  Session& next = open(file_);
  for (const double value : {3, 4}) {
    EXPECT_EQ(run(filled(value)), 2 * value);
    const std::vector<Tensor> between = session_->output_views();
    EXPECT_EQ(between.at(0).device.is_cuda(), session_->takes_device_tensors());
    next.bind_inputs(between);
    next.enqueue();
    EXPECT_EQ(value_of(next.fetch_outputs().at(0)), 4 * value);
    EXPECT_EQ(run(session_->output_views().at(0)), 4 * value);
  }
}

using BindingOnOnnxRuntime = Binding;

TEST_F(BindingOnOnnxRuntime, AnInputThatIsAlsoAnOutputOutlastsTheCallersBuffer) {
  OnnxModel model{.ir_version = 7, .opsets = {{"", 13}}};
  model.graph.nodes = {{"Neg", {"x"}, {"y"}}};
  model.graph.inputs = {{"x", onnx_float32}};
  model.graph.outputs = {{"x", onnx_float32}, {"y", onnx_float32}};
  save_onnx_model(model, cache_.path() / "through.onnx");
  Session& session = open(cache_.path() / "through.onnx");
  const Tensor input = filled(3);
  session.bind_inputs({&input, 1});
  session.enqueue();
  const std::vector<Tensor> outputs = session.output_views();
  fill(input, 4);
  EXPECT_EQ(value_of(outputs.at(0)), 3);
}

TEST_F(Binding, ACapturedGraphReadsTheBufferThatWasBoundBefore) {
  if (!session_->describe().can_capture) GTEST_SKIP() << "this session captures no graph";
  const Tensor input = filled(3);
  session_->bind_inputs({&input, 1});
  session_->capture();
  fill(input, 4);
  if (in_place_) {
    EXPECT_EQ(answer(), 8);
  }
  EXPECT_EQ(run(input), 8);
  EXPECT_EQ(run(filled(5)), 10);
  const Tensor other = filled(6);
  session_->set_inputs({&other, 1});
  EXPECT_EQ(answer(), 12);
  fill(input, 7);
  EXPECT_EQ(run(input), 14);
  if (session_->describe().captures_several) {
    EXPECT_EQ(run(filled(1, 3)), 2);
    EXPECT_EQ(run(input), 14);
  } else {
    EXPECT_THROW(run(filled(1, 3)), Error);
  }
}

TEST_F(Binding, BuffersBoundAfterACaptureAreCopied) {
  if (!session_->describe().can_capture) GTEST_SKIP() << "this session captures no graph";
  const Tensor input = filled(3);
  session_->set_inputs({&input, 1});
  session_->capture();
  fill(input, 4);
  EXPECT_EQ(run(input), 8);
  EXPECT_EQ(run(filled(5)), 10);
  EXPECT_EQ(value_of(input), 4);
}

// The stand-in's table is of version 1, and reading past its end would crash.
TEST(ReleasedPlugin, IsGivenACopy) {
  const Stream stream{Device()};
  const auto session = open_plugin_session(installation_folder() / "lib/libstand_in_runtime.so",
                                           "/dev/null", Json::object(), stream, {});
  const Tensor input = Tensor::allocate("x", DataType::float32, {1, 8});
  input.set(7, 3);
  session->bind_inputs({&input, 1});
  input.set(7, 4);
  session->enqueue();
  EXPECT_EQ(session->fetch_outputs().at(0).get(7), 3);
}

}  // namespace
}  // namespace headroom
