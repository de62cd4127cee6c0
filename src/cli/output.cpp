#include "cli/output.h"

#include <fmt/chrono.h>

#include "analysis/explain/findings.h"
#include "base/text.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "report/page.h"

namespace headroom {
namespace {

// If the disk has filled up since the run began, the Record is saved wherever there is room.
void save(const Record& record, const ResultFiles& files, Console& console,
          std::string_view trace) {
  try {
    write_results(record, files, console, trace);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    if (files.json.empty()) throw Error(error);
    const ResultFiles rescue{.json = fs::temp_directory_path() /
                                     fresh_folder(record.name).filename().concat(".json")};
    try {
      write_results(record, rescue, console);
    } catch (const std::exception&) {
      throw Error(error);
    }
    throw Error(error.code(),
                fmt::format("{}; the result is saved as {}", error.what(), rescue.json.string()));
  }
  if (!files.html.empty()) console.note("Report: " + files.html.string());
  if (!files.trace.empty()) console.note("Trace, for ui.perfetto.dev: " + files.trace.string());
  if (!files.json.empty()) console.note("Result: " + files.json.string());
}

}  // namespace

fs::path fresh_folder(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  return fs::path("headroom-results") /
         fmt::format("{}-{:%Y%m%d-%H%M%S}", name.substr(0, 60), *localtime_r(&now, &local));
}

FileSet files_named_by(const Texts& arguments) {
  FileSet files;
  for (const std::string& argument : arguments) files.insert(result_file(argument));
  return files;
}

void deliver(const Record& record, bool json, const ResultFiles& files, Console& console,
             std::string_view trace) {
  try {
    console.print(json ? record_text(record) : render_summary(make_page(record)) + '\n');
  } catch (const Error&) {
    save(record, files, console, trace);
    throw;
  }
  save(record, files, console, trace);
}

ExitCode deliver_outcome(const Outcome& outcome, bool json, ResultFiles files, Console& console) {
  if (outcome.trace.empty()) files.trace.clear();
  deliver(outcome.record, json, files, console, outcome.trace);
  if (outcome.failure) throw Error(*outcome.failure);
  if (const Text errors = why_invalid(outcome.record))
    throw Error(ExitCode::limit_missed, "the result is invalid. " + *errors);
  if (const Text missed = why_missed(outcome.record)) throw Error(ExitCode::limit_missed, *missed);
  return ExitCode::done;
}

}  // namespace headroom
