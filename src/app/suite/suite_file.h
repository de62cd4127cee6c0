// A suite's file: groups of rows, each a scenario with some parameters changed, and where they run.
#pragma once

#include "app/scenario/scenario.h"

namespace headroom {

struct RowSource {
  std::string group;
  std::string name;
  // "file:line"
  std::string where;
  // A scenario or a model. Empty if the preset names the model.
  std::string subject;
  std::string preset;
  // The suite's, the group's and the row's, in that order.
  std::vector<Override> overrides;
  // Settings with a list of values each. The row stands for all their combinations.
  std::vector<Node> matrix;
  // Where the values of this combination start among the overrides.
  size_t first_axis = 0;
};

struct SuiteTarget {
  std::string host;
  std::vector<std::string> modes = {};
  std::vector<Override> overrides = {};
};

struct SuiteFile {
  std::string name;
  std::vector<RowSource> rows;
  std::vector<SuiteTarget> targets;
  // For a target that names none of its own.
  std::vector<std::string> modes;
};

bool is_suite_file(const std::string& subject);
SuiteFile read_suite_file(const std::string& file);

}  // namespace headroom
