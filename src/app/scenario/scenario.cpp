#include "app/scenario/scenario.h"

#include <ranges>

#include "app/kenning/vocabulary.h"
#include "app/scenario/input_files.h"
#include "app/scenario/shorthand.h"
#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "base/secrets.h"
#include "base/text.h"
#include "data/dataset.h"
#include "data/folders.h"
#include "data/made_up.h"
#include "measure/input_plan.h"
#include "optimize/graphs.h"
#include "optimize/number_formats.h"
#include "optimize/optimizers.h"
#include "optimize/runtime_choice.h"
#include "record/requirement.h"
#include "tasks/hub_config.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr size_t max_batch_sizes = 64;

// Returns the names of a block's parameters that the user set.
Texts given_parameters(const ScenarioSource& source, const std::string& key, const Block& block) {
  Texts names;
  for (const auto& [name, value] : block.parameters.json().items()) {
    if (source.is_chosen(key, name)) names.push_back(name);
  }
  return names;
}

void settle_model(const ScenarioSource& source, Scenario& scenario) {
  Parameters& wrapper = scenario.model_wrapper.parameters;
  const std::string& preset = scenario.model_wrapper.type;
  const bool stands_in = wrapper.find<bool>("stand_in") == true;
  if (stands_in) wrapper.set("random_weights", true);
  const bool is_built = has_random_weights(scenario) && wrapper.has("architecture");
  if (stands_in && !is_built)
    throw InputError("{} has no architecture to make a stand-in of", preset);
  if (!is_built && !wrapper.has("model_path")) {
    const Node* block = source.root().find("model_wrapper");
    const Node* where = block->find("parameters") != nullptr ? block->find("parameters") : block;
    where->fail("{} needs 'model_path'{}", preset,
                wrapper.has("architecture") ? ", or --random-weights" : "");
  }
  const Node* given = source.given("model_wrapper", "model_path");
  if (!wrapper.has("model_name") && (is_built || given == nullptr))
    wrapper.set("model_name", preset);
  if (is_built && given != nullptr)
    scenario.notes.push_back(
        fmt::format("{}: with random weights, {} is built and this model is not read.",
                    given->where, wrapper.get<std::string>("architecture")));
}

// Most tasks have stages that only samples can time.
void supply_samples(Scenario& scenario) {
  const TaskType& task = task_of(scenario.model_wrapper);
  if (scenario.dataset || !task.make_pipeline ||
      !scenario.benchmark.parameters.get<Json>("input").empty())
    return;
  if (task.feeds_on == Content::sentences) scenario.dataset = default_block(sentence_dataset());
  if (task.feeds_on != Content::pictures) return;
  scenario.dataset = made_up_dataset(task.feeds_on);
  // Whole batches, since a short one has less to postprocess.
  const Shape batches = scenario.benchmark.parameters.find<Shape>("batch").value_or(Shape{1});
  Parameters& dataset = scenario.dataset.value().parameters;
  if (!batches.empty())
    dataset.set("num_samples",
                std::min<int64_t>(dataset.get<int64_t>("num_samples") * batches[0], 1'000'000));
}

// What --dataset names depends on what the model is fed.
void read_dataset_flag(ScenarioSource& source, const std::vector<Override>& overrides,
                       const Block& wrapper) {
  const auto flag = std::ranges::find(overrides, dataset_flag, &Override::block);
  if (flag == overrides.end()) return;
  for (const Override& override : dataset_overrides(flag->value, task_of(wrapper)))
    source.apply(override);
  for (const Override& override : std::span(flag, overrides.end())) {
    if (override.block == "dataset") source.apply(override);
  }
}

