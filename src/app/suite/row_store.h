// Keeps each row's Record and report in a folder of its own, so that an interrupted suite can
// resume.
#pragma once

#include "app/run/identity.h"
#include "app/suite/suite.h"

namespace headroom {

// Turns a title such as "My model+" into "my-model+".
std::string folder_name(const std::string& title);

// Tells the row in this folder that its suite has finished, so that the next run measures it again.
void mark_finished(const fs::path& folder);

// Lets only a run in the next hours take the row over. One target's outage must not make the
// others' results stand for another night.
void mark_expiring(const fs::path& folder);

class RowStore {
 public:
  // The cell must have a scenario.
  RowStore(fs::path folder, const Cell& cell, Testbed& testbed)
      : folder_(std::move(folder)), cell_(cell), testbed_(testbed) {}

  // Returns a whole result of the same scenario, on the same files, software and machine. For a
  // row that is to be measured, it must be of a run that never finished.
  std::optional<Record> recall() const;
  // Measures the row with `measure`, and keeps the result.
  Outcome keep(const std::function<Outcome()>& measure) const;

 private:
  Text identity_of_machine(const Record& record) const;

  fs::path folder_;
  const Cell& cell_;
  Testbed& testbed_;
};

}  // namespace headroom
