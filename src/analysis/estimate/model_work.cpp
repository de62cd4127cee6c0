#include "analysis/estimate/model_work.h"

#include "analysis/estimate/board_choice.h"
#include "analysis/estimate/normality.h"
#include "analysis/estimate/refinement.h"
#include "analysis/estimate/roofline.h"
#include "base/text.h"
#include "hardware/platform/peaks.h"
#include "measure/input_plan.h"
#include "model/onnx/onnx.h"
#include "model/source/model_files.h"
#include "runtime/model.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

std::map<std::string, StaticTensor> values_of(const std::vector<TensorInfo>& inputs) {
  std::map<std::string, StaticTensor> values;
  for (const TensorInfo& input : inputs)
    values[input.name] = {
        static_cast<int64_t>(data_type_named(input.type).value_or(DataType::float32)), input.shape};
  return values;
}

// Boards differ in their modes, so each need only have one of those that are named.
std::vector<PlatformInfo> choose_platforms(const EstimateRequest& request, const Catalog& catalog) {
  std::vector<const PlatformDefinition*> definitions;
  for (const std::string& name : request.platforms) definitions.push_back(&catalog.named(name));
  for (const PlatformDefinition& definition : catalog.all()) {
    if (request.platforms.empty() && !definition.modules.empty())
      definitions.push_back(&definition);
  }
  std::vector<PlatformInfo> chosen;
  for (const PlatformDefinition* definition : definitions) {
    const size_t before = chosen.size();
    const bool all =
        request.modes == Texts{"all"} || (request.modes.empty() && !request.limits.empty());
    if (all ? definition->info.modes.empty() : request.modes.empty())
      chosen.push_back(with_peaks(*definition));
    for (const PowerMode& mode : definition->info.modes) {
      if (all ||
          any_of(request.modes, [&](const std::string& name) { return is_called(mode, name); }))
        chosen.push_back(with_peaks(*definition, &mode));
    }
    if (chosen.size() == before && !request.platforms.empty())
      find_mode(definition->info, request.modes.at(0));
  }
  for (const std::string& name : request.modes) {
    const auto has_it = [&](const PlatformInfo& platform) {
      return any_of(platform.modes, [&](const PowerMode& mode) { return is_called(mode, name); });
    };
    if (name != "all" && none_of(chosen, has_it))
      throw InputError("none of these platforms has the power mode '{}'", name);
  }
  return chosen;
}

// Returns the precision that a model runs in, as the count of work names it, unless its ONNX graph
// states that.
Text precision_beyond_graph(const Record& record) {
  auto steps = record.optimization;
  std::erase_if(steps, [](const OptimizationStep& step) { return step.graph != main_graph; });
  const bool is_stated = steps.empty()
                             ? record.model.value().format == onnx_format
                             : steps.back().format == onnx_format || !steps.back().precision;
  const std::map<Text, std::string> names = {
      {"float16", "fp16"}, {"bfloat16", "bf16"}, {"int8", "int8"}, {"float8", "fp8"}};
  const auto* found = find_value(names, record.runtime.value().precision);
  return is_stated || found == nullptr ? Text() : *found;
}

}  // namespace

bool names_model_to_count(const std::string& file) {
  const Resource resource = parse_resource(file);
  const RuntimeType* runtime = runtime_for(resource.file_name());
  if (runtime != nullptr && runtime->format != onnx_format)
    throw InputError("work is counted from an ONNX graph, and {} is {}; export it to ONNX",
                     resource.display, runtime->format);
  return runtime != nullptr;
}

fs::path fetch_graph(const Resource& model, Progress& progress) {
  return model.is_remote() ? fetch_model(model, onnx_format, progress).file : model.path;
}

