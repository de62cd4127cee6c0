// A worker finds what a model takes and gives, with nothing timed.
#pragma once

#include <memory>

#include "base/progress.h"
#include "measure/answers.h"
#include "measure/job.h"

namespace headroom {

// Returns the main graph's inputs. `hash` stands for the model in the cache.
std::vector<TensorSpec> declared_inputs(const Job& job, const std::string& hash,
                                        Progress& progress);

// A worker leaves this beside its Record and its outputs.
struct EvaluationSummary {
  // This names the samples, as a report does.
  std::string samples;
  bool has_real_samples = false;
  bool has_random_weights = false;
  // The main graph's first output is a waveform.
  bool gives_sound = false;
  int64_t batch_count = 0;
  // The pass ended because its time had run out.
  bool is_cut_short = false;
  // This is as in DataFlow, or empty if the model has no ONNX graph.
  std::vector<bool> is_unaligned;
  Answers answers;
  // These are the names of each graph's outputs.
  std::map<std::string, Texts> output_names;
};

// Holds the outputs for a job's first samples. Jobs with the same data and shapes get the same
// samples.
class Evaluation {
 public:
  Evaluation(Job job, const std::string& name, Progress& progress);
  // Takes an evaluation that another machine has made.
  Evaluation(fs::path folder, Record record)
      : folder_(std::move(folder)), record_(std::move(record)) {}

  const fs::path& folder() const { return folder_; }
  // The Record has the runtime, the model's inputs and outputs, and any quality.
  const Record& record() const { return record_; }
  Record& record() { return record_; }
  const EvaluationSummary& summary() const;
  // Returns what a graph gave in one of its first calls, or nothing past the last that was kept. If
  // the model has several graphs, the folder has their inputs too, for a job that is `replayed`.
  std::optional<std::vector<Tensor>> outputs(size_t call,
                                             const std::string& graph = main_graph) const;

 private:
  std::shared_ptr<TemporaryFolder> scratch_;
  fs::path folder_;
  Record record_;
  // It is read on first use, since a host also makes these for folders that are on a target.
  mutable std::optional<EvaluationSummary> summary_;
};

// Runs the job's pipeline on the request's samples, and saves each call of the request's graph in
// the folder. Returns each call's files, one for each input.
std::vector<Texts> record_graph_inputs(Job job, CalibrationRequest request, const fs::path& folder,
                                       Progress& progress);

// The rest is for the worker.
inline constexpr const char* inputs_pass = "inputs";
inline constexpr const char* calibration_pass = "calibration";
inline constexpr const char* outputs_pass = "outputs";
inline constexpr const char* scoring_pass = "scoring";

void save_declared_inputs(const std::vector<TensorSpec>& inputs, const fs::path& folder);
void save_summary(const EvaluationSummary& summary, const fs::path& folder);

}  // namespace headroom
