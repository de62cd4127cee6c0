// Whether the GPU runs the kernels that it should: in the right precision, on the right units.
#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/rules.h"
#include "record/activities.h"

namespace headroom {
namespace {

Number compute_capability(const Record& record) {
  if (record.context && record.context->gpu) {
    if (const Number known = parse_number(record.context->gpu->compute_capability)) return known;
  }
  return record.platform ? parse_number(record.platform->compute_capability.value_or(""))
                         : Number();
}

bool asked_for(const Record& record, const std::string& precision) {
  return record.request && contains(record.request->precisions, precision);
}

// The share of the kernels' time in those for which `test` holds, and the costliest of them.
template <typename Test>
std::pair<double, std::string> kernel_share(const Record& record, const Test& test) {
  const auto* top = find_where(record.kernels, test, &Activity::name);
  if (top == nullptr || total_ms(record.kernels) <= 0) return {0, ""};
  return {time_in(record.kernels, test) / total_ms(record.kernels),
          short_name(top->name).substr(0, 100)};
}

MaybeFinding gemm_in_wrong_precision(const Record& record) {
  const ProfiledGemm& best = *std::ranges::max_element(record.gemms, {}, &ProfiledGemm::tops);
  if (!best.precision || asked_for(record, *best.precision)) return {};
  const bool is_narrow = best.precision == "int1" || best.precision == "int4";
  const bool was_asked = record.request && !record.request->precisions.empty();
  if (!is_narrow && !was_asked) return {};
  const std::string wanted = was_asked ? record.request->precisions[0] : "int8";
  std::string label = wanted;
  std::ranges::transform(label, label.begin(), [](unsigned char c) { return std::toupper(c); });
  return Finding{
      "wrong-precision",
      severity::warning,
      fmt::format("The fastest result is a {} kernel's, and no {} result.",
                  is_narrow ? best.precision->substr(3) + "-bit" : *best.precision, label),
      fmt::format(
          "{} reached {} TOPS on operands of type {}, which cannot be set against an {} peak.",
          best.name, format_number(best.tops), *best.precision, label),
      "Pick kernels by name, as in --kernels='*_s8_*', and check the Operation line of each "
      "result.",
      1};
}

// trtexec allows only FP32 unless it is told otherwise. A strongly typed engine, and so every one
// of TensorRT 11, has its graph's types, which the log does not show.
MaybeFinding engine_left_in_fp32(const Record& record) {
  const std::string command = record.request ? record.request->command.value_or("") : "";
  const Number major =
      record.runtime ? parse_number(split(record.runtime->version, '.')[0]) : Number();
  if (!record.timing || !asked_for(record, "fp32") || contains(command, "--stronglyTyped") ||
      major >= 11.0 || compute_capability(record) == 6.1 ||
      any_of(std::array{"fp16", "bf16", "int8", "int4"},
             [&](const char* name) { return asked_for(record, name); }) ||
      any_of(record.layers,
             [](const Layer& layer) { return layer.precision.value_or("fp32") != "fp32"; }))
    return {};
  if (asked_for(record, "fp8")) {
    return Finding{
        "wrong-precision",
        severity::warning,
        "--fp8 applies only to layers with Q/DQ nodes, and all others run in FP32.",
        "The engine was built with --fp8 and without --fp16.",
        "Add --fp16, and quantize the graph first, as `headroom optimize --precision fp8` does.",
        0.5};
  }
  return Finding{
      "fp32-engine",
      severity::warning,
      "The engine runs in FP32, and would likely take about half the time in FP16.",
      "It was built with no flag for a lower precision.",
      "Add --fp16. `headroom optimize` does that, and checks that the answers stay the same.",
      0.45};
}

MaybeFinding wrong_precision(const Record& record) {
  if (!record.gemms.empty()) return gemm_in_wrong_precision(record);
  const Number capability = compute_capability(record);
  // Of the early GPUs only 6.1 has INT8 instructions.
  if (asked_for(record, "int8") && capability && *capability < 7.0 && *capability != 6.1) {
    return Finding{
        "wrong-precision",
        severity::warning,
        fmt::format("INT8 was asked for, and this GPU has none, so the engine runs in {}.",
                    asked_for(record, "fp16") ? "FP16" : "FP32"),
        fmt::format("Its compute capability is {:.1f}.", *capability),
        "Build with --fp16, and without --int8.",
        asked_for(record, "fp16") ? 0 : 0.5};
  }
  if (!asked_for(record, "int8") && !asked_for(record, "fp16")) return {};
  double known = 0;
  double wide = 0;
  for (const Layer& layer : record.layers) {
    if (!layer.precision || is_reformat(layer)) continue;
    known += layer.typical_ms().value_or(1);
    wide += layer.precision == "fp32" ? layer.typical_ms().value_or(1) : 0;
  }
  if (wide > 0.5 * known) {
    return Finding{
        "wrong-precision",
        severity::warning,
        "Most of the engine runs in FP32, though less was asked for.",
        fmt::format("Those layers are {} of it.", format_percent(wide / known)),
        "Add --fp16 beside --int8, and check the graph's Q/DQ nodes and any precision constraints.",
        0.5 * wide / known};
  }
  if (known > 0 || asked_for(record, "fp16")) return {};
  return Finding{"wrong-precision", severity::info,
                 "Layers with no INT8 kernel likely run in FP32.",
                 "The engine was built with --int8 and without --fp16.",
                 "Add --fp16. --exportLayerInfo with --profilingVerbosity=detailed shows each "
                 "layer's precision."};
}

MaybeFinding engine_leaves_sparsity(const Request& request) {
  const Count eligible = request.sparse_eligible_layers;
  const int64_t picked = request.sparse_picked_layers.value_or(0);
  if (!eligible || (*eligible > 0 && (!request.sparse_picked_layers || 2 * picked >= *eligible)))
    return {};
  return Finding{
      "sparsity-unused", severity::warning,
      fmt::format("{} of the engine's layers use a sparse kernel.", picked),
      fmt::format("{} are eligible.", *eligible),
      *eligible == 0
          ? "The weights must be pruned to two in four, and the layers run in FP16 or INT8."
          : "Dense kernels were faster. Sparse ones win from about 256 channels up, and at larger "
            "batches."};
}

MaybeFinding sparsity_unused(const Record& record) {
  if (record.gemms.empty())
    return record.request ? engine_leaves_sparsity(*record.request) : std::nullopt;
  if (contains(record.gemms, true, &ProfiledGemm::sparse)) return {};
  const bool asked = record.request && record.request->sparsity == true;
  const auto& platform = record.platform;
  const bool advertised = platform && contains(platform->advertised_counts.value_or(""), "sparse");
  if (!asked && !advertised) return {};
  return Finding{
      "sparsity-unused",
      asked ? severity::warning : severity::info,
      asked ? "A sparse kernel was asked for, and only dense ones ran."
            : "Only dense kernels ran, and the advertised peak is a sparse one.",
      fmt::format("{} is dense.{}", record.gemms[0].name,
                  advertised ? fmt::format(" The {} TOPS count {}.",
                                           format_number(platform->advertised_tops.value_or(0)),
                                           *platform->advertised_counts)
                             : ""),
      "Run --operation=spgemm, in a profiler that was built with those kernels: --gemm_kind=spgemm "
      "does not select them.",
      0.5};
}

MaybeFinding tensor_cores_unused(const Record& record) {
  const auto [share, top] = kernel_share(record, runs_on_cuda_cores);
  const Number capability = compute_capability(record);
  const auto is_of_newer_gpu = [](const Activity& kernel) {
    return any_of(std::array{"volta_", "turing_", "ampere_", "sm7", "sm8", "sm9", "cutlass_80"},
                  [&](const char* mark) { return contains(kernel.name, mark); });
  };
  if (capability ? *capability < 7.0 : none_of(record.kernels, is_of_newer_gpu)) return {};
  const char* advice = "Use FP16, or from Ampere on allow TF32. Sizes should be multiples of 8.";
  // With TF32 allowed, the library found those kernels faster, as it does for thin layers.
  if (record.runtime && record.runtime->tf32 == true) return {};
  if (share >= 0.3) {
    return Finding{
        "tensor-cores-unused",
        severity::warning,
        fmt::format(
            "{:.0f}% of the kernels' time is matrix work that leaves the tensor cores idle.",
            100 * share),
        fmt::format("The costliest is {}, in FP32.", top),
        advice,
        share};
  }
  if (!record.gemms.empty() &&
      all_of(record.gemms, [](const ProfiledGemm& one) { return one.tensor_cores == false; }))
    return Finding{"tensor-cores-unused", severity::info,
                   "None of these kernels uses the tensor cores.",
                   record.gemms[0].name + " is a SIMT kernel.", "Try --op_class=tensorop."};
  const auto& runtime = record.runtime;
  if (!record.kernels.empty() || !runtime || runtime->device == "cpu" ||
      runtime->precision != "float32" || runtime->tf32 != false)
    return {};
  return Finding{"tensor-cores-unused", severity::info,
                 "The model likely leaves the tensor cores idle.", "It runs in FP32, with no TF32.",
                 advice + std::string(" --profile names the kernels.")};
}

MaybeFinding old_kernels(const Record& record) {
  const auto [share, top] = kernel_share(record, [](const std::string& name) {
    return contains(name, "wmma") || contains(name, "forwardCompat");
  });
  if (share < 0.3 || compute_capability(record).value_or(99) < 7.5) return {};
  return Finding{
      "old-kernels",
      severity::warning,
      fmt::format("{:.0f}% of the kernels' time is likely in fallbacks written for older GPUs.",
                  100 * share),
      "The costliest is " + top + ".",
      "Libraries pick them for odd sizes and layouts: for INT8, store the right operand by column. "
      "`headroom probe --gemm MxNxK` shows what the shape can reach.",
      share};
}

MaybeFinding reformat_overhead(const Record& record) {
  auto [share, top] =
      kernel_share(record, [](const std::string& name) { return is_reformat(name); });
  std::string evidence = "The costliest kernel is " + top + ".";
  if (const double all_ms = total_ms(record.layers); all_ms > 0) {
    std::vector<Layer> moving =
        filtered(record.layers, [](const Layer& layer) { return is_reformat(layer); });
    if (total_ms(moving) / all_ms > share) {
      share = total_ms(moving) / all_ms;
      evidence = fmt::format("{} layers take {} of {}; the costliest is {}.", moving.size(),
                             format_ms(total_ms(moving)), format_ms(all_ms),
                             std::ranges::max(moving, {}, &Layer::typical_ms).name);
    }
  }
  if (share < 0.1) return {};
  return Finding{
      "reformat-overhead",
      share >= 0.2 ? severity::warning : severity::info,
      fmt::format("{:.0f}% of the time goes into changing tensors' layout or type.", 100 * share),
      evidence,
      "Keep neighbouring layers in one precision and layout: quantize residual paths too, and feed "
      "the model in the type that it computes in.",
      share};
}

MaybeFinding dla_fallback(const Record& record) {
  const auto on_dla = std::ranges::count(record.layers, "dla", &Layer::device);
  if (on_dla == 0 && !(record.request && record.request->dla_core)) return {};
  Texts names;
  double gpu_ms = 0;
  for (const Layer& layer : record.layers) {
    // Layer info marks only the DLA's.
    const bool on_gpu = layer.device == "gpu" || (!layer.device && layer.type && on_dla > 0);
    if (!on_gpu || is_reformat(layer) || layer.type == "NoOp" || layer.type == "Constant") continue;
    names.push_back(layer.name);
    gpu_ms += layer.typical_ms().value_or(0);
  }
  const size_t count = names.size();
  if (count == 0) return {};
  names.resize(std::min<size_t>(count, 6));
  return Finding{"dla-fallback",
                 severity::warning,
                 fmt::format("{} layer(s) run on the GPU, and the DLA's work is in {} piece(s), "
                             "with up to {} hand-overs.",
                             count, on_dla, 2 * on_dla),
                 join(names) + (count > names.size() ? ", and more." : "."),
                 "Replace those layers, or cut the model before them. A DLA is slower than the GPU "
                 "and saves power: log tegrastats beside each engine, and `compare` the energy.",
                 gpu_ms > 0 ? gpu_ms / total_ms(record.layers) : Number()};
}

}  // namespace

std::vector<Rule> kernel_rules() {
  return {wrong_precision,     engine_left_in_fp32, dla_fallback,     sparsity_unused,
          tensor_cores_unused, old_kernels,         reformat_overhead};
}

}  // namespace headroom
