#include "tasks/classification/classification.h"

#include <cmath>
#include <numeric>

#include "base/resource/digest.h"
#include "runtime/image_input.h"
#include "tasks/class_names.h"
#include "tasks/classification/class_tally.h"
#include "tasks/classification/label_map.h"

namespace headroom {
namespace {

constexpr size_t max_examples = 12;
constexpr size_t max_predictions = 5000;
constexpr int thumbnail_side = 128;

struct Scores {
  std::vector<double> probabilities;  // Empty if the model gave NaN or infinity.
  std::vector<int64_t> top;           // The best five, best first.
};

Scores read_scores(const Tensor& output, int64_t slot, int64_t classes) {
  std::vector<double> values(classes);
  for (int64_t i = 0; i < classes; ++i) values[i] = output.get(slot * classes + i);
  // Minus infinity is a fair logit, or logarithm of a probability.
  if (!std::ranges::all_of(values, [](double value) { return value < INFINITY; })) return {};
  const auto [least, most] = std::ranges::minmax(values);
  if (std::isinf(most)) return {};

  std::vector<int64_t> order(classes);
  std::iota(order.begin(), order.end(), 0);
  const auto top_end = order.begin() + std::min<int64_t>(5, classes);
  std::ranges::partial_sort(order, top_end, {},
                            [&](int64_t i) { return std::pair(-values[i], i); });
  order.erase(top_end, order.end());

  double total = std::accumulate(values.begin(), values.end(), 0.0);
  if (least < 0 || std::abs(total - 1) > 0.01) {
    total = 0;
    for (double& value : values) total += value = std::exp(value - most);
  }
  for (double& value : values) value /= total;
  return {values, order};
}

Result result_of(const Scores& scores) {
  Result result;
  for (const int64_t label : scores.top)
    result.objects.push_back({label, scores.probabilities[label]});
  return result;
}

class Classification final : public Task {
 public:
  using Task::Task;

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    postprocess(outputs, batch);
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    const Tensor input = prepare(batch, stages).input;
    postprocess(stages.run_main(input), input.shape[0]);
    stages.lap(postprocess_stage);
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot) {
      if (setup().on_answer) setup().on_answer(result_of(scores_.at(slot)));
      if (!setup().unscored_reason) score(batch[slot].sample, batch[slot].image, slot);
    }
    count_ += std::ssize(batch);
  }

  void report(TaskResults& record) const override {
    if (setup().unscored_reason) {
      record.outputs = {
          "classification", count_, describe_preprocessing(), {}, setup().unscored_reason};
      return;
    }
    Quality& quality = record.quality.emplace();
    quality.task = "classification";
    quality.preprocessing = describe_preprocessing();
    quality.label_mapping = map_.method;
    tally_.write(map_.class_names, quality);
    quality.worst = worst_;
    quality.predictions = predictions_;
  }

  Remainder look(Scene& scene) override {
    const Tensor input = scene.fit().input;
    return [this, outputs = scene.run_main(input), batch = input.shape[0]] {
      const Tensor& output = find_scores(outputs, batch);
      return result_of(read_scores(output, 0, output.size() / batch));
    };
  }

  Legend legend() const override { return {ResultKind::classes, map_.class_names}; }

 private:
  void postprocess(std::span<const Tensor> outputs, int64_t batch) {
    const Tensor& output = find_scores(outputs, batch);
    const int64_t classes = output.size() / batch;
    if (map_.class_names.empty()) {
      map_ = map_labels(setup().unscored_reason ? Labels() : setup().labels, model_names(), classes,
                        parameters().get<int64_t>("label_offset"));
    }
    scores_.clear();
    for (int64_t slot = 0; slot < batch; ++slot)
      scores_.push_back(read_scores(output, slot, classes));
  }

  void score(const Sample& sample, const Image& image, int64_t slot) {
    const Scores& scores = scores_.at(slot);
    const int64_t truth = map_.index_of_label.at(sample.label);
    const int64_t predicted = scores.top.empty() ? ClassTally::no_class : scores.top[0];
    tally_.add(truth, predicted, std::ranges::count(scores.top, truth) > 0);
    if (predictions_.sample.size() < max_predictions) {
      predictions_.sample.push_back(sample.name);
      predictions_.truth.push_back(truth);
      predictions_.predicted.push_back(predicted);
    }
    if (predicted != truth && predicted != ClassTally::no_class) {
      keep_if_worst({sample.name, map_.class_names[truth], map_.class_names.at(predicted),
                     scores.probabilities.at(truth), scores.probabilities[predicted], ""},
                    image);
    }
  }

  std::vector<std::string> model_names() const {
    if (const Text file = parameters().find<std::string>("class_names_file"))
      return load_class_names(*file);
    return parameters().get<std::vector<std::string>>("class_names");
  }

  // One row of two or more scores for each picture; axes of size 1 do not count.
  const Tensor& find_scores(std::span<const Tensor> outputs, int64_t batch) const {
    const Text wanted = parameters().find<std::string>("output_name");
    std::string seen;
    for (const Tensor& output : outputs) {
      Shape axes = output.shape;
      std::erase(axes, 1);
      const bool fits = batch == 1 ? axes.size() == 1 : axes.size() == 2 && axes[0] == batch;
      if (fits && output.size() > 0 && wanted.value_or(output.name) == output.name) return output;
      seen += fmt::format("{}'{}' is {}", seen.empty() ? "" : ", ", output.name,
                          to_string(output.shape));
    }
    throw InputError("the model has no output {}with class scores for a batch of {}: {}",
                     wanted ? fmt::format("'{}' ", *wanted) : "", batch, seen);
  }

  // The worst mistakes are those made with the most confidence.
  void keep_if_worst(Example example, const Image& image) {
    const auto confidence = [](const Example& e) {
      return e.predicted_score.value() - e.truth_score.value();
    };
    const auto place =
        std::ranges::upper_bound(worst_, confidence(example), std::greater(), confidence);
    if (place == worst_.end() && worst_.size() == max_examples) return;
    example.png_base64 = base64(encode_png(shrink(image, thumbnail_side)));
    worst_.insert(place, std::move(example));
    if (worst_.size() > max_examples) worst_.pop_back();
  }

  int64_t count_ = 0;
  LabelMap map_;
  std::vector<Scores> scores_;
  ClassTally tally_;
  std::vector<Example> worst_;
  Predictions predictions_;
};

ParameterSpecs classification_parameters() {
  using enum ValueType;
  return image_input_parameters() +
         ParameterSpecs{
             {.name = "class_names",
              .help = "In the order of the model's outputs.",
              .default_value = Json::array(),
              .arity = Arity::list},
             {"class_names_file", location, "The same as a file, with a name on each line."},
             {.name = "label_offset",
              .type = integer,
              .help = "Added to the dataset's class numbers: 1 for a model whose class 0 is the "
                      "background.",
              .default_value = 0,
              .min = -1e6,
              .max = 1e6},
             {"output_name", text, "The output with the scores. By default the first that fits."}};
}

}  // namespace

TaskType classification_task() {
  return {.name = "classification",
          .parameters = classification_parameters(),
          .feeds_on = Content::classes,
          .make_task = [](TaskSetup setup) -> std::unique_ptr<Task> {
            return std::make_unique<Classification>(std::move(setup));
          },
          .model = {.hub_config = HubConfig::beside_exports}};
}

}  // namespace headroom