void check_outputs_wanted(const Scenario& scenario) {
  const TaskType& task = task_of(scenario.model_wrapper);
  const Parameters& benchmark = scenario.benchmark.parameters;
  const bool answers =
      task.make_scorer && scenario.dataset && type_of(dataset_types(), *scenario.dataset).read;
  const bool sees = answers && task.feeds_on == Content::pictures;
  refuse_replacing_inputs(scenario);
  if (benchmark.has("predictions") &&
      (!answers || task.feeds_on == Content::prompts || task.feeds_on == Content::text))
    throw InputError("{} has no predictions to write", scenario.model_wrapper.type);
  if (benchmark.has("render") && !sees && task.feeds_on != Content::prompts)
    throw InputError("{} has no pictures to render", scenario.model_wrapper.type);
  if (task.format && (benchmark.get<int>("streams") > 1 || benchmark.get<bool>("profile")))
    throw InputError("{} runs on one stream, and has no profile", scenario.model_wrapper.type);
}

void check_agreement(const ScenarioSource& source, const Scenario& scenario) {
  const Parameters& benchmark = scenario.benchmark.parameters;
  for (const auto& expression : benchmark.get<Texts>("require")) Requirement{expression};
  for (const Json& shape : benchmark.get<Json>("shape"))
    parse_named_shape(shape.get<std::string>());
  if (benchmark.find<int64_t>("iterations").value_or(INT64_MAX) <
      benchmark.get<int64_t>("streams")) {
    throw InputError("there are fewer iterations than streams");
  }
  if (benchmark.get<Json>("batch").size() > max_batch_sizes)
    throw InputError("a sweep has at most {} batch sizes", max_batch_sizes);
  if (scenario.report.parameters.get<Json>("measurements").size() > 1) {
    source.given("report", "measurements")->fail("a run writes one file of measurements");
  }
  if (!scenario.dataset) return;
  const Node& dataset = *source.root().find("dataset");
  if (!benchmark.get<Json>("input").empty())
    dataset.fail("a dataset and --input both say what to feed; give one");
  const DatasetType& type = type_of(dataset_types(), *scenario.dataset);
  if (!type.read) return;
  if (scenario.model_wrapper.type == bare_model_preset) {
    dataset.fail(
        "scoring needs the model's preprocessing: name a preset, as in --preset {} "
        "(`headroom list` shows them)",
        example_preset(type.content));
  }
  const Content wanted = task_of(scenario.model_wrapper).feeds_on;
  // A classifier answers for plain pictures too, though they give it no score.
  const bool also_fits = (type.content == Content::classes && wanted == Content::pictures) ||
                         (type.name == images_dataset().name && wanted == Content::classes);
  if (type.content != wanted && !also_fits) {
    dataset.fail("{} takes {}, and {} has {}", scenario.model_wrapper.type, wanted.name, type.name,
                 type.content.name);
  }
}

// How the optimizers came about, where the user did not list them.
struct OptimizerChoice {
  bool is_auto = false;
  // --precision was given, and with the second it has added the only optimizer.
  bool has_precision = false;
  bool is_for_precision = false;
};

ScenarioSource open_source(const std::string& target, std::vector<Override> overrides,
                           const Node* content) {
  const bool has_file = is_scenario_file(target);
  if (!has_file && !target.empty()) {
    overrides.insert(overrides.begin(),
                     {"model_wrapper",
                      {"model_path"},
                      {.kind = Node::Kind::scalar, .text = target, .where = "the command line"}});
  }
  ScenarioSource source(has_file ? target : "", overrides, content);
  if (source.has("server"))
    source.root().find("server")->fail(
        "only `headroom run` measures a server; `compare` then takes its results");
  kenning::refuse_unsupported_blocks(source.root());
  return source;
}

Block read_wrapper(ScenarioSource& source, Progress& progress, Texts& notes) {
  if (!source.has("model_wrapper"))
    source.root().fail("a scenario needs a model_wrapper with a model_path");
  if (auto model = source.given_location("model_wrapper", "model_path")) {
    if (const Text whole = model_named_by_stem(model->text, progress))
      source.apply(
          {"model_wrapper", {"model_path"}, {Node::Kind::scalar, "", *whole, model->where}});
  }
  imply_preset(source, progress, notes);
  return source.read("model_wrapper", notes);
}

