// The field numbers are those of onnx.proto.
#include "model/onnx/onnx.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/mapping.h"
#include "base/text.h"
#include "model/onnx/onnx_model.h"
#include "model/onnx/protobuf.h"

namespace headroom {
namespace {

// Visits every tensor wherever it may hide, since any of them can name external data.
std::string describe_unfed_type(int64_t type) {
  const std::map<int64_t, const char*> names = {
      {14, "complex64"},       {15, "complex128"},  {17, "float8_e4m3fn"},
      {18, "float8_e4m3fnuz"}, {19, "float8_e5m2"}, {20, "float8_e5m2fnuz"},
      {21, "uint4"},           {22, "int4"},        {23, "float4_e2m1"}};
  if (names.contains(type))
    return fmt::format(
        "of the type {}, which Headroom cannot feed; export the model with a float input and a "
        "Cast after it",
        names.at(type));
  if (type == 8)
    return "a tensor of strings, and Headroom feeds numbers; export the model without its "
           "tokenizer";
  return type == 0 ? "a sequence, a map or an optional value, and Headroom feeds tensors; export "
                     "the model with a plain tensor for each part"
                   : fmt::format("of ONNX's type {}, which Headroom cannot feed", type);
}

class Scanner {
 public:
  OnnxGraph scan(std::string_view model) {
    const auto graph = find_field(model, 7);
    // The opset follows the graph, so a file cut exactly between them is caught too.
    if (!graph || !find_field(model, 8)) throw InputError("it holds no graph, or is cut short");
    for_each_field(model, [&](const ProtoField& field) {
      if (field.number == 7) scan_graph(field.bytes, 0);
      if (field.number == 8) scan_opset(field.bytes);
      if (field.number == 25) scan_function(field.bytes);
    });
    for_each_field(graph->bytes, [&](const ProtoField& field) {
      if (field.number != 11) return;
      const OnnxValue input = OnnxValue::decode(field.bytes);
      if (initializers_.contains(input.name)) return;
      if (!data_type_numbered(input.type))
        throw InputError("its input '{}' is {}", input.name, describe_unfed_type(input.type));
      result_.inputs.push_back(input.spec());
    });
    result_.may_have_fp16_scales =
        result_.quantizes && elements_by_type_.contains(static_cast<int64_t>(DataType::float16));
    int64_t most = 0;
    for (const auto& [type, count] : elements_by_type_) {
      // 64-bit integers are shapes and indices, not weights.
      if (type == static_cast<int64_t>(DataType::int64)) continue;
      result_.parameter_count += count;
      if (count > most)
        std::tie(most, result_.weight_type) = std::pair(count, data_type_numbered(type));
    }
    return result_;
  }

 private:
  void scan_graph(std::string_view graph, int depth) {
    if (depth > max_nesting) throw InputError("its graphs nest deeper than {}", max_nesting);
    for_each_field(graph, [&](const ProtoField& field) {
      if (field.number == 1) scan_node(field.bytes, depth);
      if (field.number == 5) scan_tensor(field.bytes);
      if (field.number == 5 && depth == 0) initializers_.insert(text_field(field.bytes, 8));
      if (field.number == 15) scan_sparse_tensor(field.bytes);
    });
  }

  void scan_opset(std::string_view opset) {
    const std::string domain = text_field(opset, 1);
    if (domain.empty() || domain == "ai.onnx")
      result_.opset = static_cast<int64_t>(find_field(opset, 2).value_or(ProtoField()).integer);
  }

  void scan_function(std::string_view function) {
    for_each_field(function, [&](const ProtoField& field) {
      if (field.number == 7) scan_node(field.bytes, 1);
      if (field.number == 11) scan_attribute(field.bytes, 1);
    });
  }

  void scan_node(std::string_view node, int depth) {
    ++result_.node_count;
    for_each_field(node, [&](const ProtoField& field) {
      if (field.number == 4 && field.bytes == "QuantizeLinear") result_.quantizes = true;
      if (field.number == 4 &&
          contains(
              std::array<std::string_view, 4>{"Compress", "NonMaxSuppression", "NonZero", "Unique"},
              field.bytes))
        result_.sized_by_data = field.bytes;
      if (field.number == 5) scan_attribute(field.bytes, depth);
    });
  }

