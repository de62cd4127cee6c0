// A language model that Headroom ran, or only weighed.
#include "report/sections.h"

namespace headroom {
namespace {

// As in "5.13 billion".
std::string format_parameters(int64_t count) {
  const auto value = static_cast<double>(count);
  return value >= 1e9 ? format_number(value / 1e9) + " billion"
                      : format_number(value / 1e6) + " million";
}

const LlmResult* first_row(const Record& record, bool of_prompt) {
  return find_in(record.llm, of_prompt, [&](const LlmResult& row) {
    return row.picture_tokens ? !of_prompt : row.prompt_tokens > 0;
  });
}

std::string after_depth(const LlmResult& row) {
  return row.context_depth > 0 ? fmt::format(" after {}", format_count(*row.context_depth)) : "";
}

std::string describe_test(const LlmResult& row) {
  if (row.picture_tokens)
    return fmt::format("Picture of {}, in a prompt of {}", *row.picture_tokens, row.prompt_tokens);
  if (row.prompt_tokens > 0) return fmt::format("Prompt of {}", row.prompt_tokens);
  return fmt::format("Generate {}{}", row.generated_tokens,
                     row.sequences > 1 ? fmt::format(" in each of {}", *row.sequences) : "");
}

Table measured_table(const std::vector<LlmResult>& rows) {
  Table table{{"Test", "Depth", "Tokens/s", "±", "First token", "Its encoder", "Between, p50",
               "p99", "A token", "Bandwidth"},
              {}};
  for (const LlmResult& row : rows) {
    Row& cells = table.rows.emplace_back(
        Row{describe_test(row), format_count(row.context_depth.value_or(0)),
            format_number(row.tokens_per_s), format_number(row.deviation_per_s),
            format_ms(row.first_token_ms), format_ms(row.encoder_ms),
            format_ms(row.between_tokens_p50_ms), format_ms(row.between_tokens_p99_ms),
            format_joules(row.energy_per_token_j), format_percent(row.bandwidth_share)});
    std::ranges::transform(cells, cells.begin(), or_blank);
  }
  table.drop_empty_columns(4);
  return table;
}

void add_depth_chart(const std::vector<LlmResult>& rows, bool of_prompt, Section& section) {
  std::vector<Point> points;
  for (const LlmResult& row : rows) {
    if ((row.prompt_tokens > 0) == of_prompt && !row.sequences && !row.picture_tokens)
      points.push_back({static_cast<double>(row.context_depth.value_or(0)), row.tokens_per_s});
  }
  if (points.size() < 2) return;
  section.add(Chart{.title = of_prompt ? "Prompt, tokens/s" : "Generation, tokens/s",
                    .x_label = "tokens already in the context",
                    .traces = {{Trace::Style::line, points}},
                    .compact = true});
}

std::string describe_room(const LanguageModel& model) {
  return model.available_bytes ? fmt::format("of the {} {}", format_bytes(model.available_bytes),
                                             model.memory.value_or("available"))
                               : "for the weights and the KV cache";
}

Facts size_facts(const LanguageModel& model) {
  std::string architecture =
      fmt::format("{}, {} layers", model.architecture, model.layer_count.value_or(0));
  if (model.expert_count) {
    architecture += fmt::format(", {} of {} experts a token", model.active_expert_count.value_or(0),
                                *model.expert_count);
  }
  std::string cache =
      fmt::format("{} in {} for {} tokens", format_bytes(model.kv_cache_bytes),
                  model.kv_cache_type.value_or(""), format_count(model.context_tokens.value_or(0)));
  if (model.sliding_window_tokens)
    cache += fmt::format(", with some layers on a window of {}", *model.sliding_window_tokens);
  Facts facts{
      {{"Architecture", architecture},
       {"Weights",
        fmt::format("{}, mostly {}{}", format_bytes(model.weight_bytes),
                    model.quantization.value_or(unknown_text),
                    model.file_count > 1 ? fmt::format(", in {} parts", *model.file_count) : "")},
       {"Read for a token",
        fmt::format("{} of them, {} parameters", format_bytes(model.active_bytes),
                    format_parameters(model.active_parameter_count.value_or(0)))},
       {"KV cache", cache}}};
  if (model.needed_bytes)
    facts.add("Needs", format_bytes(model.needed_bytes) + " " + describe_room(model));
  if (model.largest_context_tokens > 0) {
    facts.add("Longest context", format_count(*model.largest_context_tokens) +
                                     (model.largest_context_tokens == model.trained_context_tokens
                                          ? " tokens, all that it was trained for"
                                          : " tokens, before the memory is full"));
  }
  facts.add("Bandwidth ceiling",
            model.bandwidth_gb_per_s
                ? fmt::format("{}, {}", format_quantity(model.bandwidth_gb_per_s, "GB/s"),
                              model.bandwidth_source.value_or(""))
                : "unknown; `headroom probe` measures it");
  return facts;
}

void add_estimate_tiles(const LanguageModel& model, std::vector<Tile>& tiles) {
  tiles.push_back({model.fits == false ? "Does not fit" : "Needs", format_bytes(model.needed_bytes),
                   describe_room(model)});
  if (!model.bandwidth_gb_per_s || model.active_bytes <= 0) return;
  tiles.push_back(
      {"Generation, at most",
       format_quantity(*model.bandwidth_gb_per_s * 1e9 / static_cast<double>(model.active_bytes),
                       "tokens/s"),
       fmt::format("if {} a token came at the {} bandwidth", format_bytes(model.active_bytes),
                   model.bandwidth_source.value_or("whole"))});
}

}  // namespace

void add_language_tiles(const Record& record, std::vector<Tile>& tiles) {
  if (!record.language_model || record.kind == "import") return;
  if (!record.timing) return add_estimate_tiles(*record.language_model, tiles);
  const LlmResult* row = first_row(record, false);
  if (row == nullptr) return;
  tiles.push_back(
      {"Generation", format_quantity(row->tokens_per_s, "tokens/s"),
       fmt::format("{} tokens{}{}", row->generated_tokens, after_depth(*row),
                   row->bandwidth_share
                       ? ", at " + format_percent(row->bandwidth_share) + " of the bandwidth"
                       : "")});
  if (const LlmResult* prompt = first_row(record, true)) {
    tiles.push_back(
        {"Time to first token", format_ms(prompt->first_token_ms),
         fmt::format("a prompt of {}{}, at {}", prompt->prompt_tokens, after_depth(*prompt),
                     format_quantity(prompt->tokens_per_s, "tokens/s"))});
  }
  if (const auto* picture =
          find_where(record.llm, [](const LlmResult& one) { return one.encoder_ms.has_value(); })) {
    tiles.push_back({"First token after a picture", format_ms(picture->first_token_ms),
                     "the encoder alone takes " + format_ms(picture->encoder_ms)});
  }
  if (row->between_tokens_p99_ms) {
    tiles.push_back({"Between tokens, p99", format_ms(row->between_tokens_p99_ms),
                     "p50 " + format_ms(row->between_tokens_p50_ms, row->between_tokens_p99_ms)});
  } else if (row->between_tokens_p50_ms) {
    tiles.push_back(
        {"Between tokens, p50", format_ms(row->between_tokens_p50_ms), "too few tokens for p99"});
  }
}

Section language_section(const Record& record) {
  Section section{"Language model", {}, true};
  if (!record.language_model || record.kind == "import") return section;
  const LanguageModel& model = *record.language_model;
  section.add(measured_table(record.llm));
  for (const bool of_prompt : {false, true}) add_depth_chart(record.llm, of_prompt, section);
  Facts facts = size_facts(model);
  if (model.prompt) {
    facts.add("Given", model.prompt);
    facts.add("It goes on", model.completion.value_or(""));
  }
  section.add(facts);
  return section;
}

}  // namespace headroom