namespace {

GraphWork count_measured_work(const fs::path& model, const Record& record,
                              const Text& precision = {}) {
  // A compiler may rename the inputs, but keeps their order.
  std::vector<TensorInfo> inputs = record.model.value().inputs;
  const std::vector<TensorSpec> declared = read_onnx(model).inputs;
  for (size_t i = 0; i < std::min(inputs.size(), declared.size()); ++i) {
    if (!contains(declared, inputs[i].name, &TensorSpec::name)) inputs[i].name = declared[i].name;
  }
  return count_work(load_onnx_structure(model), values_of(inputs),
                    precision ? precision : precision_beyond_graph(record));
}

// Holds a graph with the shapes of its inputs settled.
struct ShapedGraph {
  ShapedGraph(const GraphToCount& graph, Count wanted_batch)
      : name(graph.name), facts(read_onnx(graph.file)), nodes(load_onnx_structure(graph.file)) {
    std::vector<TensorSpec> narrowed = facts.inputs;
    if (sweep_over(apply_shapes(narrowed, graph.shapes), graph.shapes).size() > 1)
      throw InputError("an estimate is for one size of each axis; `headroom run` measures several");
    const ShapePlan plan = plan_shapes(facts.inputs, narrowed, wanted_batch);
    batch = plan.batch;
    info = {.source = graph.file.string(),
            .format = "ONNX",
            .size_bytes = static_cast<int64_t>(fs::file_size(graph.file)),
            .parameter_count = facts.parameter_count,
            .node_count = facts.node_count};
    for (size_t i = 0; i < plan.shapes.size(); ++i)
      info.inputs.push_back(
          {narrowed[i].name, std::string(name_of(narrowed[i].type)), plan.shapes[i]});
  }

  GraphWork count(const Text& precision) const {
    return count_work(nodes, values_of(info.inputs), precision);
  }

  std::string name;
  OnnxGraph facts;
  OnnxBody nodes;
  ModelInfo info;
  int64_t batch = 1;
};

// Returns the work of running them all, which are loaded side by side.
GraphWork in_sequence(const std::vector<GraphWork>& works) {
  GraphWork all;
  for (const GraphWork& work : works) {
    const size_t offset = all.layers.size();
    for (const LayerWork& layer : work.layers) {
      for (size_t& source : all.layers.emplace_back(layer).sources) source += offset;
    }
    for (const size_t end : work.ends) all.ends.push_back(end + offset);
    append(all.uncounted_types, work.uncounted_types);
    all.node_count += work.node_count;
    all.counted_nodes += work.counted_nodes;
    all.weight_bytes += work.weight_bytes;
    all.least_bytes += work.least_bytes;
    all.peak_activation_bytes += work.peak_activation_bytes;
  }
  return all;
}

// Each model converts its own input, which one joined graph does only once.
void add_up_models(Roofline& line) {
  const double factor = sum_of(line.models_ms, [](const auto& model) { return model.second; }) /
                        line.expected_ms.value();
  *line.expected_ms *= factor;
  for (double& end : line.likely_ms.value()) end *= factor;
  for (auto& [name, ms] : line.expected_parts_ms) ms *= factor;
}

// An empty precision stands for that of the graph itself.
std::vector<Text> choose_precisions(const EstimateRequest& request, const Record& record,
                                    bool is_quantized) {
  std::vector<Text> precisions(request.precisions.begin(), request.precisions.end());
  for (const std::string& precision : request.precisions) {
    if (!bits_of_precision(precision))
      throw InputError(
          "unknown precision '{}'; it is one of fp32, tf32, fp16, bf16, fp8, int8 and fp4",
          precision);
  }
  if (!precisions.empty()) return precisions;
  if (record.request && !record.request->precisions.empty() &&
      bits_of_precision(record.request->precisions.back()))
    return {record.request->precisions.back()};
  if (record.timing && !record.program && record.request)
    throw InputError("the log does not say in what precision the model ran; add --precision");
  if (!request.limits.empty() && !is_quantized) return {"fp16", "int8"};
  return {Text()};
}

}  // namespace