// Some models get their precision as they are fetched, and have no optimizer to choose.
void route_precision(const std::string& target, std::vector<Override>& overrides,
                     Progress& progress, const Node* content) {
  const auto is_auto_chain = [](const Override& one) {
    return one.block == "optimizers" && is_auto(one.value);
  };
  if (!contains(overrides, precision_flag, &Override::block) && none_of(overrides, is_auto_chain))
    return;
  ScenarioSource source = open_source(
      target, filtered(overrides, [](const Override& one) { return one.block == "model_wrapper"; }),
      content);
  Texts unused_notes;
  const Text parameter =
      model_hooks(read_wrapper(source, progress, unused_notes)).precision_parameter;
  if (!parameter) return;
  std::erase_if(overrides, is_auto_chain);
  for (Override& override : overrides) {
    if (override.block != precision_flag) continue;
    override = {"model_wrapper", {*parameter}, override.value};
    override.value.text = lower(override.value.text);
  }
}

Scenario read_scenario(const std::string& target, const std::vector<Override>& overrides,
                       Machine& machine, const Node* content, const OptimizerChoice& choice,
                       bool is_served) {
  ScenarioSource source = open_source(target, overrides, content);
  Scenario scenario;
  scenario.is_served = is_served;
  auto& notes = scenario.notes;
  scenario.platform = source.read("platform", notes);

  scenario.model_wrapper = read_wrapper(source, machine.progress(), notes);
  settle_model(source, scenario);
  read_dataset_flag(source, overrides, scenario.model_wrapper);
  if (source.has("dataset")) scenario.dataset = source.read("dataset", notes);
  scenario.benchmark = source.read("benchmark", notes);
  scenario.report = source.read("report", notes);
  if (source.has("inference_loop")) scenario.inference_loop = source.read("inference_loop", notes);
  read_pipeline(source, scenario);
  source.apply_aliases(scenario);
  check_agreement(source, scenario);
  supply_samples(scenario);
  scenario.open_parameters =
      open_parameters(scenario, given_parameters(source, "model_wrapper", scenario.model_wrapper));
  check_outputs_wanted(scenario);
  choose_device(source, machine, scenario);
  const GivenRuntime given{source.names_type("runtime"),
                           given_parameters(source, "runtime", scenario.runtime)};
  if (choice.is_auto) add_auto_fallbacks(given, !choice.has_precision, machine, scenario);
  choose_runtime(given, !scenario.optimizers.empty() && !choice.is_for_precision, machine,
                 scenario);
  choose_quantization(scenario);
  check_model_settings(scenario);
  if (const auto& settle = model_hooks(scenario.model_wrapper).settle) settle(scenario);
  side_setups(scenario);
  return scenario;
}

bool is_chain(const Override& override) {
  return override.block == "optimizers" && override.path.empty();
}

bool is_of_optimizers(const Override& override) {
  return override.block == "optimizers" ||
         contains(optimizer_types(), override.block, &BlockType::name);
}

// Returns the list of optimizers that the overrides give, or else the file.
Node given_optimizers(const std::string& target, const std::vector<Override>& overrides,
                      const Node* content) {
  for (const Override& override : std::views::reverse(overrides)) {
    if (is_chain(override)) return override.value;
  }
  const Node root = content != nullptr         ? *content
                    : is_scenario_file(target) ? load_document(target)
                                               : Node();
  return root.find("optimizers") != nullptr ? *root.find("optimizers") : Node();
}

// Which optimizers suit depends on the device, so the scenario is first read with a plain one.
std::vector<Override> resolve_auto(const std::string& target, std::vector<Override> overrides,
                                   Machine& machine, const Node* content) {
  std::erase_if(overrides, is_of_optimizers);
  overrides.push_back(chain_override({precision_optimizer().name}, "--optimize"));
  const ScenarioSource source(is_scenario_file(target) ? target : "", overrides, content);
  Texts unused_notes;
  const RuntimeType* named = source.names_type("runtime")
                                 ? &type_of(runtime_types(), source.read("runtime", unused_notes))
                                 : nullptr;
  if (named == nullptr)
    std::erase_if(overrides, [](const Override& one) { return one.block == "runtime"; });
  const Scenario plain =
      read_scenario(target, overrides, machine, content, {.is_for_precision = true}, false);
  const auto [name, precision] = choose_optimizer(plain, named, machine);
  std::vector<Override> chain = {chain_override({name}, "--optimize")};
  if (precision)
    chain.push_back({"optimizers", {"precision"}, parse_value(*precision, "--optimize")});
  return chain;
}

}  // namespace

