// The TensorRT runtime: an engine on the caller's stream, with its tensors kept on the device.
#include <cstring>
#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "common/cuda_graph.h"
#include "tensorrt/buffer.h"
#include "tensorrt/edition.h"
#include "tensorrt/engine.h"
#include "tensorrt/layers.h"

namespace headroom::plugin {
namespace {

// An input or output. If its size depends on the data, TensorRT asks for its memory while it runs.
struct Binding final : nvinfer1::IOutputAllocator {
  Binding(const nvinfer1::ICudaEngine& engine, const char* tensor)
      : name(tensor),
        type(element_type(engine.getTensorDataType(tensor), tensor)),
        memory(engine.getTensorLocation(tensor) == nvinfer1::TensorLocation::kHOST) {}

  size_t bytes() const { return element_count(shape) * type.bytes; }

  void set_shape(Shape sizes) {
    shape = std::move(sizes);
    strides.resize(shape.size());
    int64_t count = 1;
    for (size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) strides[axis] = count;
  }

  void* reallocateOutputAsync(const char* /*name*/, void* /*current*/, uint64_t size,
                              uint64_t /*alignment*/, cudaStream_t /*stream*/) noexcept override {
    try {
      return memory.reserve(size);
    } catch (const std::exception&) {
      return nullptr;  // TensorRT then fails the inference.
    }
  }

  void notifyShape(const char* /*name*/, const nvinfer1::Dims& dims) noexcept override {
    set_shape(to_shape(dims));
  }

  const char* name;
  ElementType type;
  Buffer memory;            // On the host for a shape tensor, whose values are sizes.
  void* address = nullptr;  // TensorRT uses this: either `memory`, or the caller's buffer.
  Buffer host_copy{true};
  Shape shape;
  Shape strides;
};

const HeadroomStream& gpu_stream(const HeadroomStream* stream) {
  if (stream == nullptr) throw BadInput("TensorRT runs only on a GPU: use --device cuda");
  return *stream;
}

std::optional<int> optional_integer(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<int>());
}

// An execution context with its tensors. Once it is captured, it serves those shapes alone.
class Execution {
 public:
  Execution(const Json& request, const HeadroomStream& stream, const TensorRt& tensorrt,
            const Engine& opened)
      : stream_(stream),
        tensorrt_(tensorrt),
        engine_(opened),
        context_(*engine_.native, request.at("cache").get<std::string>()) {
    check_built_as_asked(request.at("parameters"));
    for (int i = 0; i < engine().getNbIOTensors(); ++i) {
      const char* name = engine().getIOTensorName(i);
      const bool is_input = engine().getTensorIOMode(name) == nvinfer1::TensorIOMode::kINPUT;
      (is_input ? inputs_ : outputs_).emplace_back(engine(), name);
    }
    if (!request.at("profile").get<std::string>().empty()) context_->setProfiler(&timer_.emplace());
  }

  // Nothing is freed under a running inference.
  ~Execution() {
    HeadroomError ignored;
    stream_.synchronize(stream_.handle, &ignored);
  }

  Json describe() const {
    const std::vector<LayerInfo> layers = this->layers();
    const Json precision = usual_precision(layers);
    const bool has_tf32 =
        names_tf32(layers) || (edition().always_takes_tf32 && precision == "float32");
    Json runtime = {{"version", tensorrt_.version},
                    {"device", "cuda:" + std::to_string(stream_.device)},
                    {"precision", precision},
                    // Not every kernel's name tells, so its absence proves nothing.
                    {"tf32", has_tf32 ? Json(true) : Json()},
                    {"threads", nullptr},

                    {"settings", {{"library", tensorrt_.file}, {"edition", edition().name}}}};
    if (edition().caveat != nullptr) runtime["caveat"] = edition().caveat;
    Json& settings = runtime["settings"];
    if (engine().getNbOptimizationProfiles() > 1)
      settings["optimization_profile"] = context_->getOptimizationProfile();
    if (engine_.dla_core) settings["dla_core"] = *engine_.dla_core;
    if (const int64_t count = count_on_dla(layers); count > 0) settings["dla_layer_count"] = count;

    Json inputs = Json::array();
    for (const Binding& input : inputs_) {
      inputs.push_back({{"name", input.name},
                        {"type", input.type.name},
                        {"shape", to_shape(engine().getTensorShape(input.name))},
                        {"example_shape", profile_shape(engine(), input.name, 0,
                                                        nvinfer1::OptProfileSelector::kOPT)}});
    }
    // Timing layers, and learning an output's size, both wait for the GPU, which a graph cannot.
    return {{"runtime", runtime},
            {"inputs", inputs},
            {"can_capture", !timer_ && !sized_by_data_},
            {"captures_several", true}};
  }

  bool is_captured() const { return graph_ != nullptr; }
  bool is_bound_to(std::span<const HeadroomTensor> tensors) const {
    return bound_ &&
           std::ranges::equal(inputs_, tensors, std::bind_front(&Execution::has_sizes_of, this));
  }

