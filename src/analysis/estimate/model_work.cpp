#include "analysis/estimate/model_work.h"

#include "analysis/explain/roofline.h"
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
    const bool all = request.modes == Texts{"all"};
    if (request.modes.empty() || (all && definition->info.modes.empty()))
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

GraphWork count_measured_work(const fs::path& model, const Record& record) {
  // A compiler may rename the inputs, but keeps their order.
  std::vector<TensorInfo> inputs = record.model.value().inputs;
  const std::vector<TensorSpec> declared = read_onnx(model).inputs;
  for (size_t i = 0; i < std::min(inputs.size(), declared.size()); ++i) {
    if (!contains(declared, inputs[i].name, &TensorSpec::name)) inputs[i].name = declared[i].name;
  }
  return count_work(load_onnx_structure(model), values_of(inputs), precision_beyond_graph(record));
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
  record.roofline = place_under_ceiling(work, record);
}

void add_estimates(const fs::path& model, const EstimateRequest& request, const Catalog& catalog,
                   Record& record) {
  const OnnxGraph graph = read_onnx(model);
  std::vector<TensorSpec> narrowed = graph.inputs;
  if (sweep_over(apply_shapes(narrowed, request.shapes), request.shapes).size() > 1)
    throw InputError("an estimate is for one size of each axis; `headroom run` measures several");
  const bool was_timed = record.timing && !record.program;
  const ShapePlan plan = plan_shapes(
      graph.inputs, narrowed, request.batch || !was_timed ? request.batch : record.timing->batch);
  ModelInfo info{.source = model.string(),
                 .format = "ONNX",
                 .size_bytes = static_cast<int64_t>(fs::file_size(model)),
                 .parameter_count = graph.parameter_count,
                 .node_count = graph.node_count};
  for (size_t i = 0; i < plan.shapes.size(); ++i)
    info.inputs.push_back(
        {narrowed[i].name, std::string(name_of(narrowed[i].type)), plan.shapes[i]});
  if (!record.model) record.model = info;

  std::vector<Text> precisions(request.precisions.begin(), request.precisions.end());
  if (precisions.empty() && record.request && !record.request->precisions.empty() &&
      bits_of_precision(record.request->precisions.back()))
    precisions.emplace_back(record.request->precisions.back());
  if (precisions.empty() && was_timed && record.request)
    throw InputError(
        "the log does not say in what precision the engine was built; add --precision");
  if (precisions.empty()) precisions.emplace_back();
  const OnnxBody nodes = load_onnx_structure(model);
  const bool wants_table = !was_timed || !record.platform || request.platforms.size() > 1;
  const std::vector<PlatformInfo> platforms =
      wants_table ? choose_platforms(request, catalog) : std::vector<PlatformInfo>();
  record.estimates.clear();
  for (const Text& precision : precisions) {
    if (precision && !bits_of_precision(*precision))
      throw InputError(
          "unknown precision '{}'; it is one of fp32, tf32, fp16, bf16, fp8, int8 and fp4",
          *precision);
    const GraphWork work = count_work(nodes, values_of(info.inputs), precision);
    if (&precision == precisions.data()) {
      record.work = describe_work(work, plan.batch);
      if (was_timed && plan.batch == record.timing->batch)
        record.roofline = place_under_ceiling(work, record);
    }
    for (const PlatformInfo& platform : platforms)
      record.estimates.push_back(estimate_on(work, platform));
  }
  // The layers of one row show where the time goes, and those of twenty would bury the table.
  for (size_t i = 1; i < record.estimates.size(); ++i) record.estimates[i].layers.clear();
}

}  // namespace headroom
