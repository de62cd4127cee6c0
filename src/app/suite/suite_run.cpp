#include "app/suite/suite_run.h"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "app/run/analysis.h"
#include "app/suite/row_store.h"
#include "app/suite/suite.h"
#include "base/interrupt.h"
#include "base/secrets.h"
#include "hardware/platform/host.h"
#include "record/units.h"

namespace headroom {
namespace {

// A visit holds the positions of the cells that one machine measures in one visit.
using Visit = std::vector<size_t>;

// While noise leaves a row undecided against the baseline, its repeats grow by this factor.
constexpr int64_t repeats_factor = 4;
constexpr int64_t most_repeats = 16;

std::string describe_ending(const SuiteRow& row) {
  if (row.reason) return row.status + ": " + *row.reason;
  return (row.resumed ? "measured earlier" : "done") +
         (row.p50_ms ? ", " + format_ms(row.p50_ms) : "") +
         (row.pipeline ? ", pipeline " + format_ms(typical_ms(*row.pipeline)) : "");
}

// Lets one thread of several write to the console.
class VisitProgress final : public Progress {
 public:
  VisitProgress(Progress& whole, std::mutex& mutex, const std::string& target)
      : whole_(whole), mutex_(mutex), prefix_(target.empty() ? "" : "[" + target + "] ") {}

  void update(std::string_view activity, std::optional<double> fraction) override {
    const std::scoped_lock lock(mutex_);
    whole_.update(prefix_ + std::string(activity), fraction);
  }
  void note(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    whole_.note(prefix_ + std::string(message));
  }

 private:
  Progress& whole_;
  std::mutex& mutex_;
  std::string prefix_;
};

// Each mode is set once. A launcher with no target is free to put every cell elsewhere.
std::vector<Visit> plan_visits(const std::vector<Cell>& cells) {
  std::vector<Visit> visits;
  std::map<std::string, size_t> by_target;
  std::map<std::pair<std::string, Text>, size_t> first_in_mode;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Address& address = cells[i].address;
    const bool is_free = address.is_remote() && address.target.empty();
    if (by_target.emplace(address.target, visits.size()).second || is_free) visits.emplace_back();
    (is_free ? visits.back() : visits[by_target[address.target]]).push_back(i);
    first_in_mode.emplace(std::pair(address.target, cells[i].mode), i);
  }
  for (Visit& visit : visits)
    std::ranges::stable_sort(visit, {}, [&](size_t i) {
      return first_in_mode.at({cells[i].address.target, cells[i].mode});
    });
  return visits;
}

bool has_limits(const Cell& cell) {
  return cell.scenario && !cell.scenario->benchmark.parameters.get<Json>("require").empty();
}

Outcome measure_cell(const Cell& cell, const Scenario& scenario, Testbed& testbed) {
  for (const std::string& note : scenario.notes) testbed.progress().note(note);
  if (!cell.mode) return testbed.run(scenario);
  testbed.set_power_mode(cell.mode);
  const Text verified = testbed.facts().context.power_mode;
  // The run itself refuses a change from then on.
  Outcome outcome = testbed.run(scenario);
  if (!outcome.failure && outcome.record.context.value().power_mode != verified) {
    outcome.failure = MachineError("the power mode was changed before the measurement");
    judge_record({}, outcome);
  }
  return outcome;
}

class SuiteRun {
 public:
  SuiteRun(const Suite& suite, fs::path folder, const std::optional<Baseline>& baseline,
           const Texts& command, Progress& progress)
      : suite_(suite),
        folder_(std::move(folder)),
        baseline_(baseline),
        command_(command),
        progress_(progress),
        record_(describe_suite(suite)) {
    if (is_here()) {
      record_.context.emplace(describe_host(SystemFiles())).command = command;
    } else {
      stamp(command, record_);
    }
    // Names that differ only in punctuation are numbered.
    std::map<fs::path, int> uses;
    for (const SuiteRow& row : record_.suite) {
      fs::path place = fs::path("rows") / folder_name(row.group) / folder_name(row.name);
      if (!place_of(row).empty()) place /= folder_name(place_of(row));
      const int number = ++uses[place];
      places_.push_back(number == 1 ? place
                                    : fs::path(fmt::format("{}.{}", place.string(), number)));
    }
  }

