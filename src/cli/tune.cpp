#include "app/tune/tune.h"

#include "cli/commands.h"
#include "cli/output.h"

namespace headroom {

ExitCode tune_command(const TuneOptions& options, Console& console) {
  const ScenarioFlags& flags = options.scenario;
  if (flags.subject.empty() && flags.preset.empty())
    throw InputError("name a model or a scenario, as in `headroom tune model.onnx`");
  const fs::path folder =
      options.folder(fresh_folder("tune-" + fs::path(flags.subject).stem().string()));
  ResultFiles files = options.result_files(folder);
  const fs::path winner = folder / "winner.yml";
  if (!folder.empty()) files.others[winner] = "";
  check_writable(files, {flags.subject});

  TuneRequest request = options.request;
  request.subject = flags.subject;
  const auto testbed = make_testbed(flags.testbed.address(), options.command, console);
  request.overrides = scenario_overrides(flags);
  const Tuned tuned = tune(request, options.command, *testbed, *testbed->trials());
  if (tuned.winner && !folder.empty()) {
    files.others[winner] = scenario_text(*tuned.winner);
    console.note("The winner, as a scenario: " + winner.string());
  }
  return deliver_outcome(tuned.outcome, options.json, files, console);
}

}  // namespace headroom
