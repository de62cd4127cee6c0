#include "app/suite/baseline.h"

#include <cmath>

#include "analysis/explain/audio_time.h"
#include "base/text.h"
#include "record/serialize.h"
#include "report/result_files.h"

namespace headroom {

Baseline::Baseline(const fs::path& path, Tolerance tolerance, const Suite& suite,
                   Progress& progress)
    : rows_(load_record(result_file(path)).suite), tolerance_(tolerance) {
  if (rows_.empty())
    throw InputError("the baseline {} is not the result of a suite", path.string());
  std::erase_if(rows_, [](const SuiteRow& row) { return !was_measured(row); });
  const auto lacking =
      count_if(suite.cells, [&](const Cell& cell) { return find(cell.untried_row()) == nullptr; });
  if (lacking == std::ssize(suite.cells)) {
    throw InputError("the baseline {} has measured none of these rows, such as '{}'", path.string(),
                     suite.cells[0].title());
  }
  if (lacking > 0)
    progress.note(fmt::format("The baseline lacks {} of the {} rows, which are not checked.",
                              lacking, suite.cells.size()));
}

const SuiteRow* Baseline::find(const SuiteRow& row) const {
  const auto key = [](const SuiteRow& one) {
    return std::tie(one.group, one.name, one.target, one.mode);
  };
  return find_in(rows_, key(row), key);
}

std::optional<Slowdown> Baseline::slowdown_of(const SuiteRow& row, const SuiteRow& was) const {
  if (!row.p50_ms || !(was.p50_ms > 0.0)) return {};
  const double ratio = *row.p50_ms / *was.p50_ms;
  const double noise = std::exp(std::hypot(row.p50_noise.value_or(single_run_noise),
                                           was.p50_noise.value_or(single_run_noise)));
  return Slowdown{ratio, ratio / noise, ratio * noise, tolerance_.slower};
}

bool Baseline::wants_more_repeats(const SuiteRow& row) const {
  const SuiteRow* was = find(row);
  if (was == nullptr || !was_measured(row)) return false;
  const std::optional<Slowdown> slowdown = slowdown_of(row, *was);
  // Nothing that is measured now can lessen the baseline's own noise.
  return slowdown && !slowdown->is_decided() &&
         row.p50_noise.value_or(single_run_noise) > was->p50_noise.value_or(single_run_noise) / 4;
}

Texts Baseline::faults_of(const SuiteRow& row, const SuiteRow& was) const {
  Texts faults;
  const auto check_speed = [&](const Slowdown& slowdown, const std::string& where) {
    if (const Text fault = slowdown.fault("the baseline" + where)) faults.push_back(*fault);
  };
  if (const auto slowdown = slowdown_of(row, was)) {
    check_speed(*slowdown, "");
  } else if (was.llm.empty() && !ms_per_audio_s(was.pipeline)) {
    faults.emplace_back("not comparable, since it or the baseline has too few samples for a p50");
  }
  if (const Number before = ms_per_audio_s(was.pipeline); before > 0.0) {
    const std::string where = " for a " + was.pipeline->work->unit;
    if (const Number now = ms_per_audio_s(row.pipeline)) {
      const double ratio = *now / *before;
      check_speed({ratio, ratio, ratio, tolerance_.slower}, where);
    } else {
      faults.push_back("without the baseline's time" + where);
    }
  }
  for (const LlmResult& before : was.llm) {
    const auto* now = find_in(row.llm, before.test, &LlmResult::test);
    if (now == nullptr) {
      faults.push_back("without the baseline's test " + before.test);
      continue;
    }
    const double ratio = before.tokens_per_s / now->tokens_per_s;
    check_speed({ratio, ratio, ratio, tolerance_.slower}, " in " + before.test);
  }
  if (!was.quality) return faults;
  if (!row.baseline_quality) {
    faults.push_back(fmt::format("without the baseline's {}", was.quality->label));
  } else if (const double loss = merit(*was.quality) - merit(row.quality.value());
             !(loss <= tolerance_.worse * std::abs(was.quality->value))) {
    faults.push_back(fmt::format("at {} {}, from the baseline's {}", was.quality->label,
                                 format_metric(*row.quality), format_metric(*was.quality)));
  }
  return faults;
}

void Baseline::judge(SuiteRow& row) const {
  const SuiteRow* was = find(row);
  if (was == nullptr) return;
  if (row.status == "skipped") {
    row.status = "failed";
    row.reason = "the baseline has it, and now " + row.reason.value();
  }
  if (!was_measured(row)) return;
  Texts faults = {"a stand-in, and the baseline is not, or the other way round"};
  if ((row.weights == "stand-in") == (was->weights == "stand-in")) {
    row.baseline_p50_ms = was->p50_ms;
    if (row.p50_ms && was->p50_ms > 0.0) row.baseline_ratio = *row.p50_ms / *was->p50_ms;
    if (row.quality && was->quality && are_comparable(*row.quality, *was->quality))
      row.baseline_quality = was->quality->value;
    faults = faults_of(row, *was);
  }
  if (faults.empty()) return;
  row.status = "missed";
  row.reason = (row.reason ? *row.reason + ", and is " : "is ") + join(faults, ", and ");
}

}  // namespace headroom
