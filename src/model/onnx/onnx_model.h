// An ONNX model that can be edited and written again. Weights stay in their mapped files, and each
// `rest` holds the encoded fields that no edit needs, so that nothing is lost on the way.
#pragma once

#include <map>

#include "base/files.h"
#include "base/tensor.h"

namespace headroom {

// Element types are numbered as in ONNX, and 0 means that the type is not known.
inline constexpr auto onnx_float32 = static_cast<int64_t>(DataType::float32);
inline constexpr auto onnx_float16 = static_cast<int64_t>(DataType::float16);
inline constexpr auto onnx_int64 = static_cast<int64_t>(DataType::int64);

struct OnnxTensor {
  std::string name;
  int64_t type = 0;
  Shape shape = {};
  // These are the little-endian elements. An FP32 tensor always has them here, and another may have
  // them in `rest`.
  std::string_view data = {};
  std::shared_ptr<const void> owner = {};
  // If `data` lies in a file of external data, this names it.
  fs::path file = {};
  int64_t offset = 0;
  std::string rest = {};

  void set_data(std::string bytes);
};

template <typename Element>
OnnxTensor make_onnx_tensor(std::string name, int64_t type, Shape shape,
                            const std::vector<Element>& elements) {
  OnnxTensor tensor{std::move(name), type, std::move(shape)};
  tensor.set_data(
      {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)});
  return tensor;
}

struct OnnxBody;

struct OnnxAttribute {
  std::string name;
  std::optional<OnnxTensor> tensor = {};
  // A branch or a loop's body is the one element of this.
  std::vector<OnnxBody> bodies;
  std::string rest = {};

  static OnnxAttribute of_integer(std::string name, int64_t value);
  static OnnxAttribute of_text(std::string name, std::string_view value);
  static OnnxAttribute of_tensor(std::string name, OnnxTensor value);
  // These read an attribute of one value as a list of one.
  std::vector<int64_t> integers() const;
  std::vector<float> floats() const;
};

struct OnnxNode {
  std::string type;
  // An optional input or output that is left out is "".
  Texts inputs = {};
  Texts outputs = {};
  std::vector<OnnxAttribute> attributes = {};
  std::string name = {};
  // ONNX's own operators have the domain "".
  std::string domain = {};
  std::string rest = {};

  bool is(std::string_view standard_type) const { return type == standard_type && domain.empty(); }
  // Returns null if the node has no such attribute.
  const OnnxAttribute* find(std::string_view attribute) const;
  // These limit an attribute's integers to 32 bits, so that the product of any two fits. The end of
  // a slice means the same either way.
  Shape integers(std::string_view attribute, Shape usual = {}) const;
  int64_t integer(std::string_view attribute, int64_t usual) const;
  std::string text(std::string_view attribute) const;
  void set(OnnxAttribute attribute);
};

struct OnnxValue {
  std::string name;
  // This is 0 for anything but a tensor, whose type then stays in `rest`.
  int64_t type = 0;
  // This is the encoded field of the tensor's shape, and is empty if the rank is not known.
  std::string shape = {};
  std::string rest = {};

  static OnnxValue decode(std::string_view value_info);
  // The result has float32 in the place of a type that Headroom cannot feed.
  TensorSpec spec() const;
};

// A body is the main graph, a branch or a loop's body. Its nodes are in an order that can run.
struct OnnxBody {
  std::vector<OnnxNode> nodes;
  std::vector<OnnxTensor> initializers;
  std::vector<OnnxValue> inputs;
  std::vector<OnnxValue> outputs;
  std::vector<OnnxValue> declared;
  std::string rest;
};

struct OnnxModel {
  int64_t ir_version = 0;
  // This gives the version of each domain's operators.
  std::map<std::string, int64_t> opsets;
  OnnxBody graph;
  bool has_functions = false;
  std::string rest;
};

// Visits a body before those that are nested in it, so `visit` may change its nodes.
template <typename Body, typename Visit>
void for_each_body(Body& body, const Visit& visit) {
  visit(body);
  for (auto& node : body.nodes) {
    for (auto& attribute : node.attributes) {
      for (auto& inner : attribute.bodies) for_each_body(inner, visit);
    }
  }
}

// Both throw an InputError that names the file. The second needs no file of external data, and
// may leave large or external tensors without their elements.
OnnxModel load_onnx_model(const fs::path& path);
OnnxBody load_onnx_structure(const fs::path& path);

// Weights that are in a file beside `path` stay there. If the others do not fit into protobuf's
// 2 GiB, they go into a new file beside it, which is named by its content.
void save_onnx_model(const OnnxModel& model, const fs::path& path);

}  // namespace headroom
