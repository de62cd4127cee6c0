#include "optimize/precision/fp16.h"

#include <fnmatch.h>

#include <set>

#include "optimize/precision/cpu_session.h"
#include "optimize/precision/hazards.h"
#include "optimize/precision/normal_form.h"
#include "optimize/precision/passes.h"

namespace headroom {
namespace {

constexpr size_t shown_layers = 10;

struct StoredPrecision {
  bool has_fp16 = false;
  bool has_bf16 = false;
  // This is "int8" or "float8" for a model with Q/DQ nodes.
  Text quantized;
};

StoredPrecision find_stored_precision(const UseDef& flow) {
  StoredPrecision stored;
  for (const OnnxNode* node : flow.nodes()) {
    if (node->is("DequantizeLinear") && !node->inputs.empty()) {
      // 17 to 20 are the kinds of FP8.
      const int64_t type = flow[node->inputs[0]].type;
      stored.quantized = type >= 17 && type <= 20 ? "float8" : stored.quantized.value_or("int8");
    }
    const OperatorTraits* traits = traits_of_operator(*node);
    if (traits == nullptr || traits->role != OperatorRole::weighted) continue;
    stored.has_fp16 |= flow.data_type(*node) == onnx_float16;
    stored.has_bf16 |= flow.data_type(*node) == static_cast<int64_t>(DataType::bfloat16);
  }
  return stored;
}

OnnxModel load_in_normal_form(const fs::path& file) {
  OnnxModel model = load_onnx_model(file);
  normalize(model);
  return model;
}

// A graph with operators that ONNX Runtime lacks stays as it is.
void simplify_if_possible(const Fp16Request& request, OnnxModel& model) {
  const fs::path source = request.scratch / "normal.onnx";
  const fs::path simple = request.scratch / "simple.onnx";
  // ONNX Runtime folds no weights that are listed as inputs, and would write paths to external
  // weights that lead nowhere from the scratch folder. A copy in normal form has neither.
  save_onnx_model(model, source);
  try {
    simplify_onnx(source, simple);
  } catch (const Error& error) {
    fmt::print(stderr, "The graph was not simplified: {}\n", error.what());
    return;
  }
  const int64_t ir_version = model.ir_version;
  const auto opsets = model.opsets;
  model = load_in_normal_form(simple);
  model.ir_version = ir_version;
  // ONNX Runtime lists every domain that it knows.
  std::set<std::string> used = {""};
  for_each_body(model.graph, [&](const OnnxBody& body) {
    for (const OnnxNode& node : body.nodes) used.insert(node.domain);
  });
  std::erase_if(model.opsets, [&](const auto& opset) {
    return !used.contains(opset.first) && !opsets.contains(opset.first);
  });
}

// ONNX Runtime 1.18 and TensorRT 10 read up to IR version 10, which is all that opset 22 needs.
void save_for_boards(OnnxModel& model, const fs::path& file) {
  if (model.opsets[""] <= 22) model.ir_version = std::min<int64_t>(model.ir_version, 10);
  save_onnx_model(model, file);
}

// Only * and ? are special, since the names of exported layers are full of brackets.
bool matches_glob(const std::string& pattern, const std::string& name) {
  return fnmatch(replace_all(pattern, "[", "[[]").c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

NodeSet find_named_layers(const UseDef& flow, const Texts& names) {
  NodeSet found;
  for (const std::string& name : names) {
    bool is_known = false;
    for (const OnnxNode* node : flow.nodes()) {
      if (!matches_glob(name, node->name) && node->type != name) continue;
      found.insert(node);
      is_known = true;
    }
    if (is_known) continue;
    Texts known;
    for (const OnnxNode* node : flow.nodes()) known.insert(known.end(), {node->name, node->type});
    throw InputError(
        "keep_precision names '{}', which is no layer or operator of the simplified graph; the "
        "nearest is '{}'",
        name, nearest(name, known));
  }
  return found;
}

// Rounding adds the same noise to every activation that FP16 can hold, so only weights tell layers
// apart. The worst layer comes first.
std::vector<LayerError> rank_by_weights(const UseDef& flow, const NodeSet& nodes,
                                        const RoundingErrors& constants) {
  std::vector<LayerError> layers;
  for (const OnnxNode* node : flow.nodes()) {
    double snr_db = exact_snr_db;
    for (const size_t input : flow.float_inputs(*node)) {
      const auto* found = find_value(constants, node->inputs[input]);
      if (nodes.contains(node) && found != nullptr && is_factor(*node, input))
        snr_db = std::min(snr_db, found->snr_db);
    }
    if (snr_db < exact_snr_db)
      layers.push_back({node->name, node->type, std::round(snr_db * 10) / 10});
  }
  std::ranges::stable_sort(layers, {}, &LayerError::snr_db);
  return layers;
}

std::string list_layers(Texts names) {
  const size_t count = names.size();
  names.resize(std::min(count, shown_layers));
  return join(names) +
         (count > shown_layers ? fmt::format(" and {} more", count - shown_layers) : "");
}

void note_hazards(const UseDef& flow, const std::unordered_map<const OnnxNode*, Hazard>& hazards,
                  Texts& notes) {
  for (const auto& [hazard, reason] :
       {std::pair(Hazard::overflow, "their values come near FP16's limit of 65504, or pass it"),
        {Hazard::underflow, "their values are too small for FP16"},
        {Hazard::squares, "they sum squares"},
        {Hazard::constant, "FP16 cannot hold their constants"}}) {
    Texts names;
    for (const OnnxNode* node : flow.nodes()) {
      if (const auto* found = find_value(hazards, node); found != nullptr && *found == hazard)
        names.push_back(node->name);
    }
    if (!names.empty()) {
      notes.push_back(
          fmt::format("These layers stay in FP32, because {}: {}.", reason, list_layers(names)));
    }
  }
}

void lower_layers(OnnxModel& model, const Fp16Request& request, bool has_fp16_scales,
                  OptimizationStep& result) {
  shrink_attention_masks(model);
  const UseDef flow(model);
  NodeSet kept = find_named_layers(flow, request.keep_precision);
  const Ranges ranges = measure_ranges(model, request.samples, request.scratch);
  if (!ranges.failure.empty()) {
    result.notes.push_back(fmt::format(
        "The ranges of {} layers were measured, because the model does not run on the CPU: {}",
        ranges.peaks.size() > model.graph.inputs.size() ? "only some" : "no",
        one_line(ranges.failure.substr(0, 300))));
  }
  const RoundingErrors constants = measure_constants(model);
  const auto hazards = find_hazards(flow, ranges.peaks, constants);
  note_hazards(flow, hazards, result.notes);
  for (const OnnxNode* node : flow.nodes()) {
    if (hazards.contains(node) ||
        (!has_fp16_scales && is_any_of(*node, {"QuantizeLinear", "DequantizeLinear"})))
      kept.insert(node);
  }

  auto ranked =
      rank_by_weights(flow, choose_fp16_nodes(flow, kept, request.fp16_inputs), constants);
  const size_t worst_count = std::min(request.keep_worst, ranked.size());
  Texts worst;
  for (size_t i = 0; i < ranked.size() && i < worst_count + shown_layers; ++i) {
    if (i < worst_count) {
      worst.push_back(ranked[i].name);
    } else {
      result.worst_layers.push_back(ranked[i]);
    }
  }
  if (!worst.empty())
    result.notes.push_back(fmt::format("These layers keep their precision: {}.", join(worst)));
  kept.merge(find_named_layers(flow, worst));
  retype_to_fp16(model, flow, choose_fp16_nodes(flow, kept, request.fp16_inputs),
                 request.fp16_inputs);
}

}  // namespace

OptimizationStep convert_to_fp16(const Fp16Request& request) {
  OnnxModel model = load_in_normal_form(request.input);
  const StoredPrecision stored = find_stored_precision(UseDef(model));
  if (stored.has_bf16)
    throw InputError("the model is in BF16, so it cannot be made fp16; start from the FP32 one");
  OptimizationStep result;
  result.precision = stored.quantized.value_or("float16");
  if (stored.has_fp16) {
    // Whoever made it chose which layers stay in FP32.
    result.notes.emplace_back("The graph is in FP16 already, and stays as it is.");
  } else {
    // ONNX Runtime would move Q/DQ nodes to where they suit its own kernels.
    if (request.simplify && !stored.quantized) simplify_if_possible(request, model);
    const bool has_fp16_scales = stored.quantized && raise_opset_for_fp16_scales(model);
    lower_layers(model, request, has_fp16_scales, result);
    // Rounding a scale is nothing beside the quantization itself.
    if (stored.quantized) result.worst_layers.clear();
  }
  save_for_boards(model, request.output);
  return result;
}

}  // namespace headroom
