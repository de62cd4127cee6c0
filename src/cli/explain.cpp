#include "app/explain/explain.h"

#include <unistd.h>

#include "app/run/analysis.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "record/requirement.h"

namespace headroom {

ExitCode explain_command(const ExplainOptions& options, Console& console) {
  ExplainRequest request{
      options.files, {.batch = options.batch, .limits = options.limits}, options.run};
  if (request.files.empty()) {
    if (isatty(STDIN_FILENO) != 0)
      throw InputError("name a log, a result or an ONNX model, or pipe one in");
    request.files = {"-"};
  }
  EstimateRequest& estimate = request.estimate;
  for (const auto& [given, names] : {std::pair(&options.platforms, &estimate.platforms),
                                     {&options.modes, &estimate.modes},
                                     {&options.precisions, &estimate.precisions}}) {
    for (const std::string& word : *given) {
      for (const std::string& name : split(word, ','))
        names->push_back(given == &options.precisions ? lower(name) : name);
    }
  }
  ScenarioFlags flags;
  flags.benchmark["shape"] = options.shapes;
  for (const Override& shape : flags.overrides())
    estimate.shapes[shape.path.at(1)] = shape.value.text;

  const ResultFiles files = options.result_files();
  check_writable(files, files_named_by(request.files));
  Record record = explain_files(request, Catalog(options.platform_paths()), console);
  stamp(options.command, record);
  deliver(record, options.json, files, console);
  if (const Text missed = options.limits.empty() ? Text() : why_missed(record)) {
    throw Error(ExitCode::limit_missed,
                record.kind == "estimate" ? "no board is sure to meet the limits" : *missed);
  }
  return ExitCode::done;
}

}  // namespace headroom
