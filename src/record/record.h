// The one thing that passes from whatever measures to whatever explains or draws. It is plain data:
// a name carries its unit, and what is unknown is empty, never 0. docs/reference/record.md
// describes each key.
#pragma once

#include "base/json.h"
#include "record/cache_listing.h"
#include "record/comparison.h"
#include "record/device_state.h"
#include "record/flow.h"
#include "record/imported.h"
#include "record/language.h"
#include "record/optimization.h"
#include "record/outputs.h"
#include "record/probe.h"
#include "record/profile.h"
#include "record/roofline.h"
#include "record/suite.h"

namespace headroom {

inline constexpr int record_format_version = 1;

struct GpuInfo {
  std::string name;
  std::string compute_capability;
  int64_t sm_count = 0;
  double memory_mb = 0;
  bool integrated = false;
  std::string cuda_version;
  Text driver_version;
  Number power_limit_w;
};

struct Context {
  std::string headroom_version;
  std::string started_at;
  std::vector<std::string> command;
  // As the user named it, if it is not the machine that the command was given on.
  Text target;
  Text os;
  Text kernel;
  Text architecture;
  Text board;
  Text l4t_version;
  Text cpu;
  Count cpu_count;
  Text cpu_governor;
  Number memory_mb;
  Text power_mode;
  std::optional<GpuInfo> gpu;
};

struct PowerMode {
  int64_t id = 0;
  std::string name;
  bool is_default = false;
  Number gpu_clock_mhz;
  Count sm_count;
  std::optional<Peaks> peak_tops;
  Number memory_clock_mhz;
  Number bandwidth_gb_per_s;
  Count cpu_cores;
};

struct PlatformInfo {
  std::string name;
  std::string display_name;
  Text compute_capability;
  Text mode;
  Count sm_count;
  Number gpu_clock_mhz;
  Number tensor_clock_mhz;
  std::optional<Peaks> peak_tops;
  Number memory_gb;
  Number bandwidth_gb_per_s;
  Number advertised_tops;
  Text advertised_counts;
  std::vector<PowerMode> modes;
  Text target_host;
  std::vector<std::string> compilation_flags;
  std::map<std::string, std::string> sources;
  Number cache_mb;
  Number memory_clock_mhz;
};

struct TensorInfo {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
};

struct ModelInfo {
  std::string source;
  std::string format;
  int64_t size_bytes = 0;
  std::string sha256;
  std::map<std::string, std::string> external_data_sha256;
  Count parameter_count;
  Text weight_type;
  Count node_count;
  std::string input_source;
  // The made-up inputs whose values decide how much work the end of the graph does.
  std::vector<std::string> work_depends_on;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  bool random_weights = false;
  // A shrunken copy of the architecture.
  bool stand_in = false;
  Text licence;
  Text licence_restriction;
  // Where the other graphs come from, and what runs them.
  std::map<std::string, std::string> graphs;
};

struct RuntimeInfo {
  std::string name;
  std::string version;
  std::string device;
  Text precision;
  std::optional<bool> tf32;
  Count threads;
  bool cuda_graph = false;
  Text cuda_graph_failure;
  bool copies_inside = false;
  Count cpu_fallback_count;
  std::vector<std::string> cpu_fallback_nodes;
  Count inner_copy_count;
  Json settings = Json::object();
  // A Python process ran the model, and took the times itself.
  bool timed_in_python = false;
  // What its plug-in says that users should know before they trust it.
  Text caveat;
  // Why Headroom chose this device and runtime, where the user left them open.
  Text reason;
  // The libraries that ran the model, and the files that a Python model read.
  std::vector<std::string> files_read;
};

struct Startup {
  Number context_ms;
  Number load_ms;
  Number first_run_ms;
  Number capture_ms;
  Number warm_up_ms;
  Count warm_up_count;
  std::optional<bool> warm_up_settled;
};

struct Histogram {
  std::vector<double> edges_ms;
  std::vector<int64_t> counts;
  // Samples past the last edge, which would squeeze the rest into one bar.
  int64_t above = 0;
};

struct Timing {
  std::string scope;
  int64_t batch = 1;
  int64_t streams = 1;
  Number rate_hz;
  int64_t count = 0;
  Number p50_ms;
  Interval p50_ci_ms;
  Number p90_ms;
  Interval p90_ci_ms;
  Number p99_ms;
  Interval p99_ci_ms;
  Number min_ms;
  Number mean_ms;
  Number max_ms;
  Number duration_s;
  Number inferences_per_s;
  Number samples_per_s;
  Count deadline_misses;
  Text stop_reason;
  int64_t percentile_sample_count = 0;
  std::optional<Histogram> histogram;
  // The median time that the host takes to hand an inference to a GPU.
  Number enqueue_ms;
  Number coefficient_of_variation;
};

// The median, or the mean where there were too few samples for one.
inline Number typical_ms(const Timing& timing) {
  return timing.p50_ms ? timing.p50_ms : timing.mean_ms;
}

struct Stage {
  std::string name;
  int64_t count = 0;
  Number mean_ms;
  Number p50_ms;
  Number p90_ms;
  Number max_ms;
};

struct Memory {
  Number peak_rss_mb;
  Number peak_gpu_mb;
  Number peak_system_rise_mb;
};

struct Energy {
  Text source;
  Number mean_power_w;
  Number per_inference_j;
  Text unknown_reason;
};

struct TelemetrySample {
  double at_s = 0;
  Number rss_mb;
  Number system_memory_mb;
  Number process_cpu_percent;
  Number system_cpu_percent;
  Number cpu_clock_mhz;
  Number gpu_load_percent;
  Number gpu_clock_mhz;
  Number memory_clock_mhz;
  Number gpu_memory_mb;
  Number temperature_c;
  Number power_w;
  Number energy_j;
  Count swapped_pages;
  Count gpu_process_count;
  Text power_mode;
  std::optional<std::vector<std::string>> throttle_reasons;
};

// The steady state's telemetry in a few figures.
struct TelemetrySummary {
  Number process_cpu_percent;
  Number system_cpu_percent;
  Number cpu_clock_mhz;
  Number gpu_load_percent;
  Number gpu_clock_mhz;
  Number memory_clock_mhz;
  Number max_temperature_c;
  Count swapped_pages;
  Count other_gpu_processes;
  std::vector<std::string> power_modes;
  std::optional<std::vector<std::string>> throttle_reasons;
};

struct Phase {
  std::string name;
  double start_s = 0;
  double end_s = 0;
};

struct LatencySamples {
  std::vector<double> at_s;
  std::vector<double> latency_ms;
};

// One process's measurement. Its times count from that process's start.
struct Run {
  int64_t batch = 1;
  bool cuda_graph = false;
  Startup startup;
  std::optional<Timing> timing;
  Memory memory;
  Energy energy;
  TelemetrySummary telemetry;
  std::vector<Phase> phases;
  LatencySamples samples;
  std::vector<TelemetrySample> timeline;
  // For logs that hold several runs.
  Text label;
  std::vector<Activity> kernels;
  std::vector<Activity> copies;
  std::vector<Activity> api_calls;
  std::vector<Layer> layers;
};

struct SweepPoint {
  Timing timing;
  Memory memory;
  Energy energy;
};

struct OutputCheck {
  std::vector<std::string> non_finite;
  std::optional<bool> constant;
};

struct ClassQuality {
  int64_t label = 0;
  std::string name;
  int64_t count = 0;
  Number precision;
  Number recall;
  double f1 = 0;
};

struct Example {
  std::string sample;
  std::string truth;
  std::string predicted;
  Number truth_score;
  Number predicted_score;
  std::string png_base64;
};

struct Predictions {
  std::vector<std::string> sample;
  std::vector<int64_t> truth;
  std::vector<int64_t> predicted;
};

struct Quality : ObjectQuality {
  std::string task;
  std::string preprocessing;
  std::string label_mapping;
  int64_t count = 0;
  int64_t planned_count = 0;
  int64_t dataset_count = 0;
  int64_t class_count = 0;
  int64_t non_finite_count = 0;
  Number top1;
  Interval top1_ci;
  Number top5;
  Number precision;
  Number recall;
  Number f1;
  std::vector<ClassQuality> classes;
  // {truth, predicted, count}, for the cells that are not 0.
  std::vector<std::array<int64_t, 3>> confusion;
  std::vector<Example> worst;
  Predictions predictions;

