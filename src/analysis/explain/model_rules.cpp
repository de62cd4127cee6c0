#include "analysis/explain/rules.h"
#include "hardware/telemetry/summary.h"
#include "record/activities.h"

namespace headroom {
namespace {

std::string input_source(const Record& record) {
  return record.model ? record.model->input_source : "the input";
}

MaybeFinding nan_output(const Record& record) {
  std::string evidence;
  if (record.output_check && !record.output_check->non_finite.empty()) {
    evidence = fmt::format("On {}: {}.", record.outputs ? "the dataset" : input_source(record),
                           join(record.output_check->non_finite));
  } else if (record.quality && record.quality->non_finite_count > 0) {
    evidence = fmt::format("On {} of {} samples, which count as wrong.",
                           record.quality->non_finite_count, record.quality->count);
  } else {
    return {};
  }
  return Finding{"nan-output", severity::error, "The model's output holds NaN or infinity.",
                 evidence,
                 "In FP16, look for a layer that overflows. If the model needs inputs in a certain "
                 "range, give real ones with --input."};
}

MaybeFinding constant_output(const Record& record) {
  if (!record.output_check || record.output_check->constant != true ||
      !record.output_check->non_finite.empty())
    return {};
  return Finding{"constant-output", severity::warning,
                 "Two different inputs gave exactly the same output.",
                 fmt::format("The first was {}.", input_source(record)),
                 "Check the export. A detector that finds nothing in noise does this too, and then "
                 "skips work that real pictures cause: give one with --input."};
}

MaybeFinding work_depends_on_input(const Record& record) {
  if (!record.model || record.model->work_depends_on.empty()) return {};
  return Finding{"made-up-input", severity::warning,
                 "A part of the time may depend on values that were made up.",
                 fmt::format("The values of {} may set the size of a last step, such as NMS.",
                             join(record.model->work_depends_on)),
                 "Give real ones with --input, or name a preset and a dataset."};
}

MaybeFinding quality_at_chance(const Record& record) {
  if (!record.quality || record.quality->count < 20) return {};
  const Quality& quality = *record.quality;
  const Metric* top1 = find_metric(quality.metrics, "top1");
  if (top1 == nullptr || !top1->interval) return {};
  const double chance = 1 / static_cast<double>(quality.class_count);
  if ((*top1->interval)[0] > std::min(2 * chance, chance + 0.05)) return {};
  return Finding{
      "quality-at-chance", severity::warning, "The model does no better than guessing.",
      fmt::format("Top-1 is {}, and chance is {}. Labels were {}.", format_metric(*top1),
                  format_percent(chance), quality.label_mapping),
      "Check the order of the classes (class_names, label_offset) and the preset's preprocessing."};
}

// A few classes that are in the right place by luck lift the accuracy well above chance.
MaybeFinding classes_swapped(const Record& record) {
  if (!record.quality) return {};
  const Quality& quality = *record.quality;
  std::map<int64_t, const ClassQuality*> classes;
  for (const ClassQuality& entry : quality.classes) classes[entry.label] = &entry;
  Texts swaps;
  int64_t affected = 0;
  for (const auto& [truth, predicted, count] : quality.confusion) {
    if (truth == predicted || !classes.contains(truth) || !classes.contains(predicted)) continue;
    // Both must fail: a class that is merely absorbed by its look-alike is a weak model.
    const bool both_fail = classes[truth]->recall < 0.2 && classes[predicted]->recall < 0.2;
    if (!both_fail || count < 5 || 10 * count < 6 * classes[truth]->count) continue;
    affected += count;
    if (swaps.size() < 3) swaps.push_back(classes[truth]->name + " as " + classes[predicted]->name);
  }
  if (swaps.size() < 2 || 10 * affected < quality.count) return {};
  return Finding{
      "classes-swapped", severity::warning,
      "Whole classes are taken for others, so the labels likely do not follow the model's order.",
      fmt::format(
          "{} of the images, such as {}. Labels were {}.",
          format_percent(static_cast<double>(affected) / static_cast<double>(quality.count)),
          join(swaps), quality.label_mapping),
      "Give the model's own order in model_wrapper.class_names, or check label_offset."};
}

MaybeFinding cpu_fallback(const Record& record) {
  if (!record.runtime || record.runtime->cpu_fallback_count.value_or(0) == 0) return {};
  const RuntimeInfo& runtime = *record.runtime;
  Texts nodes = runtime.cpu_fallback_nodes;
  if (nodes.size() > 8) {
    nodes.resize(8);
    nodes.emplace_back("and more in runtime.cpu_fallback_nodes");
  }
  // Arithmetic on shapes is put on the CPU on purpose, and moves no tensor.
  const bool costly = runtime.inner_copy_count != 0;
  double cpu_ms = 0;
  for (const Layer& layer : record.layers)
    cpu_ms += layer.device == "cpu" ? layer.typical_ms().value_or(0) : 0;
  return Finding{
      "cpu-fallback",
      costly ? severity::warning : severity::info,
      fmt::format("{} node(s) ran on the CPU, {}.", *runtime.cpu_fallback_count,
                  costly ? "with copies to and from the GPU" : "with no tensor copied for them"),
      join(nodes) + ".",
      costly ? "Replace these operators or their types, or move them out of the model."
             : "Exporting with fixed shapes usually removes them.",
      cpu_ms > 0 ? cpu_ms / total_ms(record.layers) : Number()};
}

MaybeFinding graph_capture_failed(const Record& record) {
  const auto& runtime = record.runtime;
  const auto* uncaptured = find_in(record.runs, false, &Run::cuda_graph);
  Text reason = runtime ? runtime->cuda_graph_failure : Text();
  // The runs of other tools' logs are separate commands.
  if (record.kind != "import" && runtime && runtime->cuda_graph && uncaptured != nullptr &&
      uncaptured->timing) {
    reason =
        fmt::format("Only some runs captured one; a run at batch {} did not.", uncaptured->batch);
  }
  if (!reason) return {};
  return Finding{"graph-capture-failed", severity::warning,
                 "The model ran without a CUDA graph, so each kernel paid for its own launch.",
                 *reason, "Graphs need fixed shapes, no work on the CPU and no branch on data."};
}

// People choose a board by the peak, which may be only what a library borrowed because it was free.
MaybeFinding memory_spike(const Run& run) {
  const bool shares_ram = run.memory.peak_system_rise_mb.has_value();
  const Number peak_mb = shares_ram ? run.memory.peak_system_rise_mb : run.memory.peak_gpu_mb;
  const Number steady_mb = steady_rise(
      run, shares_ram ? &TelemetrySample::system_memory_mb : &TelemetrySample::gpu_memory_mb);
  if (!peak_mb || !steady_mb || *peak_mb < 1.5 * *steady_mb + 250) return {};
  return Finding{
      "memory-spike", severity::warning,
      "The peak of memory is far above what the model holds while it runs.",
      fmt::format("The peak is {}, and the most during the timed inferences {}.",
                  format_megabytes(peak_mb), format_megabytes(steady_mb)),
      "See the timeline for when. In the first run, likely cuDNN tries its algorithms in "
      "whatever is free, and a smaller device would do. While loading, it is needed."};
}

MaybeFinding random_weights(const Record& record) {
  if (!record.model || !record.model->random_weights) return {};
  if (record.model->stand_in) {
    return Finding{"stand-in", severity::warning,
                   "This is a shrunken stand-in, so its figures say nothing of the real model.",
                   "It has fewer and narrower layers, with random weights.",
                   "Use --random-weights to time the model at its real size."};
  }
  return Finding{"random-weights", severity::info,
                 "The weights are random, so there is no quality figure.",
                 "The model has its real size. Postprocessing, and anything else that depends on "
                 "the values, may take another time with trained weights.",
                 "Run without --random-weights to score it."};
}

MaybeFinding classes_not_scored(const Record& record) {
  if (!record.quality || record.quality->unscored_classes.empty()) return {};
  return Finding{
      "classes-not-scored", severity::warning,
      "The AP leaves out objects whose class the model does not name.",
      fmt::format("These classes were not scored: {}.", join(record.quality->unscored_classes)),
      "If it knows them by other names, set model_wrapper.class_names."};
}

MaybeFinding samples_cut(const Record& record) {
  if (!record.outputs || record.outputs->cut_count == 0) return {};
  const Outputs& outputs = *record.outputs;
  return Finding{"samples-cut", severity::warning,
                 fmt::format("The model saw only a part of {} of the {} samples.",
                             format_count(outputs.cut_count), format_count(outputs.count)),
                 fmt::format("The first was {}.", outputs.first_cut.value_or(unknown_text)),
                 "Split long texts, or allow a greater length if the model takes one."};
}

MaybeFinding restricted_licence(const Record& record) {
  if (!record.model || !record.model->licence_restriction) return {};
  return Finding{"restricted-licence", severity::info, "The model's licence restricts its use.",
                 fmt::format("{}: {}", record.model->licence.value_or(unknown_text),
                             *record.model->licence_restriction),
                 "Read the licence before you ship it."};
}

}  // namespace

std::vector<Rule> model_rules() {
  return {nan_output,           work_depends_on_input, constant_output,
          quality_at_chance,    classes_swapped,       cpu_fallback,
          graph_capture_failed, random_weights,        restricted_licence,
          classes_not_scored,   samples_cut,           in_any_run<memory_spike>};
}

}  // namespace headroom
