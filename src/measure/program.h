// Times a user's own program from its start to its end, with the device's telemetry.
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "headroom/cuda_plugin.h"
#include "record/record.h"

namespace headroom {

struct ProgramJob {
  Texts arguments;
  int64_t repeats = 1;
  Number timeout_s;
  Number media_s;
  // Runs it once more, with CUPTI injected.
  bool profile = false;
  // The program's standard output goes here.
  int output_fd = 1;
};

struct ProgramResult {
  // This is set if the measuring ended early. The record then holds what came before.
  std::optional<Error> failure;
  std::string trace;
};

// `record` has its context and device state. `gpu` is null if there is none to watch.
ProgramResult run_program(const ProgramJob& job, const HeadroomGpu* gpu, Record& record,
                          Progress& progress);

}  // namespace headroom