  void set_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, false); }
  void bind_inputs(std::span<const HeadroomTensor> tensors) { take_inputs(tensors, true); }

  void enqueue() {
    if (graph_) {
      graph_->launch();
      return;
    }
    if (!bound_) throw BadInput("the engine has no inputs to run on");
    if (timer_) timer_->start_inference();
    if (context_->enqueueV3(cuda_stream())) {
      if (std::exchange(has_new_shapes_, false)) context_.save_kernels();
      return;
    }
    // Only now does TensorRT check a shape tensor's values against the profile.
    const std::string hint = hint_on_sizes();
    const std::string failure = with_logged_errors("TensorRT cannot run the engine" + hint);
    if (hint.empty() || blames_gpu(failure)) throw std::runtime_error(failure);
    throw BadInput(failure);
  }

  std::vector<HeadroomTensor> outputs(bool to_host) {
    std::vector<HeadroomTensor> tensors;
    bool must_wait = to_host;
    for (Binding& output : outputs_) {
      void* data = output.memory.data();
      if (to_host && !output.memory.on_host()) {
        data = output.host_copy.reserve(output.bytes());
        copy_on(stream_, data, output.memory.data(), output.bytes());
      }
      must_wait |= output.memory.on_host();
      tensors.push_back({output.name, output.type.number,
                         to_host || output.memory.on_host() ? HEADROOM_HOST : stream_.device,
                         static_cast<int32_t>(output.shape.size()), output.shape.data(),
                         output.strides.data(), data});
    }
    if (must_wait) wait_for(stream_);
    return tensors;
  }

  void capture() {
    if (sized_by_data_)
      throw std::runtime_error("a CUDA graph cannot hold an output whose size depends on the data");
    // The first run on new shapes does work that cannot be captured.
    enqueue();
    wait_for(stream_);
    graph_ = std::make_unique<CudaGraph>(stream_.handle, [this] { enqueue(); });
  }

  Json end_profile() const { return timer_ ? timer_->spans(layers()) : Json::array(); }

 private:
  const nvinfer1::ICudaEngine& engine() const { return *engine_.native; }
  CUstream cuda_stream() const { return static_cast<CUstream>(stream_.handle); }

  std::vector<LayerInfo> layers() const {
    return inspect_layers(engine(), bound_ ? context_.get() : nullptr);
  }

  // The builder settled these, and the runtime would ignore them.
  void check_built_as_asked(const Json& parameters) const {
    check_tf32(parameters);
    const bool wants_dla = !parameters.at("dla_core").is_null();
    const bool forbids_tf32 = parameters.at("tf32") == false;
    if (!wants_dla && !forbids_tf32) return;
    const std::vector<LayerInfo> layers = this->layers();
    if (forbids_tf32 && names_tf32(layers))
      throw BadInput("tf32 is false, but the engine was built with TF32 kernels; build it without");
    const bool is_detailed = !layers.empty() && !layers[0].type.empty();
    if (wants_dla && is_detailed && count_on_dla(layers) == 0)
      throw BadInput("dla_core is set, but the engine was built with no layer on a DLA");
  }

  std::string hint_on_sizes() const {
    std::string hint;
    for (const Binding& input : inputs_) {
      if (input.memory.on_host())
        hint += std::string(" ('") + input.name + "' holds sizes: give its values with --input)";
    }
    return hint;
  }

  void read_on_host(void* target, const HeadroomTensor& tensor, size_t bytes) const {
    if (tensor.device != HEADROOM_HOST) {
      copy_on(stream_, target, tensor.data, bytes);
      wait_for(stream_);
    } else if (bytes > 0) {
      std::memcpy(target, tensor.data, bytes);
    }
  }

  bool has_sizes_of(const Binding& input, const HeadroomTensor& tensor) const {
    if (tensor.type != input.type.number ||
        !std::ranges::equal(input.shape, std::span(tensor.shape, tensor.rank)))
      return false;
    if (!input.memory.on_host()) return true;
    std::string values(input.bytes(), '\0');
    read_on_host(values.data(), tensor, values.size());
    return std::memcmp(values.data(), input.memory.data(), values.size()) == 0;
  }

  void take_inputs(std::span<const HeadroomTensor> tensors, bool may_borrow) {
    if (tensors.size() != inputs_.size())
      throw BadInput("the model takes " + std::to_string(inputs_.size()) + " input(s)");
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].type != inputs_[i].type.number) {
        throw BadInput(std::string("the input '") + inputs_[i].name + "' must be of type " +
                       inputs_[i].type.name);
      }
    }
    if (!graph_ && !is_bound_to(tensors)) resize(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      Binding& input = inputs_[i];
      if (input.memory.on_host()) continue;
      if (!graph_) {
        const bool borrows = may_borrow && can_read_in_place(tensors[i], stream_.device);
        void* address = borrows ? tensors[i].data : input.memory.data();
        if (address != input.address) set_address(input, address);
      }
      if (input.address != tensors[i].data)
        copy_on(stream_, input.address, tensors[i].data, input.bytes());
    }
  }

  void resize(std::span<const HeadroomTensor> tensors) {
    std::vector<std::pair<const char*, Shape>> shapes;
    for (size_t i = 0; i < tensors.size(); ++i)
      shapes.emplace_back(inputs_[i].name,
                          Shape(tensors[i].shape, tensors[i].shape + tensors[i].rank));
    const int profile = find_profile(engine(), shapes);

    wait_for(stream_);  // A context must not change while it runs.
    bound_ = false;
    if (profile != context_->getOptimizationProfile()) {
      check(context_->setOptimizationProfileAsync(profile, cuda_stream()),
            "TensorRT cannot change the optimization profile");
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      Binding& input = inputs_[i];
      input.set_shape(shapes[i].second);
      check<BadInput>(context_->setInputShape(input.name, to_dims(input.shape)),
                      "TensorRT refuses an input's shape");
      allocate(input);
      if (input.memory.on_host()) read_on_host(input.memory.data(), tensors[i], input.bytes());
    }
    // Or inferShapes would write shape outputs to memory that was sized for other inputs.
    for (const Binding& output : outputs_) context_->setTensorAddress(output.name, nullptr);
    if (context_->inferShapes(0, nullptr) != 0)
      throw BadInput(
          with_logged_errors("the inputs' sizes do not fit the engine" + hint_on_sizes()));
    bind_outputs();
    has_new_shapes_ |= known_shapes_.insert(std::move(shapes)).second;
    bound_ = true;
  }

  void bind_outputs() {
    sized_by_data_ = false;
    for (Binding& output : outputs_) {
      const nvinfer1::Dims dims = context_->getTensorShape(output.name);
      check<BadInput>(dims.nbDims >= 0, "the inputs' sizes do not fit the engine");
      Shape shape = to_shape(dims);
      if (has_open_axis(shape)) {
        sized_by_data_ = true;
        output.set_shape({0});  // Until it has run.
        check(context_->setOutputAllocator(output.name, &output), "TensorRT refuses an allocator");
      } else {
        output.set_shape(std::move(shape));
        allocate(output);
      }
    }
  }

  void allocate(Binding& tensor) { set_address(tensor, tensor.memory.reserve(tensor.bytes())); }

  void set_address(Binding& tensor, void* address) {
    check(context_->setTensorAddress(tensor.name, address), "TensorRT refuses a tensor's memory");
    tensor.address = address;
  }

  // Declared so that each is freed before what it uses.
  const HeadroomStream& stream_;
  const TensorRt& tensorrt_;
  const Engine& engine_;
  std::deque<Binding> inputs_;
  std::deque<Binding> outputs_;
  std::optional<LayerTimer> timer_;
  Context context_;
  std::unique_ptr<CudaGraph> graph_;
  // TensorRT-RTX compiles kernels in the first run on each set of shapes.
  std::set<std::vector<std::pair<const char*, Shape>>> known_shapes_;
  bool has_new_shapes_ = false;
  bool bound_ = false;
  bool sized_by_data_ = false;
};

