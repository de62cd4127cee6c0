// Gives a model's results to its task's scorer, so that a flow has the metrics that `run` has.
#include "base/text.h"
#include "flow/nodes/types.h"
#include "tasks/outside_scorer.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

class ScoreSink final : public Sink {
 public:
  using Sink::Sink;

  void take(const Packet& packet) override {
    const Block* wrapper = setup_.inputs.at(0).wrapper;
    // Such a model is scored once the flow has ended, since that is more work than the flow's own.
    if (wrapper != nullptr && task_of(*wrapper).scores_itself) return;
    const LoadedSample sample = sample_of(*packet.frame);
    if (!scorer_) start(*packet.frame->dataset, sample);
    const Answer& answer = packet.joined.at(0);
    if (answer.is_non_finite) return scorer_->add_non_finite(sample);
    if (!answer.result) {
      ++unanswered_;
      return scorer_->add(sample, {});
    }
    Result result = *answer.result;
    if (auto* all = result.others.get_if<Objects>(all_objects_value))
      result.objects = std::move(*all);
    if (matcher_) matcher_->relabel(result);
    if (const auto* text = result.others.get_if<std::string>(method_value)) method_ = *text;
    if (const auto* text = result.others.get_if<std::string>(preprocessing_value))
      preprocessing_ = *text;
    scorer_->add(sample, outputs_of(std::move(result)));
  }

  void finish(FlowNode& node, Record& record) override {
    if (!scorer_) return;
    scorer_->finish();
    scorer_->report(record);
    if (record.outputs) {
      record.outputs->preprocessing = preprocessing_;
      node.files = record.outputs->files;
    }
    if (!record.quality) return;
    if (const Text reason = matcher_ ? matcher_->unscored_reason() : Text()) {
      record.outputs = {
          .task = record.quality->task, .count = scorer_->count(), .unscored_reason = reason};
      return record.quality.reset();
    }
    describe(*record.quality);
  }

 private:
  // The dataset comes with the first frame.
  void start(const Selection& dataset, const LoadedSample& first) {
    const Input& model = setup_.inputs.at(0);
    const ParameterSpecs specs = outside_scorer_parameters();
    Block wrapper =
        model.wrapper != nullptr ? *model.wrapper : default_block({.parameters = specs});
    for (const ParameterSpec& spec : specs) {
      if (setup_.parameters.has(spec.name) && wrapper.parameters.declares(spec.name))
        wrapper.parameters.set(spec.name, setup_.parameters.get<Json>(spec.name));
    }
    ScorerSetup scoring = scorer_setup(wrapper, *model.legend, dataset);
    if (!scoring.legend.names_every_class) matcher_.emplace(scoring.legend, scoring.labels, first);
    if (has_boxes(scoring.legend.kind) || first.sample.recording)
      scoring.predictions = setup_.parameters.find<std::string>("predictions");
    if (scoring.predictions) setup_.keep_earlier(*scoring.predictions);
    scorer_ = model.wrapper != nullptr ? task_of(wrapper).make_scorer(std::move(scoring))
                                       : make_outside_scorer(std::move(scoring));
  }

  void describe(Quality& quality) const {
    Texts parts;
    if (const Text method = method_ ? method_ : quality.method) parts.push_back(*method);
    if (unanswered_ > 0)
      parts.push_back(
          fmt::format("{} of the {} samples had no result", unanswered_, scorer_->count()));
    if (const Text note = matcher_ ? matcher_->note() : Text()) parts.push_back(*note);
    if (!parts.empty()) quality.method = join(parts, "; ");
    quality.preprocessing = preprocessing_;
  }

  std::unique_ptr<Scorer> scorer_;
  std::optional<ClassMatcher> matcher_;
  int64_t unanswered_ = 0;
  Text method_;
  std::string preprocessing_;
};

}  // namespace

NodeType score_sink() {
  ParameterSpecs specs = {
      {"predictions", ValueType::text,
       "Where to write the objects, as COCO's results, or what was heard, as JSON lines."}};
  for (ParameterSpec spec : outside_scorer_parameters()) {
    spec.help += " By default as the model_wrapper has it.";
    spec.default_value = nullptr;
    specs.push_back(std::move(spec));
  }
  NodeType type = sink_type<ScoreSink>(
      {"Score",
       "Scores one model against the DatasetSource that feeds it, for the Record's quality.",
       specs});
  type.takes = {};
  append(type.accepts, std::array{ResultKind::spans, ResultKind::embeddings, ResultKind::values});
  type.accepts_frames = false;
  type.input_policy = InputPolicy::joined_all;
  return type;
}

}  // namespace headroom::flow
