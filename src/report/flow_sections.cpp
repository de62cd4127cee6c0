#include "base/tensor.h"
#include "report/sections.h"

namespace headroom {
namespace {

// The mean stands in for a median of too few frames.
std::string typical_text(const std::optional<Durations>& durations) {
  if (!durations || !durations->mean_ms) return "";
  return durations->p50_ms ? format_ms(durations->p50_ms) : "mean " + format_ms(durations->mean_ms);
}

std::string tail_text(const std::optional<Durations>& durations) {
  if (!durations || !durations->max_ms) return "";
  return durations->p99_ms ? format_ms(durations->p99_ms) : "max " + format_ms(durations->max_ms);
}

std::string describe_model(const NodeModel& model) {
  Texts parts = {model.preset, model.runtime + " on " + model.device, to_string(model.input_shape)};
  if (model.weights != "real")
    parts.push_back(model.weights == "random" ? "random weights" : "a stand-in");
  if (model.precision) parts.push_back(*model.precision);
  if (model.cuda_graph) parts.emplace_back("CUDA graph");
  if (model.preprocessing == "gpu") parts.emplace_back("input made on the GPU");
  if (model.priority > 0) parts.push_back(fmt::format("priority {}", model.priority));
  if (model.gpu_share_percent)
    parts.push_back(fmt::format("at most {}% of the GPU", *model.gpu_share_percent));
  return join(parts);
}

DiagramBox box_of(const FlowNode& node) {
  return {node.name,
          {node.frames_per_s ? format_number(node.frames_per_s) + " frames/s" : "no frame",
           node.latency ? "after " + typical_text(node.latency) : "",
           format_count(node.dropped) + " dropped"},
          node.inputs,
          node.dropped > 0 || node.lost};
}

}  // namespace

void add_flow_tiles(const Record& record, std::vector<Tile>& tiles) {
  const FlowNode* slowest = nullptr;
  for (const char* role : {"model", "source"}) {
    for (const FlowNode& node : record.nodes) {
      if (node.role == role && (slowest == nullptr || node.frames_per_s < slowest->frames_per_s))
        slowest = &node;
    }
    if (slowest != nullptr) break;
  }
  if (slowest == nullptr || !record.flow.value().trials.empty()) return;
  tiles.push_back(
      {"Frame rate", format_quantity(slowest->frames_per_s, "/s"),
       fmt::format("of the slowest {}: {} frames in {}", slowest->role,
                   format_count(slowest->frames), format_quantity(record.flow->duration_s, "s"))});
  const FlowNode& most = *std::ranges::max_element(record.nodes, {}, &FlowNode::dropped);
  tiles.push_back({"Dropped", format_count(most.dropped),
                   most.dropped > 0 ? "by " + most.name + ", the most" : "by any node"});
}

std::string describe_flow_latency(const Flow& flow) {
  return std::string("Latency is from a frame's capture to the last result that it got.") +
         (flow.live ? ""
                    : " The source was read as fast as the nodes go, so that includes waiting in "
                      "full queues.");
}

Section isolation_section(const Record& record) {
  Section section{"Sharing the device", {}, true};
  if (!record.flow || record.flow->trials.empty()) return section;
  const Flow& flow = *record.flow;
  if (flow.recommended) {
    section.add(Paragraph{fmt::format("Use `isolation: {}`: {}.", *flow.recommended,
                                      flow.recommendation_reason.value_or(""))});
  }
  Table totals{
      {"Isolation", "Most frames/s", "At", "Latency p50", "p99", "Dropped", "RAM", "GPU memory"},
      {}};
  Table models{{"Model", "Isolation", "Alone", "Together"}, {}, 2};
  std::vector<Paragraph> failures;
  for (const IsolationTrial& trial : flow.trials) {
    if (trial.failure) {
      failures.push_back({fmt::format("{} was not measured: {}.", trial.name, *trial.failure)});
      continue;
    }
    totals.rows.push_back({trial.name, or_blank(format_number(trial.frames_per_s)),
                           format_quantity(trial.rate_hz, "/s"), typical_text(trial.latency),
                           tail_text(trial.latency), format_count(trial.dropped.value_or(0)),
                           format_megabytes(trial.peak_rss_mb),
                           or_blank(format_megabytes(trial.peak_gpu_mb))});
    for (const TrialModel& model : trial.models)
      models.rows.push_back({model.name, trial.name, format_ms(model.alone_p50_ms),
                             format_ms(model.together_p50_ms)});
  }
  std::ranges::stable_sort(models.rows, {}, [](const Row& row) { return row[0]; });
  section.elements.insert(section.elements.end(), {totals, models});
  append(section.elements, failures);
  return section;
}

Section nodes_section(const Record& record) {
  Section section{"Nodes", {}, true};
  if (record.nodes.empty()) return section;
  Table table{
      {"Node", "Frames", "Dropped", "Frames/s", "Busy", "Wait p50", "From capture p50", "p99"}, {}};
  for (const FlowNode& node : record.nodes) {
    table.rows.push_back({node.name, format_count(node.frames), format_count(node.dropped),
                          or_blank(format_number(node.frames_per_s)),
                          or_blank(format_percent(node.busy_share)), typical_text(node.queue_wait),
                          typical_text(node.latency), tail_text(node.latency)});
  }
  section.add(collect(record.nodes, box_of));
  section.add(table);
  if (record.flow) section.add(record.flow->pictures);
  for (const FlowNode& node : record.nodes) {
    for (const std::string& file : node.files)
      section.add(Paragraph{fmt::format("{} wrote {}.", node.name, file)});
  }
  return section;
}

Section node_work_section(const Record& record) {
  Section section{"What each node does", {}};
  if (record.nodes.empty()) return section;
  Bars bars{{}, "Busy, as a share of the run"};
  Table stages{{"Node", "Stage", "p50", "p99"}, {}, 2};
  Facts facts;
  for (const FlowNode& node : record.nodes) {
    if (node.busy_share)
      bars.bars.push_back({node.name, *node.busy_share, format_percent(node.busy_share)});
    for (const NodeStage& stage : node.stages)
      stages.rows.push_back({node.name, spaced(stage.name), typical_text(stage), tail_text(stage)});
    std::string text = node.model ? describe_model(*node.model) : node.type;
    if (!node.inputs.empty()) text += "; fed by " + join(node.inputs);
    if (node.objects_per_frame)
      text += fmt::format("; {} objects a frame", format_number(node.objects_per_frame));
    if (node.decoder) text += "; decoder: " + *node.decoder;
    if (node.frames_per_batch)
      text += fmt::format("; {} frames a batch", format_number(node.frames_per_batch));
    facts.add(node.name, text);
  }
  section.add(facts);
  if (!bars.bars.empty()) section.elements.insert(section.elements.end(), {bars, stages});
  return section;
}

Section events_section(const Record& record) {
  Section section{"Log", {}};
  if (!record.flow) return section;
  Table table{{"At", "Node", "What happened"}, {}, 3};
  for (const auto& [at_s, node, message] : record.flow->events)
    table.rows.push_back({format_quantity(at_s, "s"), node, message});
  add_long_table(std::move(table), section);
  return section;
}

}  // namespace headroom
