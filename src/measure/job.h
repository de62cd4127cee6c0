// Jobs and events pass between a supervisor and its worker, the process that runs the model.
#pragma once

#include "record/record.h"
#include "runtime/model.h"
#include "tasks/model_hooks.h"

namespace headroom {

// The worker is this program again, started with this argument.
inline constexpr const char* worker_argument = "--worker";

// It reads its job from standard input. Standard output and error are left to vendor libraries.
inline constexpr int worker_events_fd = 3;   // A line of JSON for each WorkerEvent.
inline constexpr int worker_samples_fd = 4;  // A SampleLog for each stream, then the pipeline's.

// Asks a worker for the inputs that one graph is fed when the pipeline runs on some samples.
struct CalibrationRequest {
  std::string graph = main_graph;
  // These are the main graph's inputs, so that it need not be loaded if it is the one observed.
  std::vector<TensorSpec> declared = {};
  // The samples are those of the dataset with these names, and these pictures from outside it.
  Texts names = {};
  Texts files = {};
  // If this is set, no more than this many of the graph's calls are kept for one batch of samples.
  Count calls_per_batch = {};
};

// Everything in a job is checked, and every location is a local path.
struct Job {
  Model model;
  Block model_wrapper;
  std::optional<Block> dataset;
  Parameters benchmark;
  std::string device;
  Count batch;
  // This is as in ModelSetup.
  Count served_batch;
  Count sample_limit;
  // One process of several also scores the dataset, and measures what else belongs to the task.
  bool with_stages = true;
  // If this is unset, even that process leaves the samples unscored where it can.
  bool with_scores = true;
  // The pipeline is timed on at least this many batches. With 0, only scored batches are timed.
  int64_t pipeline_batches = 1;
  double min_duration_s = 1;
  // If this is set, the worker profiles in place of timing.
  Text profile_pass;
  std::string trace_folder;
  // If this is set, the worker times nothing. It scores the dataset, or writes what the model takes
  // or gives into `outputs_folder`.
  Text check_pass;
  std::string outputs_folder;
  // That pass ends after this many batches, or with the batch in which this time runs out.
  Count check_batches;
  Number check_seconds;
  // In that pass, the main graph is fed the calls that this folder has for the graph `replayed`.
  Text replayed;
  std::string replayed_folder;
  std::optional<CalibrationRequest> calibration;
  // The model is, or was made from, this ONNX file, which shows what each input is for.
  Text source_graph;
  std::optional<ReferenceFile> reference;
  // This is as in ScorerSetup.
  Text judged_folder;

  // Only a power sensor raises the least duration.
  bool has_power_sensor() const { return min_duration_s > Job().min_duration_s; }
  GraphSpec& main() { return model[main_graph]; }
  const GraphSpec& main() const { return model.at(main_graph); }
};

// Any part may be missing.
struct WorkerEvent {
  Text phase;
  int64_t at_ns = 0;
  Number fraction;
  // This is the process that runs the model, if it is not the worker.
  Count process;
  // This holds all that is known so far, and replaces the Record before it.
  std::optional<Record> record;
  // It is the last event, with 0 for success.
  Count exit_code;
  std::string error;
};

void to_json(Json& json, const TensorSpec& value);
void from_json(const Json& json, TensorSpec& value);
void to_json(Json& json, const Block& value);
void from_json(const Json& json, Block& value);
void to_json(Json& json, const Job& value);
void from_json(const Json& json, Job& value);

std::string encode(const Job& job);
std::string encode(const WorkerEvent& event);
Job decode_job(std::string_view text);
WorkerEvent decode_event(std::string_view text);

// This is the main function of the child process that loads and times a model.
[[noreturn]] void run_worker();

}  // namespace headroom
