#include <cmath>

#include "runtime/model.h"

namespace headroom {
namespace {

class QuantizedSession final : public Session {
 public:
  QuantizedSession(std::unique_ptr<Session> inner, SessionInfo stored)
      : inner_(std::move(inner)), stored_(std::move(stored)) {}

  SessionInfo describe() override {
    SessionInfo info = inner_->describe();
    for (TensorSpec& input : info.inputs) {
      if (info.quantized_inputs.contains(input.name)) input.type = DataType::float32;
    }
    return info;
  }

  bool takes_device_tensors() const override {
    return stored_.quantized_inputs.empty() && inner_->takes_device_tensors();
  }

  void set_inputs(std::span<const Tensor> inputs) override {
    inputs_.assign(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorSpec& spec = stored_.inputs.at(i);
      if (!stored_.quantized_inputs.contains(spec.name)) continue;
      const auto [scale, zero_point] = stored_.quantized_inputs[spec.name];
      inputs_[i] = Tensor::allocate(spec.name, spec.type, inputs[i].shape);
      for (int64_t at = 0, count = inputs[i].size(); at < count; ++at)
        inputs_[i].set(at, std::round(inputs[i].get(at) / scale) + zero_point);
    }
    inner_->set_inputs(inputs_);
  }

  std::vector<Tensor> fetch_outputs() override {
    std::vector<Tensor> outputs = inner_->fetch_outputs();
    for (Tensor& output : outputs) {
      if (!stored_.quantized_outputs.contains(output.name)) continue;
      const auto [scale, zero_point] = stored_.quantized_outputs[output.name];
      output = output.copy_as(DataType::float32);
      for (int64_t at = 0, count = output.size(); at < count; ++at)
        output.set(at, scale * (output.get(at) - zero_point));
    }
    return outputs;
  }

  std::vector<Tensor> output_views() override { return fetch_outputs(); }
  void enqueue() override { inner_->enqueue(); }
  void capture() override { inner_->capture(); }
  std::vector<LayerSpan> end_profile() override { return inner_->end_profile(); }
  pid_t process() const override { return inner_->process(); }
  int64_t overhead_ns() const override { return inner_->overhead_ns(); }

 private:
  std::unique_ptr<Session> inner_;
  SessionInfo stored_;
  // A copy may still be reading them when `set_inputs` returns.
  std::vector<Tensor> inputs_;
};

}  // namespace

std::unique_ptr<Session> hide_quantization(std::unique_ptr<Session> session) {
  SessionInfo info = session->describe();
  if (info.quantized_inputs.empty() && info.quantized_outputs.empty()) return session;
  return std::make_unique<QuantizedSession>(std::move(session), std::move(info));
}

}  // namespace headroom
