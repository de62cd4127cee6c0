// The field numbers are those of onnx.proto.
#include "model/onnx/onnx.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/mapping.h"
#include "base/text.h"
#include "model/onnx/wire.h"

namespace headroom {
namespace {

TensorSpec read_input(std::string_view value_info) {
  TensorSpec spec{.name = text_field(value_info, 1)};
  const std::string tensor_type = text_field(text_field(value_info, 2), 1);
  const auto element = find_field(tensor_type, 1);
  const auto type = element ? data_type_numbered(element->integer) : std::nullopt;
  if (!type) throw WireError(fmt::format("its input '{}' is not a tensor of numbers", spec.name));
  spec.type = *type;

  const auto shape = find_field(tensor_type, 2);
  if (!shape) return spec;
  Shape& sizes = spec.shape.emplace();
  for_each_field(shape->bytes, [&](const WireField& axis) {
    const auto size = find_field(axis.bytes, 1);
    sizes.push_back(size && size->integer >= 0 ? size->integer : dynamic_axis);
    spec.axis_names.push_back(text_field(axis.bytes, 2));
  });
  return spec;
}

// Visits every tensor wherever it may hide, since any of them can name external data.
class Scanner {
 public:
  OnnxGraph scan(std::string_view model) {
    const auto graph = find_field(model, 7);
    // The opset follows the graph, so a file cut exactly between them is caught too.
    if (!graph || !find_field(model, 8)) throw WireError("it holds no graph, or is cut short");
    for_each_field(model, [&](const WireField& field) {
      if (field.number == 7) scan_graph(field.bytes, 0);
      if (field.number == 25) scan_function(field.bytes);
    });
    for_each_field(graph->bytes, [&](const WireField& field) {
      if (field.number == 11 && !initializers_.contains(text_field(field.bytes, 1))) {
        result_.inputs.push_back(read_input(field.bytes));
      }
    });
    result_.may_have_fp16_scales =
        is_quantized_ && elements_by_type_.contains(static_cast<int64_t>(DataType::float16));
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
    if (depth > max_nesting)
      throw WireError(fmt::format("its graphs nest deeper than {}", max_nesting));
    for_each_field(graph, [&](const WireField& field) {
      if (field.number == 1) scan_node(field.bytes, depth);
      if (field.number == 5) scan_tensor(field.bytes);
      if (field.number == 5 && depth == 0) initializers_.insert(text_field(field.bytes, 8));
      if (field.number == 15) scan_sparse_tensor(field.bytes);
    });
  }

  void scan_function(std::string_view function) {
    for_each_field(function, [&](const WireField& field) {
      if (field.number == 7) scan_node(field.bytes, 1);
      if (field.number == 11) scan_attribute(field.bytes, 1);
    });
  }

  void scan_node(std::string_view node, int depth) {
    ++result_.node_count;
    for_each_field(node, [&](const WireField& field) {
      if (field.number == 4 && field.bytes == "QuantizeLinear") is_quantized_ = true;
      if (field.number == 5) scan_attribute(field.bytes, depth);
    });
  }

  void scan_attribute(std::string_view attribute, int depth) {
    for_each_field(attribute, [&](const WireField& field) {
      if (field.number == 5 || field.number == 10) scan_tensor(field.bytes);
      if (field.number == 6 || field.number == 11) scan_graph(field.bytes, depth + 1);
      if (field.number == 22 || field.number == 23) scan_sparse_tensor(field.bytes);
    });
  }

  void scan_sparse_tensor(std::string_view sparse) {
    for_each_field(sparse, [&](const WireField& field) {
      if (field.number == 1 || field.number == 2) scan_tensor(field.bytes);
    });
  }

  void scan_tensor(std::string_view tensor) {
    Shape shape;
    int64_t type = 0;
    std::map<std::string, std::string> external;
    for_each_field(tensor, [&](const WireField& field) {
      if (field.number == 1) WireReader::append_integers(field, shape);
      if (field.number == 2) type = field.integer;
      if (field.number == 13) external[text_field(field.bytes, 1)] = text_field(field.bytes, 2);
    });
    elements_by_type_[type] += element_count(shape);
    if (!external.contains("location")) return;

    const std::string& location = external["location"];
    if (!stays_inside(location)) {
      throw WireError(fmt::format("its external data '{}' lies outside its folder", location));
    }
    int64_t& size = result_.external_data[fs::path(location).lexically_normal()];
    size = std::max(size, parse_integer(external["offset"]).value_or(0) +
                              parse_integer(external["length"]).value_or(0));
  }

  OnnxGraph result_;
  bool is_quantized_ = false;
  std::set<std::string> initializers_;
  std::map<int64_t, int64_t> elements_by_type_;
};

}  // namespace

OnnxGraph read_onnx(const fs::path& path) {
  const Mapping file = Mapping::read_only(path);
  try {
    if (file.view().empty()) throw WireError("it is empty");
    if (file.view().starts_with("version https://git-lfs")) {
      throw WireError("it is a Git LFS pointer; run `git lfs pull`");
    }
    if (file.view().starts_with('<')) throw WireError("it is a web page");
    return Scanner().scan(file.view());
  } catch (const std::runtime_error& error) {
    throw InputError("cannot use {} as an ONNX model: {}", path.string(), error.what());
  }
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
