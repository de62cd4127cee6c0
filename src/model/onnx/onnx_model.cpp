// The field numbers are those of onnx.proto.
#include "model/onnx/onnx_model.h"

#include <algorithm>
#include <cstring>

#include "base/mapping.h"
#include "base/text.h"
#include "model/onnx/onnx.h"
#include "model/onnx/wire.h"
#include "model/onnx/wire_writer.h"

namespace headroom {
namespace {

std::string standard_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : std::string(domain);
}

OnnxValue load_value(std::string_view message) {
  OnnxValue value;
  for_each_field(message, [&](const WireField& field) {
    const auto tensor = field.number == 2 ? find_field(field.bytes, 1) : std::nullopt;
    const auto type = tensor ? find_field(tensor->bytes, 1) : std::nullopt;
    if (field.number == 1) {
      value.name = field.bytes;
    } else if (type && type->integer > 0) {
      value.type = type->integer;
      value.shape = find_field(tensor->bytes, 2).value_or(WireField()).whole;
    } else {
      value.rest += field.whole;
    }
  });
  return value;
}

class ModelLoader {
 public:
  explicit ModelLoader(const fs::path& path)
      : folder_(fs::absolute(path).parent_path()), file_(new Mapping(Mapping::read_only(path))) {}

  OnnxModel load() {
    OnnxModel model;
    for_each_field(file_->view(), [&](const WireField& field) {
      model.has_functions |= field.number == 25;
      switch (field.number) {
        case 1: model.ir_version = field.integer; break;
        case 7: model.graph = load_body(field.bytes); break;
        case 8:
          model.opsets[standard_domain(text_field(field.bytes, 1))] =
              find_field(field.bytes, 2).value_or(WireField()).integer;
          break;
        default: model.rest += field.whole;
      }
    });
    return model;
  }

 private:
  OnnxBody load_body(std::string_view message) {
    OnnxBody body;
    for_each_field(message, [&](const WireField& field) {
      switch (field.number) {
        case 1: body.nodes.push_back(load_node(field.bytes)); break;
        case 5: body.initializers.push_back(load_tensor(field.bytes)); break;
        case 11: body.inputs.push_back(load_value(field.bytes)); break;
        case 12: body.outputs.push_back(load_value(field.bytes)); break;
        case 13: body.declared.push_back(load_value(field.bytes)); break;
        default: body.rest += field.whole;
      }
    });
    return body;
  }

  OnnxNode load_node(std::string_view message) {
    OnnxNode node;
    for_each_field(message, [&](const WireField& field) {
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
    for_each_field(message, [&](const WireField& field) {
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
    std::string listed_floats;
    bool is_external = false;
    for_each_field(message, [&](const WireField& field) {
      switch (field.number) {
        case 1: WireReader::append_integers(field, tensor.shape); break;
        case 2: tensor.type = field.integer; break;
        case 4: listed_floats += field.bytes; break;
        case 8: tensor.name = field.bytes; break;
        case 9: tensor.data = field.bytes; break;
        case 13: external[text_field(field.bytes, 1)] = text_field(field.bytes, 2); break;
        case 14: is_external = field.integer == 1; break;
        default: tensor.rest += field.whole;
      }
    });
    if (!listed_floats.empty()) tensor.set_data(std::move(listed_floats));
    if (is_external) map_external(external, tensor);
    if (tensor.type == onnx_float32 &&
        tensor.data.size() != element_count(tensor.shape) * sizeof(float)) {
      throw WireError(fmt::format("its tensor '{}' is {}, and holds {} bytes", tensor.name,
                                  to_string(tensor.shape), tensor.data.size()));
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
      throw WireError(fmt::format("its tensor '{}' lies outside its file", tensor.name));
    // The length is optional, and several tensors may still share the file.
    const auto type = data_type_numbered(tensor.type);
    const size_t usual = type ? element_count(tensor.shape) * size_of(*type) : std::string::npos;
    tensor.data =
        mapping->view().substr(tensor.offset, parse_integer(entries["length"]).value_or(usual));
  }

  fs::path folder_;
  std::shared_ptr<const Mapping> file_;
  std::map<fs::path, std::shared_ptr<const Mapping>> external_files_;
};

// These are the numbers of AttributeProto.AttributeType.
enum class AttributeKind { integer = 2, text = 3, tensor = 4 };

OnnxAttribute attribute_of_kind(std::string name, AttributeKind kind, WireWriter fields) {
  fields.add_integer(20, static_cast<int64_t>(kind));
  return {.name = std::move(name), .bodies = {}, .rest = fields.encoded()};
}

}  // namespace

void OnnxTensor::set_data(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  data = *kept;
  owner = kept;
  file.clear();
}

OnnxAttribute OnnxAttribute::of_integer(std::string name, int64_t value) {
  WireWriter fields;
  fields.add_integer(3, value);
  return attribute_of_kind(std::move(name), AttributeKind::integer, std::move(fields));
}

OnnxAttribute OnnxAttribute::of_text(std::string name, std::string_view value) {
  WireWriter fields;
  fields.add_text(4, value);
  return attribute_of_kind(std::move(name), AttributeKind::text, std::move(fields));
}

OnnxAttribute OnnxAttribute::of_tensor(std::string name, OnnxTensor value) {
  OnnxAttribute attribute = attribute_of_kind(std::move(name), AttributeKind::tensor, {});
  attribute.tensor = std::move(value);
  return attribute;
}

std::vector<int64_t> OnnxAttribute::integers() const {
  std::vector<int64_t> values;
  for_each_field(rest, [&](const WireField& field) {
    if (field.number == 3 || field.number == 8) WireReader::append_integers(field, values);
  });
  return values;
}

std::vector<float> OnnxAttribute::floats() const {
  std::string bytes;
  for_each_field(rest, [&](const WireField& field) {
    if (field.number == 2 || field.number == 7) bytes += field.bytes;
  });
  std::vector<float> values(bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  return values;
}

const OnnxAttribute* OnnxNode::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &OnnxAttribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

int64_t OnnxNode::integer(std::string_view attribute, int64_t usual) const {
  const OnnxAttribute* found = find(attribute);
  const std::vector<int64_t> values = found != nullptr ? found->integers() : Shape();
  return values.empty() ? usual : values[0];
}

void OnnxNode::set(OnnxAttribute attribute) {
  std::erase_if(attributes, [&](const OnnxAttribute& old) { return old.name == attribute.name; });
  attributes.push_back(std::move(attribute));
}

OnnxModel load_onnx_model(const fs::path& path) {
  // This also bounds how deep graphs nest, and keeps external data inside the model's folder.
  check_external_data(read_onnx(path), path);
  try {
    return ModelLoader(path).load();
  } catch (const WireError& error) {
    throw InputError("cannot use {} as an ONNX model: {}", path.string(), error.what());
  }
}

}  // namespace headroom
