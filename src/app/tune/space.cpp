#include "app/tune/space.h"

#include "app/run/optimization.h"
#include "app/scenario/shorthand.h"
#include "measure/check_pass.h"
#include "optimize/examples.h"
#include "optimize/language_settings.h"
#include "runtime/registry.h"
#include "tasks/original_model.h"

namespace headroom {
namespace {

constexpr const char* origin = "tune";

// Those that need nothing installed or compiled come first, in case the budget runs out. A runtime
// that is only for GPUs is the likeliest to win there, so it goes before them.
std::vector<const RuntimeType*> searched_runtimes() {
  std::vector<const RuntimeType*> all;
  for (const RuntimeType& runtime : runtime_types()) {
    if (!runtime.search.name.empty()) all.push_back(&runtime);
  }
  std::ranges::stable_partition(
      all, [](const RuntimeType* one) { return one->only == Device::Kind::cuda; });
  return all;
}

Override set(std::string block, std::string parameter, const std::string& value) {
  return {std::move(block), {std::move(parameter)}, parse_value(value, origin)};
}

class Space {
 public:
  Space(std::string target, std::vector<Override> overrides, Machine& machine)
      : target_(std::move(target)),
        overrides_(std::move(overrides)),
        machine_(machine),
        facts_(machine.facts()),
        progress_(machine.progress()) {
    base_ = load_scenario(target_, overrides_, machine_);
    overrides_.push_back(set("benchmark", "device", to_string(base_.device)));
    if (is_language_model()) return;
    if (const Text& reason = model_hooks(base_.model_wrapper).why_untunable)
      throw InputError("{}", *reason);
    const FetchedModel original = open_original(base_, progress_);
    format_ = original.info.format;
    if (runtime_of_format(format_).search.tells_inputs)
      read_inputs({main_graph, {base_, {original}}, progress_, {}});
    if (base_.benchmark.parameters.has("predictions") || base_.benchmark.parameters.has("render"))
      progress_.note("A search writes no predictions or pictures; a run of the winner does.");
  }

  void choose_settings(const SpaceRequest& request, const Goal& goal) {
    const bool on_gpu = base_.device.is_cuda();
    batches_ = base_.benchmark.parameters.find<Shape>("batch").value_or(Shape());
    if (batches_.empty() && goal.favours_batches() && batch_is_free_)
      batches_ = on_gpu ? Shape{1, 2, 4, 8, 16, 32, 64} : Shape{1, 4, 16};
    std::ranges::sort(batches_);
    batches_.erase(std::ranges::unique(batches_).begin(), batches_.end());

    threads_ = request.threads;
    if (threads_.empty() && base_.runtime.parameters.has("threads"))
      threads_ = {base_.runtime.parameters.get<int64_t>("threads")};
    const int64_t cores = facts_.core_count;
    if (threads_.empty() && !on_gpu) {
      for (int64_t count = 1; count < cores; count *= 2) threads_.push_back(count);
      threads_.push_back(cores);
    }
    std::ranges::sort(threads_, std::greater());
    threads_.erase(std::ranges::unique(threads_).begin(), threads_.end());
  }

  bool is_language_model() const { return has_only_settings_to_search(base_); }

  std::vector<Variant> language_variants(const SpaceRequest& request) const {
    if (!request.runtimes.empty() || !request.precisions.empty())
      throw InputError(
          "a language model runs in llama.cpp, in the precision that it has; `tune` searches its "
          "settings");
    return collect(
        language_settings_to_try(base_, threads_, progress_), [&](const SettingsLine& line) {
          std::vector<Override> all = overrides_;
          for (const auto& [block, parameter, value] : line.settings)
            all.push_back(set(block, parameter, value));
          return Variant{line.name, line.family, line.name, load_scenario(target_, all, machine_)};
        });
  }

  void add_written() {
    if (!base_.optimizers.empty()) add_family("as written", overrides_);
  }

  void add_runtime(const RuntimeType& runtime, const SpaceRequest& request) {
    const RuntimeSearch& route = runtime.search;
    const bool is_asked = contains(request.runtimes, route.name);
    const auto skip = [&](const std::string& reason) {
      if (is_asked) throw InputError("{} cannot be searched: {}", route.name, reason);
    };
    if (!is_asked && !request.runtimes.empty()) return;
    const Texts& usual = base_.device.is_cuda() ? route.on_gpu : route.on_cpu;
    if (usual.empty()) return skip("it does not run on " + to_string(base_.device));
    if (!is_asked && !is_at_hand(runtime)) return;
    if (!has_plan(format_, {}, {runtime.name, {}}))
      return skip(fmt::format("no conversion leads there from {}", format_));
    for (const std::string& precision : request.precisions.empty() ? usual : request.precisions) {
      if (!contains(usual, precision) && !contains(route.rare, precision)) continue;
      if (request.precisions.empty() && precision == "int8" && !has_samples()) {
        skipped_int8_ = true;
        continue;
      }
      add_precision(runtime, precision);
    }
  }

