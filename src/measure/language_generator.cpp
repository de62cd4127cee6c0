#include "measure/language_generator.h"

#include <cmath>
#include <random>

#include "base/clock.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "measure/text_scoring.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

constexpr int64_t usual_repetitions = 5;
// Three generations of the usual length have enough tokens for p99.
constexpr int64_t least_repetitions = 3;
constexpr int64_t completion_tokens = 48;
constexpr const char* usual_prompt = "The three most important things to know about the Moon are";
// What no test times: filling the context, and the pass that warms a test up.
constexpr const char* preparing_phase = "context";

Number percentile(const Series& series, double fraction) {
  const auto estimate = series.quantile(fraction);
  return estimate ? estimate->value : Number();
}

class LanguageGenerator final : public Generator {
 public:
  explicit LanguageGenerator(const Job& job)
      : job_(job),
        parameters_(job.model_wrapper.parameters),
        size_(read_gguf_model(file()), cache_settings(job.main().runtime.parameters)),
        plan_(plan_language(parameters_, size_.trained_context(), job.dataset && !is_random())),
        session_(file(), job.main().runtime, parse_device(job.device), plan_.context),
        random_(job.benchmark.get<uint64_t>("seed")) {
    // What is wrong with the texts is told now, not after the timing.
    if (!job.with_stages || is_random()) return;
    if (job.dataset) scoring_.emplace(job, plan_.window, session_);
    if (session_.info().has_tokenizer || parameters_.has("prompt")) read_prompt();
  }

  void run() override {
    overhead_ns_ = 0;
    if (length_ == plan_.generated) {
      const int64_t start_ns = now_ns();
      session_.clear();
      length_ = 0;
      overhead_ns_ = now_ns() - start_ns;
    }
    const Token token = random_token(length_++);
    session_.append({&token, 1});
  }

  int64_t overhead_ns() const override { return overhead_ns_; }

  void describe(Record& record) override {
    const LlmInfo& info = session_.info();
    LanguageModel& model = record.language_model.emplace(size_.describe(plan_.context));
    model.gpu_layers = info.gpu_layers;
    record.runtime = info.runtime;
    record.runtime->precision = model.quantization;
    if (!record.model) record.model.emplace();
    record.model->input_source = "random tokens";
  }

  void examine(Record& record, const Reporter& reporter) override {
    if (job_.reference && job_.reference->is_to_write) {
      scoring_.value().write_expectations(job_.reference->path, reporter);
      return;
    }
    reporter.enter(preparing_phase);
    record.output_check = check_logits();
    session_.clear();
    int64_t filled = 0;
    for (const int64_t depth : plan_.depths) {
      session_.rewind();
      if (depth > filled) session_.append(random_tokens(filled, depth - filled));
      session_.mark();
      filled = depth;
      if (plan_.prompt > 0) record.llm.push_back(time_prompt(depth, reporter));
      reporter.enter(preparing_phase);
      record.llm.push_back(time_generation(depth, reporter));
      reporter.enter(preparing_phase);
    }
    if (!prompt_tokens_.empty()) {
      record.language_model->prompt = prompt_;
      record.language_model->completion = complete_prompt();
    }
    if (scoring_) scoring_->score(record, reporter);
  }

 private:
  const std::string& file() const { return job_.main().file; }

  // Such a model has no tokenizer, and nothing to score.
  bool is_random() const { return parameters_.find<bool>("random_weights") == true; }

  Token random_token(int64_t position) {
    const LlmInfo& info = session_.info();
    if (position == 0 && info.first_token) return *info.first_token;
    return static_cast<Token>(random_() % static_cast<uint64_t>(info.vocabulary));
  }

  std::vector<Token> random_tokens(int64_t position, int64_t count) {
    std::vector<Token> tokens;
    while (std::ssize(tokens) < count) tokens.push_back(random_token(position++));
    return tokens;
  }

  void read_prompt() {
    prompt_ = parameters_.find<std::string>("prompt").value_or(usual_prompt);
    prompt_tokens_ = session_.tokenize(prompt_, true);
    if (!prompt_tokens_.empty() && std::ssize(prompt_tokens_) < plan_.context) return;
    if (parameters_.has("prompt")) {
      throw InputError("the prompt has {} tokens, and needs from 1 to {}; see context_tokens",
                       prompt_tokens_.size(), plan_.context - 1);
    }
    prompt_tokens_.clear();
  }

  OutputCheck check_logits() {
    const auto after = [&](int64_t quarter) {
      session_.clear();
      const auto token = static_cast<Token>(session_.info().vocabulary * quarter / 4);
      const std::span<const float> logits = session_.append({&token, 1});
      return std::vector(logits.begin(), logits.end());
    };
    const std::vector<float> logits = after(1);
    OutputCheck check{.constant = logits == after(2) && logits == after(3)};
    // Some models rule tokens out with minus infinity.
    if (std::ranges::any_of(logits, [](float logit) { return !(logit < INFINITY); }))
      check.non_finite = {"logits"};
    return check;
  }

