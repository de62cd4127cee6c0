#include "cli/arguments.h"

#include "base/text.h"
#include "measure/serving/settings.h"
#include "measure/settings.h"

namespace headroom {
namespace {

// It may be repeated, and takes one value each time so that it cannot swallow the model's name.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, Texts& values,
                            const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

void add_platform_files(CLI::App& command, Texts& files) {
  add_repeatable(command, "--platform-file", files, "More platform definitions");
}

void add_subject(CLI::App& command, ScenarioFlags& flags, bool& named_by_cfg) {
  auto* subject = command.add_option(
      "model", flags.subject,
      "A model (.onnx, .pt, .engine, ... or a URI), or a scenario or suite (.yml, .json)");
  command.add_option("--cfg,--json-cfg", flags.subject, "Another way to name the scenario")
      ->excludes(subject)
      ->each([&](const std::string&) { named_by_cfg = true; });
}

void add_testbed_flags(CLI::App& command, TestbedFlags& flags) {
  // An empty variable in a script must not have this machine measured in the board's place.
  add_repeatable(command, "--target", flags.targets, "Measure on USER@HOST, over ssh")
      ->type_name("HOST")
      ->check([](const std::string& target) { return target.empty() ? "it is empty" : ""; });
  command.add_option_function<std::string>(
      "--launcher", [&flags](const std::string& text) { flags.launcher = text; },
      "Or through a command, as in 'srun --exclusive'; {target} is the target");
}

void add_suite_flags(CLI::App& command, SuiteFlags& flags) {
  CLI::Option* baseline = command.add_option("--baseline", flags.baseline,
                                             "An earlier result, which rows must not fall behind");
  for (CLI::Option* option :
       {add_repeatable(command, "--only", flags.only,
                       "Measure only the rows with this text in their group, name, target or mode"),
        command.add_option("--jobs", flags.jobs, "Rows at a time; by default one on each target")
            ->check(CLI::Range(1, 256)),
        command.add_flag("--set-power-modes", flags.may_set_modes,
                         "Let it set its `modes` with nvpmodel, and restore the first"),
        baseline->check([](const std::string& path) { return path.empty() ? "it is empty" : ""; }),
        command
            .add_option("--fail-if-slower", flags.fail_if_slower,
                        "Than the baseline; by default 10%")
            ->needs(baseline),
        command
            .add_option("--fail-if-worse", flags.fail_if_worse,
                        "In quality, of the baseline's figure; by default 1%")
            ->needs(baseline)})
    option->group("Suites");
}

void add_model_flags(CLI::App& command, ScenarioFlags& flags) {
  command.add_flag("--random-weights", flags.random_weights,
                   "Time the preset's model without its download, and with no quality figure");
  command.add_flag("--stand-in", flags.stand_in,
                   "Run a shrunken copy with random weights, to try a set-up");
  command.add_option("--platform", flags.platform,
                     "The device that this machine must be, or `host` for whichever it is");
  command.add_option("--mode", flags.mode, "The power mode that it must be in");
  add_platform_files(command, flags.platform_files);
}

void add_scenario_flags(CLI::App& command, ScenarioFlags& flags) {
  add_repeatable(command, "--set", flags.sets,
                 "block.parameter=value; `headroom list` shows the parameters");
  command.add_option("--dataset", flags.dataset,
                     "What to score the model on: a folder, a CSV file, COCO's JSON, a data.yaml, "
                     "a video, or text");
  command.add_option("--preset", flags.preset,
                     "How to preprocess for this model, such as ImageClassifier");
  add_model_flags(command, flags);
  for (const ParameterSpec& spec : benchmark_types()[0].parameters) {
    if (spec.type == ValueType::boolean) {
      command
          .add_flag_callback(
              flag_name(spec.name), [&values = flags.benchmark[spec.name]] { values = {"true"}; },
              spec.help)
          ->group("Measuring");
      continue;
    }
    auto* option =
        add_repeatable(command, flag_name(spec.name), flags.benchmark[spec.name], spec.help);
    const bool is_number = spec.type == ValueType::integer || spec.type == ValueType::number;
    option->type_name(is_number ? "N" : "TEXT")->group("Measuring");
    if (!spec.default_value.empty())
      option->default_str(spec.default_value.is_string() ? spec.default_value.get<std::string>()
                                                         : spec.default_value.dump());
  }
}

void add_server_flags(CLI::App& command, ScenarioFlags& flags) {
  for (const ParameterSpec& spec : server_types()[0].parameters) {
    if (spec.name == "command" || spec.name == "protocol" || spec.name.ends_with("_timeout"))
      continue;
    const std::string name = server_flag_name(spec.name);
    const auto keep = [&flags, key = spec.name](const Texts& values) {
      flags.server[key] = values;
    };
    CLI::Option* option = spec.type == ValueType::boolean
                              ? command.add_flag_callback(
                                    name, [keep] { keep({"true"}); }, spec.help)
                              : command.add_option_function<Texts>(name, keep, spec.help)
                                    ->allow_extra_args(false)
                                    ->type_name(spec.type == ValueType::integer ? "N" : "TEXT");
    option->group("Servers");
  }
}

void add_optimizer_flags(CLI::App& command, ScenarioFlags& flags) {
  add_repeatable(command, "--optimize", flags.optimizers,
                 "Optimizers in place of the scenario's, as in tensorrt or onnx,tvm; or auto")
      ->delimiter(',');
  command.add_option("--precision", flags.precision,
                     "The optimizer's: fp16, int8, fp8 or nvfp4. For a language model int4, or one "
                     "of llama.cpp's types");
}

void add_output_flags(CLI::App& command, RunOptions& options) {
  const std::string group = "Results";
  command
      .add_option("--out", options.out,
                  "The folder for result.json, report.html and report.md; by default a new one in "
                  "headroom-results")
      ->group(group);
  command
      .add_flag("--json", options.json,
                "Print the Record alone, and write only the files that are named")
      ->group(group);
  command.add_option("--measurements", options.scenario.measurements, "The Record's file")
      ->group(group);
  command
      .add_option("--report-path", options.scenario.report_path,
                  "The Markdown's file; the HTML goes beside it")
      ->group(group);
  command.add_option("--report-name", options.scenario.report_name, "The report's title")
      ->group(group);
}

void add_result_flags(CLI::App& command, CommonOptions& options) {
  command.add_option("--out", options.out, "The folder for result.json, report.html and report.md");
  command.add_flag("--json", options.json, "Print the Record alone");
}

void add_device_flags(CLI::App& command, DeviceOptions& options) {
  command.add_option("--device", options.device,
                     "cpu, cuda or cuda:N; by default the first GPU, if there is one");
  add_testbed_flags(command, options.testbed);
  add_platform_files(command, options.platform_files);
  add_result_flags(command, options);
}

void add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App* command = app.add_subcommand(
      "explain",
      "Say why it is slow, from a result or other tools' logs; or predict a model's speed");
  command->add_option("files", options.files,
                      "Logs, a result, models or a flow; by default standard input");
  command->add_option(
      "--platform", options.platforms,
      "The device that the logs are of, or those to estimate for; name the files first");
  add_repeatable(*command, "--mode", options.modes,
                 "Its power mode. For an estimate several, or `all`");
  add_repeatable(*command, "--precision", options.precisions,
                 "Estimate as if converted, as in fp16,int8");
  add_repeatable(*command, "--shape", options.shapes,
                 "[NAME=]1x3x224x224 for a model's input, or NAME=SIZE for an axis");
  add_repeatable(*command, "--require", options.limits,
                 "List the boards that would meet this, as in 'timing.p50_ms<33'");
  command->add_option("--batch", options.batch, "The model's batch size")
      ->check(CLI::Range(1, 1000000));
  command->add_option("--run", options.run, "Which of several runs in the logs to explain, from 1");
  add_platform_files(*command, options.platform_files);
  add_result_flags(*command, options);
}

void add_compare(CLI::App& app, CompareCommandOptions& options) {
  CLI::App* command = app.add_subcommand("compare", "Say whether B is faster than A, and why");
  command->add_option(
      "sides", options.targets,
      "Results or logs, with commas between the files of one; with --rerun, scenarios or models");
  command->add_flag("--rerun", options.rerun, "Measure them now, by turns");
  command
      ->add_option("--rounds", options.rounds,
                   "Of --rerun; by default from 6 on, until it is clear")
      ->check(CLI::Range(2, 1000));
  command->add_flag("--skip-layers", options.skip_layers,
                    "With --rerun, do not compare the values of their layers");
  command->add_option("--margin", options.margin,
                      "A difference up to this is the same; by default 5%, 10% for single runs, or "
                      "the limit below");
  command->add_option("--fail-if-slower", options.fail_if_slower,
                      "Exit with 1 unless B is shown to be at most this much slower, as in 5%");
  add_scenario_flags(*command, options.scenario);
  add_optimizer_flags(*command, options.scenario);
  add_result_flags(*command, options);
}

void add_tune(CLI::App& app, TuneOptions& options, bool& named_by_cfg) {
  CLI::App* command =
      app.add_subcommand("tune", "Search for the best runtime, precision and settings");
  TuneRequest& request = options.request;
  add_subject(*command, options.scenario, named_by_cfg);
  command->add_option("--objective", request.objective,
                      "latency (the default), throughput, energy, or a key of the Record to lower");
  command->add_flag("--maximize", request.maximize, "Raise that key");
  add_repeatable(*command, "--runtimes", request.space.runtimes, "Only these")
      ->delimiter(',')
      ->transform(CLI::IsMember(searchable_runtimes(), CLI::ignore_case));
  add_repeatable(*command, "--precisions", request.space.precisions, "Only these")
      ->delimiter(',')
      ->transform(
          CLI::IsMember({"fp32", "fp16", "bf16", "int8", "fp8", "nvfp4"}, CLI::ignore_case));
  command->add_option("--threads", request.space.threads, "Only these numbers of threads")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 4096));
  command->add_option("--budget", request.budget_s, "Seconds after which nothing new is started")
      ->check(CLI::Range(1e-3, 1e8))
      ->capture_default_str();
  command->add_option("--rounds", request.rounds, "How often a finalist is measured, at most")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  command->add_flag("--exhaustive", request.exhaustive, "Measure every candidate as a finalist");
  add_testbed_flags(*command, options.scenario.testbed);
  add_scenario_flags(*command, options.scenario);
  add_result_flags(*command, options);
}

