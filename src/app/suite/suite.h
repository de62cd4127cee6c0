// A suite is one plan of many scenarios, on one machine or on a fleet.
#pragma once

#include "app/remote/testbed.h"
#include "app/run/check.h"
#include "app/suite/suite_file.h"

namespace headroom {

// A cell is one row on one machine, in one power mode.
struct Cell {
  RowSource source;
  Address address;
  Text mode;
  // This is empty if the command line's flags do not apply to the cell, and `refusal` says why.
  std::optional<Scenario> scenario = {};
  std::string refusal = {};
  // A cell that is not picked is only shown where an earlier run has measured it.
  bool is_picked = true;

  // Returns "GROUP, NAME", followed on a fleet by the place.
  std::string title() const;
  SuiteRow untried_row() const;
};

// Returns what the command line's flags mean for a cell, on the machine that is to measure it.
using CellFlags = std::function<std::vector<Override>(const Cell&)>;

struct FleetFlags {
  // These replace the file's targets.
  Texts targets;
  Texts launcher;
  // This many cells run at a time. The default is one for each target.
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
void pick_cells(const Texts& texts, Suite& suite);

// Checks each cell as a scenario. A row that would be skipped is no mistake.
CheckResult check_suite(const Suite& suite, Progress& progress);
// Returns the suite's Record with every row untried.
Record describe_suite(const Suite& suite);

// Two processes that do the same work differ by this share or less, 19 times in 20.
inline constexpr double single_run_noise = 0.04;

// Gives the row the Record's figures, and the status `done`, `missed` or `invalid`.
void take_record(const Record& record, SuiteRow& row);
// Gives the row the status `skipped` if the model cannot be had or cannot run on this machine at
// all, and else `failed`.
void take_failure(const Error& error, SuiteRow& row);

}  // namespace headroom
