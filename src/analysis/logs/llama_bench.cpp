// llama-bench's results, as Markdown, CSV, JSON or JSON Lines.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "analysis/logs/wrapping.h"
#include "base/text.h"

namespace headroom {
namespace {

using Fields = std::map<std::string, std::string>;

class Results {
 public:
  explicit Results(Log& log) : log_(log) {}

  void add(LlmResult result, const std::string& gpu) {
    if (!(result.tokens_per_s > 0)) throw BadRow("it has no rate");
    if (part_ == nullptr) part_ = &log_.begin("llama-bench");
    part_->record.llm.push_back(std::move(result));
    if (!gpu.empty()) part_->record.context = Context{.gpu = GpuInfo{gpu}};
  }

  // Markdown has the build's number after the table, and the other forms in each row.
  void set_build(const std::string& number) {
    if (part_ == nullptr || number.empty()) return;
    const bool is_on_gpu = contains(part_->record.llm.at(0).backend.value_or(""), "CUDA");
    part_->record.runtime = RuntimeInfo{"llama.cpp", "b" + number, is_on_gpu ? "cuda:0" : "cpu"};
  }

 private:
  Log& log_;
  Part* part_ = nullptr;
};

// As in "3.56 GiB" and "1.10 B", which is billions.
Number with_unit(std::string_view text, char mark) {
  const Number value = to_figure(take_word(text), mark);
  const std::map<std::string_view, double> units = {
      {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"M", 1e6}, {"B", 1e9}};
  const auto* unit = find_value(units, trim(text));
  return value && unit != nullptr ? *value * *unit : Number();
}

int64_t tokens_after(std::string_view test, std::string_view marker) {
  return static_cast<int64_t>(std::min(figure_after(test, marker).value_or(0), 1e9));
}

std::string test_name(const LlmResult& result, int64_t depth) {
  Cells parts;
  if (result.prompt_tokens > 0) parts.push_back(fmt::format("pp{}", result.prompt_tokens));
  if (result.generated_tokens > 0) parts.push_back(fmt::format("tg{}", result.generated_tokens));
  if (parts.empty()) throw BadRow("it names no test");
  return join(parts, "+") + (depth > 0 ? fmt::format(" @ d{}", depth) : "");
}

LlmResult from_markdown(Fields fields) {
  const std::string rate = fields["t/s"];
  const size_t sign = std::min(rate.find("±"), rate.find("+/-"));
  if (sign == std::string::npos) throw BadRow("its rate is cut short");
  const Cells figures = {
      std::string(trim(rate.substr(0, sign))),
      rate.substr(std::min(rate.find_first_of("0123456789", sign), rate.size()))};
  const char mark = decimal_mark(figures);
  LlmResult result{.model = squeezed(fields["model"]),
                   .gpu_layers = parse_integer(fields["ngl"]),
                   .size_bytes = with_unit(fields["size"], mark),
                   .parameter_count = with_unit(fields["params"], mark),
                   .prompt_tokens = tokens_after(fields["test"], "pp"),
                   .generated_tokens = tokens_after(fields["test"], "tg"),
                   .tokens_per_s = need_figure(figures[0], mark),
                   .deviation_per_s = to_figure(figures[1], mark)};
  result.context_depth = tokens_after(fields["test"], "@ d");
  result.test = test_name(result, *result.context_depth);
  if (!fields["backend"].empty()) result.backend = fields["backend"];
  for (const char* known : {"model", "ngl", "size", "params", "test", "t/s", "backend"})
    fields.erase(known);
  Cells settings;
  for (const auto& [name, value] : fields) settings.push_back(name + "=" + value);
  result.settings = join(settings, " ");
  return result;
}

// CSV and JSON have the same fields.
LlmResult from_fields(Fields fields) {
  const char mark = decimal_mark(Cells{fields["avg_ts"], fields["stddev_ts"]});
  LlmResult result{.model = fields["model_type"],
                   .gpu_layers = parse_integer(fields["n_gpu_layers"]),
                   .size_bytes = to_figure(fields["model_size"], mark),
                   .parameter_count = to_figure(fields["model_n_params"], mark),
                   .prompt_tokens = need_count(fields["n_prompt"]),
                   .generated_tokens = need_count(fields["n_gen"]),
                   .tokens_per_s = need_figure(fields["avg_ts"], mark),
                   .deviation_per_s = to_figure(fields["stddev_ts"], mark)};
  // A mean of rates is not quite the rate of the mean time.
  const auto tokens = static_cast<double>(result.prompt_tokens + result.generated_tokens);
  if (const Number ns = to_figure(fields["avg_ns"], mark);
      ns > 0.0 && std::abs(tokens * 1e9 / *ns - result.tokens_per_s) > 0.3 * result.tokens_per_s)
    throw BadRow("its rate is not its tokens over its time");
  result.context_depth = parse_integer(fields["n_depth"]).value_or(0);
  result.test = test_name(result, *result.context_depth);
  if (!fields["backends"].empty()) result.backend = fields["backends"];
  Cells settings;
  for (const char* name : {"n_threads", "n_batch", "n_ubatch", "flash_attn", "type_k", "type_v"}) {
    if (!fields[name].empty()) settings.push_back(name + ("=" + fields[name]));
  }
  result.settings = join(settings, " ");
  return result;
}

Fields by_name(const Cells& names, const Cells& cells) {
  Fields fields;
  for (size_t i = 0; i < names.size(); ++i) fields[names[i]] = cells[i];
  return fields;
}

// In a row with a cell too few or too many, the results still stand at the end. They are taken if
// they prove each other: the tokens over the time are the rate.
std::optional<LlmResult> salvage(const Cells& names, const Cells& cells) {
  const auto tail = static_cast<size_t>(names.end() - std::ranges::find(names, "n_prompt"));
  if (cells.size() <= tail) return {};
  Fields fields =
      by_name(Cells(names.end() - tail, names.end()), Cells(cells.end() - tail, cells.end()));
  const Number nanoseconds = to_figure(fields["avg_ns"]);
  const Number prompt = to_figure(fields["n_prompt"]);
  const Number generated = to_figure(fields["n_gen"]);
  const Number rate = to_figure(fields["avg_ts"]);
  if (!(nanoseconds > 0.0) || !prompt || !generated || !rate ||
      std::abs((*prompt + *generated) * 1e9 / *nanoseconds - *rate) > 0.02 * *rate)
    return {};
  // So does the model, if its name is followed by two large figures.
  const auto type = static_cast<size_t>(index_in(names, "model_type"));
  if (type + 2 < cells.size() && !to_figure(cells[type]) && to_figure(cells[type + 1]) > 1e6 &&
      to_figure(cells[type + 2]) > 1e6) {
    fields["model_type"] = cells[type];
    fields["model_size"] = cells[type + 1];
    fields["model_n_params"] = cells[type + 2];
  }
  return from_fields(fields);
}

bool is_table_rule(std::string_view text) {
  return contains(text, "|") && contains(text, "-") &&
         text.find_first_not_of("|-: ") == std::string_view::npos;
}

class LlamaObjects final : public ObjectReader {
 public:
  explicit LlamaObjects(Log& log) : results_(log) {}

