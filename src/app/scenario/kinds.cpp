#include "app/scenario/kinds.h"

#include "base/text.h"
#include "data/dataset.h"
#include "hardware/platform/catalog.h"
#include "measure/settings.h"
#include "optimize/optimizers.h"
#include "runtime/registry.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

template <typename Entry>
std::vector<const BlockType*> types_in(const Registry<Entry>& registry) {
  std::vector<const BlockType*> types;
  for (const Entry& entry : registry) types.push_back(&entry);
  return types;
}

const Registry<BlockType>& report_types() {
  static const Registry<BlockType> types = [] {
    ParameterSpecs parameters = {
        {.name = "measurements",
         .help = "Where `test` writes the Record, and `report` reads it.",
         .arity = Arity::list},
        {"report_path", ValueType::text, "Where to write the Markdown. The HTML goes beside it."},
        {"report_name", ValueType::text, "The report's title."},
        // A list, as stored scenarios have it.
        {.name = "skip_unoptimized_model",
         .type = ValueType::boolean,
         .help = "Kenning's way to say benchmark.skip_original.",
         .arity = Arity::list},
        inert_parameter("to_html", "The HTML is always written."),
        inert_parameter("report_types", "A report shows all that was measured.", Arity::list)};
    for (const char* name : {"root_dir", "img_dir", "only_png_images"}) {
      parameters.push_back(inert_parameter(name, "Pictures are inside the HTML."));
    }
    for (const char* name : {"model_names", "comparison_only", "main_quality_metric"}) {
      parameters.push_back(inert_parameter(name, "A report is of one model.", Arity::list));
    }
    for (const char* name : {"smaller_header", "skip_general_information", "save_summary"}) {
      parameters.push_back(
          inert_parameter(name, "Reports have one form, and the Record is the summary."));
    }
    return Registry<BlockType>{{"MarkdownReport", "A report in Markdown and HTML.", parameters}};
  }();
  return types;
}

const Registry<BlockType>& inference_loop_types() {
  static const Registry<BlockType> types = {{"LocalSequentialInferenceLoop",
                                             "Scores the dataset on this machine.",
                                             {{.name = "inference_limit",
                                               .type = ValueType::integer,
                                               .help = "Score at most this many samples.",
                                               .min = 1}}}};
  return types;
}

bool lacks_a_model(const BlockType& preset) {
  return std::ranges::none_of(preset.parameters, [](const ParameterSpec& spec) {
    return (spec.name == "model_path" || spec.name == "architecture") &&
           !spec.default_value.is_null();
  });
}

Json block_schema(const BlockKind& kind) {
  Json forms = {{{"type", "null"}}};
  for (const BlockType* type : kind.types) {
    Json parameters = parameters_schema(type->parameters);
    if (kind.key == "model_wrapper" && lacks_a_model(*type))
      parameters["anyOf"] = {{{"required", {"model_path"}}}, {{"required", {"architecture"}}}};
    Json required = Json::array();
    if (type->name != kind.default_type && kind.key != "runtime") required.push_back("type");
    if (!parameters["required"].empty() || parameters.contains("anyOf"))
      required.push_back("parameters");
    forms.push_back(
        {{"description", type->summary},
         {"type", "object"},
         {"additionalProperties", false},
         {"required", required},
         {"properties",
          {{"type", {{"type", "string"}, {"pattern", fmt::format(R"((^|\.){}$)", type->name)}}},
           {"parameters", parameters}}}});
  }
  return {{"description", kind.summary}, {"anyOf", forms}};
}

}  // namespace

const std::vector<BlockKind>& block_kinds() {
  static const std::vector<BlockKind> kinds = {
      {"platform", "The device to measure on.", types_in(platform_types()), "LocalPlatform"},
      {"dataset", "What to score the model on.", types_in(dataset_types()), ""},
      {"model_wrapper", "The model, and the preset that says how to feed and read it.",
       types_in(presets()), bare_model_preset},
      {"optimizers", "A list of steps that change the model, each on the last one's result.",
       types_in(optimizer_types()), ""},
      {"runtime",
       "What runs the model. By default the last optimizer, or the file's extension, decides.",
       types_in(runtime_types()), ""},
      {"benchmark", "How to measure.", types_in(benchmark_types()), "Benchmark"},
      {"inference_loop", "How much of the dataset to score.", types_in(inference_loop_types()),
       "LocalSequentialInferenceLoop"},
      {"report", "Where the results go.", types_in(report_types()), "MarkdownReport"}};
  return kinds;
}

const BlockKind& block_kind(const std::string& key) {
  const auto found = std::ranges::find(block_kinds(), key, &BlockKind::key);
  ensure(found != block_kinds().end(), "a known kind of block");
  return *found;
}

std::vector<std::string> unsupported_keys() { return {"protocol", "runtime_builder", "automl"}; }

bool is_unsupported_type(const std::string& name) {
  constexpr std::string_view names = R"(
    ROS2Platform BareMetalPlatform ZephyrPlatform
    VisualWakeWordsDataset MagicWandDataset
    LindenthalCameraTrapsDataset CommonVoiceDataset CNNDailymailDataset AnomalyDetectionDataset
    TabularDataset RandomizedTextDataset
    RandomizedAnomalyDetectionDataset
    TinygradImageNet MagicWandModelWrapper PyTorchMagicWandModelWrapper PersonDetectionModelWrapper
    PyTorchGenericClassification PyTorchGenericAutoencoderClassification
    SKLearnGenericDecisionTreeClassifier StubEmlearnModel TVMDarknetCOCOYOLOV3
    PyTorchCOCOMaskRCNN Llama MistralInstruct PHI2 PyTorchAnomalyDetectionVAE
    PyTorchAnomalyDetectionCNN Ai8xAnomalyDetectionCNN
    ExecuTorchOptimizer TinygradOptimizer
    Ai8xCompiler EmlearnCompiler TensorFlowPruningOptimizer TensorFlowClusteringOptimizer
    NNIPruningOptimizer AWQOptimizer GPTQOptimizer GPTQSparseGPTOptimizer ModelInserter
    ExecuTorchRuntime TinygradRuntime VLLMRuntime Ai8xRuntime
    RemoteSequentialInferenceLoop SensorRealtimeInferenceLoop AnomalyDetectionInferenceLoop)";
  return std::ranges::count(words(names), name) > 0;
}

Json scenario_schema() {
  Json properties = Json::object();
  for (const BlockKind& kind : block_kinds()) properties[kind.key] = block_schema(kind);
  properties["optimizers"] = {{"type", {"array", "null"}}, {"items", properties["optimizers"]}};
  properties["$schema"] = {{"type", "string"}};
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "Headroom scenario"},
          {"type", "object"},
          {"additionalProperties", false},
          {"required", {"model_wrapper"}},
          {"properties", properties}};
}

}  // namespace headroom
