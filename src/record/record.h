// The one thing that passes from whatever measures to whatever explains or draws. It is plain data:
// a name carries its unit, and what is unknown is empty, never 0. docs/reference/record.md
// describes each key.
#pragma once

#include "base/json.h"
#include "base/resource/cache_listing.h"
#include "record/comparison.h"
#include "record/context.h"
#include "record/device_state.h"
#include "record/finding.h"
#include "record/flow.h"
#include "record/imported.h"
#include "record/language.h"
#include "record/model_info.h"
#include "record/optimization.h"
#include "record/platform.h"
#include "record/prediction.h"
#include "record/probe.h"
#include "record/profile.h"
#include "record/roofline.h"
#include "record/run.h"
#include "record/runtime_info.h"
#include "record/serving.h"
#include "record/speech.h"
#include "record/suite.h"
#include "record/task_results.h"

namespace headroom {

inline constexpr int record_format_version = 1;

struct RequirementResult {
  std::string expression;
  Json value;
  bool met = false;
};

struct Record : TaskResults {
  int format_version = record_format_version;
  std::string kind;
  std::string name;
  bool partial = false;
  Text error;
  std::optional<Timing> timing;
  std::optional<PipelineTiming> pipeline;
  std::optional<Startup> startup;
  std::vector<Stage> stages;
  std::optional<Memory> memory;
  std::optional<Energy> energy;
  std::optional<TelemetrySummary> telemetry;
  std::vector<Finding> findings;
  std::vector<RequirementResult> requirements;
  std::optional<PlatformInfo> platform;
  std::vector<PlatformInfo> platforms;
  std::optional<Ceiling> ceiling;
  std::optional<Probe> probe;
  std::optional<DeviceState> device_state;
  std::optional<CacheListing> cache;
  std::optional<Context> context;
  Json scenario;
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
  std::optional<Prediction> prediction;

  std::optional<Import> imported;
  std::optional<Request> request;
  std::vector<ProfiledGemm> gemms;
  std::optional<Tegrastats> tegrastats;

  std::optional<Server> server;
  std::vector<ServingLoad> serving;

  // These three repeat those of the first comparison.
  Text verdict;
  Number ratio;
  Interval ratio_ci;
  std::vector<Comparison> comparisons;
  std::vector<Side> sides;

  std::optional<ModelInfo> original;
  std::vector<OptimizationStep> optimization;
  std::optional<Fidelity> fidelity;
  std::optional<Search> search;

  std::vector<SuiteRow> suite;
  std::optional<Flow> flow;
  std::vector<FlowNode> nodes;
};

}  // namespace headroom
