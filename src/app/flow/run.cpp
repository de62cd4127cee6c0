#include "app/flow/run.h"

#include "analysis/explain/findings.h"
#include "app/flow/flow_outputs.h"
#include "app/scenario/kinds.h"
#include "app/scenario/limits.h"
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/secrets.h"
#include "base/text.h"
#include "data/selection.h"
#include "flow/engine/supervisor.h"
#include "hardware/platform/host.h"
#include "measure/device_lock.h"
#include "optimize/runtime_choice.h"
#include "runtime/device_choice.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

// Enough for a p99 at 30 frames a second.
constexpr double usual_trial_s = 15;

// An engine whose input follows the frames' size has to take every size, and is fastest with one.
void tell_frame_sizes(const std::vector<FileNode>& nodes, const NodePlan& model,
                      Scenario& scenario) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  const std::string mode = wrapper.find_if_declared<std::string>("resize_mode").value_or("");
  if ((mode != "native" && !mode.ends_with("_side")) || wrapper.has("input_size") ||
      !builds_for_shapes(scenario.runtime))
    return;
  for (const size_t position : model.sources) {
    const NodePlan* source = &nodes[position].plan;
    while (source->type().joins_sources) source = &nodes[source->inputs.at(0)].plan;
    const auto& frame_sizes = source->type().frame_sizes;
    const auto sizes =
        frame_sizes ? frame_sizes(source->block.parameters, source->dataset) : std::vector<Size>();
    if (sizes.empty()) return scenario.picture_sizes.clear();
    for (const Size size : sizes) {
      if (!contains(scenario.picture_sizes, std::array{size.width, size.height}))
        scenario.picture_sizes.push_back({size.width, size.height});
    }
  }
}

void prepare_model(const std::vector<FileNode>& nodes, FileNode& node, int64_t threads,
                   Progress& progress) {
  fall_back_to_stand_in(node, progress);
  Scenario& scenario = node.scenario.value();
  // A request or a crop may be of any size.
  if (!node.plan.block.parameters.has("service") && !node.plan.takes_boxes)
    tell_frame_sizes(nodes, node.plan, scenario);
  if (Parameters& runtime = scenario.runtime.parameters; !runtime.has("threads"))
    runtime.set("threads", threads);
  if (const Text reason = why_unmeasurable(scenario.runtime)) throw MachineError("{}", *reason);
  Optimization optimization(scenario, progress);
  if (!scenario.optimizers.empty()) optimization.check_steps(compared_samples);
  node.plan.job = optimization.result_job();
  Record record;
  optimization.describe(record);
  record.runtime.emplace();
  add_precision(record);
  const ModelInfo& model = record.model.value();
  node.plan.about = {
      .preset = scenario.model_wrapper.type,
      .source = record.original.value_or(model).source,
      .sha256 = model.sha256,
      .weights = model.stand_in         ? "stand-in"
                 : model.random_weights ? "random"
                                        : "real",
      .licence_restriction = model.licence_restriction,
      .device = to_string(scenario.device),
      .precision = record.runtime->precision ? record.runtime->precision : model.weight_type,
      .optimization = record.optimization,
      .fidelity = record.fidelity};
}

bool is_scored_after_end(const FileNode& node) {
  return node.plan.is_scored && node.scenario &&
         task_of(node.scenario->model_wrapper).scores_itself;
}

// Each has its effect under one isolation.
void share_device(Plan& plan) {
  for (NodePlan& node : plan.nodes) {
    if (!node.about || node.about->device == "cpu") continue;
    const Parameters& parameters = node.block.parameters;
    node.about->priority =
        plan.isolation != process_isolation ? parameters.get<int>("priority") : 0;
    node.about->gpu_share_percent =
        plan.isolation == mps_isolation ? parameters.find<int64_t>("gpu_share") : Count();
  }
}

