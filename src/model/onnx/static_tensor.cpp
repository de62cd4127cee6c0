// The field numbers are those of onnx.proto.
#include "model/onnx/static_tensor.h"

#include "model/onnx/protobuf.h"

namespace headroom {
namespace {

bool is_sane(const Shape& shape) {
  return shape.size() <= max_rank &&
         all_of(shape, [](int64_t size) { return size >= 0 && size <= max_axis_size; });
}

void append_raw(std::string_view bytes, DataType type, std::vector<double>& elements) {
  for (size_t at = 0; at + size_of(type) <= bytes.size(); at += size_of(type))
    elements.push_back(load_element(type, reinterpret_cast<const std::byte*>(bytes.data() + at)));
}

}  // namespace

double StaticTensor::size() const {
  double count = 1;
  for (const int64_t axis : shape.value()) count *= static_cast<double>(axis);
  return count;
}

StaticTensor to_static(const OnnxTensor& constant) {
  if (!is_sane(constant.shape))
    throw InputError("the model's tensor '{}' has an impossible shape", constant.name);
  StaticTensor value{constant.type, constant.shape};
  const auto type = data_type_numbered(value.type);
  if (!type || value.size() > max_kept_elements) return value;
  std::vector<double> elements;
  append_raw(constant.data, *type, elements);
  Shape integers;
  for_each_field(constant.rest, [&](const ProtoField& field) {
    if (field.number == 10) append_raw(field.bytes, DataType::float64, elements);
    if ((field.number == 5 || field.number == 7) && !is_floating(*type))
      field.append_integers(integers);
  });
  append(elements, integers);
  if (static_cast<double>(elements.size()) == value.size()) value.elements = std::move(elements);
  return value;
}

StaticTensor to_static(const OnnxValue& declared) {
  const std::optional<Shape> shape = declared.spec().shape;
  return {declared.type, shape && is_sane(*shape) ? shape : std::nullopt};
}

std::optional<StaticTensor> to_static(const OnnxAttribute& attribute) {
  if (attribute.tensor) return to_static(*attribute.tensor);
  const std::vector<float> floats = attribute.floats();
  if (floats.empty()) return {};
  return {
      {onnx_float32, Shape{std::ssize(floats)}, std::vector<double>(floats.begin(), floats.end())}};
}

int bits_of_type(int64_t type) {
  if (const auto known = data_type_numbered(type)) return static_cast<int>(8 * size_of(*known));
  // 17 to 20 are the kinds of FP8, and 21 to 23 those of four bits.
  return type >= 17 && type <= 20 ? 8 : type >= 21 && type <= 23 ? 4 : 32;
}

bool is_float_type(int64_t type) {
  const auto known = data_type_numbered(type);
  return known && is_floating(*known);
}

}  // namespace headroom
