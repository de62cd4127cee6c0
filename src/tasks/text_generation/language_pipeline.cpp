
#include <cmath>
#include <random>

#include "base/clock.h"
#include "base/stats/descriptive.h"
#include "base/stats/intervals.h"
#include "media/image/image.h"
#include "tasks/generative_pipeline.h"
#include "tasks/text_generation/language.h"
#include "tasks/text_generation/text_scoring.h"

namespace headroom {
namespace {

constexpr int64_t usual_repetitions = 5;
// Three generations of the usual length have enough tokens for p99.
constexpr int64_t least_repetitions = 3;
constexpr int64_t completion_tokens = 48;
constexpr const char* usual_prompt_text =
    "The three most important things to know about the Moon are";
constexpr const char* usual_question = "Describe this picture.";
// What no test times: filling the context, and the pass that warms a test up.
constexpr const char* preparing_phase = "context";

Number percentile(const Series& series, double fraction) {
  const auto estimate = series.quantile(fraction);
  return estimate ? estimate->value : Number();
}

class LanguagePipeline final : public GenerativePipeline {
 public:
  explicit LanguagePipeline(Parameters parameters) : parameters_(std::move(parameters)) {}

  void plan(BenchmarkPlan benchmark, GraphSpec& main) override {
    benchmark_ = std::move(benchmark);
    // A model with random weights has a made-up tokenizer, and nothing to score.
    if (is_random()) benchmark_.dataset.reset();
    random_.seed(benchmark_.settings.get<uint64_t>("seed"));
    size_.emplace(read_gguf_model(main.file), cache_settings(main.runtime.parameters));
    plan_ = plan_language(parameters_, size_->trained_context(), benchmark_.dataset.has_value());
    main.recipe["context"] = plan_.context;
    main.recipe["sequences"] = plan_.sequences.back();
    main.recipe["projector"] = parameters_.get<Json>("projector");
  }

  Tensors example(Runner& runner, const LoadedSample* /*first*/) override {
    session_ = &dynamic_cast<LlmSession&>(runner.graph().session());
    // What is wrong with the texts is told now, not after the timing.
    if (benchmark_.examines && !is_random()) {
      if (benchmark_.dataset)
        scoring_.emplace(benchmark_, split_text(*benchmark_.dataset, parameters_).first,
                         plan_.window, *session_);
      if (parameters_.has("projector")) {
        read_picture();
      } else if (session_->info().has_tokenizer || parameters_.has("prompt")) {
        read_prompt();
      }
    }
    const Tensor tokens = Tensor::allocate("tokens", DataType::int32, {plan_.generated});
    std::ranges::copy(random_tokens(0, plan_.generated), reinterpret_cast<Token*>(tokens.data));
    return {tokens};
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    std::vector<Token> prompt =
        session_->tokenize(batch[0].inputs.get<std::string>(text_value), true);
    // A dataset's running text has any length, so only its opening is continued.
    if (const auto room = std::max<int64_t>(1, plan_.context - plan_.generated);
        benchmark_.dataset && std::ssize(prompt) > room)
      prompt.resize(room);
    check_fits(prompt);
    runner.clock().lap(preprocess_stage);
    session_->clear();
    std::string text = complete(
        session_->append(prompt), std::ssize(prompt), plan_.generated,
        [&](const std::string& piece) { responder.respond_in_part(0, {text_value, piece}); });
    runner.clock().lap(main_stage(), true);
    responder.respond(0, finished({text_value, std::move(text)}));
  }

  void describe(Runner& /*runner*/, TaskResults& results) const override {
    LanguageModel& model = results.language_model.emplace(size_->describe(plan_.context));
    *model.kv_cache_bytes *= plan_.sequences.back();
    model.gpu_layers = session_->info().gpu_layers;
    results.runtime.value().precision = model.quantization;
    results.model.value().input_source = "random tokens";
  }

  void examine(TaskResults& results, const PhaseReporter& reporter) override {
    reporter.enter(preparing_phase);
    results.output_check = check_logits();
    session_->clear();
    LanguageModel& model = results.language_model.value();
    int64_t filled = 0;
    for (const int64_t depth : plan_.depths) {
      session_->rewind();
      if (depth > filled) append_random(filled, depth - filled, plan_.sequences.back());
      session_->mark();
      filled = depth;
      if (plan_.prompt > 0) results.llm.push_back(time_prompt(depth, reporter));
      const double prompt_ms = plan_.prompt > 0 ? results.llm.back().first_token_ms.value() : 0;
      reporter.enter(preparing_phase);
      for (const int64_t sequences : plan_.sequences) {
        const LlmResult& row =
            results.llm.emplace_back(time_generation(depth, sequences, reporter));
        if (sequences == 1)
          model.request_ms =
              prompt_ms + (1e3 * static_cast<double>(plan_.generated) / row.tokens_per_s);
        reporter.enter(preparing_phase);
      }
    }
    session_->clear();
    if (picture_) {
      results.llm.push_back(time_picture(reporter));
      reporter.enter(preparing_phase);
      // The last pass has left the picture in the context.
      model.completion = complete(first_logits_, results.llm.back().prompt_tokens,
                                  completion_tokens, [](auto&) {});
    } else if (!prompt_tokens_.empty()) {
      model.completion = complete(session_->append(prompt_tokens_), std::ssize(prompt_tokens_),
                                  completion_tokens, [](auto&) {});
    }
    if (model.completion) model.prompt = prompt_;
  }