  void scan_attribute(std::string_view attribute, int depth) {
    for_each_field(attribute, [&](const ProtoField& field) {
      if (field.number == 5 || field.number == 10) scan_tensor(field.bytes);
      if (field.number == 6 || field.number == 11) scan_graph(field.bytes, depth + 1);
      if (field.number == 22 || field.number == 23) scan_sparse_tensor(field.bytes);
    });
  }

  void scan_sparse_tensor(std::string_view sparse) {
    for_each_field(sparse, [&](const ProtoField& field) {
      if (field.number == 1 || field.number == 2) scan_tensor(field.bytes);
    });
  }

  void scan_tensor(std::string_view tensor) {
    Shape shape;
    int64_t type = 0;
    std::map<std::string, std::string> external;
    for_each_field(tensor, [&](const ProtoField& field) {
      if (field.number == 1) field.append_integers(shape);
      if (field.number == 2) type = field.integer;
      if (field.number == 13) external[text_field(field.bytes, 1)] = text_field(field.bytes, 2);
    });
    elements_by_type_[type] += element_count(shape);
    if (!external.contains("location")) return;

    const std::string& location = external["location"];
    if (!stays_inside(location)) {
      throw InputError("its external data '{}' lies outside its folder", location);
    }
    int64_t& size = result_.external_data[fs::path(location).lexically_normal()];
    size = std::max(size, parse_integer(external["offset"]).value_or(0) +
                              parse_integer(external["length"]).value_or(0));
  }

  OnnxGraph result_;
  std::set<std::string> initializers_;
  std::map<int64_t, int64_t> elements_by_type_;
};

}  // namespace

OnnxGraph read_onnx(const fs::path& path) {
  const Mapping file = Mapping::read_only(path);
  try {
    if (file.view().empty()) throw InputError("it is empty");
    if (file.view().starts_with("version https://git-lfs")) {
      throw InputError("it is a Git LFS pointer; run `git lfs pull`");
    }
    if (file.view().starts_with('<')) throw InputError("it is a web page");
    if (file.view().size() > std::numeric_limits<protozero::pbf_length_type>::max())
      throw InputError("it is too large for protobuf; save it with external data");
    return Scanner().scan(file.view());
  } catch (const std::runtime_error& error) {
    throw InputError("cannot use {} as an ONNX model: {}", path.string(), error.what());
  }
}

std::map<std::string, std::string> read_onnx_metadata(const fs::path& path) {
  const Mapping file = Mapping::read_only(path);
  std::map<std::string, std::string> metadata;
  try {
    for_each_field(file.view(), [&](const ProtoField& field) {
      if (field.number == 14) metadata[text_field(field.bytes, 1)] = text_field(field.bytes, 2);
    });
  } catch (const InputError& error) {
    throw InputError("cannot read the metadata of {}: {}", path.string(), error.what());
  }
  return metadata;
}

void check_external_data(const OnnxGraph& graph, const fs::path& model) {
  const fs::path folder = fs::absolute(model).parent_path();
  for (const auto& [name, size] : graph.external_data) {
    const fs::path file = folder / name;
    // Hugging Face's cache links the model and its data alike into one other folder.
    if (!resolves_inside(file, folder) &&
        !resolves_inside(file, fs::canonical(model).parent_path())) {
      throw InputError("the external data {} is a link that leads outside the model's folder",
                       file.string());
    }
    if (!fs::is_regular_file(file)) {
      throw InputError("{} keeps its weights in {}, which is missing", model.string(),
                       file.string());
    }
    if (std::cmp_less(fs::file_size(file), size)) {
      throw InputError("the external data {} is cut short: it has {} of {} bytes", file.string(),
                       fs::file_size(file), size);
    }
  }
}

}  // namespace headroom
