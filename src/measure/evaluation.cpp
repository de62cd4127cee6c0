#include "measure/evaluation.h"

#include "base/json_fields.h"
#include "base/resource/cache.h"
#include "base/resource/dependencies.h"
#include "base/resource/digest.h"
#include "data/npy.h"
#include "measure/supervisor.h"
#include "model/onnx/onnx.h"
#include "runtime/registry.h"

namespace headroom {

HEADROOM_JSON_FIELDS(TensorSpec, name, type, shape, axis_names, example_shape)
HEADROOM_JSON_FIELDS(EvaluationSummary, samples, has_real_samples, has_random_weights, batch_count,
                     is_cut_short, is_unaligned, answers)

namespace {

constexpr const char* inputs_file = "inputs.json";
// It is CBOR, which can hold a NaN.
constexpr const char* summary_file = "summary.cbor";
constexpr size_t max_kept_batches = 200;
constexpr size_t max_kept_bytes = 256 * mebibyte;

fs::path output_file(const fs::path& folder, size_t batch, size_t index) {
  return folder / fmt::format("{}.{}.npy", batch, index);
}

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
  if (type_of(runtime_types(), job.main().runtime).format == onnx_format)
    return read_onnx(job.main().file).inputs;
  // Kept, since starting a framework takes longer than all else that a cached optimizer needs.
  const fs::path file =
      cache_folder() / "inputs" /
      short_hash(dump_json({hash, job.main().server.arguments, job.main().runtime.parameters.json(),
                            job.main().recipe}));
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

std::optional<std::vector<Tensor>> Evaluation::outputs(size_t batch) const {
  if (!fs::exists(output_file(folder_, batch, 0))) return {};
  std::vector<Tensor> tensors;
  for (const TensorInfo& output : record_.model.value().outputs) {
    const fs::path file = output_file(folder_, batch, tensors.size());
    // A list of tensors may be shorter for one sample than for another.
    if (!fs::exists(file)) break;
    tensors.emplace_back(load_npy(file)).name = output.name;
  }
  return tensors;
}

void save_declared_inputs(const std::vector<TensorSpec>& inputs, const fs::path& folder) {
  write_atomically(folder / inputs_file, dump_json(inputs));
}

void save_summary(const EvaluationSummary& summary, const fs::path& folder) {
  std::string bytes;
  Json::to_cbor(summary, bytes);
  write_atomically(folder / summary_file, bytes);
}

void OutputWriter::add(const std::vector<Tensor>& outputs) {
  if (count_ == max_kept_batches || bytes_ > max_kept_bytes) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    save_npy(output_file(folder_, count_, i), outputs[i]);
    bytes_ += outputs[i].byte_size();
  }
  ++count_;
}

}  // namespace headroom