class FlowRun {
 public:
  FlowRun(FlowFile file, const Texts& command, Progress& progress)
      : file_(std::move(file)), progress_(progress) {
    for (const FileNode& node : file_.nodes) {
      if (node.scenario && node.scenario->device.is_cuda())
        gpus_.insert(node.scenario->device.index);
    }
    if (!gpus_.empty()) device_ = {Device::Kind::cuda, *gpus_.begin()};
    record_.name = file_.settings.get<std::string>("name");
    gpu_ = describe_machine(file_.platform.parameters, device_, command, record_, progress);
    sensors_.emplace(SystemFiles(), gpu(), gpu_ ? &record_.context.value().gpu.value() : nullptr);
  }

  Outcome run(const RecordListener& so_far) {
    const auto isolation = file_.settings.get<std::string>("isolation");
    if (const Text reason = why_not(isolation)) throw InputError("{}", *reason);
    const Plan plan = prepare();
    if (has_damaged_model(plan, isolation)) return judged();
    Checkpoints checkpoints(plan, progress_);
    EngineReport seen = try_under(plan, isolation, [&](const EngineReport& latest) {
      checkpoint(latest, checkpoints, so_far);
    });
    if (seen.failure && seen.run.phases.empty()) throw Error(*seen.failure);
    take(seen);
    record_.timing = seen.run.timing;
    if (!seen.run.phases.empty()) {
      record_.memory = seen.run.memory;
      record_.telemetry = seen.run.telemetry;
      if (record_.timing) record_.energy = seen.run.energy;
      seen.run.cuda_graph = record_.runtime && record_.runtime->cuda_graph;
      record_.runs = {std::move(seen.run)};
    }
    outcome_.failure = seen.failure ? seen.failure : why_incomplete();
    if (!outcome_.failure) score_after_end();
    return judged();
  }

  Outcome compare() {
    Plan plan = trial_of_file();
    if (has_damaged_model(plan, thread_isolation)) return judged();
    const DeviceLock lock(gpu(), record_.name, progress_);
    Flow comparison;
    std::map<std::string, EngineReport> trials;
    for (const std::string isolation : {thread_isolation, process_isolation, mps_isolation}) {
      IsolationTrial trial{isolation, why_not(isolation)};
      try {
        if (!trial.failure) trial = trial_in(trials[isolation] = try_under(plan, isolation));
      } catch (const Error& error) {
        if (error.code() == ExitCode::bad_input) throw;
        trial.failure = redact(error.what());
        if (error.code() == ExitCode::interrupted) outcome_.failure = error;
      }
      comparison.trials.push_back(trial);
      if (outcome_.failure) break;
    }
    recommend_isolation(comparison);
    if (!comparison.recommended)
      throw outcome_.failure.value_or(MachineError("{}", comparison.trials[0].failure.value()));
    take(trials.at(*comparison.recommended));
    Flow& flow = record_.flow.value();
    flow.trials = comparison.trials;
    flow.recommended = comparison.recommended;
    flow.recommendation_reason = comparison.recommendation_reason;
    return judged();
  }

 private:
  const HeadroomGpu* gpu() const { return gpu_ ? &*gpu_ : nullptr; }

  Text why_not(const std::string& isolation) const {
    if (isolation != mps_isolation || gpus_.size() == 1) return {};
    return gpus_.empty() ? "MPS shares a GPU, and no model is on one"
                         : "MPS needs all models on one GPU";
  }

