// The TVM plug-in: Relax's virtual machine on the CPU, or on the caller's CUDA stream.
#include <sched.h>

#include <chrono>
#include <cstring>
#include <memory>

#include "common/cuda_graph.h"
#include "tvm/model.h"
#include "tvm/storage.h"
#include "tvm/types.h"

namespace headroom::plugin::tvm {
namespace {

using Shape = std::vector<int64_t>;

size_t byte_count(const DLTensor& tensor) {
  size_t bytes = tensor.dtype.bits / 8;
  for (int axis = 0; axis < tensor.ndim; ++axis) bytes *= tensor.shape[axis];
  return bytes;
}

Shape shape_of(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }

// TVM has a pool for each calling thread. Left alone it takes half the cores, and pins itself to
// the first ones whatever the process is allowed. Returns how many it will use.
int64_t use_threads(int count) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<Value> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.emplace_back(std::to_string(core));
  }
  // The pool gets a thread for each entry.
  for (size_t i = 0; std::ssize(cores) < count; ++i) cores.push_back(Value(cores[i]));
  constexpr int share_these_cores = -3;
  Value::global("runtime.config_threadpool")(share_these_cores, count,
                                             Value::global("ffi.Array").call(cores));
  return Value::global("runtime.NumThreads")().integer();
}

void check_input(const Json& expected, const ElementType& type, const Shape& shape) {
  const std::string input = "the input '" + expected.at("name").get<std::string>() + "' ";
  if (const std::string wanted = expected.at("type"); wanted != type.name)
    throw BadInput(input + "must be " + wanted + ", not " + std::string(type.name));
  const Shape wanted = expected.value("shape", shape);
  const auto fits = [](int64_t size, int64_t given) { return size < 0 || size == given; };
  if (!std::ranges::equal(wanted, shape, fits)) {
    throw BadInput(input + "was compiled for the shape " + Json(wanted).dump() + ", not " +
                   Json(shape).dump());
  }
}

void flatten(const Value& value, std::vector<Value>& leaves) {
  if (!value.is(kTVMFFIArray)) {
    leaves.push_back(value);
    return;
  }
  static const auto& size = *new Value(Value::global("ffi.ArraySize"));
  static const auto& item = *new Value(Value::global("ffi.ArrayGetItem"));
  for (int64_t i = 0, count = size(value).integer(); i < count; ++i)
    flatten(item(value, i), leaves);
}

class TvmSession {
 public:
  TvmSession(const Json& request, const HeadroomStream* stream)
      : stream_(stream), model_(load_model(request, stream)) {
    inputs_.resize(model_.metadata.at("inputs").size());
    if (stream == nullptr) {
      threads_ = use_threads(request.at("parameters").at("threads"));
      pool_threads = threads_;
    }
    if (!request.at("profile").get<std::string>().empty()) time_layers();
  }

  template <typename Work>
  static void translating_errors(const Work& work) {
    try {
      work();
    } catch (const std::runtime_error& error) {
      // Axes that must agree, between inputs, are checked by the model itself.
      if (std::strstr(error.what(), "ErrorContext(fn=main, loc=param") != nullptr)
        throw BadInput(error.what());
      throw;
    }
  }

  Json describe() const {
    Json runtime = {
        {"version", model_.runtime.version},
        {"device", stream_ != nullptr ? "cuda:" + std::to_string(stream_->device) : "cpu"},
        {"threads", stream_ != nullptr ? Json() : Json(threads_)},
        {"settings", {{"library", model_.runtime.file}}}};
    if (model_.metadata.contains("target")) {
      runtime["tf32"] = false;
      runtime["settings"]["target"] = model_.metadata["target"].dump();
    }
    return {{"runtime", runtime},
            {"can_capture", stream_ != nullptr},
            {"inputs", model_.metadata.at("inputs")}};
  }

  void set_inputs(std::span<const HeadroomTensor> tensors) {
    if (tensors.size() != inputs_.size())
      throw BadInput("the model takes " + std::to_string(inputs_.size()) + " input(s)");
    for (size_t i = 0; i < tensors.size(); ++i) {
      const HeadroomTensor& given = tensors[i];
      const Shape shape(given.shape, given.shape + given.rank);
      const ElementType& type = type_of(given.type);
      check_input(model_.metadata.at("inputs")[i], type, shape);
      if (!inputs_[i].is(kTVMFFITensor) || shape_of(inputs_[i].tensor()) != shape) {
        if (graph_) throw BadInput("a captured graph cannot take another shape");
        inputs_[i] = allocate(shape, type.dlpack);
      }
      const DLTensor& target = inputs_[i].tensor();
      if (stream_ != nullptr) {
        copy_on(*stream_, target.data, given.data, byte_count(target));
      } else if (given.device != HEADROOM_HOST) {
        throw BadInput("a session on the CPU cannot take a tensor from the GPU");
      } else if (byte_count(target) > 0) {
        std::memcpy(target.data, given.data, byte_count(target));
      }
    }
  }

  void enqueue() {
    if (graph_) {
      graph_->launch();
      return;
    }
    // Both belong to the thread, which may have served another session since.
    if (stream_ != nullptr) {
      use_stream(stream_->device, stream_->handle);
    } else if (pool_threads != threads_) {
      pool_threads = use_threads(static_cast<int>(threads_));
    }
    result_ = {};
    result_ = storage_.call(model_.main, inputs_);
  }

