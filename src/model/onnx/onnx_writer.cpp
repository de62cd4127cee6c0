// The field numbers are those of onnx.proto.
#include <fcntl.h>

#include <protozero/pbf_writer.hpp>

#include "base/resource/digest.h"
#include "model/onnx/onnx_model.h"

namespace headroom {
namespace {

// Protobuf cannot hold more than 2 GiB.
constexpr size_t max_inline_bytes = 2'000'000'000;
// Runtimes need small tensors, such as shapes, in the model's own file.
constexpr size_t min_external_bytes = 1024;
// A runtime can map a tensor that starts on a page.
constexpr size_t external_alignment = 4096;

using protozero::pbf_writer;

// A message is kept in pieces, so that it can refer to weights without copying them.
class Message {
 public:
  // Fields are appended to these bytes, until the next call that adds something.
  std::string& tail() { return pieces_.back().owned; }
  pbf_writer fields() { return pbf_writer(tail()); }

  // The bytes must outlive this message, and every message that it is added to.
  void add_borrowed(uint32_t number, std::string_view bytes) {
    add_length(number, bytes.size());
    borrow(bytes);
  }

  void add_message(uint32_t number, const Message& message) {
    add_length(number, message.size());
    for (const Piece& piece : message.pieces_) {
      tail() += piece.owned;
      if (!piece.borrowed.empty()) borrow(piece.borrowed);
    }
  }

  template <typename Visit>
  void for_each_piece(const Visit& visit) const {
    for (const Piece& piece : pieces_) {
      visit(std::string_view(piece.owned));
      visit(piece.borrowed);
    }
  }

  size_t size() const {
    size_t size = 0;
    for_each_piece([&](std::string_view piece) { size += piece.size(); });
    return size;
  }

 private:
  struct Piece {
    std::string owned;
    std::string_view borrowed;
  };

  void add_length(uint32_t number, size_t length) {
    const auto type = protozero::pbf_wire_type::length_delimited;
    protozero::add_varint_to_buffer(&tail(), protozero::tag_and_type(number, type));
    protozero::add_varint_to_buffer(&tail(), length);
  }

  void borrow(std::string_view bytes) {
    pieces_.back().borrowed = bytes;
    pieces_.emplace_back();
  }

  std::vector<Piece> pieces_ = {Piece()};
};

Message encode_value(const OnnxValue& value) {
  Message message;
  message.fields().add_string(1, value.name);
  if (value.type != 0) {
    Message tensor;
    tensor.fields().add_int64(1, value.type);
    tensor.tail() += value.shape;
    Message type;
    type.add_message(1, tensor);
    message.add_message(2, type);
  }
  message.tail() += value.rest;
  return message;
}

void add_location(const std::string& file, size_t offset, size_t length, pbf_writer tensor) {
  for (const auto& [key, value] : {std::pair("location", file),
                                   {"offset", std::to_string(offset)},
                                   {"length", std::to_string(length)}}) {
    pbf_writer entry(tensor, 13);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  tensor.add_enum(14, 1);
}

class ModelEncoder {
 public:
  // With a name for a file of weights, large tensors are placed in that file.
  ModelEncoder(fs::path folder, std::string weights_name)
      : folder_(std::move(folder)), weights_name_(std::move(weights_name)) {}

  Message encode(const OnnxModel& model) {
    Message message;
    message.fields().add_int64(1, model.ir_version);
    message.add_message(7, encode_body(model.graph));
    for (const auto& [domain, version] : model.opsets) {
      Message opset;
      opset.fields().add_string(1, domain);
      opset.fields().add_int64(2, version);
      message.add_message(8, opset);
    }
    message.tail() += model.rest;
    return message;
  }

  // These are the pieces of the file of weights, in order.
  const std::vector<std::string_view>& weights() const { return weights_; }

 private:
  Message encode_body(const OnnxBody& body) {
    Message message;
    for (const OnnxNode& node : body.nodes) message.add_message(1, encode_node(node));
    for (const OnnxTensor& tensor : body.initializers)
      message.add_message(5, encode_tensor(tensor));
    for (const OnnxValue& value : body.inputs) message.add_message(11, encode_value(value));
    for (const OnnxValue& value : body.outputs) message.add_message(12, encode_value(value));
    for (const OnnxValue& value : body.declared) message.add_message(13, encode_value(value));
    message.tail() += body.rest;
    return message;
  }

  Message encode_node(const OnnxNode& node) {
    Message message;
    for (const std::string& name : node.inputs) message.fields().add_string(1, name);
    for (const std::string& name : node.outputs) message.fields().add_string(2, name);
    if (!node.name.empty()) message.fields().add_string(3, node.name);
    message.fields().add_string(4, node.type);
    for (const OnnxAttribute& attribute : node.attributes) {
      Message encoded;
      encoded.fields().add_string(1, attribute.name);
      if (attribute.tensor) encoded.add_message(5, encode_tensor(*attribute.tensor));
      for (const OnnxBody& body : attribute.bodies) encoded.add_message(6, encode_body(body));
      encoded.tail() += attribute.rest;
      message.add_message(5, encoded);
    }
    if (!node.domain.empty()) message.fields().add_string(7, node.domain);
    message.tail() += node.rest;
    return message;
  }

  Message encode_tensor(const OnnxTensor& tensor) {
    Message message;
    for (const int64_t size : tensor.shape) message.fields().add_int64(1, size);
    message.fields().add_int64(2, tensor.type);
    message.fields().add_string(8, tensor.name);
    message.tail() += tensor.rest;
    const size_t size = tensor.data.size();
    if (size >= min_external_bytes && tensor.file.parent_path() == folder_) {
      add_location(tensor.file.filename(), tensor.offset, size, message.fields());
    } else if (size >= min_external_bytes && !weights_name_.empty()) {
      static const std::string padding(external_alignment, '\0');
      weights_.emplace_back(padding.data(), -weights_size_ % external_alignment);
      weights_size_ += weights_.back().size();
      add_location(weights_name_, weights_size_, size, message.fields());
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
  Message message = ModelEncoder(folder, "").encode(model);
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