  // What is quick to find missing comes first.
  Plan prepare() {
    check_limit_keys(file_.settings.get<Texts>("require"));
    for (FileNode& node : file_.nodes) {
      node.blame([&] {
        for (const fs::path& file : check_output_files(node.plan))
          make_folders(fs::absolute(file).parent_path());
        if (const auto& prepare = node.plan.type().prepare)
          prepare(node.plan.block.parameters, progress_);
        if (!node.plan.dataset) return;
        prepare_dataset(*node.plan.dataset, progress_);
        const Selection is_sound(*node.plan.dataset, {});
      });
    }
    Plan plan{.name = record_.name,
              .frames = file_.settings.find<int64_t>("frames"),
              .duration_s = file_.settings.find<double>("duration"),
              .ros_names = file_.ros_names,
              .monitor = file_.settings.find<std::string>("monitor"),
              .report_frames = file_.settings.get<int64_t>("report_frames")};
    const auto models =
        count_if(file_.nodes, [](const FileNode& node) { return node.scenario.has_value(); });
    const auto threads =
        std::max<int64_t>(1, physical_core_count(SystemFiles()) / std::max<int64_t>(1, models));
    for (FileNode& node : file_.nodes) {
      if (node.scenario) node.blame([&] { prepare_model(file_.nodes, node, threads, progress_); });
      plan.nodes.push_back(node.plan);
    }
    record_.scenario = resolved_json(file_);
    return plan;
  }

  Plan trial_of_file() {
    std::vector<FileNode> kept;
    std::map<size_t, size_t> positions;
    for (size_t at = 0; at < file_.nodes.size(); ++at) {
      NodePlan& node = file_.nodes[at].plan;
      if (node.type().role == Role::sink || node.sources.empty()) continue;
      if (node.type().role == Role::model && !file_.nodes[at].scenario && !node.type().is_light)
        throw InputError("{} is not Headroom's to isolate", node.name);
      node.is_scored = false;
      positions[at] = kept.size();
      for (size_t& input : node.inputs) input = positions.at(input);
      if (node.sources.size() > 1 || positions.at(node.sources[0]) != 0)
        throw InputError("--compare-isolation is for a flow with one source");
      node.sources = {0};
      for (Link& link : node.links) link = {positions.at(link.giver), 0};
      kept.push_back(std::move(file_.nodes[at]));
    }
    if (kept.size() < 2) throw InputError("--compare-isolation needs a source and a model");
    file_.nodes = std::move(kept);
    Plan plan = prepare();
    plan.is_trial = true;
    plan.duration_s = plan.duration_s.value_or(usual_trial_s);
    return plan;
  }

  // A model that its optimizers broke is never started, since others would act on its results.
  bool has_damaged_model(const Plan& plan, const std::string& isolation) {
    record_.flow = Flow{.isolation = isolation, .stop_reason = "failure"};
    for (const NodePlan& node : plan.nodes) {
      record_.nodes.push_back({.name = node.name,
                               .type = node.written_type,
                               .role = name_of(node.type().role),
                               .model = node.about});
    }
    return is_invalid();
  }

  bool is_invalid() const { return why_invalid({.findings = find_all(record_)}).has_value(); }

  void checkpoint(const EngineReport& seen, Checkpoints& checkpoints,
                  const RecordListener& so_far) {
    try {
      checkpoints.sync_files();
      if (!checkpoints.is_record_due()) return;
      take(seen);
      Outcome partial{record_, MachineError("the flow had not ended when this was written")};
      judge_record({}, partial);
      checkpoints.write(partial.record);
      if (so_far) so_far(partial.record);
    } catch (const std::exception& error) {
      // A flow that writes nothing else must outlive a full disk.
      if (!std::exchange(has_failed_checkpoint_, true)) progress_.note(error.what());
    }
  }

  EngineReport try_under(Plan plan, const std::string& isolation,
                         const ReportListener& so_far = {}) const {
    plan.isolation = isolation;
    share_device(plan);
    return supervise(std::move(plan),
                     {*sensors_, gpu(), file_.settings.find<std::string>("mps_folder")}, progress_,
                     so_far);
  }

  static IsolationTrial trial_in(const EngineReport& seen) {
    throw_if_interrupted();
    if (seen.failure) throw Error(*seen.failure);
    IsolationTrial trial = seen.reported.flow.value().trials.at(0);
    if (!trial.frames_per_s) throw MachineError("the source gave no frame");
    trial.peak_rss_mb = seen.run.memory.peak_rss_mb;
    trial.peak_gpu_mb = seen.run.memory.peak_gpu_mb;
    return trial;
  }

