#include "tasks/text_to_image/diffusion_pipeline.h"

#include <cmath>
#include <cstdio>
#include <cstring>

#include "base/json_fields.h"
#include "base/text.h"
#include "data/dataset.h"
#include "hardware/telemetry/summary.h"
#include "media/image/drawing.h"

namespace headroom {
namespace {

constexpr const char* caption_value = "caption";
constexpr std::array usual_prompts = {
    "A red lighthouse on a rocky coast at sunset, photograph",
    "A small robot watering tomato plants in a greenhouse, watercolour"};

struct Drawn {
  Image image;
  bool is_finite = true;
  // In tokens. 0 if the whole prompt was read.
  int64_t cut_to = 0;
  std::vector<std::pair<std::string, int64_t>> stages_ns = {};
};

// python/adapters/diffusers_runtime.py reads these, and gives what `draw` reads.
Tensors request_for(const std::string& prompt, int64_t seed, bool by_stage) {
  const Tensors inputs = {Tensor::allocate("prompt", DataType::uint8, {std::ssize(prompt)}),
                          Tensor::allocate("seed", DataType::int64, {1}),
                          Tensor::allocate("by_stage", DataType::int64, {1})};
  prompt.copy(reinterpret_cast<char*>(inputs[0].data), prompt.size());
  inputs[1].set(0, static_cast<double>(seed));
  inputs[2].set(0, by_stage ? 1 : 0);
  return inputs;
}

Drawn draw(Runner& runner, const Tensors& request) {
  const Tensors outputs = runner.graph().run(request);
  const Tensor& picture = outputs.at(0);
  Drawn made{Image(picture.shape.at(1), picture.shape.at(0), 3), outputs.at(1).get(0) != 0,
             std::llround(outputs.at(2).get(0))};
  ensure(picture.byte_size() == made.image.pixels.size(), "a picture in 8-bit colour");
  std::memcpy(made.image.pixels.data(), picture.data, picture.byte_size());
  for (const Tensor& stage : std::span(outputs).subspan(3))
    made.stages_ns.emplace_back(stage.name, std::llround(stage.get(0)));
  return made;
}

// Pictures wait on the disk for their references: a thousand of them take 3 GB.
class PictureQueue {
 public:
  void push(const Image& image) {
    if (!file_ || std::fwrite(image.pixels.data(), image.pixels.size(), 1, file_.get()) != 1 ||
        std::fflush(file_.get()) != 0)
      throw file_error("write", "a temporary file", errno);
  }
  void rewind() { ensure(std::fseek(file_.get(), 0, SEEK_SET) == 0, "a file that can be reread"); }
  Image pop(Image same_size) {
    if (std::fread(same_size.pixels.data(), same_size.pixels.size(), 1, file_.get()) != 1)
      throw file_error("read", "a temporary file", EIO);
    return same_size;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

double mean_squared_error(const Image& first, const Image& second) {
  int64_t sum = 0;
  for (size_t i = 0; i < first.pixels.size(); ++i) {
    const int64_t difference = first.pixels[i] - second.pixels[i];
    sum += difference * difference;
  }
  return static_cast<double>(sum) / static_cast<double>(first.pixels.size());
}

class DiffusionPipeline final : public GenerativePipeline {
 public:
  explicit DiffusionPipeline(Parameters parameters) : parameters_(std::move(parameters)) {}

  void plan(BenchmarkPlan benchmark, GraphSpec& main) override {
    dataset_count_ = benchmark.dataset ? Selection(*benchmark.dataset, {}).dataset_count()
                                       : std::ssize(own_samples());
    first_seed_ = benchmark.settings.get<int64_t>("seed");
    fields::decode(main.recipe, "unscored_reason", unscored_reason_);
    compares_ = benchmark.examines && !unscored_reason_;
    for (const auto& [name, value] : parameters_.json().items()) {
      if (!main.runtime.parameters.declares(name) && !main.recipe.contains(name))
        main.recipe[name] = value;
    }
  }

  std::vector<Sample> own_samples() const override {
    std::vector<Sample> samples;
    for (const std::string& prompt : parameters_.find<Texts>("prompts").value_or(
             Texts(usual_prompts.begin(), usual_prompts.end())))
      samples.push_back(
          {.name = prompt_name(std::ssize(samples) + 1), .inputs = {text_value, prompt}});
    return samples;
  }

  Tensors example(Runner& /*runner*/, const LoadedSample* first) override {
    return request_for(
        first != nullptr ? first->inputs.get<std::string>(text_value) : usual_prompts[0],
        first_seed_, false);
  }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const auto& prompt = batch[0].inputs.get<std::string>(text_value);
    const int64_t seed = first_seed_ + count_++;
    StageClock& clock = runner.clock();
    Drawn made;
    // The Python process times its own stages.
    clock.leave_out([&] {
      made = draw(runner, request_for(prompt, seed, true));
      if (!compares_) return;
      waiting_.push(made.image);
      prompts_.push_back(batch[0].sample);
    });
    for (const auto& [name, ns] : made.stages_ns) clock.add(name, ns, true);
    if (!made.is_finite) non_finite_.push_back(batch[0].sample.name);
    std::string caption = fmt::format("{} (seed {})", prompt, seed);
    if (made.cut_to > 0) caption += fmt::format(", cut to {} tokens", made.cut_to);
    Values outputs(image_value, share(std::move(made.image)));
    outputs[caption_value] = caption;
    responder.respond(0, made.is_finite ? finished(std::move(outputs))
                                        : Response{[]() -> Values { throw NonFiniteOutput(); }});
  }

  void describe(Runner& /*runner*/, TaskResults& results) const override {
    ModelInfo& model = results.model.value();
    model.input_source = "the prompts, of which the first gives the latency";
    model.parameter_count = 0;
    for (const Json& count : results.runtime.value().settings.at("parameter_counts"))
      *model.parameter_count += count.get<int64_t>();
  }

  void annotate(TaskResults& results) const override {
    constexpr size_t most_named = 10;
    const auto named = std::span(non_finite_).first(std::min(most_named, non_finite_.size()));
    results.output_check = {{named.begin(), named.end()}};
    if (results.outputs) results.outputs->unscored_reason = unscored_reason_;
  }

  void score(Runner& runner, TaskResults& results, const PhaseReporter& reporter) override {
    if (!compares_) return;
    reporter.enter(reference_phase);
    try {
      compare_with_reference(runner, results, reporter);
    } catch (const Error& error) {
      if (error.code() == ExitCode::bug) throw;
      results.outputs->unscored_reason =
          fmt::format("the reference could not be made: {}", error.what());
    }
    runner.graph().unload(Json::object());
  }

 private:
  void compare_with_reference(Runner& runner, TaskResults& results, const PhaseReporter& reporter) {
    const auto precision = parameters_.get<std::string>("reference_precision");
    // The two models need not fit at once.
    runner.graph().unload({{"precision", precision},
                           {"tf32", false},
                           {"compile", false},
                           {"cuda_graph", false},
                           {"vae", nullptr}});
    waiting_.rewind();
    double sum = 0;
    double worst = 0;
    std::optional<Picture> furthest;
    for (size_t i = 0; i < prompts_.size(); ++i) {
      const Drawn wanted = draw(runner, request_for(prompts_[i].inputs.get<std::string>(text_value),
                                                    first_seed_ + static_cast<int64_t>(i), false));
      if (!wanted.is_finite) throw MachineError("in {} too, the picture is not finite", precision);
      const Image measured = waiting_.pop(wanted.image);
      const double error = mean_squared_error(measured, wanted.image);
      sum += error;
      if (error > worst) {
        worst = error;
        furthest = make_picture(
            prompts_[i].name,
            fmt::format("The furthest from its reference, which is on the right: {:.1f} dB",
                        psnr_db(error)),
            side_by_side(measured, wanted.image));
      }
      reporter.advance(static_cast<double>(i + 1) / static_cast<double>(prompts_.size()));
    }
    if (furthest) results.outputs->pictures.push_back(*furthest);

    const double mean = sum / static_cast<double>(prompts_.size());
    Quality& quality = results.quality.emplace();
    quality.task = results.outputs->task;
    quality.count = quality.planned_count = std::ssize(prompts_);
    quality.dataset_count = dataset_count_;
    quality.non_finite_count = std::ssize(non_finite_);
    const bool is_rounded = runner.graph().spec().recipe.value("variant", Json()) == "fp16";
    quality.reference = fmt::format("the same prompts and seeds in {}{}", precision,
                                    is_rounded ? ", from weights that are stored in fp16" : "");
    quality.method = "over all pixels of all pictures, in levels of 0 to 255";
    // Of equal pictures it is infinite.
    if (mean > 0) quality.metrics.push_back(standard_metric("psnr_db", psnr_db(mean)));
    quality.metrics.push_back(standard_metric("pixel_rmse", std::sqrt(mean)));
  }

  static double psnr_db(double squared_error) { return 10 * std::log10(255 * 255 / squared_error); }

  Parameters parameters_;
  int64_t first_seed_ = 0;
  int64_t count_ = 0;
  Texts non_finite_;

  // These are for the comparison with the reference.
  bool compares_ = false;
  Text unscored_reason_;
  int64_t dataset_count_ = 0;
  std::vector<Sample> prompts_;
  PictureQueue waiting_;
};

class PictureScorer final : public Scorer {
 public:
  explicit PictureScorer(ScorerSetup setup) : Scorer(std::move(setup), "text_to_image") {}

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    if (outputs.empty()) return;
    gallery().add(loaded.sample, outputs.get<std::string>(caption_value),
                  [&] { return *outputs.get<SharedImage>(image_value).pixels; });
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    outputs.unscored_reason = "a prompt has no true picture";
    return {};
  }
};

}  // namespace

std::unique_ptr<Pipeline> make_diffusion_pipeline(const Parameters& parameters) {
  return std::make_unique<DiffusionPipeline>(parameters);
}

std::unique_ptr<Scorer> make_picture_scorer(ScorerSetup setup) {
  return std::make_unique<PictureScorer>(std::move(setup));
}

}  // namespace headroom