  std::vector<Variant> finish() {
    if (skipped_int8_)
      progress_.note(
          "INT8 is left out, since there is no dataset or --calibration to calibrate it on.");
    if (variants_.empty())
      throw InputError("no runtime that was named has any of those precisions");
    return std::move(variants_);
  }

 private:
  void read_inputs(const OptimizedGraph& graph) {
    const Job job = graph.job_for({graph.original_setup({})});
    const auto declared = declared_inputs(job, graph.original().hash(), progress_);
    batch_is_free_ = has_free_batch(declared);
    // Compilers, batches and CUDA graphs all need one size, and candidates must be fed alike.
    const auto size = varying_size(job, declared);
    if (!size) return;
    progress_.note(fmt::format(
        "Every picture is stretched to {}. model_wrapper.input_size chooses another size.",
        to_string(*size)));
    overrides_.push_back(set("model_wrapper", "input_size", dump_json(*size)));
  }

  bool is_at_hand(const RuntimeType& runtime) const {
    if (base_.device.is_cuda() && runtime.runs_on_gpu != nullptr)
      return runtime.runs_on_gpu(machine_.accelerator());
    return runtime.plugin.empty() || facts_.has_plugin(runtime.plugin);
  }

  bool has_samples() const {
    return base_.benchmark.parameters.has("calibration") || has_real_samples(base_.dataset);
  }

  void add_precision(const RuntimeType& runtime, const std::string& precision) {
    const auto* maker = find_in(optimizer_types(), runtime.format, &OptimizerType::format);
    const bool lowers = precision != "fp32";
    // Such a runtime converts the weights as it loads them.
    const bool at_load = default_block(runtime).parameters.declares("precision");
    const bool needs_step = format_ != runtime.format || (lowers && !at_load);
    if (needs_step && format_ == runtime.format && !contains(maker->input_formats, format_)) return;

    std::vector<Override> all = overrides_;
    // The scenario's own runtime keeps its parameters, such as where its library is.
    if (runtime.name != base_.runtime.type) all.push_back({"runtime", {}, {.where = origin}});
    all.push_back(set("runtime", "type", runtime.name));
    if (!base_.optimizers.empty()) all.push_back(set("runtime", "save_model_path", "null"));
    all.push_back(chain_override(needs_step ? Texts{maker->name} : Texts(), origin));
    if (lowers) all.push_back(set(at_load ? "runtime" : "optimizers", "precision", precision));
    add_family(runtime.search.name +
                   (needs_step || runtime.read_inputs != nullptr || at_load ? " " + precision : ""),
               all);
  }

  void add_family(const std::string& family, const std::vector<Override>& overrides) {
    const bool captures = base_.device.is_cuda() &&
                          !runs_in_python(load_scenario(target_, overrides, machine_).runtime);
    for (const int64_t threads : threads_.empty() ? Shape{0} : threads_) {
      for (const bool graph : {true, false}) {
        if (!graph && !captures) continue;
        std::vector<Override> all = overrides;
        std::string line = family;
        if (threads > 0) {
          all.push_back(set("runtime", "threads", std::to_string(threads)));
          line += fmt::format(", {} thread{}", threads, threads == 1 ? "" : "s");
        }
        if (captures) {
          all.push_back(set("runtime", "cuda_graph", graph ? "true" : "false"));
          line += graph ? ", graph" : ", no graph";
        }
        if (batches_.empty())
          variants_.push_back({line, family, line, load_scenario(target_, all, machine_)});
        for (const int64_t batch : batches_) {
          all.push_back(set("benchmark", "batch", std::to_string(batch)));
          variants_.push_back({fmt::format("{}, batch {}", line, batch), family, line,
                               load_scenario(target_, all, machine_)});
        }
      }
    }
  }

  std::string target_;
  std::vector<Override> overrides_;
  Machine& machine_;
  MachineFacts facts_;
  Progress& progress_;
  Scenario base_;
  std::string format_;
  bool batch_is_free_ = false;
  bool skipped_int8_ = false;
  Shape batches_;
  Shape threads_;
  std::vector<Variant> variants_;
};

}  // namespace

Texts searchable_runtimes() {
  Texts names;
  for (const RuntimeType* runtime : searched_runtimes()) names.push_back(runtime->search.name);
  return names;
}

std::vector<Variant> list_variants(const std::string& target, std::vector<Override> overrides,
                                   const SpaceRequest& request, const Goal& goal,
                                   Machine& machine) {
  Space space(target, std::move(overrides), machine);
  space.choose_settings(request, goal);
  if (space.is_language_model()) return space.language_variants(request);
  space.add_written();
  for (const RuntimeType* runtime : searched_runtimes()) space.add_runtime(*runtime, request);
  return space.finish();
}

}  // namespace headroom