  // Each pass starts from the marked context, and takes as many milliseconds as it says.
  template <typename Pass>
  std::vector<double> repeat(const std::string& test, const Reporter& reporter, const Pass& pass) {
    const Count asked = parameters_.find<int64_t>("repetitions");
    const double limit_s = job_.benchmark.get<double>("max_duration");
    // A power sensor needs a while, and only with one is the least duration raised.
    const double least_s = job_.min_duration_s > Job().min_duration_s ? job_.min_duration_s : 0;
    std::vector<double> times_ms;
    reporter.enter(test);
    for (const int64_t start_ns = now_ns();;) {
      session_.rewind();
      times_ms.push_back(pass());
      const int64_t count = std::ssize(times_ms);
      const double elapsed_s = to_seconds(now_ns() - start_ns);
      const bool is_enough = (count >= usual_repetitions && elapsed_s >= least_s) ||
                             (count >= least_repetitions && elapsed_s >= limit_s);
      if (asked ? count >= *asked : is_enough) return times_ms;
    }
  }

  LlmResult start_row(int64_t prompt, int64_t generated, int64_t depth) const {
    const LlmInfo& info = session_.info();
    return {.model = info.name,
            .test = fmt::format("{}{}{}", prompt > 0 ? "pp" : "tg", prompt + generated,
                                depth > 0 ? fmt::format(" @ d{}", depth) : ""),
            .backend = info.backend,
            .gpu_layers = info.gpu_layers,
            .size_bytes = static_cast<double>(size_.whole(0).weight_bytes),
            .parameter_count = static_cast<double>(size_.parameter_count()),
            .prompt_tokens = prompt,
            .generated_tokens = generated,
            .context_depth = depth};
  }

  static void set_rate(const std::vector<double>& times_ms, LlmResult& row) {
    std::vector<double> rates;
    for (const double ms : times_ms)
      rates.push_back(static_cast<double>(row.prompt_tokens + row.generated_tokens) * 1e3 / ms);
    row.tokens_per_s = mean(rates);
    if (rates.size() > 1) row.deviation_per_s = standard_deviation(rates);
  }

  LlmResult time_prompt(int64_t depth, const Reporter& reporter) {
    LlmResult row = start_row(plan_.prompt, 0, depth);
    const auto pass = [&] {
      const std::vector<Token> tokens = random_tokens(depth, plan_.prompt);
      const int64_t start_ns = now_ns();
      session_.append(tokens);
      return to_ms(now_ns() - start_ns);
    };
    // A deeper context was filled in batches, which has warmed the same kernels.
    if (depth < plan_.prompt || session_.info().gpu_layers > 0) pass();
    const std::vector<double> times_ms = repeat(row.test, reporter, pass);
    set_rate(times_ms, row);
    row.first_token_ms = median(times_ms);
    return row;
  }

  LlmResult time_generation(int64_t depth, const Reporter& reporter) {
    LlmResult row = start_row(0, plan_.generated, depth);
    session_.rewind();
    session_.append(random_tokens(depth, 1));
    std::vector<double> gaps_ms;
    const auto pass = [&] {
      const std::vector<Token> tokens = random_tokens(depth, plan_.generated);
      const int64_t start_ns = now_ns();
      int64_t last_ns = start_ns;
      for (const Token& token : tokens) {
        session_.append({&token, 1});
        const int64_t before_ns = std::exchange(last_ns, now_ns());
        gaps_ms.push_back(to_ms(last_ns - before_ns));
      }
      return to_ms(last_ns - start_ns);
    };
    set_rate(repeat(row.test, reporter, pass), row);
    const Series gaps(std::move(gaps_ms));
    row.between_tokens_p50_ms = percentile(gaps, 0.5);
    row.between_tokens_p99_ms = percentile(gaps, 0.99);
    row.bytes_per_token = size_.bytes_per_token(depth + plan_.generated / 2);
    return row;
  }

  std::string complete_prompt() {
    session_.clear();
    std::string text;
    std::vector<Token> tokens = prompt_tokens_;
    const int64_t room = std::min(completion_tokens, plan_.context - std::ssize(tokens));
    for (int64_t count = 0; count < room; ++count) {
      const std::span<const float> logits = session_.append(tokens);
      tokens = {static_cast<Token>(std::ranges::max_element(logits) - logits.begin())};
      const Text piece = session_.spell(tokens[0]);
      if (!piece) break;
      text += *piece;
    }
    return text;
  }

  const Job& job_;
  const Parameters& parameters_;
  LanguageSize size_;
  LanguagePlan plan_;
  LlmSession session_;
  std::mt19937_64 random_;
  std::optional<TextScoring> scoring_;
  std::string prompt_;
  std::vector<Token> prompt_tokens_;
  int64_t length_ = 0;
  int64_t overhead_ns_ = 0;
};

}  // namespace

std::unique_ptr<Generator> load_language_generator(const Job& job) {
  return std::make_unique<LanguageGenerator>(job);
}

}  // namespace headroom
