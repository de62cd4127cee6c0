#include "measure/picture_generator.h"

#include <cmath>
#include <cstdio>
#include <cstring>

#include "base/json_fields.h"
#include "base/text.h"
#include "data/prompt_dataset.h"
#include "data/selection.h"
#include "hardware/telemetry/summary.h"
#include "measure/summary.h"
#include "media/image/drawing.h"
#include "runtime/python_session.h"
#include "tasks/gallery.h"
#include "tasks/presets.h"

namespace headroom {
namespace {

constexpr int64_t max_named_pictures = 10;
constexpr std::array usual_prompts = {
    "A red lighthouse on a rocky coast at sunset, photograph",
    "A small robot watering tomato plants in a greenhouse, watercolour"};

std::vector<Sample> prompts_of(const Job& job, int64_t& dataset_count) {
  std::vector<Sample> prompts;
  if (job.dataset) {
    const Selection selection(*job.dataset, job.sample_limit);
    dataset_count = selection.dataset_count();
    selection.for_each([&](const Sample& sample) {
      prompts.push_back(sample);
      return true;
    });
    return prompts;
  }
  const Texts texts = job.model_wrapper.parameters.find<Texts>("prompts").value_or(
      Texts(usual_prompts.begin(), usual_prompts.end()));
  dataset_count = std::ssize(texts);
  for (int64_t i = 0; i < std::min(dataset_count, job.sample_limit.value_or(dataset_count)); ++i)
    prompts.push_back({.name = prompt_name(i + 1), .text = texts[i]});
  return prompts;
}

struct Drawn {
  Image image;
  bool is_finite = true;
  // In tokens. 0 if the whole prompt was read.
  int64_t cut_to = 0;
  std::vector<std::pair<std::string, int64_t>> stages_ns = {};
};

// The other end is python/adapters/diffusers_runtime.py.
class DiffusersPipeline {
 public:
  DiffusersPipeline(const Job& job, const Json& changes) {
    Json parameters = job.model_wrapper.parameters.json();
    parameters.update(job.main().runtime.parameters.json());
    parameters.update(job.main().recipe);
    parameters.update(changes);
    session_ = open_python_session(job.main().server, job.main().file, parameters,
                                   parse_device(job.device));
  }

  Session& session() const { return *session_; }

  void ask_for(const std::string& prompt, int64_t seed, bool by_stage) const {
    const std::array inputs = {Tensor::allocate("prompt", DataType::uint8, {std::ssize(prompt)}),
                               Tensor::allocate("seed", DataType::int64, {1}),
                               Tensor::allocate("by_stage", DataType::int64, {1})};
    prompt.copy(reinterpret_cast<char*>(inputs[0].data), prompt.size());
    inputs[1].set(0, static_cast<double>(seed));
    inputs[2].set(0, by_stage ? 1 : 0);
    session_->set_inputs(inputs);
  }

  Drawn make(const std::string& prompt, int64_t seed, bool by_stage) const {
    ask_for(prompt, seed, by_stage);
    session_->enqueue();
    const std::vector<Tensor> outputs = session_->fetch_outputs();
    const Tensor& picture = outputs.at(0);
    Drawn made{Image(picture.shape.at(1), picture.shape.at(0), 3), outputs.at(1).get(0) != 0,
               std::llround(outputs.at(2).get(0))};
    ensure(picture.byte_size() == made.image.pixels.size(), "a picture in 8-bit colour");
    std::memcpy(made.image.pixels.data(), picture.data, picture.byte_size());
    for (const Tensor& stage : std::span(outputs).subspan(3))
      made.stages_ns.emplace_back(stage.name, std::llround(stage.get(0)));
    return made;
  }

 private:
  std::unique_ptr<Session> session_;
};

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

class PictureGenerator final : public Generator {
 public:
  explicit PictureGenerator(const Job& job)
      : job_(job),
        prompts_(prompts_of(job, dataset_count_)),
        pipeline_(std::in_place, job, Json::object()),
        process_(pipeline_->session().process()) {
    pipeline_->ask_for(prompts_[0].text, seed_of(0), false);
  }

  void run() override { pipeline_->session().enqueue(); }
  int64_t overhead_ns() const override { return pipeline_->session().overhead_ns(); }
  pid_t process() const override { return process_; }

  void describe(Record& record) override {
    const RuntimeInfo& runtime = record.runtime.emplace(pipeline_->session().describe().runtime);
    ModelInfo& model = record.model.value();
    model.input_source = "the prompts, of which the first gives the latency";
    model.parameter_count = 0;
    for (const Json& count : runtime.settings.at("parameter_counts"))
      *model.parameter_count += count.get<int64_t>();
  }

