#include "analysis/explain/rules.h"

namespace headroom {
namespace {

// Below it, a node has time to spare.
constexpr double full_share = 0.8;

std::string advice_for(const FlowNode& node, const NodeStage* stage) {
  if (node.role == "source")
    return "Use a smaller size, an uncompressed format, or H.264 with a model on the GPU, which "
           "then decodes it.";
  if (node.role == "sink")
    return "Give it fewer or smaller frames; for video, use a hardware encoder through a "
           "GStreamerSink.";
  if (node.type == "Python" || node.type == "Plugin")
    return "Profile its function. Asking for the picture copies it, so ask only if you need it.";
  if (node.type == "Tracker" || node.type == "Distance")
    return "Raise its threshold or the detector's, so that it gets fewer objects.";
  if (!node.model)
    return "That time includes the way there and back. If the node can overlap frames, raise "
           "in_flight.";
  if (stage != nullptr && stage->name == "postprocess")
    return "Raise its score_threshold or lower its top_k, so that it decodes fewer objects.";
  if (stage != nullptr && stage->name == "preprocess")
    return "Use smaller frames, or a runtime whose input is made on the GPU.";
  return "Run that model alone with `headroom run --profile` to see why, or search for a faster "
         "variant with `headroom tune`.";
}

// A source, or a sink that keeps up, holds no live frame back, however busy it is. A model with no
// time to spare does, even if the frames are dropped at the model before it.
bool may_cost_frames(const FlowNode& node) {
  if (node.role == "source") return false;
  return node.dropped > 0 || (node.role == "model" && node.busy_share >= full_share);
}

MaybeFinding flow_bottleneck(const Record& record) {
  const bool outruns_a_model = any_of(
      record.nodes, [](const FlowNode& node) { return node.role == "model" && node.dropped > 0; });
  const auto busiest = std::ranges::max_element(record.nodes, {}, [&](const FlowNode& node) {
    return !outruns_a_model || may_cost_frames(node) ? node.busy_share : Number();
  });
  if (busiest == record.nodes.end() || !busiest->busy_share || !busiest->work) return {};
  const FlowNode& node = *busiest;
  const auto longest = std::ranges::max_element(node.stages, {}, &NodeStage::mean_ms);
  const NodeStage* stage = longest != node.stages.end() ? &*longest : nullptr;
  std::string evidence =
      fmt::format("It is busy {} of the time, with {} for a frame", format_percent(node.busy_share),
                  format_ms(node.work->mean_ms));
  if (node.stages.size() > 1)
    evidence += fmt::format(", {} of it in {}", format_ms(stage->mean_ms), stage->name);
  evidence +=
      node.dropped > 0 ? fmt::format(". It dropped {} frames.", format_count(node.dropped)) : ".";
  const bool is_live = record.flow && record.flow->live;
  if (is_live && *node.busy_share < full_share && node.dropped == 0) {
    return Finding{
        "flow-bottleneck", severity::info,
        fmt::format(
            "The source sets the pace. {} is the busiest node, and would hold it back first.",
            node.name),
        evidence, "Nothing needs to be faster at this rate."};
  }
  return Finding{"flow-bottleneck",
                 is_live && node.dropped > 0 ? severity::warning : severity::info,
                 fmt::format("{} is the bottleneck.", node.name),
                 evidence,
                 advice_for(node, stage),
                 node.busy_share};
}

MaybeFinding flow_optimization_damage(const Record& record) {
  MaybeFinding worst;
  for (const FlowNode& node : record.nodes) {
    if (!node.model || node.model->optimization.empty()) continue;
    const std::vector<OptimizationStep>& steps = node.model->optimization;
    Record own{.optimization = steps,
               .fidelity = node.model->fidelity ? node.model->fidelity : steps.back().fidelity};
    own.model = {.random_weights = node.model->weights != "real"};
    MaybeFinding damage = optimization_damage(own);
    if (!damage ||
        (worst && (worst->severity == severity::error || damage->severity != severity::error)))
      continue;
    damage->evidence.insert(0, node.name + ": ");
    worst = damage;
  }
  return worst;
}

Text long_silence(const FlowNode& node, double duration_s) {
  constexpr double shortest_s = 1;
  constexpr double fewest_periods = 5;
  const double silence_s = node.longest_silence_s.value_or(0);
  const double period_s =
      (duration_s - silence_s) / static_cast<double>(std::max<int64_t>(node.frames, 1));
  if (node.lost || silence_s < std::max(shortest_s, fewest_periods * period_s)) return {};
  return fmt::format("no frame for {:.1f} s of {:.1f} s", silence_s, duration_s);
}

// Returns what is amiss with one node, by the id of the finding that reports it.
std::map<std::string, Text> node_evidence(const FlowNode& node, const Flow& flow) {
  std::map<std::string, Text> found;
  if (node.non_finite > 0 && (!node.model || node.model->weights == "real"))
    found["nan-output"] = fmt::format("on {} of {} frames", format_count(node.non_finite),
                                      format_count(node.non_finite + node.frames));
  if (node.lost)
    found[node.role == "sink" ? "sink-failed" : "source-died"] =
        fmt::format("after {} frames", format_count(node.frames));
  found["source-silent"] = long_silence(node, flow.duration_s.value_or(0));
  if (node.dropped > 0)
    found["frames-dropped"] = fmt::format("{} of {}", format_count(node.dropped),
                                          format_count(node.dropped + node.frames));
  if (node.malformed > 0) found["malformed-frames"] = format_count(node.malformed);
  if (node.restarts > 0)
    found["node-restarted"] = fmt::format("{} time(s)", format_count(node.restarts));
  if (!node.model) return found;
  const NodeModel& model = *node.model;
  if (model.weights == "stand-in") found["stand-in"] = "a shrunken " + model.preset;
  if (model.weights == "random") found["random-weights"] = model.preset;
  found["graph-capture-failed"] = model.cuda_graph_failure;
  if (model.cpu_fallback_count > 0)
    found["cpu-fallback"] = fmt::format("{} node(s)", *model.cpu_fallback_count);
  found["preprocessing-on-cpu"] = model.preprocessing_reason;
  if (const Text& text = model.licence_restriction)
    found["restricted-licence"] = text->substr(0, text->size() - (text->ends_with('.') ? 1 : 0));
  return found;
}

// Returns the findings on nodes, without their evidence.
std::vector<Finding> node_findings() {
  return {
      {"nan-output", severity::error, "A model's output holds NaN or infinity.", "",
       "Run that model alone with `headroom run`. In FP16, look for a layer that overflows."},
      {"source-died", severity::error, "A source was lost, and never came back.", "",
       "Check the camera, the stream or the publisher. The log has what it last said."},
      {"sink-failed", severity::error, "A sink could not write, and never recovered.", "",
       "Free some of its disk, or give it a disk_budget. The log has the cause."},
      {"source-silent", severity::warning, "A source fell silent, which lowers the rates.", "",
       "Check what feeds it. A limit on timing.samples_per_s fails such a run."},
      {"stand-in", severity::warning,
       "Stand-ins ran, so these figures say nothing of the real models.", "",
       "Use the real weights, or --random-weights to time the models at their real size."},
      {"frames-dropped", severity::warning, "Some frames were dropped.", "",
       "A node that is busy goes without a live frame. Lower the source's rate, or make that node "
       "faster."},
      {"malformed-frames", severity::warning, "Malformed frames or messages were skipped.", "",
       "The log says what was wrong with them."},
      {"node-restarted", severity::warning,
       "A source was lost, a worker died or a sink could not write, and the rates include the gap.",
       "", "The log says why."},
      {"graph-capture-failed", severity::warning,
       "A model ran without a CUDA graph, so each kernel paid for its own launch.", "",
       "Graphs need fixed shapes, no work on the CPU and no branch on data."},
      {"cpu-fallback", severity::info, "Parts of a model ran on the CPU.", "",
       "`headroom run` names them, and says what they cost."},
      {"preprocessing-on-cpu", severity::info, "A model on the GPU had its input made on the CPU.",
       "", "The GPU does it for native runtimes, if CUDA's libnvrtc is on the library path."},
      {"random-weights", severity::info, "The weights are random, so the results mean nothing.", "",
       "With trained weights, the time after each model follows what is in the picture."},
      {"restricted-licence", severity::info, "A model's licence restricts its use.", "",
       "Read the licence before you ship it."}};
}

}  // namespace

std::vector<Finding> flow_findings(const Record& record) {
  std::vector<Finding> findings;
  for (const Rule rule : {flow_optimization_damage, flow_bottleneck}) {
    if (const MaybeFinding finding = rule(record)) findings.push_back(*finding);
  }
  std::map<std::string, Texts> evidence;
  for (const FlowNode& node : record.nodes) {
    for (const auto& [id, text] : node_evidence(node, record.flow.value())) {
      if (text) evidence[id].push_back(node.name + ": " + *text);
    }
  }
  for (const Finding& finding : node_findings()) {
    if (evidence.contains(finding.id))
      findings.emplace_back(finding).evidence = join(evidence[finding.id], "; ") + ".";
  }
  return findings;
}

}  // namespace headroom