  void take(const EngineReport& seen) {
    record_.flow = seen.reported.flow;
    record_.nodes = seen.reported.nodes;
    record_.quality = seen.reported.quality;
    record_.outputs = seen.reported.outputs;
    // Each model's own is with its node.
    record_.runtime.reset();
    for (const FlowNode& node : record_.nodes) {
      if (!node.model || node.model->device != to_string(device_)) continue;
      if (!record_.runtime)
        record_.runtime = {
            .name = node.model->runtime, .device = node.model->device, .cuda_graph = true};
      record_.runtime->cuda_graph &= node.model->cuda_graph;
    }
  }

  // Ctrl-C is how a live flow with no bound ends.
  std::optional<Error> why_incomplete() const {
    const Flow& flow = record_.flow.value();
    if (flow.stop_reason == "interrupted") {
      const bool has_own_end = file_.settings.has("frames") || file_.settings.has("duration") ||
                               record_.quality || any_of(file_.nodes, is_scored_after_end) ||
                               (!flow.live && any_of(record_.nodes, [](const FlowNode& node) {
                                 return node.role == name_of(Role::source) && node.frames > 0;
                               }));
      if (has_own_end) return Error(ExitCode::interrupted, "interrupted");
      return {};
    }
    // Its errors say why a model has no result.
    if (is_invalid()) return {};
    const bool serves = any_of(file_.nodes, [](const FileNode& node) {
      return node.scenario && node.plan.block.parameters.has("service");
    });
    for (const FlowNode& node : record_.nodes) {
      if (node.frames == 0 && !serves && node.role != name_of(Role::sink))
        return MachineError("{} gave no {}", node.name,
                            node.role == name_of(Role::source) ? "frame" : "result");
    }
    return {};
  }

  // A generative model's metrics take further runs of it, or of a reference. They follow the flow,
  // so that its rates and its energy are of its own work.
  void score_after_end() {
    const FileNode* model = find_where(file_.nodes, is_scored_after_end);
    if (model == nullptr) return;
    const NodePlan& source = file_.nodes[model->plan.sources.at(0)].plan;
    Scenario scenario = model->scenario.value();
    scenario.inference_loop = default_block(*block_kind("inference_loop").types.at(0));
    scenario.inference_loop->parameters.set("inference_limit",
                                            source.block.parameters.get<Json>("limit"));
    try {
      const Record scored = ScenarioRun(scenario, {}, progress_).score();
      record_.quality = scored.quality;
      record_.outputs = scored.outputs;
    } catch (const Error& error) {
      outcome_.failure = error;
    }
  }

  Outcome judged() {
    judge_record(file_.settings.get<Texts>("require"), outcome_);
    return std::move(outcome_);
  }

  FlowFile file_;
  Progress& progress_;
  Outcome outcome_ = {{.kind = "flow"}, {}};
  Record& record_ = outcome_.record;
  bool has_failed_checkpoint_ = false;
  std::set<int> gpus_;
  Device device_;
  std::optional<HeadroomGpu> gpu_;
  std::optional<DeviceSensors> sensors_;
};

}  // namespace

void fall_back_to_stand_in(FileNode& node, Progress& progress) {
  if (!node.stand_in) return;
  const Resource model = parse_resource(node.scenario.value().model_location);
  try {
    if (model.is_repository()) {
      repository_files(model, progress);
    } else if (model.is_remote()) {
      fetch_file(model, progress);
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    progress.note(fmt::format("{}: {}. A stand-in with random weights runs in its place.",
                              node.plan.name, error.what()));
    node.scenario = node.stand_in;
  }
}

Outcome run_flow(FlowFile file, bool compares_isolations, const Texts& command, Progress& progress,
                 const RecordListener& so_far) {
  FlowRun flow(std::move(file), command, progress);
  return compares_isolations ? flow.compare() : flow.run(so_far);
}

}  // namespace headroom::flow
