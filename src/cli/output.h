// Where a Record goes, for every command that makes one.
#pragma once

#include "app/run/run.h"
#include "cli/console.h"
#include "report/result_files.h"

namespace headroom {

// A new name in headroom-results/.
fs::path fresh_folder(std::string name);

// Returns the files that these arguments name, where a folder stands for the result in it.
FileSet files_named_by(const std::vector<std::string>& arguments);

// Prints the Record or its summary, and writes the files. Each is tried even if the other fails, so
// that one of them keeps the result.
void deliver(const Record& record, bool json, const ResultFiles& files, Console& console,
             std::string_view trace = {});

// Delivers its Record, and then throws its failure, its errors, or a limit that was missed.
ExitCode deliver_outcome(const Outcome& outcome, bool json, ResultFiles files, Console& console);

}  // namespace headroom
