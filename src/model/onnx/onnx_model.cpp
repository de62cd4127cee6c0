// The field numbers are those of onnx.proto.
#include "model/onnx/onnx_model.h"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_writer.hpp>

#include "base/mapping.h"
#include "base/text.h"
#include "model/onnx/onnx.h"
#include "model/onnx/protobuf.h"

namespace headroom {
namespace {

// Lists of sizes and indices fit in this, and a longer list holds weights.
constexpr size_t small_list_bytes = 4096;

std::string standard_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : std::string(domain);
}

class ModelLoader {
 public:
  ModelLoader(const fs::path& path, bool needs_weights)
      : folder_(fs::absolute(path).parent_path()),
        file_(new Mapping(Mapping::read_only(path))),
        needs_weights_(needs_weights) {}

  OnnxModel load() {
    OnnxModel model;
    for_each_field(file_->view(), [&](const ProtoField& field) {
      model.has_functions |= field.number == 25;
      switch (field.number) {
        case 1: model.ir_version = field.integer; break;
        case 7: model.graph = load_body(field.bytes); break;
        case 8:
          model.opsets[standard_domain(text_field(field.bytes, 1))] =
              find_field(field.bytes, 2).value_or(ProtoField()).integer;
          break;
        default: model.rest += field.whole;
      }
    });
    return model;
  }

 private:
  OnnxBody load_body(std::string_view message) {
    OnnxBody body;
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.number) {
        case 1: body.nodes.push_back(load_node(field.bytes)); break;
        case 5: body.initializers.push_back(load_tensor(field.bytes)); break;
        case 11: body.inputs.push_back(OnnxValue::decode(field.bytes)); break;
        case 12: body.outputs.push_back(OnnxValue::decode(field.bytes)); break;
        case 13: body.declared.push_back(OnnxValue::decode(field.bytes)); break;
        default: body.rest += field.whole;
      }
    });
    return body;
  }

  OnnxNode load_node(std::string_view message) {
    OnnxNode node;
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.number) {
        case 1: node.inputs.emplace_back(field.bytes); break;
        case 2: node.outputs.emplace_back(field.bytes); break;
        case 3: node.name = field.bytes; break;
        case 4: node.type = field.bytes; break;
        case 5: node.attributes.push_back(load_attribute(field.bytes)); break;
        case 7: node.domain = standard_domain(field.bytes); break;
        default: node.rest += field.whole;
      }
    });
    return node;
  }

  OnnxAttribute load_attribute(std::string_view message) {
    OnnxAttribute attribute;
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.number) {
        case 1: attribute.name = field.bytes; break;
        case 5: attribute.tensor = load_tensor(field.bytes); break;
        case 6: attribute.bodies = {load_body(field.bytes)}; break;
        default: attribute.rest += field.whole;
      }
    });
    return attribute;
  }

  OnnxTensor load_tensor(std::string_view message) {
    OnnxTensor tensor{.name = "", .owner = file_};
    std::map<std::string, std::string> external;
    std::string_view first_floats;
    std::string later_floats;
    bool is_external = false;
    for_each_field(message, [&](const ProtoField& field) {
      switch (field.number) {
        case 1: field.append_integers(tensor.shape); break;
        case 2: tensor.type = field.integer; break;
        case 4:
          if (first_floats.empty()) {
            first_floats = field.bytes;
          } else {
            later_floats += field.bytes;
          }
          break;
        case 8: tensor.name = field.bytes; break;
        case 9: tensor.data = field.bytes; break;
        case 13: external[text_field(field.bytes, 1)] = text_field(field.bytes, 2); break;
        case 14: is_external = field.integer == 1; break;
        default:
          if (needs_weights_ || field.whole.size() <= small_list_bytes) tensor.rest += field.whole;
      }
    });
    // A packed list of floats has the layout of raw data, so it can stay in the file.
    if (!first_floats.empty()) tensor.data = first_floats;
    if (!later_floats.empty()) tensor.set_data(later_floats.insert(0, first_floats));
    if (!needs_weights_) return tensor;
    if (is_external) map_external(external, tensor);
    if (tensor.type == onnx_float32 &&
        tensor.data.size() != element_count(tensor.shape) * sizeof(float)) {
      throw InputError("its tensor '{}' is {}, and holds {} bytes", tensor.name,
                       to_string(tensor.shape), tensor.data.size());
    }
    return tensor;
  }

  void map_external(std::map<std::string, std::string>& entries, OnnxTensor& tensor) {
    tensor.file = (folder_ / entries["location"]).lexically_normal();
    auto& mapping = external_files_[tensor.file];
    if (!mapping) mapping.reset(new Mapping(Mapping::read_only(tensor.file)));
    tensor.owner = mapping;
    tensor.offset = parse_integer(entries["offset"]).value_or(0);
    if (tensor.offset < 0 || std::cmp_greater(tensor.offset, mapping->view().size()))
      throw InputError("its tensor '{}' lies outside its file", tensor.name);
    // The length is optional, and several tensors may still share the file.
    const auto type = data_type_numbered(tensor.type);
    const size_t usual = type ? element_count(tensor.shape) * size_of(*type) : std::string::npos;
    tensor.data =
        mapping->view().substr(tensor.offset, parse_integer(entries["length"]).value_or(usual));
  }

  fs::path folder_;
  std::shared_ptr<const Mapping> file_;
  bool needs_weights_;
  std::map<fs::path, std::shared_ptr<const Mapping>> external_files_;
};