std::vector<Layer> time_nodes(const fs::path& model, const Record& record) {
  const GraphWork work = count_measured_work(model, record);
  const std::vector<Number> times = measured_ms_of(work, record);
  const double operations = std::max(describe_work(work, 1).operations, 1.0);
  const double whole_ms = typical_ms(record.timing.value()).value_or(0);
  std::vector<Layer> nodes;
  for (const LayerWork& layer : work.layers) {
    nodes.push_back({.name = layer.name,
                     .type = layer.type,
                     .precision = layer.precision,
                     .mean_ms = whole_ms * layer.operations / operations,
                     .median_ms = times[nodes.size()]});
  }
  return nodes;
}

void add_roofline(const fs::path& model, Record& record) {
  const GraphWork work = count_measured_work(model, record);
  record.work = describe_work(work, record.timing.value().batch);
  record.work->opset = read_onnx(model).opset;
  record.roofline = place_under_ceiling(work, record);
  add_prediction(
      [&](const Text& precision) {
        return precision ? count_measured_work(model, record, precision) : work;
      },
      record);
}

void add_estimates(const std::vector<GraphToCount>& graphs, const EstimateRequest& request,
                   const Catalog& catalog, Record& record) {
  const bool was_timed = record.timing && !record.program;
  const std::vector<ShapedGraph> shaped = collect(graphs, [&](const GraphToCount& graph) {
    return ShapedGraph(graph, request.batch || !was_timed ? request.batch : record.timing->batch);
  });
  const int64_t batch = shaped.at(0).batch;
  if (!record.model && shaped.size() == 1) record.model = shaped[0].info;
  const bool wants_table = !was_timed || !record.platform || request.platforms.size() > 1;
  const std::vector<PlatformInfo> platforms =
      wants_table ? choose_platforms(request, catalog) : std::vector<PlatformInfo>();
  const std::vector<Text> precisions = choose_precisions(
      request, record,
      all_of(shaped, [](const ShapedGraph& graph) { return graph.facts.quantizes; }));
  record.estimates.clear();
  for (const Text& precision : precisions) {
    const auto works =
        collect(shaped, [&](const ShapedGraph& graph) { return graph.count(precision); });
    const GraphWork work = in_sequence(works);
    if (&precision == precisions.data()) {
      record.work = describe_work(work, batch);
      if (shaped.size() == 1) record.work->opset = shaped[0].facts.opset;
      if (was_timed && batch == record.timing->batch) {
        record.roofline = place_under_ceiling(work, record);
        add_prediction([&](const Text& other) { return other ? shaped[0].count(other) : work; },
                       record);
      }
    }
    for (const PlatformInfo& platform : platforms) {
      const Refinement refinement = recall_refinement(platform.name);
      Roofline line = estimate_on(work, batch, platform, refinement);
      // A board that lacks INT8 already has its row in FP16.
      if (request.precisions.empty() && precision == "int8" && precisions.size() > 1 &&
          line.precision != "int8")
        continue;
      for (size_t i = 0; i < works.size() && works.size() > 1 && line.expected_ms; ++i) {
        line.models_ms[shaped[i].name] +=
            estimate_on(works[i], batch, platform, refinement).expected_ms.value_or(0);
      }
      if (!line.models_ms.empty()) add_up_models(line);
      record.estimates.push_back(std::move(line));
    }
  }
  if (!request.limits.empty()) choose_boards(request.limits, record);
  // The layers of one row show where the time goes, and those of twenty would bury the table.
  for (size_t i = request.limits.empty() ? 1 : 0; i < record.estimates.size(); ++i)
    record.estimates[i].layers.clear();
}

void add_language_estimates(const EstimateRequest& request, const Catalog& catalog,
                            Record& record) {
  for (const PlatformInfo& platform : choose_platforms(request, catalog)) {
    record.estimates.push_back(
        estimate_on(record.language_model.value(), platform, recall_refinement(platform.name)));
  }
  if (!request.limits.empty()) choose_boards(request.limits, record);
}

}  // namespace headroom
