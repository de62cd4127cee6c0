#include "base/plugin.h"
#include "headroom/runtime_plugin.h"
#include "runtime/model.h"

namespace headroom {
namespace {

constexpr uint32_t abi_before_bind = 1;

bool overlap(const Tensor& a, const Tensor& b) {
  return std::less()(a.data, b.data + b.byte_size()) && std::less()(b.data, a.data + a.byte_size());
}

class PluginSession final : public Session {
 public:
  PluginSession(const fs::path& plugin, const std::string& file, const Json& request,
                const Stream& stream, std::vector<TensorSpec> known_inputs)
      : api_(*static_cast<const HeadroomRuntimeApi*>(load_plugin_file(
            plugin, "headroom_runtime_plugin", HEADROOM_RUNTIME_ABI, abi_before_bind))),
        can_bind_(api_.abi_version > abi_before_bind && api_.bind != nullptr),
        on_gpu_(stream.device().is_cuda()),
        known_inputs_(std::move(known_inputs)) {
    void* opened = nullptr;
    call_plugin(api_.open, file.c_str(), dump_json(request).c_str(), stream.native(), &opened);
    handle_ = std::shared_ptr<void>(opened, api_.close);
  }

  SessionInfo describe() override {
    const char* text = nullptr;
    call_plugin(api_.describe, handle_.get(), &text);
    SessionInfo info = read_description(Json::parse(text));
    if (info.inputs.empty()) info.inputs = known_inputs_;
    return info;
  }

  bool takes_device_tensors() const override { return on_gpu_; }

  void set_inputs(std::span<const Tensor> inputs) override {
    pass_inputs(api_.set_inputs, inputs);
    bound_.clear();
  }

  void bind_inputs(std::span<const Tensor> inputs) override {
    if (!can_bind_ || need_a_copy(inputs)) return set_inputs(inputs);
    pass_inputs(api_.bind, inputs);
    bound_.assign(inputs.begin(), inputs.end());
    for (Tensor& view : bound_) view.owner.reset();
  }

  void enqueue() override { call_plugin(api_.enqueue, handle_.get()); }

  std::vector<Tensor> fetch_outputs() override {
    std::vector<Tensor> outputs = views(true);
    for (Tensor& output : outputs) output = output.copy_as(output.type);
    return outputs;
  }

  std::vector<Tensor> output_views() override {
    std::vector<Tensor> outputs = views(false);
    // A graph may hand on one of its inputs, whose buffer the caller is then free to release.
    const auto can_stay = [&](const Tensor& output) {
      const auto shares = [&](const Tensor& input) { return overlap(output, input); };
      return output.is_contiguous() && none_of(bound_, shares);
    };
    if (all_of(outputs, can_stay)) return outputs;
    return fetch_outputs();
  }

  void capture() override {
    call_plugin(api_.capture, handle_.get());
    captured_ = bound_;
  }

  std::vector<LayerSpan> end_profile() override {
    const char* text = nullptr;
    call_plugin(api_.end_profile, handle_.get(), &text);
    return Json::parse(text);
  }

 private:
  // A run overwrites the session's own outputs, and a captured graph needs a buffer for each input.
  bool need_a_copy(std::span<const Tensor> inputs) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto shares = [&](const Tensor& other) { return overlap(inputs[i], other); };
      if (inputs[i].owner == handle_ || any_of(inputs.first(i), shares)) return true;
    }
    return false;
  }

  void pass_inputs(decltype(HeadroomRuntimeApi::bind) entry, std::span<const Tensor> inputs) {
    passed_.clear();
    for (const Tensor& input : inputs) {
      ensure(input.is_contiguous(), "contiguous inputs");
      ensure(on_gpu_ || !input.device.is_cuda(), "inputs on the host for a session on the CPU");
      for (size_t i = 0; i < std::min(passed_.size(), captured_.size()); ++i) {
        ensure(inputs[i].data == captured_[i].data || !overlap(input, captured_[i]),
               "no input in a captured buffer that another input is copied over");
      }
      passed_.push_back({input.name.c_str(), static_cast<int32_t>(input.type),
                         input.device.is_cuda() ? input.device.index : HEADROOM_HOST,
                         static_cast<int32_t>(input.shape.size()), input.shape.data(),
                         input.strides.data(), input.data});
    }
    call_plugin(entry, handle_.get(), passed_.data(), passed_.size());
  }

  std::vector<Tensor> views(bool on_host) {
    const HeadroomTensor* first = nullptr;
    size_t count = 0;
    call_plugin(api_.get_outputs, handle_.get(), on_host ? 1 : 0, &first, &count);
    std::vector<Tensor> outputs;
    for (const HeadroomTensor& view : std::span(first, count)) {
      outputs.push_back(
          {view.name, data_type_numbered(view.type).value(),
           Shape(view.shape, view.shape + view.rank), Shape(view.strides, view.strides + view.rank),
           view.device == HEADROOM_HOST ? Device() : Device{Device::Kind::cuda, view.device},
           static_cast<std::byte*>(view.data), handle_});
    }
    return outputs;
  }

  const HeadroomRuntimeApi& api_;
  bool can_bind_;
  bool on_gpu_;
  std::vector<TensorSpec> known_inputs_;
  std::vector<HeadroomTensor> passed_;
  // These are views without their owners, since sessions that feed each other would never close.
  std::vector<Tensor> bound_;
  std::vector<Tensor> captured_;
  std::shared_ptr<void> handle_;
};

}  // namespace

std::unique_ptr<Session> open_plugin_session(const fs::path& plugin, const std::string& file,
                                             const Json& request, const Stream& stream,
                                             std::vector<TensorSpec> known_inputs) {
  return std::make_unique<PluginSession>(plugin, file, request, stream, std::move(known_inputs));
}

}  // namespace headroom
