#include "task/detection.h"

#include "task/object_results.h"

namespace headroom {
namespace {

class Detection final : public Task {
 public:
  Detection(TaskSetup setup, std::unique_ptr<Decoder> decoder)
      : Task(std::move(setup)), decoder_(std::move(decoder)) {}

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const Decoder::Contract contract =
        decoder_->check(as_floats(outputs), batch, image_input().size());
    results_.emplace(setup(),
                     contract.keypoint_count > 0 ? "pose"
                     : contract.has_masks        ? "segmentation"
                                                 : "detection",
                     contract);
  }

  void process(std::span<const LoadedSample> batch, Stages& stages) override {
    const Prepared prepared = prepare(batch, stages);
    const std::vector<Tensor> outputs = as_floats(stages.run_main(prepared.input));
    for (int64_t slot = 0; slot < std::ssize(batch); ++slot) {
      std::vector<Object> objects = decoder_->decode(outputs, slot, prepared.placements[slot]);
      stages.lap(postprocess_stage);
      results_.value().add(batch[slot], std::move(objects));
      stages.skip();
    }
  }

  void report(Record& record) const override {
    results_.value().report(describe_preprocessing(), record);
    const double threshold = parameters().find<double>("score_threshold").value_or(0);
    if (!record.quality || threshold == 0) return;
    record.quality->method = fmt::format(
        "only objects that score over {} count; a lower model_wrapper.score_threshold raises AP",
        threshold);
  }

  void finish() override { results_.value().finish(); }

  Remainder look(Scene& scene) override {
    const auto [input, placement] = scene.fit();
    return [this, outputs = scene.run_main(input), at = placement] {
      return Result{decoder_->decode(as_floats(outputs), 0, at)};
    };
  }

  Legend legend() const override { return results_.value().legend(); }

 private:
  std::unique_ptr<Decoder> decoder_;
  std::optional<ObjectResults> results_;
};

const TensorSpec& only_input(const std::string& graph, Stages& stages) {
  const std::vector<TensorSpec>& inputs = stages.inputs_of(graph);
  if (inputs.size() != 1)
    throw InputError("the {} should take one picture, and has {} inputs", graph, inputs.size());
  return inputs[0];
}

}  // namespace

TaskType detection_task(std::string name, const ParameterSpecs& own,
                        std::function<std::unique_ptr<Decoder>(const Parameters&)> make_decoder) {
  TaskType type{std::move(name), image_input_parameters() + object_parameters() + own};
  type.make_task = [make_decoder](TaskSetup setup) -> std::unique_ptr<Task> {
    auto decoder = make_decoder(setup.parameters);
    return std::make_unique<Detection>(std::move(setup), std::move(decoder));
  };
  type.make_decoder = std::move(make_decoder);
  return type;
}

SideDetector::SideDetector(const Block& wrapper, std::string graph, Stages& stages)
    : parameters_(wrapper.parameters),
      graph_(std::move(graph)),
      input_(parameters_, only_input(graph_, stages), only_input(graph_, stages)) {
  if (!task_of(wrapper).make_decoder)
    throw InputError("{} is not a detector's preset", wrapper.type);
  decoder_ = task_of(wrapper).make_decoder(parameters_);
  stages.skip();
}

std::vector<Object> SideDetector::detect(const Image& image, Stages& stages) {
  const Tensor input = input_.room_for(image);
  const Placement placement = input_.write(image, input, 0);
  stages.lap((graph_ + "_preprocess").c_str());
  const std::vector<Tensor> outputs = as_floats(stages.run(graph_, {input}));
  if (!std::exchange(checked_, true))
    class_names_ = headroom::class_names(parameters_, decoder_->check(outputs, 1, placement.input));
  std::vector<Object> objects = decoder_->decode(outputs, 0, placement);
  stages.lap((graph_ + "_postprocess").c_str());
  return objects;
}

}  // namespace headroom
