// A suite's file has groups of rows, each a scenario with some parameters changed, and where they
// run.
#pragma once

#include "app/scenario/scenario.h"

namespace headroom {

struct RowSource {
  std::string group;
  std::string name;
  // This is "file:line".
  std::string where;
  // This names a scenario or a model. It is empty if the preset names the model.
  std::string subject;
  std::string preset;
  // These are the suite's, the group's and the row's, in that order.
  std::vector<Override> overrides;
  // These settings have a list of values each. The row stands for all their combinations.
  std::vector<Node> matrix;
  // The values of this combination start at this place among the overrides.
  size_t first_axis = 0;
  // This names the row of the same group that this one's gains are measured against.
  Text reference = {};
};

struct SuiteTarget {
  std::string host;
  Texts modes = {};
  std::vector<Override> overrides = {};
};

struct SuiteFile {
  std::string name;
  std::vector<RowSource> rows;
  std::vector<SuiteTarget> targets;
  // These power modes are for a target that names none of its own.
  Texts modes;
};

bool is_suite_file(const std::string& subject);
SuiteFile read_suite_file(const std::string& file);

}  // namespace headroom
