#include "tasks/detection/detection.h"

#include "tasks/detection/object_scorer.h"
#include "tasks/image_pipeline.h"

namespace headroom {
namespace {

class DetectionPipeline final : public ImagePipeline {
 public:
  DetectionPipeline(Parameters parameters, const MakeDecoder& make)
      : ImagePipeline(parameters), decoder_(make(parameters)) {
    parameters.set("score_threshold", parameters.get<double>("eval_threshold"));
    evaluator_ = make(parameters);
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const Tensors floats = as_floats(outputs);
    legend_ = object_legend(parameters(), decoder_->check(floats, batch, format().size()));
    evaluator_->check(floats, batch, format().size());
    method_ =
        fmt::format("objects that score over {} count", parameters().get<double>("eval_threshold"));
    if (const std::string more = evaluator_->use_evaluation_settings(); !more.empty())
      method_ += "; " + more;
  }

  Legend legend() const override { return legend_; }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const auto respond = [&](const LoadedSample& loaded, const Slot& slot) {
      const auto decode = [slot, &runner](const Decoder& decoder) {
        return decoder.decode(slot.outputs, slot.index, slot.placement, runner);
      };
      Response response{[this, decode] { return Values(objects_value, decode(*decoder_)); }};
      if (loaded.is_scored) response.evaluate = [this, decode] { return decode(*evaluator_); };
      return response;
    };
    run_whole(batch, runner, responder, respond, decoder_->reads_gpu());
  }

  void annotate(TaskResults& results) const override {
    if (results.quality) results.quality->method = method_;
  }

 private:
  // The first decodes as the model is deployed, and is timed. The second decodes for the score.
  std::unique_ptr<Decoder> decoder_;
  std::unique_ptr<Decoder> evaluator_;
  std::string method_;
  Legend legend_;
};

const TensorSpec& only_input(Graph& graph) {
  const std::vector<TensorSpec>& inputs = graph.inputs();
  if (inputs.size() != 1)
    throw InputError("the {} should take one picture, and has {} inputs", graph.name(),
                     inputs.size());
  return inputs[0];
}

}  // namespace

TaskType detection_task(std::string name, const ParameterSpecs& own, double eval_threshold,
                        MakeDecoder make_decoder, ResultKinds kinds) {
  TaskType type{std::move(name), image_input_parameters() + object_parameters() + own +
                                     ParameterSpecs{eval_threshold_parameter(eval_threshold)}};
  type.signature = [kinds = std::move(kinds)](const Parameters& parameters) {
    return image_signature(objects_value, ValueKind::objects, kinds(parameters));
  };
  type.make_pipeline = [make_decoder](const Parameters& parameters) {
    return std::make_unique<DetectionPipeline>(parameters, make_decoder);
  };
  type.make_scorer = make_object_scorer;
  type.make_decoder = std::move(make_decoder);
  return type;
}

Detector::Detector(const Block& wrapper, Graph& graph)
    : parameters_(wrapper.parameters),
      graph_(graph),
      format_(parameters_, only_input(graph), only_input(graph)),
      decoder_(task_of(wrapper).make_decoder(parameters_)) {}

Objects Detector::detect(const SharedImage& image, Runner& runner) {
  const auto [input, placements] = runner.images().fit(format_, graph_, {&image, 1});
  runner.clock().lap(graph_.name() + "_preprocess");
  const Tensors outputs = as_floats(legend_ && decoder_->reads_gpu() ? graph_.run_on_device({input})
                                                                     : graph_.run({input}));
  if (!legend_)
    legend_ =
        object_legend(parameters_, decoder_->check(outputs, graph_.batch(), placements[0].input));
  Objects objects = decoder_->decode(outputs, 0, placements[0], runner);
  runner.clock().lap(graph_.name() + "_postprocess");
  return objects;
}

}  // namespace headroom
