// Each row's Record and report in a folder of its own, so that a later run can take them over.
#pragma once

#include "suite/suite.h"

namespace headroom {

// "DINOv2 base+" becomes "dinov2-base+".
std::string folder_name(const std::string& title);

class RowStore {
 public:
  // The cell has a scenario.
  RowStore(fs::path folder, const Cell& cell, Site& site)
      : folder_(std::move(folder)), cell_(cell), site_(site) {}

  // A whole result of the same scenario, on the same local files and the same machine.
  std::optional<Record> recall() const;
  void save(const Outcome& outcome) const;

 private:
  Text identity_of_target() const;

  fs::path folder_;
  const Cell& cell_;
  Site& site_;
};

}  // namespace headroom
