// The ONNX Runtime plug-in: a session on the CPU, or on a GPU with its tensors kept on the device.
#include <algorithm>
#include <cstring>
#include <optional>

#include "onnxruntime/layer_times.h"
#include "onnxruntime/options.h"
#include "onnxruntime/placement.h"

namespace headroom::plugin {
namespace {

size_t element_size(int32_t type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL: return 1;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16: return 2;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32: return 4;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64: return 8;
    default: return 0;
  }
}

// The description of a contiguous tensor, and the storage that a HeadroomTensor points into.
struct Layout {
  int32_t type = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  size_t bytes = 0;

  Layout() = default;
  Layout(int32_t element_type, std::vector<int64_t> sizes)
      : type(element_type), shape(std::move(sizes)), strides(shape.size()) {
    int64_t count = 1;
    for (size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) strides[axis] = count;
    bytes = count * element_size(type);
  }
};

struct Input {
  Layout layout;
  // Whether the value is a view of the caller's buffer.
  bool is_borrowed = false;
};

class OnnxSession {
 public:
  OnnxSession(Json request, const HeadroomStream* stream)
      : request_(std::move(request)),
        runtime_(load_onnxruntime(parameter("library").is_null() ? "" : parameter("library"))),
        stream_(stream),
        binds_(stream != nullptr && parameter("io_binding").get<bool>()) {
    run_options_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_WARNING);
    if (binds_) run_options_.AddConfigEntry("disable_synchronize_execution_providers", "1");
    load(false);

    const Ort::AllocatorWithDefaultOptions host;
    for (size_t i = 0; i < session_.GetInputCount(); ++i) {
      input_names_.emplace_back(session_.GetInputNameAllocated(i, host).get());
    }
    for (size_t i = 0; i < session_.GetOutputCount(); ++i) {
      output_names_.emplace_back(session_.GetOutputNameAllocated(i, host).get());
    }
    for (const std::string& name : input_names_) input_pointers_.push_back(name.c_str());
    for (const std::string& name : output_names_) output_pointers_.push_back(name.c_str());
    input_states_.resize(input_names_.size());
    while (inputs_.size() < input_names_.size()) inputs_.emplace_back(nullptr);
    while (outputs_.size() < output_names_.size()) outputs_.emplace_back(nullptr);
  }

  template <typename Work>
  static void translating_errors(const Work& work) {
    try {
      work();
    } catch (const Ort::Exception& error) {
      const std::string message = std::string("ONNX Runtime: ") + error.what();
      const OrtErrorCode code = error.GetOrtErrorCode();
      const auto says = [&](const char* text) { return message.find(text) != std::string::npos; };
      if (says("is not a registered function/op") &&
          (says(" TRT:") || says("_TRT(") || says("trt.plugins")))
        throw BadInput(
            message +
            ". That node is a TensorRT plug-in, which only TensorRT runs: add --optimize tensorrt");
      // Type and shape inference report a broken graph under the general code.
      if (code == ORT_INVALID_ARGUMENT || code == ORT_INVALID_GRAPH || code == ORT_NO_SUCHFILE ||
          code == ORT_INVALID_PROTOBUF || code == ORT_NO_MODEL || says("InferenceError]") ||
          says("Type Error:") || says("This is an invalid model")) {
        throw BadInput(message);
      }
      throw std::runtime_error(message);
    }
  }

  Json describe() const {
    Json runtime = {
        {"version", runtime_.version},
        {"device", stream_ != nullptr ? "cuda:" + std::to_string(stream_->device) : "cpu"},
        {"threads", parameter("threads")},
        {"tf32", uses_tf32()},
        {"copies_inside", stream_ != nullptr && !binds_},
        {"settings",
         {{"library", runtime_.file},
          {"graph_optimization", parameter("graph_optimization")},
          {"io_binding", binds_}}}};
    runtime["settings"].update(providers_);
    if (!placement_.nodes_by_provider.empty()) {
      runtime["settings"]["nodes_by_provider"] = placement_.nodes_by_provider;
      runtime["cpu_fallback_count"] = placement_.cpu_nodes.size();
      runtime["cpu_fallback_nodes"] = placement_.cpu_nodes;
      runtime["inner_copy_count"] = placement_.copy_count;
    }
    return {{"runtime", runtime}, {"can_capture", binds_}};
  }

