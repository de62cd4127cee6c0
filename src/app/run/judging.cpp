#include "app/run/judging.h"

#include "app/run/run.h"
#include "app/scenario/shorthand.h"
#include "data/selection.h"
#include "optimize/machine.h"
#include "tasks/original_model.h"

namespace headroom {

Judging::Judging(const ModelSetup& setup, Job& job, Progress& progress)
    : dataset_(job.dataset), progress_(progress) {
  if (const auto& choose = model_hooks(setup.model_wrapper).judge) judge_ = choose(setup, progress);
  if (judge_) job.judged_folder = folder_.emplace().path();
}

Quality Judging::ask_judge() const {
  const Judge& judge = judge_.value();
  const Node list{.kind = Node::Kind::scalar,
                  .text = folder_.value().path() / judged_list,
                  .where = "the model's outputs"};
  Machine here(progress_);
  Scenario scenario = load_scenario(
      judge.model, {parse_override("benchmark.device=cpu"), {dataset_flag, {}, list}}, here);
  Parameters& wrapper = scenario.model_wrapper.parameters;
  for (const auto& [name, value] : judge.parameters.items()) {
    if (wrapper.declares(name) && !wrapper.has(name)) wrapper.set(name, value);
  }
  const Record record = ScenarioRun(scenario, {}, progress_).score();
  if (!record.quality) throw InputError("it gives no score for these outputs");
  return *record.quality;
}

void Judging::score(Record& record) const {
  // A pass that was cut short, or left unscored, leaves no list.
  if (!judge_ || !record.outputs || !fs::exists(folder_.value().path() / judged_list)) return;
  const std::string name = parse_resource(judge_->model).display;
  try {
    record.quality = ask_judge();
  } catch (const Error& error) {
    const std::string reason = fmt::format("{} could not score it: {}", name, error.what());
    if (judge_->is_named || error.code() == ExitCode::interrupted)
      throw Error(error.code(), reason);
    record.outputs->unscored_reason = reason;
    return progress_.note(reason);
  }
  Quality& quality = *record.quality;
  quality.task = record.outputs->task;
  quality.preprocessing = record.outputs->preprocessing.value_or("");
  quality.reference = name;
  quality.dataset_count = Selection(dataset_.value(), {}).dataset_count();
}

}  // namespace headroom