// These are the numbers of AttributeProto.AttributeType.
enum class AttributeKind { integer = 2, text = 3, tensor = 4 };

OnnxAttribute attribute_of_kind(std::string name, AttributeKind kind, std::string fields = {}) {
  protozero::pbf_writer(fields).add_enum(20, static_cast<int32_t>(kind));
  return {.name = std::move(name), .bodies = {}, .rest = std::move(fields)};
}

OnnxModel load_model_file(const fs::path& path, bool needs_weights) {
  // This also bounds how deep graphs nest, and keeps external data inside the model's folder.
  const OnnxGraph summary = read_onnx(path);
  if (needs_weights) check_external_data(summary, path);
  try {
    return ModelLoader(path, needs_weights).load();
  } catch (const InputError& error) {
    throw InputError("cannot use {} as an ONNX model: {}", path.string(), error.what());
  }
}

}  // namespace

void OnnxTensor::set_data(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  data = *kept;
  owner = kept;
  file.clear();
}

OnnxValue OnnxValue::decode(std::string_view value_info) {
  OnnxValue value;
  for_each_field(value_info, [&](const ProtoField& field) {
    const auto tensor = field.number == 2 ? find_field(field.bytes, 1) : std::nullopt;
    const auto type = tensor ? find_field(tensor->bytes, 1) : std::nullopt;
    if (field.number == 1) {
      value.name = field.bytes;
    } else if (type && type->integer > 0) {
      value.type = type->integer;
      value.shape = find_field(tensor->bytes, 2).value_or(ProtoField()).whole;
    } else {
      value.rest += field.whole;
    }
  });
  return value;
}

TensorSpec OnnxValue::spec() const {
  TensorSpec spec{name, data_type_numbered(type).value_or(DataType::float32)};
  if (shape.empty()) return spec;
  Shape& sizes = spec.shape.emplace();
  for_each_field(text_field(shape, 2), [&](const ProtoField& axis) {
    const auto size = find_field(axis.bytes, 1);
    sizes.push_back(size && size->integer >= 0 ? size->integer : dynamic_axis);
    spec.axis_names.push_back(text_field(axis.bytes, 2));
  });
  return spec;
}

OnnxAttribute OnnxAttribute::of_integer(std::string name, int64_t value) {
  std::string fields;
  protozero::pbf_writer(fields).add_int64(3, value);
  return attribute_of_kind(std::move(name), AttributeKind::integer, std::move(fields));
}

OnnxAttribute OnnxAttribute::of_text(std::string name, std::string_view value) {
  std::string fields;
  protozero::pbf_writer(fields).add_string(4, value.data(), value.size());
  return attribute_of_kind(std::move(name), AttributeKind::text, std::move(fields));
}

OnnxAttribute OnnxAttribute::of_tensor(std::string name, OnnxTensor value) {
  OnnxAttribute attribute = attribute_of_kind(std::move(name), AttributeKind::tensor);
  attribute.tensor = std::move(value);
  return attribute;
}

std::vector<int64_t> OnnxAttribute::integers() const {
  std::vector<int64_t> values;
  for_each_field(rest, [&](const ProtoField& field) {
    if (field.number == 3 || field.number == 8) field.append_integers(values);
  });
  return values;
}

std::vector<float> OnnxAttribute::floats() const {
  std::string bytes;
  for_each_field(rest, [&](const ProtoField& field) {
    if (field.number == 2 || field.number == 7) bytes += field.bytes;
  });
  std::vector<float> values(bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  return values;
}

const OnnxAttribute* OnnxNode::find(std::string_view attribute) const {
  return find_in(attributes, attribute, &OnnxAttribute::name);
}

Shape OnnxNode::integers(std::string_view attribute, Shape usual) const {
  const OnnxAttribute* found = find(attribute);
  Shape values = found != nullptr ? found->integers() : Shape();
  if (values.empty()) return usual;
  for (int64_t& value : values) value = std::clamp<int64_t>(value, -INT32_MAX, INT32_MAX);
  return values;
}

int64_t OnnxNode::integer(std::string_view attribute, int64_t usual) const {
  return integers(attribute, {usual})[0];
}

std::string OnnxNode::text(std::string_view attribute) const {
  constexpr size_t most_bytes = 256;
  const OnnxAttribute* found = find(attribute);
  return found != nullptr ? text_field(found->rest, 4).substr(0, most_bytes) : "";
}

void OnnxNode::set(OnnxAttribute attribute) {
  std::erase_if(attributes, [&](const OnnxAttribute& old) { return old.name == attribute.name; });
  attributes.push_back(std::move(attribute));
}

OnnxModel load_onnx_model(const fs::path& path) { return load_model_file(path, true); }

OnnxBody load_onnx_structure(const fs::path& path) { return load_model_file(path, false).graph; }

}  // namespace headroom