bool is_scenario_file(const std::string& target) {
  const std::string extension = extension_of(target);
  return extension == ".yml" || extension == ".yaml" || extension == ".json";
}

Scenario load_scenario(const std::string& target, const std::vector<Override>& overrides,
                       Machine& machine, const Node* content, bool is_served) {
  OptimizerChoice choice;
  std::vector<Override> all = overrides;
  route_precision(target, all, machine.progress(), content);
  const Node optimizers = given_optimizers(target, all, content);
  for (Override& override : all) {
    const bool is_flag = override.block == precision_flag;
    if (is_flag) override = {"optimizers", {"precision"}, override.value};
    choice.is_for_precision |= is_flag && optimizers.children.empty();
    choice.has_precision |=
        is_of_optimizers(override) && !override.path.empty() && override.path.back() == "precision";
  }
  choice.is_auto = is_auto(optimizers);
  if (choice.is_auto || choice.is_for_precision) {
    const std::vector<Override> chain =
        choice.is_auto ? resolve_auto(target, all, machine, content)
                       : std::vector{chain_override({precision_optimizer().name}, precision_flag)};
    std::erase_if(all, is_chain);
    all.insert(all.begin(), chain.begin(), chain.end());
  }
  return read_scenario(target, all, machine, content, choice, is_served);
}

void take_compiled_model(Scenario& scenario) {
  if (scenario.optimizers.empty()) return;
  const Block& last = scenario.optimizers.back();
  const Text path = last.parameters.find<std::string>("compiled_model_path");
  if (!path || !fs::exists(*path)) return;
  // A model that has changed since then goes through the optimizers again.
  const fs::path original = parse_resource(scenario.model_location).path;
  if (fs::is_regular_file(original) && fs::last_write_time(original) > fs::last_write_time(*path))
    return;
  scenario.notes.push_back(fmt::format("{} runs as it is, without its optimizers.", *path));
  scenario.compiled_graphs = find_published_graphs(scenario, *path);
  scenario.model_location = *path;
  scenario.model_format = type_of(optimizer_types(), last).format;
  scenario.runtime.parameters.set("save_model_path", *path);
  scenario.optimizers.clear();
  scenario.fallbacks.clear();
}

Block load_report_block(const std::string& file, const std::vector<Override>& overrides,
                        Texts& notes) {
  return ScenarioSource(file, overrides).read("report", notes);
}

Json resolved_json(const Scenario& scenario) {
  Json json = Json::object();
  const auto add = [&](const char* key, const std::optional<Block>& block) {
    if (block) json[key] = {{"type", block->type}, {"parameters", block->parameters.json()}};
  };
  add("platform", scenario.platform);
  if (scenario.server) {
    add("server", scenario.server);
    Json& command = json["server"]["parameters"]["command"];
    command = redact_command(command.get<Texts>());
    for (const char* name : {"device", "rate", "require"})
      json["benchmark"]["parameters"][name] = scenario.benchmark.parameters.get<Json>(name);
    add("report", scenario.report);
    return redact_json(json);
  }
  add("dataset", scenario.dataset);
  add("model_wrapper", scenario.model_wrapper);
  // A value here would count as the user's choice when this is run.
  for (const std::string& name : scenario.open_parameters)
    json["model_wrapper"]["parameters"][name] = nullptr;
  for (const Block& optimizer : scenario.optimizers)
    json["optimizers"].push_back(
        {{"type", optimizer.type}, {"parameters", optimizer.parameters.json()}});
  add("runtime", scenario.runtime);
  add("benchmark", scenario.benchmark);
  add("inference_loop", scenario.inference_loop);
  add("report", scenario.report);
  json["benchmark"]["parameters"]["device"] = to_string(scenario.device);
  return redact_json(json);
}

}  // namespace headroom
