#include "app/suite/suite.h"

#include <set>

#include "app/scenario/shorthand.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr size_t max_cells = 10'000;

Error of_cell(const Cell& cell, const Error& error) {
  return {error.code(),
          fmt::format("{}: the row {}: {}", cell.source.where, cell.title(), error.what())};
}

Scenario load_row(const RowSource& row, const std::vector<Override>& flags, Machine& machine) {
  std::vector<Override> all = row.overrides;
  append(all, flags);
  // The row would be named for a value that it did not run with.
  for (size_t axis = 0; axis < row.matrix.size(); ++axis) {
    const Override& own = all.at(row.first_axis + axis);
    for (const Override& later : std::span(all).subspan(row.first_axis + row.matrix.size())) {
      const bool covers = std::ranges::mismatch(later.path, own.path).in1 == later.path.end();
      if ((later.block == precision_flag ? "optimizers" : later.block) == own.block && covers)
        later.value.fail("it would replace {}, which the matrix varies", row.matrix[axis].key);
    }
  }
  Scenario scenario = load_scenario_or_server(row.subject, all, machine);
  scenario.report.parameters.set("report_name", row.name);
  return scenario;
}

// A row that is sound without the flags is only skipped: --stand-in needs an architecture, say.
void plan_cell(const Suite& suite, Cell& cell, Machine& machine) {
  try {
    cell.scenario = suite.scenario_for(cell, machine);
  } catch (const Error& error) {
    try {
      if (error.code() != ExitCode::machine_cannot) load_row(cell.source, {}, machine);
    } catch (const Error&) {
      throw of_cell(cell, error);
    }
    cell.refusal = error.what();
  }
}

void refuse_shared_outputs(const Suite& suite) {
  std::set<fs::path> taken;
  for (const Cell& cell : suite.cells) {
    for (const char* name : {"render", "predictions"}) {
      const Text path =
          cell.scenario ? cell.scenario->benchmark.parameters.find<std::string>(name) : Text();
      if (path && !taken.insert(fs::absolute(*path).lexically_normal()).second) {
        throw of_cell(cell, InputError("another row writes to {} too; set benchmark.{} for "
                                       "each row in the suite's file",
                                       *path, name));
      }
    }
  }
}

// This machine, and whichever a launcher picks, is one with no name.
std::vector<SuiteTarget> choose_targets(const SuiteFile& file, const FleetFlags& fleet) {
  std::vector<SuiteTarget> targets =
      fleet.targets.empty() ? file.targets : std::vector<SuiteTarget>();
  for (const std::string& host : fleet.targets) {
    if (contains(targets, host, &SuiteTarget::host))
      throw InputError("the target {} is named twice", host);
    const auto* known = find_in(file.targets, host, &SuiteTarget::host);
    targets.push_back(known != nullptr ? *known : SuiteTarget{host});
  }
  if (targets.empty()) targets.emplace_back();
  for (SuiteTarget& target : targets) {
    Address{target.host, fleet.launcher}.check();
    if (target.modes.empty()) target.modes = file.modes;
    if (!target.modes.empty() && !fleet.may_set_modes)
      throw InputError("this suite changes power modes, which it does only with --set-power-modes");
  }
  return targets;
}

}  // namespace

SuiteRow Cell::untried_row() const {
  return {.group = source.group,
          .name = source.name,
          .status = "untried",
          .reference = source.reference,
          .target = address.target.empty() ? Text() : address.target,
          .mode = mode};
}

std::string Cell::title() const {
  const std::string place = place_of(untried_row());
  return source.group + ", " + source.name + (place.empty() ? "" : " on " + place);
}

Scenario Suite::scenario_for(const Cell& cell, Machine& machine) const {
  Scenario scenario = load_row(cell.source, flags(cell), machine);
  // Each target would write its own engine over the last one's.
  if (cell.address.is_remote()) {
    for (Block& optimizer : scenario.optimizers)
      optimizer.parameters.set("compiled_model_path", nullptr);
  }
  return scenario;
}

Suite load_suite(const std::string& file, CellFlags flags, const FleetFlags& fleet,
                 Progress& progress) {
  const SuiteFile source = read_suite_file(file);
  const std::vector<SuiteTarget> targets = choose_targets(source, fleet);
  Suite suite{source.name, {}, std::move(flags), fleet.jobs.value_or(std::ssize(targets))};
  for (const RowSource& row : source.rows) {
    for (const SuiteTarget& target : targets) {
      Cell cell{row, {target.host, fleet.launcher}, {}};
      append(cell.source.overrides, target.overrides);
      if (target.modes.empty()) suite.cells.push_back(cell);
      for (const std::string& mode : target.modes) suite.cells.emplace_back(cell).mode = mode;
      if (suite.cells.size() > max_cells)
        throw InputError("rows, targets and modes make over {} cells", max_cells);
    }
  }
  const auto machine =
      machine_to_check(!fleet.launcher.empty() || !targets[0].host.empty(), progress);
  for (Cell& cell : suite.cells) plan_cell(suite, cell, *machine);
  // Then it is the flags that are wrong.
  if (none_of(suite.cells, [](const Cell& cell) { return cell.scenario.has_value(); }))
    suite.scenario_for(suite.cells[0], *machine);
  refuse_shared_outputs(suite);
  return suite;
}

void pick_cells(const Texts& texts, Suite& suite) {
  for (Cell& cell : suite.cells) cell.is_picked = texts.empty();
  for (const std::string& text : texts) {
    bool is_found = false;
    for (Cell& cell : suite.cells) {
      if (contains(lower(cell.title()), lower(text))) is_found = cell.is_picked = true;
    }
    if (!is_found)
      throw InputError("no row has '{}' in its title, such as '{}'", text, suite.cells[0].title());
  }
}

CheckResult check_suite(const Suite& suite, Progress& progress) {
  CheckResult result;
  for (const Cell& cell : suite.cells) {
    const auto skipped = [](const std::string& reason) {
      return CheckResult{.notes = {"It will be skipped: " + reason},
                         .unchecked = {"a row that will be skipped"}};
    };
    CheckResult own = skipped(cell.refusal);
    try {
      if (cell.scenario) {
        own = {.notes = cell.scenario->notes};
        own.add(check_scenario(*cell.scenario, progress));
        if (own.obstacle) throw Error(*own.obstacle);
      }
    } catch (const Error& error) {
      SuiteRow verdict;
      take_failure(error, verdict);
      if (verdict.status != "skipped") throw of_cell(cell, error);
      own = skipped(*verdict.reason);
    }
    result.add(own, cell.title());
  }
  return result;
}

Record describe_suite(const Suite& suite) {
  Record record{.kind = "suite", .name = suite.name};
  for (const Cell& cell : suite.cells) record.suite.push_back(cell.untried_row());
  return record;
}

}  // namespace headroom
