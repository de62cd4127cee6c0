// What holds a language model back, and whether it is still itself.
#include "analysis/explain/rules.h"

namespace headroom {
namespace {

// From the shallowest context to the deepest.
std::vector<LlmResult> generations(const Record& record) {
  std::vector<LlmResult> rows = record.llm;
  std::erase_if(rows,
                [](const LlmResult& row) { return row.prompt_tokens > 0 || row.sequences > 1; });
  // A log may hold other models and settings too.
  if (rows.empty()) return rows;
  std::erase_if(rows, [first = rows[0]](const LlmResult& row) {
    return row.model != first.model || row.settings != first.settings ||
           row.gpu_layers != first.gpu_layers;
  });
  std::ranges::stable_sort(rows, {}, &LlmResult::context_depth);
  return rows;
}

MaybeFinding too_large(const Record& record) {
  const auto& model = record.language_model;
  if (!model || !model->needed_bytes || !model->available_bytes) return {};
  if (static_cast<double>(*model->needed_bytes) <=
      0.9 * static_cast<double>(*model->available_bytes))
    return {};
  const bool fits = model->fits == true;
  return Finding{
      fits ? "memory-tight" : "does-not-fit", severity::warning,
      fits ? "The model barely fits, and llama.cpp's working buffers come on top."
           : "The weights and the KV cache do not fit in memory.",
      fmt::format("They need {} for {} tokens, against the {} {}.",
                  format_bytes(model->needed_bytes),
                  format_count(model->context_tokens.value_or(0)),
                  format_bytes(model->available_bytes), model->memory.value_or("available")),
      "Use a smaller quantization, a shorter context, or runtime.kv_cache_type=q8_0. On a card, "
      "runtime.gpu_layers leaves some layers to the CPU."};
}

MaybeFinding partly_offloaded(const Record& record) {
  const auto& model = record.language_model;
  const auto* logged =
      find_where(record.llm, [](const LlmResult& row) { return row.layer_count.has_value(); });
  if (logged == nullptr && (!model || !model->layer_count)) return {};
  const Count on_gpu = logged != nullptr ? logged->gpu_layers : model->gpu_layers;
  const int64_t all = logged != nullptr ? *logged->layer_count : *model->layer_count + 1;
  const bool is_ours = record.kind != "import";
  if (!on_gpu || *on_gpu >= all || (*on_gpu == 0 && is_ours)) return {};
  return Finding{"cpu-fallback",
                 severity::warning,
                 fmt::format("{} of {} layers ran on the CPU.", all - *on_gpu, all),
                 is_ours ? fmt::format("runtime.gpu_layers is {}.", *on_gpu)
                         : fmt::format("{} of {} were offloaded.", *on_gpu, all),
                 *on_gpu == 0
                     ? "Pass -ngl 99. In ollama, look for an error of CUDA earlier in the log."
                     : "The CPU's layers set the pace. If a smaller quantization or a shorter "
                       "context fits whole, compare it.",
                 static_cast<double>(all - *on_gpu) / static_cast<double>(all)};
}

MaybeFinding generic_build(const Record& record) {
  if (!record.language_model || !record.runtime || !record.context ||
      record.language_model->gpu_layers > record.language_model->layer_count)
    return {};
  const Json& settings = record.runtime->settings;
  if (!settings.is_object() || !settings.contains("cpu_features")) return {};
  const bool is_arm = record.context->architecture == "aarch64";
  const char* wanted = is_arm ? "DOTPROD" : "AVX2";
  if ((!is_arm && record.context->architecture != "x86_64") ||
      settings["cpu_features"].contains(wanted))
    return {};
  return Finding{
      "generic-build", severity::warning,
      fmt::format("This llama.cpp does not use {}, so it may understate the CPU.", wanted),
      fmt::format("Its CPU back end lists {}.", dump_json(settings["cpu_features"])),
      "Build llama.cpp on this machine, and name its folder in runtime.library."};
}

MaybeFinding share_of_bandwidth(const Record& record) {
  const std::vector<LlmResult> rows = generations(record);
  if (rows.empty() || !rows[0].bandwidth_share || !record.language_model) return {};
  const LlmResult& row = rows[0];
  const double share = *row.bandwidth_share;
  const std::string evidence = fmt::format(
      "A token reads {} of active weights and KV cache, so {} tokens/s are {} of the {} {} GB/s.",
      format_bytes(row.bytes_per_token), format_number(row.tokens_per_s), format_percent(share),
      record.language_model->bandwidth_source.value_or("known"),
      format_number(record.language_model->bandwidth_gb_per_s.value_or(0)));
  if (share > 1.1) {
    return Finding{
        "above-peak", severity::info,
        "Tokens come faster than the memory could deliver the weights.", evidence,
        "So some are read from a cache, and a larger model will not scale from this one."};
  }
  if (share >= 0.5) {
    return Finding{"memory-bound",
                   severity::info,
                   "The memory's bandwidth sets the pace.",
                   evidence,
                   "More TOPS will not help. Use a smaller quantization, or fewer active weights.",
                   std::min(share, 1.0)};
  }
  return Finding{
      "below-bandwidth", severity::info,
      "Generation is well below what the memory's bandwidth allows.", evidence,
      row.gpu_layers > 0
          ? "Small layers wait on kernel launches, so narrower weights will gain little. "
            "Check the clocks, and that CUDA graphs are on."
          : "The cores set the pace. Try more threads, and a build for this CPU."};
}

MaybeFinding slows_with_depth(const Record& record) {
  const std::vector<LlmResult> rows = generations(record);
  if (rows.size() < 2 || rows.back().context_depth == rows[0].context_depth ||
      !(rows.back().tokens_per_s < 0.67 * rows[0].tokens_per_s))
    return {};
  const LlmResult& deep = rows.back();
  return Finding{
      "slows-with-context", severity::info, "Generation slows down as the context fills.",
      fmt::format("{} tokens/s after {} tokens, and {} after {}.{}",
                  format_number(rows[0].tokens_per_s),
                  format_count(rows[0].context_depth.value_or(0)), format_number(deep.tokens_per_s),
                  format_count(deep.context_depth.value_or(0)),
                  deep.bytes_per_token ? fmt::format(" A token then reads {} in place of {}.",
                                                     format_bytes(deep.bytes_per_token),
                                                     format_bytes(rows[0].bytes_per_token))
                                       : ""),
      fmt::format("Plan with the deeper figure. Try {} either way, and a narrower {}.",
                  record.language_model ? "runtime.flash_attention" : "-fa",
                  record.language_model ? "runtime.kv_cache_type" : "-ctk and -ctv")};
}

MaybeFinding drifts_from_reference(const Record& record) {
  if (!record.quality) return {};
  const Metric* divergence = find_metric(record.quality->metrics, "kl_divergence");
  const Metric* same = find_metric(record.quality->metrics, "same_token_share");
  if (divergence == nullptr || !(divergence->value > 0.1)) return {};
  return Finding{
      "diverges-from-reference", severity::warning,
      "The model's predictions are far from the reference's.",
      fmt::format("The KL divergence is {}, and the likeliest token is the same {} of the time.",
                  format_number(divergence->value),
                  same != nullptr ? format_metric(*same) : unknown_text),
      "Use a wider quantization, or one made with an importance matrix."};
}

}  // namespace

std::vector<Rule> language_rules() {
  return {too_large,          partly_offloaded, generic_build,
          share_of_bandwidth, slows_with_depth, drifts_from_reference};
}

}  // namespace headroom
