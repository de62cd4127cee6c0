#include "tasks/text_classification/text_classification.h"

#include "data/labelled_text_dataset.h"
#include "tasks/classification/class_head.h"
#include "tasks/classification/class_scorer.h"
#include "tasks/text_encoder/rank_scorer.h"
#include "tasks/text_encoder/text_files.h"
#include "tasks/text_encoder/text_pipeline.h"

namespace headroom {
namespace {

class TextClassifier final : public TextPipeline {
 public:
  using TextPipeline::TextPipeline;

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    head_.emplace(parameters(), outputs, batch);
  }

  Legend legend() const override { return head_.value().legend(); }

 private:
  TokenRows rows_of(const Values& inputs) const override {
    return {{tokenizer().encode(inputs.get<std::string>(text_value), pair_in(inputs), limit())}};
  }

  Response respond(const Values& /*inputs*/, TokenRows rows) const override {
    return head_.value().respond(rows[0].outputs, rows[0].slot);
  }

  std::optional<ClassHead> head_;
};

// A cross-encoder gives one score, which ranks its pairs.
std::unique_ptr<Scorer> make_text_scorer(ScorerSetup setup) {
  if (setup.labels.contains("")) setup.unscored_reason = "the texts have no labels";
  return setup.legend.class_count == 1 ? make_rank_scorer(std::move(setup), "ranking")
                                       : make_class_scorer(std::move(setup));
}

std::optional<Recognition> recognize_text_classifier(const ModelFolder& folder) {
  if (!folder.architecture().ends_with("ForSequenceClassification") || !has_tokenizer(folder))
    return {};
  return Recognition{"TextClassifier", "a text classifier"};
}

// This follows transformers' pipeline, and for a cross-encoder sentence-transformers.
void adopt_activation(const ModelFolder& folder, Parameters& wrapper) {
  const Json config = folder.config();
  if (!config.contains("model_type")) return;
  const Json problem = config.value("problem_type", Json());
  const Json stated =
      config.value("sentence_transformers", Json::object())
          .value("activation_fn", config.value("sbert_ce_default_activation_function", Json()));
  const bool is_raw = problem == "regression" ||
                      (stated.is_string() && stated.get<std::string>().ends_with("Identity"));
  const bool is_single =
      config.value("id2label", Json()).size() == 1 || problem == "multi_label_classification";
  set_if_open(wrapper, "activation", is_raw ? "none" : is_single ? "sigmoid" : "softmax");
}

}  // namespace

TaskType text_classification_task() {
  return {.name = "text_classification",
          .parameters =
              tokenizer_parameters() + class_parameters() + ParameterSpecs{activation_parameter()},
          .feeds_on = labelled_texts,
          .signature = fixed(
              text_signature(true, {{objects_value, ValueKind::objects}}, ResultKind::classes)),
          .make_pipeline = pipeline_of<TextClassifier>,
          .make_scorer = make_text_scorer,
          .model = text_model_hooks(recognize_text_classifier, adopt_activation)};
}

}  // namespace headroom
