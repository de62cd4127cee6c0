// What holds a server of language models back, and what makes its figures look better than they
// are.
#include "analysis/explain/rules.h"
#include "record/serving_load.h"

namespace headroom {
namespace {

using LoadCheck = MaybeFinding (*)(const ServingLoad&, const Record&);

// Returns the first finding on any load. A search overloads the server on purpose, so its failures
// are left out.
template <LoadCheck check>
MaybeFinding in_any_load(const Record& record) {
  for (const ServingLoad& load : record.serving) {
    if (record.server && record.server->highest_rate_per_s && load.meets_limits == false) continue;
    if (MaybeFinding finding = check(load, record)) return finding;
  }
  return {};
}

Json server_parameter(const Record& record, const char* parameter) {
  const Json::json_pointer path(std::string("/server/parameters/") + parameter);
  return record.scenario.contains(path) ? record.scenario.at(path) : Json();
}

MaybeFinding requests_failed(const ServingLoad& load, const Record& /*record*/) {
  if (!(load.failed > 0)) return {};
  const bool has_all_failed = load.failed >= load.requests;
  return Finding{"failed-requests", has_all_failed ? severity::error : severity::warning,
                 has_all_failed ? "Every request of a load failed." : "Some requests failed.",
                 fmt::format("At {}, {} of {} failed{}{}.", describe_load(load), *load.failed,
                             load.requests.value_or(*load.failed), load.errors.empty() ? "" : ": ",
                             join(load.errors, "; ")),
                 "The server's log has the cause, which is often a full queue or a prompt longer "
                 "than its context."};
}

MaybeFinding cache_too_small(const ServingLoad& load, const Record& record) {
  const auto names_cache = [](const std::string& error) {
    return contains(lower(error), "context size") || contains(lower(error), "kv cache");
  };
  if (!(load.preemptions > 0) && none_of(load.errors, names_cache)) return {};
  const double tokens = load.prompt_tokens.value_or(0) + load.output_tokens.value_or(0);
  const bool is_vllm = record.server && record.server->software.value_or("").starts_with("vLLM");
  return Finding{
      "cache-too-small",
      severity::warning,
      "The KV cache is too small for so many clients.",
      fmt::format("At {}, {}{}.", describe_load(load),
                  load.preemptions > 0
                      ? fmt::format("the server put requests back {} times", *load.preemptions)
                      : "requests failed for want of it",
                  tokens > 0 ? fmt::format(", and each needs {:.0f} tokens", tokens) : ""),
      is_vllm ? "Raise --gpu-memory-utilization, use --kv-cache-dtype fp8, or lower --max-num-seqs."
              : "Give it a context for all clients together, as with llama-server's -c, or a "
                "narrower cache, as with -ctk q8_0 -ctv q8_0.",
      0.9};
}

MaybeFinding requests_queue(const ServingLoad& load, const Record& record) {
  if (!record.server || !(load.clients > 1) || !load.most_streaming || load.failed > 0 ||
      !load.tpot_p50_ms)
    return {};
  const Count slots = record.server->slots;
  // Where answers are short beside their prompts, few stream at once on any server.
  const bool has_long_answers =
      record.serving[0].latency_p50_ms > 2 * record.serving[0].ttft_p50_ms.value_or(INFINITY) ||
      load.ttft_p50_ms < 2 * static_cast<double>(*load.clients) * *load.tpot_p50_ms *
                             load.output_tokens.value_or(0);
  const bool seems_full = 2 * *load.most_streaming <= *load.clients && has_long_answers;
  if (slots ? slots >= load.clients : !seems_full) return {};
  const int64_t served = slots.value_or(*load.most_streaming);
  return Finding{
      "requests-queue",
      severity::warning,
      fmt::format("The server {} {} request{} at a time, so the others wait.",
                  slots ? "takes" : "seems to take", served, served == 1 ? "" : "s"),
      fmt::format("At {}, the first token takes {}.", describe_load(load),
                  format_ms(load.ttft_p50_ms)),
      "Let it take more, with llama-server's -np, OLLAMA_NUM_PARALLEL, or vLLM's --max-num-seqs.",
      1 - (static_cast<double>(served) / static_cast<double>(*load.clients))};
}

MaybeFinding rate_too_high(const ServingLoad& load, const Record& /*record*/) {
  if (!load.rate_per_s || !load.duration_s || !load.requests || !load.latency_p50_ms ||
      !load.ttft_p50_ms || load.failed > 0)
    return {};
  // After the last arrival, a server that keeps up needs only the time of one answer.
  const double arrivals_s = static_cast<double>(*load.requests) / *load.rate_per_s;
  const double answer_s = (*load.latency_p50_ms - *load.ttft_p50_ms) / 1e3;
  if (*load.duration_s < (1.25 * arrivals_s) + (2 * answer_s) ||
      !(load.ttft_p99_ms > 1.5 * *load.ttft_p50_ms))
    return {};
  return Finding{"requests-queue", severity::warning,
                 "Requests come faster than the server answers, so the wait grows for as long as "
                 "the load lasts.",
                 fmt::format("{} arrive, and {} are answered.", describe_load(load),
                             format_quantity(load.requests_per_s, "/s")),
                 "To find the highest rate, give a limit such as --require "
                 "'serving.ttft_p99_ms<2000' and no --rate."};
}

MaybeFinding answers_end_early(const ServingLoad& load, const Record& /*record*/) {
  if (!(load.ended_early > 0)) return {};
  return Finding{
      "answers-end-early", severity::warning,
      "Some answers are shorter than was asked, so the load is lighter than it is named.",
      fmt::format("At {}, {} of {} ended early, and the mean is {} tokens.", describe_load(load),
                  *load.ended_early, load.requests.value_or(0), format_number(load.output_tokens)),
      "This server lets the model stop, or its context is full. Compare the time per token, and "
      "not the whole latency."};
}

MaybeFinding prompts_not_read(const ServingLoad& load, const Record& record) {
  if (!load.prompt_tokens) return {};
  if (server_parameter(record, "prefix_cache") == false &&
      load.cached_tokens > 64 + (0.2 * *load.prompt_tokens)) {
    return Finding{"prompts-cached", severity::warning,
                   "The server took a part of each prompt from its cache, which shortens the time "
                   "to the first token.",
                   fmt::format("Of {:.0f} tokens, {:.0f} were cached.", *load.prompt_tokens,
                               *load.cached_tokens),
                   "No two prompts start alike, so this is a system prompt of the server's own. "
                   "Real requests will gain as much."};
  }
  const Json asked = server_parameter(record, "prompt_tokens");
  if (!asked.is_number() || *load.prompt_tokens > 0.9 * asked.get<double>()) return {};
  return Finding{"prompts-cut", severity::warning,
                 "The server cut the prompts short, so it had less to read than was asked.",
                 fmt::format("It counted {:.0f} tokens of {}.", *load.prompt_tokens, asked.dump()),
                 "Give it a longer context, as with OLLAMA_CONTEXT_LENGTH."};
}

MaybeFinding tokens_uncounted(const ServingLoad& load, const Record& record) {
  if (!record.server || load.output_tokens || load.failed >= load.requests) return {};
  return Finding{"tokens-uncounted", severity::warning,
                 "The server does not say how many tokens it gave, so their rate is unknown.",
                 "Its answers have no `usage`, and a chunk may hold any number of tokens.",
                 "Use a version of it that takes stream_options.include_usage."};
}

MaybeFinding client_is_limit(const ServingLoad& load, const Record& /*record*/) {
  if (!(load.client_busy_share > 0.8) || !(load.duration_s > 0.2)) return {};
  return Finding{"client-bound",
                 severity::warning,
                 "Headroom's own client is the bottleneck, so the server may be faster than this.",
                 fmt::format("At {}, it was busy for {} of the time.", describe_load(load),
                             format_percent(load.client_busy_share)),
                 "Use fewer clients, or send the load from a faster machine.",
                 1};
}

MaybeFinding served_from_cpu(const Record& record) {
  if (!record.server) return {};
  const Number share = record.server->gpu_share;
  const bool has_gpu = record.context && record.context->gpu;
  const Number load = record.telemetry ? record.telemetry->gpu_load_percent : Number();
  const bool is_split = share > 0.0 && share < 0.99;
  if (!is_split && !(has_gpu && (share ? share == 0.0 : load && *load < 3))) return {};
  return Finding{"cpu-fallback",
                 severity::warning,
                 is_split ? "A part of the model runs on the CPU, which sets the pace."
                          : "The model runs on the CPU, and the GPU is idle.",
                 share ? fmt::format("{} of it is on the GPU.", format_percent(share))
                       : fmt::format("The GPU's load is {}.", format_quantity(load, "%")),
                 is_split
                     ? "Use a smaller quantization or a shorter context, so that it fits whole."
                     : "Use a build of the server for this GPU, and for llama-server -ngl 99.",
                 1 - share.value_or(0)};
}

MaybeFinding decoding_at_bandwidth(const ServingLoad& load, const Record& /*record*/) {
  if (!(load.bandwidth_share >= 0.5) || load.bandwidth_share > 1.1) return {};
  return Finding{
      "memory-bound",
      severity::info,
      "The memory's bandwidth sets the pace of each token.",
      fmt::format("At {}, the weights and the KV cache take {} of it.", describe_load(load),
                  format_percent(load.bandwidth_share)),
      "More TOPS will not help. Use a smaller quantization, or serve more clients at once.",
      std::min(*load.bandwidth_share, 1.0)};
}

}  // namespace

std::vector<Rule> serving_rules() {
  return {in_any_load<requests_failed>,
          in_any_load<cache_too_small>,
          in_any_load<requests_queue>,
          in_any_load<rate_too_high>,
          in_any_load<answers_end_early>,
          in_any_load<prompts_not_read>,
          in_any_load<tokens_uncounted>,
          in_any_load<client_is_limit>,
          served_from_cpu,
          in_any_load<decoding_at_bandwidth>};
}

}  // namespace headroom