  void score(Runner& /*runner*/, TaskResults& results, const PhaseReporter& reporter) override {
    if (benchmark_.reference && benchmark_.reference->is_to_write) {
      scoring_.value().write_expectations(benchmark_.reference->path, reporter);
    } else if (scoring_) {
      scoring_->score(results, reporter);
    }
  }

 private:
  bool is_random() const { return parameters_.find<bool>("random_weights") == true; }

  Token random_token(int64_t position) {
    const LlmInfo& info = session_->info();
    if (position == 0 && info.first_token) return *info.first_token;
    return static_cast<Token>(random_() % static_cast<uint64_t>(info.vocabulary));
  }

  std::vector<Token> random_tokens(int64_t position, int64_t count) {
    std::vector<Token> tokens;
    while (std::ssize(tokens) < count) tokens.push_back(random_token(position++));
    return tokens;
  }

  void append_random(int64_t position, int64_t count, int64_t sequences) {
    std::vector<Token> tokens;
    for (int64_t sequence = 0; sequence < sequences; ++sequence)
      append(tokens, random_tokens(position, count));
    session_->append_to_each(tokens, sequences);
  }

  HeadroomLlmPrompt prepare_picture() {
    const Image& picture = picture_.value();
    return session_->prepare_picture({static_cast<uint32_t>(picture.width),
                                      static_cast<uint32_t>(picture.height), picture.pixels.data()},
                                     prompt_);
  }

  void read_picture() {
    prompt_ = parameters_.find<std::string>("prompt").value_or(usual_question);
    const Text file = parameters_.find<std::string>("picture");
    picture_ = file ? with_channels(load_image(*file), 3) : Image(640, 480, 3);
    if (!file)
      std::ranges::generate(picture_->pixels, [&] { return static_cast<uint8_t>(random_()); });
    if (const size_t count = prepare_picture().tokens; std::cmp_greater_equal(count, plan_.context))
      throw InputError("the picture and the prompt take {} tokens, and context_tokens is {}", count,
                       plan_.context);
  }

  bool fits(const std::vector<Token>& prompt) const {
    return !prompt.empty() && std::ssize(prompt) < plan_.context;
  }

  void check_fits(const std::vector<Token>& prompt) const {
    if (!fits(prompt))
      throw InputError("the prompt has {} tokens, and needs from 1 to {}; see context_tokens",
                       prompt.size(), plan_.context - 1);
  }

  void read_prompt() {
    prompt_ = parameters_.find<std::string>("prompt").value_or(usual_prompt_text);
    prompt_tokens_ = session_->tokenize(prompt_, true);
    if (parameters_.has("prompt")) check_fits(prompt_tokens_);
    if (!fits(prompt_tokens_)) prompt_tokens_.clear();
  }

  OutputCheck check_logits() {
    const auto after = [&](int64_t quarter) {
      session_->clear();
      const auto token = static_cast<Token>(session_->info().vocabulary * quarter / 4);
      const std::span<const float> logits = session_->append({&token, 1});
      return std::vector(logits.begin(), logits.end());
    };
    const std::vector<float> logits = after(1);
    OutputCheck check{.constant = logits == after(2) && logits == after(3)};
    // Some models rule tokens out with minus infinity.
    if (any_of(logits, [](float logit) { return !(logit < INFINITY); }))
      check.non_finite = {"logits"};
    return check;
  }

  // Each pass starts from the marked context, and takes as many milliseconds as it says.
  template <typename Pass>
  std::vector<double> repeat(const std::string& test, const PhaseReporter& reporter,
                             const Pass& pass, int64_t least_count = least_repetitions) {
    const Count asked = parameters_.find<int64_t>("repetitions");
    const double limit_s = benchmark_.settings.get<double>("max_duration");
    std::vector<double> times_ms;
    reporter.enter(test);
    for (const int64_t start_ns = now_ns();;) {
      session_->rewind();
      times_ms.push_back(pass());
      const int64_t count = std::ssize(times_ms);
      const double elapsed_s = to_seconds(now_ns() - start_ns);
      const bool is_enough =
          (count >= usual_repetitions && elapsed_s >= benchmark_.least_seconds) ||
          (count >= least_count && elapsed_s >= limit_s);
      if (asked ? count >= *asked : is_enough) return times_ms;
    }
  }

  LlmResult start_row(int64_t prompt, int64_t generated, int64_t depth) const {
    const LlmInfo& info = session_->info();
    return {.model = info.name,
            .test = fmt::format("{}{}{}", prompt > 0 ? "pp" : "tg", prompt + generated,
                                depth > 0 ? fmt::format(" @ d{}", depth) : ""),
            .backend = info.backend,
            .gpu_layers = info.gpu_layers,
            .size_bytes = static_cast<double>(size_->whole(0).weight_bytes),
            .parameter_count = static_cast<double>(size_->parameter_count()),
            .prompt_tokens = prompt,
            .generated_tokens = generated,
            .context_depth = depth};
  }

