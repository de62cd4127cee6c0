// Where a Record goes, for every command that makes one.
#pragma once

#include "app/run/run.h"
#include "cli/console.h"
#include "report/result_files.h"

namespace headroom {

// Returns a dated folder in headroom-results/, which it does not create.
fs::path fresh_folder(std::string name);

// Returns the files that these arguments name, where a folder stands for the result in it.
FileSet files_named_by(const Texts& arguments);

// Prints the Record or its summary, and writes the files. Each is tried even if the other fails, so
// that one of them keeps the result.
void deliver(const Record& record, bool json, const ResultFiles& files, Console& console,
             std::string_view trace = {});

// Delivers the outcome's Record, and then throws if the run failed, is invalid or missed a limit.
ExitCode deliver_outcome(const Outcome& outcome, bool json, ResultFiles files, Console& console);

}  // namespace headroom