  Outcome run() {
    const std::vector<Visit> visits = plan_visits(suite_.cells);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < visits.size(); i = next++) make_visit(visits[i]);
    };
    {
      std::vector<std::jthread> others;
      for (int64_t job = 1; job < std::min(suite_.jobs, std::ssize(visits)); ++job)
        others.emplace_back(work);
      work();
    }
    finish_rows();
    std::vector<SuiteRow> shown;
    for (size_t i = 0; i < suite_.cells.size(); ++i) {
      if (suite_.cells[i].is_picked || record_.suite[i].resumed)
        shown.push_back(std::move(record_.suite[i]));
    }
    record_.suite = std::move(shown);
    return conclude();
  }

 private:
  bool is_here() const { return !suite_.cells[0].address.is_remote(); }

  // Ctrl-C interrupts a suite, and so does the loss of a target.
  void finish_rows() const {
    const std::vector<Cell>& cells = suite_.cells;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].is_picked && record_.suite[i].status == "untried") return;
    }
    for (size_t i = 0; i < cells.size() && !folder_.empty(); ++i) {
      if (!cells[i].is_picked || lost_targets_.contains(cells[i].address.target)) continue;
      const bool may_resume = !lost_targets_.empty() && !record_.suite[i].resumed;
      (may_resume ? mark_expiring : mark_finished)(folder_ / places_[i]);
    }
  }

  void make_visit(const Visit& visit) {
    const Address& address = suite_.cells[visit[0]].address;
    VisitProgress progress(progress_, mutex_, address.target);
    std::unique_ptr<Testbed> testbed;
    for (const size_t i : visit) {
      if (!testbed) testbed = make_testbed(address, command_, progress);
      attempt_cell(i, *testbed);
      // Others may be in a launcher's queue.
      if (i != visit.back() && address.launcher.empty()) continue;
      try {
        testbed->set_power_mode({});
      } catch (const std::exception& exception) {
        progress.note(exception.what());
        const std::scoped_lock lock(mutex_);
        unrestored_ =
            MachineError("the power mode may not have been restored: {}", exception.what());
      }
      testbed.reset();
    }
  }

  void attempt_cell(size_t i, Testbed& testbed) {
    SuiteRow& row = record_.suite[i];
    const std::string title =
        fmt::format("Row {} of {}, {}", i + 1, suite_.cells.size(), suite_.cells[i].title());
    testbed.progress().update(title, {});
    try {
      run_cell(suite_.cells[i], places_[i], testbed, row);
    } catch (const std::exception& exception) {
      const std::scoped_lock lock(mutex_);
      if (dynamic_cast<const MachineLost*>(&exception) != nullptr)
        lost_targets_.insert(suite_.cells[i].address.target);
      if (interrupting_signal() == 0) take_failure(errors_.emplace_back(as_error(exception)), row);
    }
    if (baseline_) baseline_->judge(row);
    if (row.status == "skipped" && has_limits(suite_.cells[i])) {
      row.status = "failed";
      row.reason = "its limits could not be checked, since " + row.reason.value();
    }
    const std::scoped_lock lock(mutex_);
    if (row.status != "untried") progress_.note(title + ": " + describe_ending(row));
  }

  Outcome measure_until_decided(const Cell& cell, Testbed& testbed) const {
    // What `auto` stands for depends on the target.
    Scenario scenario = is_here() ? cell.scenario.value() : suite_.scenario_for(cell, testbed);
    Parameters& benchmark = scenario.benchmark.parameters;
    while (true) {
      Outcome outcome = measure_cell(cell, scenario, testbed);
      const auto repeats = benchmark.get<int64_t>("repeats");
      if (!baseline_ || outcome.failure || repeats >= most_repeats) return outcome;
      SuiteRow row = cell.untried_row();
      take_record(outcome.record, row);
      if (!baseline_->wants_more_repeats(row)) return outcome;
      benchmark.set("repeats", std::min(repeats * repeats_factor, most_repeats));
      scenario.notes = {
          fmt::format("{} is too close to its limit to tell, so it is measured {} times.",
                      cell.title(), benchmark.get<int64_t>("repeats"))};
    }
  }

  void run_cell(const Cell& cell, const fs::path& place, Testbed& testbed, SuiteRow& row) {
    if (!cell.scenario) {
      if (!cell.is_picked) return;
      row.status = "skipped";
      row.reason = redact(cell.refusal);
      return;
    }
    const RowStore store(folder_ / place, cell, testbed);
    const std::optional<Record> earlier = folder_.empty() ? std::nullopt : store.recall();
    row.resumed = earlier.has_value();
    if (!earlier && (!cell.is_picked || interrupting_signal() != 0)) return;
    const auto measure = [&] { return measure_until_decided(cell, testbed); };
    const Outcome outcome = earlier           ? Outcome{*earlier}
                            : folder_.empty() ? measure()
                                              : store.keep(measure);
    if (!folder_.empty()) row.result = place / "result.json";
    // Figures that were cut short stay in the row's own Record, which says so.
    if (outcome.failure) throw Error(*outcome.failure);
    take_record(outcome.record, row);
    if (!is_here()) return;
    if (!record_.platform && !cell.mode) record_.platform = outcome.record.platform;
    if (!record_.context->gpu && outcome.record.context)
      record_.context->gpu = outcome.record.context->gpu;
    if (cell.mode) record_.context->power_mode.reset();
  }

  std::optional<Error> failure() const {
    const auto count = [&](const char* status) {
      return std::ranges::count(record_.suite, status, &SuiteRow::status);
    };
    const auto total = std::ssize(record_.suite);
    if (count("untried") > 0)
      return Error(ExitCode::interrupted,
                   fmt::format("interrupted with {} of {} rows untried", count("untried"), total));
    if (unrestored_) return unrestored_;
    if (count("failed") > 0) {
      const bool has_bug = contains(errors_, ExitCode::bug, &Error::code);
      return Error(has_bug ? ExitCode::bug : ExitCode::machine_cannot,
                   fmt::format("{} of {} rows failed", count("failed"), total));
    }
    if (count("skipped") == total) return MachineError("every row was skipped");
    if (count("invalid") > 0)
      return Error(ExitCode::limit_missed,
                   fmt::format("{} of {} rows are invalid", count("invalid"), total));
    if (count("missed") == 0) return {};
    return Error(ExitCode::limit_missed,
                 fmt::format("{} of {} rows missed a limit", count("missed"), total));
  }

  Outcome conclude() {
    // The wrong machine, say, needs one line and no report. A fleet's CI reads its files, whatever
    // happens.
    const auto is_the_first = [&](const Error& error) {
      return std::string_view(error.what()) == errors_[0].what();
    };
    const auto has_figures = [](const SuiteRow& row) { return row.setup || row.result; };
    if (is_here() && errors_.size() > 1 && all_of(errors_, is_the_first) &&
        none_of(record_.suite, has_figures))
      throw Error(errors_[0]);
    Outcome outcome{record_, failure()};
    if (outcome.failure && outcome.failure->code() == ExitCode::interrupted) {
      outcome.record.partial = true;
      outcome.record.error = outcome.failure->what();
    }
    return outcome;
  }

  const Suite& suite_;
  fs::path folder_;
  const std::optional<Baseline>& baseline_;
  const Texts& command_;
  Progress& progress_;
  // This has a row for each cell, which only that cell's thread touches.
  Record record_;
  std::vector<fs::path> places_;
  std::mutex mutex_;
  std::vector<Error> errors_;
  std::set<std::string> lost_targets_;
  std::optional<Error> unrestored_;
};

}  // namespace

Outcome run_suite(const Suite& suite, const fs::path& folder,
                  const std::optional<Baseline>& baseline, const Texts& command,
                  Progress& progress) {
  std::optional<FileLock> lock;
  if (!folder.empty()) {
    make_folders(folder / "rows");
    lock.emplace(folder / "rows/lock", FileLock::Kind::exclusive,
                 fmt::format("process {}", getpid()), [&](const std::string& holder) {
                   progress.note(fmt::format("Waiting for {}, which runs a suite in {}", holder,
                                             folder.string()));
                 });
  }
  return SuiteRun(suite, folder, baseline, command, progress).run();
}

}  // namespace headroom
