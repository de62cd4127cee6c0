#include "runtime/plugin_session.h"

#include "base/plugin.h"
#include "headroom/runtime_plugin.h"

namespace headroom {
namespace {

class PluginSession final : public Session {
 public:
  PluginSession(const fs::path& plugin, const std::string& file, const Json& request,
                const Stream& stream, std::vector<TensorSpec> known_inputs)
      : api_(*static_cast<const HeadroomRuntimeApi*>(
            load_plugin_file(plugin, "headroom_runtime_plugin", HEADROOM_RUNTIME_ABI))),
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

  void set_inputs(std::span<const Tensor> inputs) override {
    std::vector<HeadroomTensor> tensors;
    for (const Tensor& input : inputs) {
      ensure(input.is_contiguous(), "contiguous inputs");
      tensors.push_back({input.name.c_str(), static_cast<int32_t>(input.type),
                         input.device.is_cuda() ? input.device.index : HEADROOM_HOST,
                         static_cast<int32_t>(input.shape.size()), input.shape.data(),
                         input.strides.data(), input.data});
    }
    call_plugin(api_.set_inputs, handle_.get(), tensors.data(), tensors.size());
  }

  void enqueue() override { call_plugin(api_.enqueue, handle_.get()); }

  std::vector<Tensor> fetch_outputs() override {
    std::vector<Tensor> outputs = views(true);
    for (Tensor& output : outputs) output = output.copy_as(output.type);
    return outputs;
  }

  std::vector<Tensor> output_views() override { return views(false); }

  void capture() override { call_plugin(api_.capture, handle_.get()); }

  std::vector<LayerSpan> end_profile() override {
    const char* text = nullptr;
    call_plugin(api_.end_profile, handle_.get(), &text);
    return Json::parse(text);
  }

 private:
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
  std::vector<TensorSpec> known_inputs_;
  std::shared_ptr<void> handle_;
};

}  // namespace

std::unique_ptr<Session> open_plugin_session(const fs::path& plugin, const std::string& file,
                                             const Json& request, const Stream& stream,
                                             std::vector<TensorSpec> known_inputs) {
  return std::make_unique<PluginSession>(plugin, file, request, stream, std::move(known_inputs));
}

}  // namespace headroom