void add_probe(CLI::App& app, ProbeOptions& options) {
  CLI::App* command = app.add_subcommand("probe", "Measure what this device can really do");
  command->add_option("parts", options.parts, "By default all but sustained")
      ->check(CLI::IsMember({"compute", "memory", "api", "cpu", "sustained"}));
  add_repeatable(*command, "--precision", options.precisions, "Only these, as in fp16,int8_sparse");
  add_repeatable(*command, "--gemm", options.gemms,
                 "Time a matrix product of your own shape, MxNxK");
  command
      ->add_option("--duration", options.duration_s, "Seconds of the sustained load; 30 by default")
      ->check(CLI::Range(0.1, 86400.0));
  add_device_flags(*command, options);
}

void add_doctor(CLI::App& app, DoctorOptions& options) {
  CLI::App* command =
      app.add_subcommand("doctor", "Say what holds this device back, and change nothing");
  command->add_option("--root", options.root,
                      "Read a copied tree, or a snapshot, instead of this machine");
  command->add_option("--snapshot", options.snapshot,
                      "Save what was read as a .tar.gz, for a bug report");
  add_device_flags(*command, options);
}

void add_flow(CLI::App& app, FlowOptions& options) {
  CLI::App* command = app.add_subcommand("flow", "Run sources, models and sinks live");
  ScenarioFlags& flags = options.scenario;
  auto* file = command->add_option("file", flags.subject, "The flow (.yml, .json)");
  command->add_option("--cfg,--json-cfg", flags.subject, "Another way to name the flow")
      ->excludes(file);
  command->add_option("--source", options.source,
                      "In place of its source: a camera, a video, a folder, a bag, an RTSP URL, a "
                      "GStreamer pipeline, or `pattern`");
  for (const auto& [name, key, help] :
       {std::tuple("--frames,--iterations", "iterations", "Each source ends after this many"),
        {"--duration", "duration", "The flow ends after this many seconds"},
        {"--device", "device", "cpu, cuda or cuda:N, for every model"},
        {"--require", "require", "Exit with 1 unless it holds, as in 'timing.p99_ms<33'"}})
    add_repeatable(*command, name, flags.benchmark[key], help);
  auto* isolation =
      command->add_option("--isolation", options.isolation, "threads, processes or mps");
  command
      ->add_flag("--compare-isolation", options.compare_isolation,
                 "Measure the models alone and together under each, and recommend one")
      ->excludes(isolation);
  add_repeatable(
      *command, "--set", flags.sets,
      "NODE.parameter=value, NODE.block.parameter=value, or block.parameter=value for every model");
  add_testbed_flags(*command, flags.testbed);
  add_model_flags(*command, flags);
  add_optimizer_flags(*command, flags);
  add_result_flags(*command, options);
}

