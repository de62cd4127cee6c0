// The field numbers are those of onnx.proto.
#include <fcntl.h>

#include "base/resource/digest.h"
#include "model/onnx/onnx_model.h"
#include "model/onnx/wire_writer.h"

namespace headroom {
namespace {

// Protobuf cannot hold more than 2 GiB.
constexpr size_t max_inline_bytes = 2'000'000'000;
// Runtimes need small tensors, such as shapes, in the model's own file.
constexpr size_t min_external_bytes = 1024;
// A runtime can map a tensor that starts on a page.
constexpr size_t external_alignment = 4096;

WireWriter encode_value(const OnnxValue& value) {
  WireWriter message;
  message.add_text(1, value.name);
  if (value.type != 0) {
    WireWriter tensor;
    tensor.add_integer(1, value.type);
    tensor.add_encoded(value.shape);
    WireWriter type;
    type.add_message(1, tensor);
    message.add_message(2, type);
  }
  message.add_encoded(value.rest);
  return message;
}

void add_location(const std::string& file, size_t offset, size_t length, WireWriter& tensor) {
  for (const auto& [key, value] : {std::pair("location", file),
                                   {"offset", std::to_string(offset)},
                                   {"length", std::to_string(length)}}) {
    WireWriter entry;
    entry.add_text(1, key);
    entry.add_text(2, value);
    tensor.add_message(13, entry);
  }
  tensor.add_integer(14, 1);
}

class ModelEncoder {
 public:
  // With a name for a file of weights, large tensors are placed in that file.
  ModelEncoder(fs::path folder, std::string weights_name)
      : folder_(std::move(folder)), weights_name_(std::move(weights_name)) {}

  WireWriter encode(const OnnxModel& model) {
    WireWriter message;
    message.add_integer(1, model.ir_version);
    message.add_message(7, encode_body(model.graph));
    for (const auto& [domain, version] : model.opsets) {
      WireWriter opset;
      opset.add_text(1, domain);
      opset.add_integer(2, version);
      message.add_message(8, opset);
    }
    message.add_encoded(model.rest);
    return message;
  }

  // These are the pieces of the file of weights, in order.
  const std::vector<std::string_view>& weights() const { return weights_; }

 private:
  WireWriter encode_body(const OnnxBody& body) {
    WireWriter message;
    for (const OnnxNode& node : body.nodes) message.add_message(1, encode_node(node));
    for (const OnnxTensor& tensor : body.initializers)
      message.add_message(5, encode_tensor(tensor));
    for (const OnnxValue& value : body.inputs) message.add_message(11, encode_value(value));
    for (const OnnxValue& value : body.outputs) message.add_message(12, encode_value(value));
    for (const OnnxValue& value : body.declared) message.add_message(13, encode_value(value));
    message.add_encoded(body.rest);
    return message;
  }

  WireWriter encode_node(const OnnxNode& node) {
    WireWriter message;
    for (const std::string& name : node.inputs) message.add_text(1, name);
    for (const std::string& name : node.outputs) message.add_text(2, name);
    if (!node.name.empty()) message.add_text(3, node.name);
    message.add_text(4, node.type);
    for (const OnnxAttribute& attribute : node.attributes) {
      WireWriter fields;
      fields.add_text(1, attribute.name);
      if (attribute.tensor) fields.add_message(5, encode_tensor(*attribute.tensor));
      for (const OnnxBody& body : attribute.bodies) fields.add_message(6, encode_body(body));
      fields.add_encoded(attribute.rest);
      message.add_message(5, fields);
    }
    if (!node.domain.empty()) message.add_text(7, node.domain);
    message.add_encoded(node.rest);
    return message;
  }

  WireWriter encode_tensor(const OnnxTensor& tensor) {
    WireWriter message;
    for (const int64_t size : tensor.shape) message.add_integer(1, size);
    message.add_integer(2, tensor.type);
    message.add_text(8, tensor.name);
    message.add_encoded(tensor.rest);
    const size_t size = tensor.data.size();
    if (size >= min_external_bytes && tensor.file.parent_path() == folder_) {
      add_location(tensor.file.filename(), tensor.offset, size, message);
    } else if (size >= min_external_bytes && !weights_name_.empty()) {
      static const std::string padding(external_alignment, '\0');
      weights_.emplace_back(padding.data(), -weights_size_ % external_alignment);
      weights_size_ += weights_.back().size();
      add_location(weights_name_, weights_size_, size, message);
      weights_size_ += weights_.emplace_back(tensor.data).size();
    } else if (size > 0) {
      message.add_borrowed(9, tensor.data);
    }
    return message;
  }

  fs::path folder_;
  std::string weights_name_;
  std::vector<std::string_view> weights_;
  size_t weights_size_ = 0;
};

}  // namespace

void save_onnx_model(const OnnxModel& model, const fs::path& path) {
  const fs::path folder = fs::absolute(path).lexically_normal().parent_path();
  WireWriter message = ModelEncoder(folder, "").encode(model);
  if (message.size() > max_inline_bytes) {
    // Models in one folder must not overwrite each other's weights.
    Hash hash;
    message.for_each_piece([&](std::string_view piece) { hash.add(piece); });
    const fs::path weights = folder / fmt::format("weights-{}.bin", hash.finish().substr(0, 16));
    ModelEncoder encoder(folder, weights.filename());
    message = encoder.encode(model);
    const FileDescriptor file = open_file(weights, O_WRONLY | O_CREAT | O_TRUNC);
    for (const std::string_view piece : encoder.weights()) write_all(file.get(), weights, piece);
  }
  const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  message.for_each_piece([&](std::string_view piece) { write_all(file.get(), path, piece); });
}

}  // namespace headroom
