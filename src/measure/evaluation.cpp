#include "measure/evaluation.h"

#include "base/json_fields.h"
#include "base/resource/cache.h"
#include "base/resource/dependencies.h"
#include "base/resource/digest.h"
#include "data/npy.h"
#include "measure/graph_calls.h"
#include "measure/supervisor.h"
#include "runtime/registry.h"

namespace headroom {

HEADROOM_JSON_FIELDS(EvaluationSummary, samples, has_real_samples, has_random_weights, gives_sound,
                     batch_count, is_cut_short, is_unaligned, answers, output_names)

namespace {

constexpr const char* inputs_file = "inputs.json";
// It is CBOR, which can hold a NaN.
constexpr const char* summary_file = "summary.cbor";

Record run_pass(Job job, const char* pass, const fs::path& folder, const std::string& label,
                Progress& progress) {
  job.check_pass = pass;
  job.outputs_folder = folder;
  job.benchmark.set("streams", 1);
  Trial trial =
      run_trial(job, DeviceSensors(SystemFiles(), nullptr, nullptr), false, label, progress);
  if (trial.failure) throw Error(*trial.failure);
  return std::move(trial.reported);
}

}  // namespace

std::vector<TensorSpec> declared_inputs(const Job& job, const std::string& hash,
                                        Progress& progress) {
  if (const auto read_inputs = type_of(runtime_types(), job.main().runtime).read_inputs)
    return read_inputs(job.main().file);
  // Kept, since starting a framework takes longer than all else that a cached optimizer needs.
  Json settings = job.main().runtime.parameters.json();
  settings.erase("threads");
  const fs::path file =
      cache_folder() / "inputs" /
      short_hash(dump_json({hash, job.main().server.arguments, settings, job.main().recipe}));
  use_cached(file, progress);
  const fs::path note = fs::path(file).concat(".dependencies");
  const fs::path model = job.main().file;
  if (!fs::exists(file) || !dependencies_hold(note, model)) {
    const TemporaryFolder folder;
    const Record loaded = run_pass(job, inputs_pass, folder.path(), "The original: ", progress);
    write_atomically(file, read_file(folder.path() / inputs_file, 16 * mebibyte));
    save_dependencies(note, model, loaded.runtime.value().files_read);
  }
  return parse_json(read_file(file, 16 * mebibyte), file.string());
}

Evaluation::Evaluation(Job job, const std::string& name, Progress& progress)
    : scratch_(std::make_shared<TemporaryFolder>()),
      folder_(scratch_->path()),
      record_(run_pass(std::move(job), outputs_pass, folder_, fmt::format("Checking {}: ", name),
                       progress)) {}

const EvaluationSummary& Evaluation::summary() const {
  if (!summary_)
    summary_ = Json::from_cbor(read_file(folder_ / summary_file, 1024 * mebibyte))
                   .get<EvaluationSummary>();
  return *summary_;
}

std::optional<std::vector<Tensor>> Evaluation::outputs(size_t call,
                                                       const std::string& graph) const {
  const std::vector<fs::path> files = call_files(folder_, graph, CallPart::outputs, call);
  if (files.empty()) return {};
  const Texts& names = summary().output_names.at(graph);
  std::vector<Tensor> tensors;
  // A list of tensors may be longer for one sample than for the first.
  for (size_t i = 0; i < std::min(files.size(), names.size()); ++i)
    tensors.emplace_back(load_npy(files[i])).name = names[i];
  return tensors;
}

std::vector<Texts> record_graph_inputs(Job job, CalibrationRequest request, const fs::path& folder,
                                       Progress& progress) {
  const std::string graph = request.graph;
  job.calibration = std::move(request);
  run_pass(std::move(job), calibration_pass, folder, "Preparing samples: ", progress);
  std::vector<Texts> calls;
  for (;;) {
    const std::vector<fs::path> files = call_files(folder, graph, CallPart::inputs, calls.size());
    if (files.empty()) return calls;
    calls.emplace_back(files.begin(), files.end());
  }
}

void save_declared_inputs(const std::vector<TensorSpec>& inputs, const fs::path& folder) {
  write_atomically(folder / inputs_file, dump_json(inputs));
}

void save_summary(const EvaluationSummary& summary, const fs::path& folder) {
  std::string bytes;
  Json::to_cbor(summary, bytes);
  write_atomically(folder / summary_file, bytes);
}

}  // namespace headroom