  void examine(Record& record, const Reporter& reporter) override {
    Outputs& outputs = record.outputs.emplace(Outputs{.task = task_of(job_.model_wrapper).name});
    fields::decode(job_.main().recipe, "unscored_reason", outputs.unscored_reason);
    make_pictures(record, reporter);
    if (outputs.unscored_reason) return;
    reporter.enter(reference_phase);
    // The two need not fit at once.
    pipeline_.reset();
    try {
      compare_with_reference(record, reporter);
    } catch (const Error& error) {
      if (error.code() == ExitCode::bug) throw;
      outputs.unscored_reason = fmt::format("the reference could not be made: {}", error.what());
    }
  }

 private:
  int64_t seed_of(size_t prompt) const {
    return job_.benchmark.get<int64_t>("seed") + static_cast<int64_t>(prompt);
  }

  double share_done(size_t prompt) const {
    return static_cast<double>(prompt + 1) / static_cast<double>(prompts_.size());
  }

  void make_pictures(Record& record, const Reporter& reporter) {
    Outputs& outputs = *record.outputs;
    OutputCheck& check = record.output_check.emplace();
    Gallery gallery(job_.benchmark.find<std::string>("render"));
    std::vector<std::shared_ptr<SampleLog>> logs;
    for (size_t i = 0; i < prompts_.size(); ++i) {
      const Drawn made = pipeline_->make(prompts_[i].text, seed_of(i), true);
      record.stages.clear();
      for (const auto& [name, ns] : made.stages_ns) {
        if (logs.size() == record.stages.size()) logs.push_back(SampleLog::make());
        SampleLog& log = *logs[record.stages.size()];
        log.add(0, ns);
        record.stages.push_back(summarize_stage(name, log));
      }
      std::string caption = fmt::format("{} (seed {})", prompts_[i].text, seed_of(i));
      if (made.cut_to > 0) caption += fmt::format(", cut to {} tokens", made.cut_to);
      gallery.add(prompts_[i], caption, [&] { return made.image; });
      if (!outputs.unscored_reason) waiting_.push(made.image);
      if (!made.is_finite && ++non_finite_count_ <= max_named_pictures)
        check.non_finite.push_back(prompts_[i].name);
      ++outputs.count;
      reporter.advance(share_done(i));
    }
    gallery.finish();
    gallery.report(outputs);
  }

  void compare_with_reference(Record& record, const Reporter& reporter) {
    const auto precision = job_.model_wrapper.parameters.get<std::string>("reference_precision");
    const DiffusersPipeline reference(
        job_, {{"precision", precision}, {"tf32", false}, {"vae", nullptr}});
    waiting_.rewind();
    double sum = 0;
    double worst = 0;
    std::optional<Picture> furthest;
    for (size_t i = 0; i < prompts_.size(); ++i) {
      const Drawn wanted = reference.make(prompts_[i].text, seed_of(i), false);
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
      reporter.advance(share_done(i));
    }
    if (furthest) record.outputs->pictures.push_back(*furthest);

    const double mean = sum / static_cast<double>(prompts_.size());
    Quality& quality = record.quality.emplace();
    quality.task = record.outputs->task;
    quality.count = quality.planned_count = std::ssize(prompts_);
    quality.dataset_count = dataset_count_;
    quality.non_finite_count = non_finite_count_;
    const bool is_rounded = job_.main().recipe.value("variant", Json()) == "fp16";
    quality.reference = fmt::format("the same prompts and seeds in {}{}", precision,
                                    is_rounded ? ", from weights that are stored in fp16" : "");
    quality.method = "over all pixels of all pictures, in levels of 0 to 255";
    // Of equal pictures it is infinite.
    if (mean > 0) quality.metrics.push_back(standard_metric("psnr_db", psnr_db(mean)));
    quality.metrics.push_back(standard_metric("pixel_rmse", std::sqrt(mean)));
  }

  static double psnr_db(double squared_error) { return 10 * std::log10(255 * 255 / squared_error); }

  const Job& job_;
  int64_t dataset_count_ = 0;
  std::vector<Sample> prompts_;
  std::optional<DiffusersPipeline> pipeline_;
  pid_t process_;
  PictureQueue waiting_;
  int64_t non_finite_count_ = 0;
};

}  // namespace

std::unique_ptr<Generator> load_picture_generator(const Job& job) {
  return std::make_unique<PictureGenerator>(job);
}

}  // namespace headroom