  void set_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, false); }
  void bind_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, true); }

  void enqueue() {
    if (binds_) {
      session_.Run(run_options_, *binding_);
      return;
    }
    for (Ort::Value& output : outputs_) output = Ort::Value(nullptr);
    session_.Run(run_options_, input_pointers_.data(), inputs_.data(), inputs_.size(),
                 output_pointers_.data(), outputs_.data(), outputs_.size());
  }

  std::vector<HeadroomTensor> outputs(bool to_host) {
    if (binds_) outputs_ = binding_->GetOutputValues();
    output_layouts_.resize(outputs_.size());
    host_copies_.resize(outputs_.size());
    std::vector<HeadroomTensor> tensors;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      // Sequences, maps and strings are computed and timed, but have no place in a tensor.
      if (!outputs_[i].IsTensor()) continue;
      const auto info = outputs_[i].GetTensorTypeAndShapeInfo();
      if (element_size(info.GetElementType()) == 0) continue;
      const Layout& layout = output_layouts_[i] = Layout(info.GetElementType(), info.GetShape());
      void* data = outputs_[i].GetTensorMutableRawData();
      if (binds_ && to_host) {
        host_copies_[i].resize(layout.bytes);
        copy_on(*stream_, host_copies_[i].data(), data, layout.bytes);
        data = host_copies_[i].data();
      }
      tensors.push_back({output_pointers_[i], layout.type,
                         binds_ && !to_host ? stream_->device : HEADROOM_HOST,
                         static_cast<int32_t>(layout.shape.size()), layout.shape.data(),
                         layout.strides.data(), data});
    }
    if (binds_ && to_host) wait_for(*stream_);
    return tensors;
  }

  // Capturing is an option of the session, so this loads the model again.
  void capture() {
    std::vector<std::vector<char>> saved(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (input_states_[i].is_borrowed) continue;
      saved[i].resize(input_states_[i].layout.bytes);
      copy_on(*stream_, saved[i].data(), inputs_[i].GetTensorRawData(), saved[i].size());
    }
    wait_for(*stream_);
    outputs_.clear();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!input_states_[i].is_borrowed) inputs_[i] = Ort::Value(nullptr);
    }
    binding_.reset();
    allocator_.reset();
    session_ = Ort::Session(nullptr);

    load(true);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (input_states_[i].is_borrowed) continue;
      allocate_input(i, input_states_[i].layout);
      copy_on(*stream_, inputs_[i].GetTensorMutableRawData(), saved[i].data(), saved[i].size());
    }
    renew_binding();
    // A provider captures on its third run at the latest.
    for (int run = 0; run < 3; ++run) enqueue();
    wait_for(*stream_);
    captured_ = true;
  }

  Json end_profile() {
    const auto start_ns = static_cast<int64_t>(session_.GetProfilingStartTimeNs());
    return read_layer_times(
        session_.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get(), start_ns);
  }

 private:
  const Json& parameter(const char* name) const { return request_.at("parameters").at(name); }

  Json uses_tf32() const {
    // TensorRT picks each layer's precision by itself, and does not tell.
    if (providers_.contains(tensorrt_provider)) return nullptr;
    return providers_.contains(cuda_provider) && parameter("tf32").get<bool>();
  }

  void load(bool cuda_graph) {
    const Configuration configuration = configure(request_, stream_, cuda_graph);
    providers_ = configuration.providers;
    const LogCapture log;
    session_ = Ort::Session(*runtime_.environment, request_.at("model").get<std::string>().c_str(),
                            configuration.options);
    if (stream_ == nullptr) return;

    placement_ = read_placement(log.lines);
    const auto idle_or_cpu = [](const auto& entry) {
      return entry.first == cpu_provider || entry.second == 0;
    };
    if (!placement_.nodes_by_provider.empty() &&
        std::ranges::all_of(placement_.nodes_by_provider, idle_or_cpu)) {
      throw std::runtime_error(
          "the GPU was asked for, but ONNX Runtime put every node on the CPU: its GPU provider has "
          "none of this model's operators in these types");
    }
    if (!binds_) return;
    device_memory_ =
        Ort::MemoryInfo("Cuda", OrtDeviceAllocator, stream_->device, OrtMemTypeDefault);
    allocator_.emplace(session_, device_memory_);
    binding_.emplace(session_);
  }

  void take_inputs(std::span<const HeadroomTensor> tensors, bool may_borrow) {
    if (tensors.size() != inputs_.size()) {
      throw BadInput("the model takes " + std::to_string(inputs_.size()) + " input(s)");
    }
    for (size_t i = 0; i < tensors.size(); ++i) take_input(i, tensors[i], may_borrow);
    if (binds_ && !captured_) renew_binding();
    if (stream_ != nullptr && !binds_) wait_for(*stream_);
  }

  void take_input(size_t index, const HeadroomTensor& tensor, bool may_borrow) {
    const Input& input = input_states_[index];
    Ort::Value& value = inputs_[index];
    const std::span shape(tensor.shape, tensor.rank);
    const bool fits =
        input.layout.type == tensor.type && std::ranges::equal(input.layout.shape, shape);
    const bool is_there = fits && value.GetTensorRawData() == tensor.data;
    const auto layout = [&] { return Layout(tensor.type, {shape.begin(), shape.end()}); };
    if (captured_) {
      if (!fits) throw BadInput("a captured graph cannot take another shape");
      if (is_there) return;
    } else if (may_borrow && can_read_in_place(tensor, binds_ ? stream_->device : HEADROOM_HOST)) {
      if (!is_there) borrow_input(index, layout(), tensor.data);
      return;
    } else if (!fits || input.is_borrowed) {
      allocate_input(index, layout());
    }
    copy(value.GetTensorMutableRawData(), tensor.data, input.layout.bytes,
         binds_ || tensor.device != HEADROOM_HOST);
  }

  void allocate_input(size_t index, const Layout& layout) {
    Ort::AllocatorWithDefaultOptions host;
    OrtAllocator* allocator = host;
    if (binds_) allocator = *allocator_;
    inputs_[index] = Ort::Value::CreateTensor(allocator, layout.shape.data(), layout.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(layout.type));
    input_states_[index] = {layout, false};
  }

  void borrow_input(size_t index, const Layout& layout, void* data) {
    inputs_[index] = Ort::Value::CreateTensor(
        binds_ ? device_memory_ : host_memory_, data, layout.bytes, layout.shape.data(),
        layout.shape.size(), static_cast<ONNXTensorElementDataType>(layout.type));
    input_states_[index] = {layout, true};
  }

  // ONNX Runtime copies an input that it needs on the host when that is bound, and not when the
  // graph runs. Such an input feeds a node on the CPU, or holds a few sizes, axes or scales.
  bool may_read_inputs_on_host() const {
    constexpr size_t few_bytes = 128;
    const auto is_small = [](const Input& input) { return input.layout.bytes <= few_bytes; };
    return !placement_.cpu_nodes.empty() || std::ranges::any_of(input_states_, is_small);
  }

  void renew_binding() {
    if (may_read_inputs_on_host()) wait_for(*stream_);
    for (size_t i = 0; i < inputs_.size(); ++i) binding_->BindInput(input_pointers_[i], inputs_[i]);
    // An output's shape may depend on the data, so the last run's buffers may not fit.
    binding_->ClearBoundOutputs();
    for (const char* name : output_pointers_) binding_->BindOutput(name, device_memory_);
  }

  void copy(void* target, const void* source, size_t bytes, bool involves_device) const {
    if (!involves_device) {
      if (bytes > 0) std::memcpy(target, source, bytes);
    } else if (stream_ != nullptr) {
      copy_on(*stream_, target, source, bytes);
    } else {
      throw BadInput("a session on the CPU cannot take a tensor from the GPU");
    }
  }

  Json request_;
  OnnxRuntime runtime_;
  const HeadroomStream* stream_;
  bool binds_;
  bool captured_ = false;
  Json providers_;
  Placement placement_;

  // Declared so that tensors are freed before their allocator, and that before its session.
  Ort::RunOptions run_options_;
  Ort::Session session_{nullptr};
  Ort::MemoryInfo host_memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  Ort::MemoryInfo device_memory_{nullptr};
  std::optional<Ort::Allocator> allocator_;
  std::vector<Ort::Value> inputs_;
  std::vector<Ort::Value> outputs_;
  std::optional<Ort::IoBinding> binding_;

  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  std::vector<const char*> input_pointers_;
  std::vector<const char*> output_pointers_;
  std::vector<Input> input_states_;
  std::vector<Layout> output_layouts_;
  std::vector<std::vector<char>> host_copies_;
};

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  return headroom::plugin::RuntimeTable<headroom::plugin::OnnxSession>::get();
}