  std::vector<HeadroomTensor> outputs(bool to_host) {
    std::vector<Value> values;
    flatten(result_, values);
    outputs_.resize(values.size());
    const Json names = model_.metadata.value("outputs", Json::array());
    std::vector<HeadroomTensor> tensors;
    for (size_t i = 0; i < values.size(); ++i) {
      outputs_[i].name =
          i < names.size() ? names[i].get<std::string>() : "output_" + std::to_string(i);
      tensors.push_back(expose(values[i], to_host, outputs_[i]));
    }
    if (stream_ != nullptr && to_host) wait_for(*stream_);
    return tensors;
  }

  void capture() {
    if (stream_ == nullptr) throw BadInput("only a session on a GPU can be captured");
    // Nothing may be allocated or loaded while capturing.
    for (int run = 0; run < Storage::settling_runs; ++run) enqueue();
    wait_for(*stream_);
    graph_ = std::make_unique<CudaGraph>(stream_->handle, [this] { enqueue(); });
    graph_->launch();
  }

  Json end_profile() {
    timing_layers_ = false;
    return std::exchange(spans_, Json::array());
  }

 private:
  // What a HeadroomTensor points into.
  struct Output {
    std::string name;
    Shape shape;
    Shape strides;
    std::vector<int64_t> host_copy;
  };

  Value allocate(const Shape& shape, DLDataType type) const {
    const DLDevice device =
        stream_ != nullptr ? DLDevice{kDLCUDA, stream_->device} : DLDevice{kDLCPU, 0};
    const Value sizes =
        Value::global("ffi.Shape").call(std::vector<Value>(shape.begin(), shape.end()));
    return Value::global("runtime.TVMTensorAllocWithScope")(sizes, type, device, Value());
  }

  HeadroomTensor expose(const Value& value, bool to_host, Output& output) const {
    HeadroomTensor exposed{
        output.name.c_str(), type_of("int64").onnx, HEADROOM_HOST, 0, {}, {}, {}};
    if (value.is(kTVMFFITensor)) {
      const DLTensor& tensor = value.tensor();
      output.shape = shape_of(tensor);
      exposed.type = type_of(tensor.dtype).onnx;
      exposed.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
      if (tensor.device.device_type == kDLCUDA && to_host) {
        output.host_copy.resize(byte_count(tensor) / sizeof(int64_t) + 1);
        copy_on(*stream_, output.host_copy.data(), exposed.data, byte_count(tensor));
        exposed.data = output.host_copy.data();
      } else if (tensor.device.device_type == kDLCUDA) {
        exposed.device = tensor.device.device_id;
      }
    } else if (value.is(kTVMFFIShape) || value.is(kTVMFFIInt)) {
      // Relax keeps what ONNX's Shape gives apart from tensors.
      output.host_copy = value.is(kTVMFFIInt) ? Shape{value.integer()} : value.shape();
      output.shape = value.is(kTVMFFIInt) ? Shape{} : Shape{std::ssize(output.host_copy)};
      exposed.data = output.host_copy.data();
    } else {
      throw std::runtime_error("the output '" + output.name + "' is not a tensor");
    }
    output.strides.resize(output.shape.size());
    int64_t count = 1;
    for (size_t axis = output.shape.size(); axis-- > 0; count *= output.shape[axis])
      output.strides[axis] = count;
    exposed.rank = static_cast<int32_t>(output.shape.size());
    exposed.shape = output.shape.data();
    exposed.strides = output.strides.data();
    return exposed;
  }

  // The machine calls back before and after each of its calls, with its name and which it is.
  void time_layers() {
    timing_layers_ = true;
    model_.machine.member("set_instrument")(Value::function([this](auto arguments) {
      const std::string name = Value::copy_of(arguments[1]).text();
      if (!timing_layers_ || name.starts_with("vm.builtin.") || name.starts_with("shape_func"))
        return Value(0);
      const int64_t now_ns =
          std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
      if (arguments[2].v_int64 != 0) {
        spans_.push_back({{"name", name},
                          {"type", name.substr(0, name.find_last_not_of("0123456789") + 1)},
                          {"on_gpu", stream_ != nullptr},
                          {"start_ns", now_ns}});
      }
      spans_.back()["end_ns"] = now_ns;
      return Value(0);
    }));
  }

  static inline thread_local int64_t pool_threads = 0;

  const HeadroomStream* stream_;
  int64_t threads_ = 0;
  bool timing_layers_ = false;
  Json spans_ = Json::array();

  // Declared so that the graph goes before the memory that it uses.
  Model model_;
  Storage storage_;
  std::vector<Value> inputs_;
  Value result_;
  std::vector<Output> outputs_;
  std::unique_ptr<CudaGraph> graph_;
};

}  // namespace
}  // namespace headroom::plugin::tvm

HEADROOM_EXPORT const HeadroomRuntimeApi* headroom_runtime_plugin() {
  return headroom::plugin::RuntimeTable<headroom::plugin::tvm::TvmSession>::get();
}