// A CUDA graph holds its context's state, so each captured shape keeps a context. They share the
// engine's weights. One more context serves all other shapes.
class TensorRtSession {
 public:
  TensorRtSession(const Json& request, const HeadroomStream* stream)
      : request_(request),
        stream_(gpu_stream(stream)),
        tensorrt_(load_tensorrt(request.at("parameters"))),
        engine_(open_engine(tensorrt_, request.at("model"),
                            optional_integer(request.at("parameters").at("dla_core")))),
        current_(&add_execution()) {}

  template <typename Work>
  static void translating_errors(const Work& work) {
    work();
  }

  Json describe() const { return current_->describe(); }
  void set_inputs(std::span<const HeadroomTensor> tensors) { turn_to(tensors).set_inputs(tensors); }
  void bind_inputs(std::span<const HeadroomTensor> tensors) {
    turn_to(tensors).bind_inputs(tensors);
  }
  void enqueue() { current_->enqueue(); }
  std::vector<HeadroomTensor> outputs(bool to_host) { return current_->outputs(to_host); }
  void capture() { current_->capture(); }
  Json end_profile() const { return current_->end_profile(); }

 private:
  Execution& add_execution() {
    return executions_.emplace_back(request_, stream_, tensorrt_, engine_);
  }

  // Only the last can be without a CUDA graph.
  Execution& turn_to(std::span<const HeadroomTensor> tensors) {
    const auto found = std::ranges::find_if(executions_, [&](const Execution& one) {
      return !one.is_captured() || one.is_bound_to(tensors);
    });
    current_ = found != executions_.end() ? &*found : &add_execution();
    return *current_;
  }

  Json request_;
  const HeadroomStream& stream_;
  const TensorRt& tensorrt_;
  Engine engine_;
  std::deque<Execution> executions_;
  Execution* current_;
};

}  // namespace
}  // namespace headroom::plugin

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  return headroom::plugin::RuntimeTable<headroom::plugin::TensorRtSession>::get();
}