  bool take(const Json& object) override {
    if (!object.contains("n_prompt") || !object.contains("model_type")) return false;
    Fields fields;
    for (const auto& item : object.items()) {
      const Json& value = item.value();
      if (value.is_primitive())
        fields[item.key()] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    results_.add(from_fields(fields), fields["gpu_info"]);
    results_.set_build(fields["build_number"]);
    return true;
  }

 private:
  Results results_;
};

}  // namespace

void read_llama_bench(Log& log) {
  Results results(log);
  RowJoiner joiner(log);
  std::optional<Columns> columns;
  bool is_markdown = false;
  std::string gpu;
  for (size_t index = 0; index < log.lines.size(); ++index) {
    Line& line = log.lines[index];
    if (line.taken) continue;
    if (line.text.starts_with("Device 0: ") && contains(line.text, "compute capability"))
      gpu = split(line.text.substr(10), ',')[0];
    // As in "build: 2143fe1 (7001)".
    if (const auto build = after(line.text, "(");
        build && line.text.starts_with("build: ") && build->ends_with(')'))
      results.set_build(std::string(build->substr(0, std::min<size_t>(build->size() - 1, 20))));
    joiner.join_header(line, line.text.starts_with('|') ? Cells{"t/s", "model"}
                                                        : Cells{"stddev_ts", "model_type"});
    if (auto header = Columns::from_header(line.text, {"t/s", "test"})) {
      std::tie(columns, is_markdown) = std::pair(header, true);
    } else if (auto csv = Columns::from_header(line.text, {"avg_ts", "n_prompt", "n_gen"})) {
      std::tie(columns, is_markdown) = std::pair(csv, false);
    } else if (contains(line.text, "|") && !is_table_rule(line.text) &&
               index + 1 < log.lines.size() && is_table_rule(log.lines[index + 1].text)) {
      // This is the header of some other table.
      columns.reset();
    } else if (columns && columns->resembles_row(line.text)) {
      joiner.join(line, [&](const std::string& text) {
        const Fields fields = by_name(columns->names(), columns->row(text));
        return (is_markdown ? from_markdown(fields) : from_fields(fields))
            .deviation_per_s.has_value();
      });
      log.attempt(line, [&] {
        const Cells cells = columns->split(line.text);
        if (!is_markdown && cells.size() != columns->names().size()) {
          if (const auto result = salvage(columns->names(), cells)) {
            results.add(*result, "");
            throw BadRow(fmt::format("it has {} cells, and the header {}: only its rate was read",
                                     cells.size(), columns->names().size()));
          }
        }
        Fields fields = by_name(columns->names(), columns->row(line.text));
        results.add(is_markdown ? from_markdown(fields) : from_fields(fields),
                    is_markdown ? gpu : fields["gpu_info"]);
        if (!is_markdown) results.set_build(fields["build_number"]);
      });
    }
  }
}

std::unique_ptr<ObjectReader> llama_bench_objects(Log& log) {
  return std::make_unique<LlamaObjects>(log);
}

}  // namespace headroom
