#include "tasks/scorer.h"

#include "base/output_files.h"
#include "data/npy.h"

namespace headroom {

ScorerSetup scorer_setup(const Block& wrapper, Legend legend, const Selection& selection) {
  ScorerSetup setup{wrapper.parameters, std::move(legend), selection.labels(), selection.count(),
                    selection.dataset_count()};
  const Block& dataset = selection.dataset();
  if (dataset.type == shapes_dataset_name)
    setup.unscored_reason = "the pictures are made up; name a --dataset";
  if (setup.legend.kind == ResultKind::classes &&
      !type_of(dataset_types(), dataset).content.has_classes)
    setup.unscored_reason = "the pictures have no class";
  if (setup.legend.has_random_weights) setup.unscored_reason = "the weights are random";
  return setup;
}

void Scorer::add(const LoadedSample& sample, Values outputs) {
  if (const auto* cut = outputs.get_if<std::string>(cut_value); cut && cut_count_++ == 0)
    first_cut_ = fmt::format("{}: {}", sample.sample.name, *cut);
  for (size_t i = 0; i < others_.size(); ++i) {
    if (count_ % others_.size() != i) others_[i]->add(sample, outputs);
  }
  score(sample, std::move(outputs));
  ++count_;
}

void Scorer::add_non_finite(const LoadedSample& sample) {
  add(sample, {});
  ++non_finite_count_;
}

void Scorer::save_prediction(const Sample& sample, const Tensor& tensor) const {
  if (!setup_.predictions) return;
  const fs::path name =
      stays_inside(sample.name) ? fs::path(sample.name) : fs::path(sample.name).filename();
  write_output((*setup_.predictions / name).concat(".npy"),
               [&](const fs::path& draft) { save_npy(draft, tensor); });
}

void Scorer::add_prediction(const Json& line) {
  if (setup_.predictions) prediction_lines_ += dump_json(line) + '\n';
}

void Scorer::add_classes(const LoadedSample& sample, const Values& outputs) {
  if (!setup_.predictions) return;
  const Objects* best = outputs.get_if<Objects>(objects_value);
  const auto entry = [&](const Object& one) {
    return Json{{"class", setup_.legend.class_name(one.label)}, {"score", one.score}};
  };
  add_prediction({{"sample", sample.sample.name},
                  {"classes", collect(best != nullptr ? *best : Objects(), entry)}});
}

void Scorer::finish() {
  gallery_.finish();
  if (prediction_lines_.empty()) return;
  write_output(setup_.predictions.value(),
               [&](const fs::path& draft) { write_atomically(draft, prediction_lines_); });
}

void Scorer::report(TaskResults& results) const {
  Outputs& outputs = results.outputs.emplace(
      Outputs{.task = task_, .count = count_, .unscored_reason = setup_.unscored_reason});
  std::tie(outputs.cut_count, outputs.first_cut) = std::tie(cut_count_, first_cut_);
  gallery_.report(outputs);
  if (setup_.predictions) outputs.files.push_back(*setup_.predictions);
  results.quality = summarize(outputs);
  if (!results.quality) {
    // No quality would count these samples, and they must still make the result invalid.
    if (non_finite_count_ == 0) return;
    if (!results.output_check) results.output_check.emplace();
    if (results.output_check->non_finite.empty())
      results.output_check->non_finite = {"the result of a later picture"};
    return;
  }
  Quality& quality = *results.quality;
  quality.task = task_;
  for (size_t i = 0; i < others_.size() && count_ == setup_.planned_count; ++i) {
    Outputs unused;
    if (const auto metric = headline(others_[i]->summarize(unused));
        metric && std::cmp_less(i, count_))
      quality.jackknife.push_back(metric->value);
  }
  quality.non_finite_count = non_finite_count_;
  // Samples with nothing to score do not make a result partial.
  quality.planned_count = quality.count + setup_.planned_count - count_;
  quality.dataset_count = setup_.dataset_count;
  if (outputs.pictures.empty() && outputs.texts.empty() && outputs.files.empty() &&
      !outputs.objects_per_image && cut_count_ == 0)
    results.outputs.reset();
}

}  // namespace headroom
