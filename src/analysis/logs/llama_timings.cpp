// The timings and the start-up lines of llama-cli, llama-server and ollama.
#include "analysis/logs/cells.h"
#include "analysis/logs/readers.h"
#include "base/stats/descriptive.h"
#include "base/text.h"

namespace headroom {
namespace {

struct Phase {
  std::vector<double> rates;
  std::vector<double> token_counts;
  double tokens = 0;
  double seconds = 0;

  void add(double count, double duration_s) {
    if (!(count > 0) || !(duration_s > 0)) return;
    rates.push_back(count / duration_s);
    token_counts.push_back(count);
    tokens += count;
    seconds += duration_s;
  }
};

// One loaded model, with all the requests that it answered.
class LlamaRun {
 public:
  explicit LlamaRun(Log& log) : log_(log) {}

  void read(Line& line) {
    const std::string text = squeezed(line.text);
    if (const auto rest = after(text, "offloaded "); rest && contains(*rest, " layers to GPU")) {
      const Texts counts = split(rest->substr(0, rest->find(' ')), '/');
      if (counts.size() != 2 || !parse_integer(counts[0]) || !(parse_integer(counts[1]) > 0))
        return;
      // ollama prints its lines twice, as it first tries the model for size.
      if (!prompts_.rates.empty() || !answers_.rates.empty()) finish();
      std::tie(model_.gpu_layers, model_.layer_count) =
          std::pair(parse_integer(counts[0]), parse_integer(counts[1]));
    } else if (contains(text, "eval time =")) {
      log_.attempt(line, [&] { read_time(text); });
    } else if (contains(text, "eval count:") || contains(text, "eval rate:")) {
      log_.attempt(line, [&] { read_ollama(text); });
    } else if (const auto gpu = after(text, "Device 0: ");
               gpu && contains(*gpu, "compute capability")) {
      gpu_ = split(*gpu, ',')[0];
    } else if (const auto size = after(text, "file size ="); size && contains(*size, "iB")) {
      const Number value = figure_after(text, "file size =");
      if (value) model_.size_bytes = *value * (contains(*size, "GiB") ? 1 << 30 : 1 << 20);
    } else if (const auto name = after(text, "general.name = ")) {
      model_.model = name->substr(0, 100);
    }
  }

  void finish() {
    if (prompts_.rates.empty() && answers_.rates.empty() && !model_.layer_count) return;
    Part& part = log_.begin(is_ollama_ ? "ollama" : "llama.cpp");
    if (!gpu_.empty()) part.record.context = Context{.gpu = GpuInfo{gpu_}};
    for (const Phase* phase : {&prompts_, &answers_}) {
      if (phase->rates.empty()) continue;
      LlmResult& row = part.record.llm.emplace_back(model_);
      const int64_t count = std::llround(std::min(median(phase->token_counts), 1e9));
      (phase == &prompts_ ? row.prompt_tokens : row.generated_tokens) = count;
      row.test = fmt::format("{}{}", phase == &prompts_ ? "pp" : "tg", count);
      row.tokens_per_s = phase->tokens / phase->seconds;
    }
    // A log that ends after loading still tells where the layers went.
    if (part.record.llm.empty()) {
      part.record.language_model =
          LanguageModel{.layer_count = *model_.layer_count - 1, .gpu_layers = model_.gpu_layers};
    }
    prompts_ = answers_ = {};
    model_.gpu_layers = model_.layer_count = std::nullopt;
  }

 private:
  // "prompt eval time = 2000.00 ms / 20 tokens (100.00 ms per token, 10.00 tokens per second)"
  void read_time(const std::string& text) {
    const Cells cells = words(after(text, "eval time =").value());
    if (cells.size() < 5 || cells[1] != "ms" || cells[2] != "/") throw BadRow("it is cut short");
    const double ms = need_figure(cells[0], contains(cells[0], ",") ? ',' : '.');
    (contains(text, "prompt eval") ? prompts_ : answers_)
        .add(static_cast<double>(need_count(cells[3])), ms / 1e3);
  }

  // "eval count: 160 token(s)", and two lines on "eval rate: 4.00 tokens/s".
  void read_ollama(const std::string& text) {
    if (!contains(text, " token")) throw BadRow("it is cut short");
    is_ollama_ = true;
    if (contains(text, "count:")) {
      pending_count_ = figure_after(text, "count:");
    } else if (const Number rate = figure_after(text, "rate:"); rate > 0.0) {
      const double count = std::exchange(pending_count_, {}).value_or(1);
      (contains(text, "prompt eval") ? prompts_ : answers_).add(count, count / *rate);
    }
  }

  Log& log_;
  LlmResult model_;
  std::string gpu_;
  Phase prompts_;
  Phase answers_;
  Number pending_count_;
  bool is_ollama_ = false;
};

}  // namespace

void read_llama_timings(Log& log) {
  // llama-bench prints the same start-up lines when it is verbose.
  if (contains(log.parts, "llama-bench", &Part::format)) return;
  LlamaRun run(log);
  for (Line& line : log.lines) {
    const auto has = [&](const char* part) { return contains(line.text, part); };
    if (!line.taken && line.text.size() < 4096 &&
        any_of(std::array{"eval", "offloaded", "Device", "size", "general.name"}, has))
      run.read(line);
  }
  run.finish();
}

}  // namespace headroom
