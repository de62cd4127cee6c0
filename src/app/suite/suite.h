// Many scenarios, on one machine or on a fleet, as one plan.
#pragma once

#include "app/remote/testbed.h"
#include "app/run/check.h"
#include "app/suite/suite_file.h"

namespace headroom {

// One row on one machine, in one power mode.
struct Cell {
  RowSource source;
  Address address;
  Text mode;
  // Empty if the command line's flags do not apply to it, and `refusal` says why.
  std::optional<Scenario> scenario = {};
  std::string refusal = {};
  // If not, it is only shown where an earlier run has measured it.
  bool is_picked = true;

  // "GROUP, NAME", and on a fleet where.
  std::string title() const;
  SuiteRow untried_row() const;
};

// What the command line's flags mean for a cell, on the machine that is to measure it.
using CellFlags = std::function<std::vector<Override>(const Cell&)>;

struct FleetFlags {
  // In place of the file's.
  std::vector<std::string> targets;
  std::vector<std::string> launcher;
  // Cells at a time. By default one for each target.
  Count jobs;
  bool may_set_modes = false;
};

struct Suite {
  std::string name;
  std::vector<Cell> cells;
  CellFlags flags;
  int64_t jobs = 1;

  Scenario scenario_for(const Cell& cell, Machine& machine) const;
};

// Reads every cell's scenario, so that a mistake in the last shows before the first is measured.
// No target is asked anything.
Suite load_suite(const std::string& file, CellFlags flags, const FleetFlags& fleet,
                 Progress& progress);

// Leaves picked only the cells that have one of these texts in their title, in any case.
void pick_cells(const std::vector<std::string>& texts, Suite& suite);

// Checks each cell as a scenario. A row that would be skipped is no mistake.
CheckResult check_suite(const Suite& suite, Progress& progress);
// With every row untried.
Record describe_suite(const Suite& suite);

}  // namespace headroom