void add_cache(CLI::App& app, CacheOptions& options) {
  CLI::App* command = app.add_subcommand("cache", "List the cache, or prune it");
  command->add_option("action", options.action, "list, which is the default, or prune")
      ->check(CLI::IsMember({"list", "prune"}));
  command->add_option("names", options.names,
                      "Kinds or entries to prune; by default all that can be made again");
  command->add_option("--keep", options.keep, "Prune only down to this size, as in 5GB");
  command
      ->add_option("--older-than", options.unused_days, "Prune only what is unused for these days")
      ->check(CLI::NonNegativeNumber);
  add_testbed_flags(*command, options.testbed);
  command->add_flag("--json", options.json, "Print a Record");
}

void add_cameras(CLI::App& app, CamerasOptions& options) {
  CLI::App* command = app.add_subcommand("cameras", "Show V4L2 cameras' formats and controls");
  auto* device = command->add_option("device", options.device, "One of them, as in /dev/video0");
  add_repeatable(*command, "--set", options.controls, "CONTROL=VALUE")->needs(device);
}

}  // namespace

void declare_arguments(CLI::App& app, AllOptions& options) {
  auto& [run, probe, doctor, explain, compare, tune, flow, cameras, list, platforms, cache] =
      options;
  app.name("headroom");
  app.description("Headroom measures how fast and how good an AI model is on this device.");
  app.set_version_flag("--version", "headroom " HEADROOM_VERSION);
  app.footer(
      "Exit codes: 0 done, 1 a limit was missed or the result is invalid, 2 bad input, 3 this "
      "machine cannot, 70 a bug.");
  app.require_subcommand(0, 1);
  for (const auto& [name, help] :
       {std::pair("run", "Benchmark a model, a scenario, a server or, after --, any program"),
        {"optimize", "Optimize a model for a platform; chains as `optimize test report`"},
        {"test", "Measure, and write the Record"},
        {"report", "Write a report from a Record"}}) {
    CLI::App* command = app.add_subcommand(name, help);
    add_subject(*command, run.scenario, run.subject_is_scenario);
    add_testbed_flags(*command, run.scenario.testbed);
    add_scenario_flags(*command, run.scenario);
    add_optimizer_flags(*command, run.scenario);
    add_output_flags(*command, run);
  }
  CLI::App* optimize = app.get_subcommand("optimize");
  optimize->add_option(
      "--max-drop", run.max_drop,
      "Search for the fastest model that loses at most this much quality, as in 1%");
  optimize
      ->add_option("--budget", run.budget_s,
                   "Seconds after which that search starts nothing new; 1800 by default")
      ->check(CLI::Range(1e-3, 1e8));
  app.get_subcommand("run")
      ->add_option("--media-duration", run.media_s,
                   "Seconds of audio or video that the program handles, for its real-time factor")
      ->check(CLI::Range(1e-6, 1e9));
  add_suite_flags(*app.get_subcommand("run"), run.suite);
  add_server_flags(*app.get_subcommand("run"), run.scenario);
  CLI::App* reporting = app.get_subcommand("report");
  auto* annotations =
      reporting->add_option("--annotations", run.annotations,
                            "Score the COCO results in --predictions against this file");
  reporting
      ->add_option("--metric", run.metric, "By default the last of these that the results have")
      ->transform(CLI::IsMember({"bbox", "segm", "keypoints"}, CLI::ignore_case))
      ->needs(annotations);
  reporting
      ->add_option("--sigmas", run.sigmas,
                   "How exactly each keypoint is marked, if they are not COCO's 17")
      ->delimiter(',')
      ->check(CLI::PositiveNumber)
      ->needs(annotations);
  add_explain(app, explain);
  add_compare(app, compare);
  add_tune(app, tune, run.subject_is_scenario);
  add_flow(app, flow);
  add_cameras(app, cameras);
  add_probe(app, probe);
  add_doctor(app, doctor);
  add_cache(app, cache);
  CLI::App* check =
      app.add_subcommand("check", "Validate a scenario or a flow without measuring it");
  add_subject(*check, run.scenario, run.subject_is_scenario);
  add_testbed_flags(*check, run.scenario.testbed);
  add_scenario_flags(*check, run.scenario);
  add_optimizer_flags(*check, run.scenario);
  add_server_flags(*check, run.scenario);
  check->add_flag("--json", run.json, "Print a Record with the resolved scenario");

  CLI::App* blocks = app.add_subcommand("list", "Show the blocks that a scenario can have");
  blocks->add_option("name", list.name, "A kind of block, or a type");
  blocks->add_flag("--schema", list.schema, "Print the JSON Schema of scenarios");
  blocks->add_flag("--markdown", list.markdown, "Print the reference page");
  blocks->add_flag("--man", list.man, "Print the man page");
  blocks->add_option("--completions", list.completions, "Print a shell's completions")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));

  CLI::App* devices = app.add_subcommand("platforms", "Show the devices that Headroom knows");
  devices->add_option("name", platforms.name, "One of them, or `host`");
  devices->add_option("--mode", platforms.mode, "A power mode, by name or number");
  add_platform_files(*devices, platforms.files);
  devices->add_flag("--json", platforms.json, "Print a Record");
}

}  // namespace headroom
