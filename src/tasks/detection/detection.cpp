#include "tasks/detection/detection.h"

#include "tasks/detection/object_results.h"

namespace headroom {
namespace {

class Detection final : public Task {
 public:
  Detection(TaskSetup setup, const std::function<std::unique_ptr<Decoder>(const Parameters&)>& make)
      : Task(std::move(setup)), decoder_(make(parameters())) {
    Parameters evaluating = parameters();
    evaluating.set("score_threshold", parameters().get<double>("eval_threshold"));
    evaluator_ = make(evaluating);
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const Decoder::Contract contract =
        decoder_->check(as_floats(outputs), batch, image_input().size());
    evaluator_->check(as_floats(outputs), batch, image_input().size());
    method_ =
        fmt::format("objects that score over {} count", parameters().get<double>("eval_threshold"));
    if (const std::string more = evaluator_->use_evaluation_settings(); !more.empty())
      method_ += "; " + more;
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
      results_.value().add(batch[slot], std::move(objects), [&] {
        return evaluator_->decode(outputs, slot, prepared.placements[slot]);
      });
      stages.skip();
    }
  }

  void report(TaskResults& record) const override {
    results_.value().report(describe_preprocessing(), record);
    if (record.quality) record.quality->method = method_;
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
  // The first decodes as the model is deployed, and is timed. The second decodes for the score.
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Decoder> evaluator_;
  std::string method_;
  std::optional<ObjectResults> results_;
};

const TensorSpec& only_input(const std::string& graph, Stages& stages) {
  const std::vector<TensorSpec>& inputs = stages.inputs_of(graph);
  if (inputs.size() != 1)
    throw InputError("the {} should take one picture, and has {} inputs", graph, inputs.size());
  return inputs[0];
}

}  // namespace

TaskType detection_task(std::string name, const ParameterSpecs& own, double eval_threshold,
                        std::function<std::unique_ptr<Decoder>(const Parameters&)> make_decoder,
                        ModelHooks hooks) {
  TaskType type{std::move(name), image_input_parameters() + object_parameters() + own +
                                     ParameterSpecs{eval_threshold_parameter(eval_threshold)}};
  type.make_task = [make_decoder](TaskSetup setup) -> std::unique_ptr<Task> {
    return std::make_unique<Detection>(std::move(setup), make_decoder);
  };
  type.make_decoder = std::move(make_decoder);
  type.model = std::move(hooks);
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