  static void set_rate(const std::vector<double>& times_ms, LlmResult& row) {
    std::vector<double> rates;
    for (const double ms : times_ms)
      rates.push_back(static_cast<double>(row.prompt_tokens +
                                          (row.generated_tokens * row.sequences.value_or(1))) *
                      1e3 / ms);
    row.tokens_per_s = mean(rates);
    if (rates.size() > 1) row.deviation_per_s = standard_deviation(rates);
  }

  LlmResult time_prompt(int64_t depth, const PhaseReporter& reporter) {
    LlmResult row = start_row(plan_.prompt, 0, depth);
    const auto pass = [&] {
      const std::vector<Token> tokens = random_tokens(depth, plan_.prompt);
      const int64_t start_ns = now_ns();
      session_->append(tokens);
      return to_ms(now_ns() - start_ns);
    };
    // A deeper context was filled in batches, which has warmed the same kernels.
    if (depth < plan_.prompt || session_->info().gpu_layers > 0) pass();
    const std::vector<double> times_ms = repeat(row.test, reporter, pass);
    set_rate(times_ms, row);
    row.first_token_ms = median(times_ms);
    return row;
  }

  LlmResult time_generation(int64_t depth, int64_t sequences, const PhaseReporter& reporter) {
    LlmResult row = start_row(0, plan_.generated, depth);
    if (sequences > 1)
      std::tie(row.test, row.sequences) =
          std::pair(fmt::format("{} x{}", row.test, sequences), sequences);
    session_->rewind();
    append_random(depth, 1, sequences);
    std::vector<double> gaps_ms;
    const auto pass = [&] {
      const std::vector<Token> tokens = random_tokens(depth, plan_.generated * sequences);
      const int64_t start_ns = now_ns();
      int64_t last_ns = start_ns;
      for (int64_t step = 0; step < plan_.generated; ++step) {
        session_->append_to_each(std::span(tokens).subspan(step * sequences, sequences), sequences);
        const int64_t before_ns = std::exchange(last_ns, now_ns());
        gaps_ms.push_back(to_ms(last_ns - before_ns));
      }
      return to_ms(last_ns - start_ns);
    };
    set_rate(repeat(row.test, reporter, pass), row);
    const Series gaps(std::move(gaps_ms));
    row.between_tokens_p50_ms = percentile(gaps, 0.5);
    row.between_tokens_p99_ms = percentile(gaps, 0.99);
    // The sequences share one reading of the weights, unless each picks its own experts.
    const double weights = size_->bytes_per_token(0);
    if (sequences == 1 || !(size_->describe(1).expert_count > 1))
      row.bytes_per_token = size_->bytes_per_token(depth + plan_.generated / 2) - weights +
                            (weights / static_cast<double>(sequences));
    return row;
  }

  // The time to the first token starts at the pixels. The encoder's own pass warms it up.
  LlmResult time_picture(const PhaseReporter& reporter) {
    const HeadroomLlmPrompt prompt = prepare_picture();
    LlmResult row = start_row(static_cast<int64_t>(prompt.tokens), 0, 0);
    row.test = "picture";
    row.picture_tokens = prompt.picture_tokens;
    const auto timed = [&](const auto& work) {
      return [&] {
        const int64_t start_ns = now_ns();
        work();
        return to_ms(now_ns() - start_ns);
      };
    };
    const auto encode = [&] { session_->encode_picture(); };
    const auto read = [&] {
      prepare_picture();
      first_logits_ = session_->append_picture();
    };
    row.encoder_ms = median(repeat("encoder", reporter, timed(encode), 1));
    const std::vector<double> times_ms = repeat(row.test, reporter, timed(read), 1);
    set_rate(times_ms, row);
    row.first_token_ms = median(times_ms);
    return row;
  }

  // Goes on from the logits that follow `length` tokens.
  std::string complete(std::span<const float> logits, int64_t length, int64_t most_tokens,
                       const std::function<void(const std::string&)>& on_piece) {
    std::string text;
    for (int64_t left = std::min(most_tokens, plan_.context - length); left > 0; --left) {
      const auto token = static_cast<Token>(std::ranges::max_element(logits) - logits.begin());
      const Text piece = session_->detokenize(token);
      if (!piece) break;
      on_piece(*piece);
      text += *piece;
      if (left > 1) logits = session_->append({&token, 1});
    }
    return text;
  }

  Parameters parameters_;
  BenchmarkPlan benchmark_;
  std::optional<LanguageSize> size_;
  LanguagePlan plan_;
  // The Runner owns the session.
  LlmSession* session_ = nullptr;
  std::mt19937_64 random_;
  std::optional<TextScoring> scoring_;
  std::string prompt_;
  std::vector<Token> prompt_tokens_;
  std::optional<Image> picture_;
  std::span<const float> first_logits_;
};

}  // namespace

std::unique_ptr<Pipeline> make_language_pipeline(const Parameters& parameters) {
  return std::make_unique<LanguagePipeline>(parameters);
}

}  // namespace headroom
