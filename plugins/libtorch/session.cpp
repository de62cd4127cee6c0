// The LibTorch plug-in: runs TorchScript or AOTInductor's code, on the CPU or on the caller's CUDA
// stream.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>
#include <c10/core/StreamGuard.h>
#include <torch/csrc/api/include/torch/version.h>

#include <mutex>
#include <shared_mutex>

#include "common/runtime_table.h"
#include "libtorch/gpu.h"
#include "libtorch/layer_times.h"
#include "libtorch/model.h"
#include "libtorch/types.h"

namespace headroom::plugin {
namespace {

using NamedTensors = std::vector<std::pair<std::string, at::Tensor>>;

void flatten(const c10::IValue& value, const std::string& name, NamedTensors& tensors) {
  const auto flatten_all = [&](const auto& items) {
    size_t index = 0;
    for (const c10::IValue& item : items)
      flatten(item, name + "." + std::to_string(index++), tensors);
  };
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    tensors.emplace_back(name, tensor.is_quantized() ? tensor.dequantize() : tensor);
  } else if (value.isTuple()) {
    flatten_all(value.toTupleRef().elements());
  } else if (value.isList()) {
    flatten_all(value.toListRef());
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      flatten(entry.value(), entry.key().isString() ? entry.key().toStringRef() : name, tensors);
    }
  }
}

// Sessions share it, and one that searches for cuDNN's algorithms has it alone.
std::shared_mutex& allocator_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

class TorchSession {
 public:
  TorchSession(const Json& request, const HeadroomStream* stream)
      : parameters_(request.at("parameters")) {
    if (stream != nullptr) {
      stream_ = adopt_stream(*stream);
      options_.device = stream_->device();
      options_.stream = stream->handle;
      at::globalContext().setBenchmarkCuDNN(true);
      at::globalContext().setAllowTF32CuDNN(parameters_.at("tf32"));
      at::globalContext().setAllowTF32CuBLAS(parameters_.at("tf32"));
    }
    at::set_num_threads(parameters_.at("threads"));
    const Json precision = parameters_.value("precision", Json());
    const Json channels_last = parameters_.value("channels_last", Json());
    if (precision == "fp32") options_.precision = c10::kFloat;
    if (precision == "fp16") options_.precision = c10::kHalf;
    if (precision == "bf16") options_.precision = c10::kBFloat16;
    options_.path = request.at("model");
    options_.channels_last =
        channels_last.is_null() ? stream != nullptr : channels_last.get<bool>();
    options_.fuse = parameters_.value("fusion", false);
    const Scope scope{stream_};
    model_ = request.value("format", "") == "AOTInductor" ? load_package(options_)
                                                          : load_model(options_);
    if (!request.at("profile").get<std::string>().empty())
      layer_times_ = std::make_unique<LayerTimes>(stream != nullptr);
  }

  template <typename Work>
  static void translating_errors(const Work& work) {
    try {
      work();
    } catch (const BadInput&) {
      throw;
    } catch (const std::exception& error) {
      throw std::runtime_error("LibTorch: " + cause_of(error));
    }
  }

  Json describe() const {
    Json inputs = Json::array();
    for (const ModelInput& input : model_.inputs) {
      inputs.push_back(
          {{"name", input.name}, {"type", find_type(&TypeName::torch, input.type).name}});
      if (input.traced_shape) inputs.back()["example_shape"] = *input.traced_shape;
      if (input.shape) inputs.back()["shape"] = *input.shape;
    }
    Json settings = {{"channels_last", model_.channels_last},
                     {"fusion", options_.fuse && model_.fusion_failure.empty()}};
    if (!model_.fusion_failure.empty()) settings["fusion_failure"] = model_.fusion_failure;
    if (!layout_failure_.empty()) settings["channels_last_failure"] = layout_failure_;
    if (stream_) settings["cudnn_benchmark"] = true;
    if (model_.is_compiled) settings = Json::object();
    Json runtime = {
        {"version", TORCH_VERSION},
        {"device", options_.device.str()},
        {"precision",
         model_.precision ? Json(find_type(&TypeName::torch, *model_.precision).name) : Json()},
        {"threads", at::get_num_threads()},
        {"tf32", stream_ && parameters_.at("tf32").get<bool>()},
        {"settings", settings}};
    return {{"runtime", runtime}, {"inputs", inputs}, {"can_capture", stream_.has_value()}};
  }

