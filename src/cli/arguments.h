// Every command's flags, declared once for parsing, help, the man page and completions.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace headroom {

struct AllOptions {
  RunOptions run;
  ProbeOptions probe;
  DoctorOptions doctor;
  ExplainOptions explain;
  CompareCommandOptions compare;
  TuneOptions tune;
  FlowOptions flow;
  CamerasOptions cameras;
  ListOptions list;
  PlatformsOptions platforms;
  CacheOptions cache;
};

// Declares the commands, so that parsing with `app` fills in `options`.
void declare_arguments(CLI::App& app, AllOptions& options);

// Packages install these two beside the command.
std::string man_page();
// Returns the completion script for bash, zsh or fish.
std::string completions_for(const std::string& shell);

}  // namespace headroom