  Number abs_rel;
  Number rmse_m;
  Number delta1;
  Number mean_iou;
  Interval mean_iou_ci;
  Number perplexity;
  Interval perplexity_ci;
  // From a reference model's predictions, or its pictures.
  Text reference;
  Number kl_divergence;
  Interval kl_divergence_ci;
  Number reference_perplexity;
  Number same_token_share;
  Number psnr_db;
  Number pixel_rmse;
  // How the figures were got, if there is more than one way.
  Text method;
};

struct Finding {
  std::string id;
  std::string severity;
  std::string message;
  std::string evidence;
  std::string advice;
  // The share of the time that is at stake, if it can be told.
  Number time_share;
};

struct RequirementResult {
  std::string expression;
  Json value;
  bool met = false;
};

struct Record {
  int format_version = record_format_version;
  std::string kind;
  std::string name;
  bool partial = false;
  Text error;
  std::optional<Timing> timing;
  std::optional<Startup> startup;
  std::vector<Stage> stages;
  std::optional<Memory> memory;
  std::optional<Energy> energy;
  std::optional<TelemetrySummary> telemetry;
  std::vector<Finding> findings;
  std::vector<RequirementResult> requirements;
  std::optional<RuntimeInfo> runtime;
  std::optional<ModelInfo> model;
  std::optional<OutputCheck> output_check;
  std::optional<PlatformInfo> platform;
  std::vector<PlatformInfo> platforms;
  std::optional<Ceiling> ceiling;
  std::optional<Probe> probe;
  std::optional<DeviceState> device_state;
  std::optional<CacheListing> cache;
  std::optional<Context> context;
  Json scenario;
  std::optional<Quality> quality;
  std::vector<SweepPoint> sweep;
  std::vector<Run> runs;

  std::optional<Program> program;
  std::optional<Profile> profile;
  std::vector<Activity> kernels;
  std::vector<Activity> copies;
  std::vector<Activity> api_calls;
  std::vector<Layer> layers;
  std::optional<ShapeChanges> shape_changes;
  std::optional<ModelWork> work;
  std::optional<Roofline> roofline;
  std::vector<Roofline> estimates;

  std::optional<Import> imported;
  std::optional<Request> request;
  std::vector<ProfiledGemm> gemms;
  std::vector<LlmResult> llm;
  std::optional<Tegrastats> tegrastats;

  // Those of the first comparison.
  Text verdict;
  Number ratio;
  Interval ratio_ci;
  std::vector<Comparison> comparisons;
  std::vector<Side> sides;

  std::optional<ModelInfo> original;
  std::vector<OptimizationStep> optimization;
  std::optional<Fidelity> fidelity;
  std::optional<Search> search;

  std::optional<Outputs> outputs;
  std::optional<LanguageModel> language_model;
  std::vector<SuiteRow> suite;
  std::optional<Flow> flow;
  std::vector<FlowNode> nodes;
};

}  // namespace headroom
