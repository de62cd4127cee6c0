#include "runtime/session.h"

#include "base/json_fields.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(LayerSpan, name, type, on_gpu, start_ns, end_ns, gpu_ns, precision, kernel)

namespace {

std::map<std::string, Quantization> read_quantized(const Json& tensors) {
  std::map<std::string, Quantization> quantized;
  for (const Json& tensor : tensors) {
    Number scale;
    fields::decode(tensor, "scale", scale);
    if (scale > 0.0) quantized[tensor.at("name")] = {*scale, tensor.at("zero_point")};
  }
  return quantized;
}

}  // namespace

SessionInfo read_description(const Json& description) {
  const Json inputs = description.value("inputs", Json::array());
  SessionInfo info{description.at("runtime"),
                   {},
                   description.value("can_capture", false),
                   read_quantized(inputs),
                   read_quantized(description.value("outputs", Json::array()))};
  info.captures_several = description.value("captures_several", false);
  for (const Json& input : inputs) {
    TensorSpec& spec = info.inputs.emplace_back();
    spec.name = input.at("name");
    const auto type = data_type_named(input.at("type").get<std::string>());
    if (!type) {
      throw InputError("the model's input '{}' is {}, which Headroom cannot feed", spec.name,
                       input["type"].get<std::string>());
    }
    spec.type = *type;
    fields::decode(input, "shape", spec.shape);
    fields::decode(input, "example_shape", spec.example_shape);
    fields::decode(input, "axis_names", spec.axis_names);
    spec.axis_names.resize(spec.axis_names.empty() ? 0 : spec.shape.value_or(Shape()).size());
  }
  return info;
}

}  // namespace headroom