  void set_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, false); }
  void bind_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, true); }

  void enqueue() {
    const Scope scope{stream_, is_searching()};
    if (layer_times_) layer_times_->begin_inference();
    if (replay_) {
      replay_();
    } else if (has_run_) {
      forward();
    } else {
      run_first();
    }
  }

  std::vector<HeadroomTensor> outputs(bool to_host) {
    const Scope scope{stream_};
    outputs_.clear();
    flatten(result_, "output", outputs_);
    std::vector<HeadroomTensor> tensors;
    for (auto& [name, tensor] : outputs_) {
      tensor = to_host ? tensor.contiguous().cpu() : tensor.contiguous();
      tensors.push_back(
          {name.c_str(), find_type(&TypeName::torch, tensor.scalar_type()).number,
           tensor.is_cpu() ? int32_t{HEADROOM_HOST} : int32_t{tensor.device().index()},
           static_cast<int32_t>(tensor.dim()), tensor.sizes().data(), tensor.strides().data(),
           tensor.data_ptr()});
    }
    return tensors;
  }

  void capture() {
    const Scope scope{stream_, true};
    for (int run = 0; run < runs_until_compiled; ++run) forward();
    stream_.value().synchronize();
    replay_ = capture_graph([this] { forward(); });
  }

  Json end_profile() { return std::exchange(layer_times_, nullptr)->spans(); }

 private:
  // The JIT profiles its first runs on a shape, and only then compiles the kernels that stay.
  static constexpr int runs_until_compiled = 3;
  static constexpr int32_t host = HEADROOM_HOST;

  // The stream and the gradient mode belong to the thread, which other sessions may share.
  struct Scope {
    explicit Scope(const std::optional<c10::Stream>& stream, bool searches = false)
        : on_stream(stream) {
      if (stream) searches ? alone.lock() : shared.lock();
    }
    std::unique_lock<std::shared_mutex> alone{allocator_mutex(), std::defer_lock};
    std::shared_lock<std::shared_mutex> shared{allocator_mutex(), std::defer_lock};
    c10::OptionalStreamGuard on_stream;
    c10::NoGradGuard no_gradients;
  };

  bool is_searching() const { return stream_ && !model_.is_compiled && searching_runs_ > 0; }

  void take_inputs(std::span<const HeadroomTensor> tensors, bool may_borrow) {
    const Scope scope{stream_};
    inputs_.resize(tensors.size());
    is_borrowed_.resize(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) take_input(i, tensors[i], may_borrow);
  }

  void take_input(size_t index, const HeadroomTensor& given, bool may_borrow) {
    at::Tensor& input = inputs_[index];
    const c10::ScalarType type = find_type(&TypeName::number, given.type).torch;
    const c10::IntArrayRef shape(given.shape, given.rank);
    const bool fits = input.defined() && input.sizes() == shape && input.scalar_type() == type;
    if (!fits && replay_) throw BadInput("a captured graph cannot take another shape");
    if (!fits) searching_runs_ = runs_until_compiled;
    const bool reorders = model_.channels_last && given.rank == 4;
    const bool borrows = may_borrow && leaves_inputs_alone_ && !reorders &&
                         can_read_in_place(given, stream_ ? stream_->device_index() : host);
    if (fits && input.data_ptr() == given.data && (borrows || replay_)) return;

    const c10::Device device =
        given.device == HEADROOM_HOST
            ? c10::Device(c10::kCPU)
            : c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(given.device));
    const at::Tensor source = at::from_blob(given.data, shape, at::dtype(type).device(device));
    if (!replay_ && (borrows || !fits || is_borrowed_[index])) {
      const auto format =
          reorders ? c10::MemoryFormat::ChannelsLast : c10::MemoryFormat::Contiguous;
      input = borrows ? source : at::empty(shape, at::dtype(type).device(options_.device), format);
      is_borrowed_[index] = borrows;
      if (borrows) return;
    }
    // Copied as it lies and reordered on the GPU, which is far quicker at that than the host.
    input.copy_(source.to(options_.device));
  }

  // LibTorch counts the writes to each tensor.
  int64_t input_writes() const {
    int64_t writes = 0;
    for (const at::Tensor& input : inputs_) writes += input._version();
    return writes;
  }

  void forward() {
    const auto run = [this] { result_ = model_.forward(inputs_); };
    if (!is_searching()) return run();
    run_in_little_memory(run);
    --searching_runs_;
  }

  // LibTorch has one kind of error for all, so only the words tell a mismatch from a failure.
  [[noreturn]] static void refuse_input(const std::exception& error) {
    const std::string cause = cause_of(error);
    for (const char* word : {"xpected", "shape", "size", "dimension", "should be the same"}) {
      if (cause.find(word) != std::string::npos)
        throw BadInput("the model refuses its input: " + cause);
    }
    throw;
  }

  void run_first() {
    try {
      const int64_t writes = input_writes();
      forward();
      // A model may work in place on its inputs, and compiled code would do so uncounted.
      leaves_inputs_alone_ = !model_.is_compiled && input_writes() == writes;
    } catch (const std::exception& error) {
      if (!model_.channels_last || !parameters_.at("channels_last").is_null()) refuse_input(error);
      // Models that call view() on activations cannot run with channels last.
      layout_failure_ = cause_of(error);
      options_.channels_last = false;
      model_ = load_model(options_);
      for (at::Tensor& input : inputs_) input = input.contiguous();
      run_first();
    }
    has_run_ = true;
  }

  Json parameters_;
  std::optional<c10::Stream> stream_;
  ModelOptions options_;
  Model model_;
  std::string layout_failure_;
  int searching_runs_ = 0;
  bool has_run_ = false;
  bool leaves_inputs_alone_ = false;
  std::function<void()> replay_;
  std::vector<at::Tensor> inputs_;
  std::vector<bool> is_borrowed_;
  c10::IValue result_;
  NamedTensors outputs_;
  std::unique_ptr<LayerTimes> layer_times_;
};

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  return headroom::plugin::RuntimeTable<headroom::plugin::TorchSession>::get();
}
