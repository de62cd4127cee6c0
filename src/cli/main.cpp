// Picks the command, and turns every failure into one line and an exit code.
#include <CLI/CLI.hpp>
#include <csignal>

#include "app/remote/testbed.h"
#include "base/installation.h"
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/secrets.h"
#include "base/sudo.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "flow/engine/engine.h"
#include "flow/engine/mps.h"
#include "flow/engine/worker.h"
#include "flow/nodes/plugin_host.h"
#include "hardware/probe/probe_process.h"
#include "measure/job.h"
#include "optimize/native_compiler.h"
#include "tasks/text_to_speech/espeak.h"

namespace headroom {
namespace {

// Returns what follows `marker`, and takes both out.
std::optional<Texts> take_after(const std::string& marker, Texts& arguments) {
  const auto found = std::ranges::find(arguments, marker);
  if (found == arguments.end()) return {};
  Texts rest(found + 1, arguments.end());
  arguments.erase(found, arguments.end());
  return rest;
}

// Stages chain, as in `optimize test report`. All but the first are taken out here.
void read_stages(Texts& arguments, RunOptions& options) {
  const std::map<std::string, bool*> stages = {
      {"optimize", &options.optimize}, {"test", &options.test}, {"report", &options.report}};
  size_t count = 0;
  while (count < arguments.size() && stages.contains(arguments[count]))
    *stages.at(arguments[count++]) = true;
  if (count > 1)
    arguments.erase(arguments.begin() + 1, arguments.begin() + static_cast<ptrdiff_t>(count));
  if (count == 0) options.optimize = options.test = options.report = true;
}

ExitCode dispatch(Texts arguments, Console& console) {
  Texts command = {"headroom"};
  append(command, redact_command(arguments));
  AllOptions options;
  auto& [run, probe, doctor, explain, compare, tune, flow, cameras, list, platforms, cache] =
      options;
  for (CommonOptions* each : std::initializer_list<CommonOptions*>{&run, &probe, &doctor, &explain,
                                                                   &compare, &tune, &flow})
    each->command = command;
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (first == build_plugins_argument)
    return build_plugins_command({arguments.begin() + 1, arguments.end()}, console);
  if (const auto program = first == "run" ? take_after("--", arguments) : std::nullopt) {
    run.program = *program;
    if (run.program.empty())
      throw InputError("name a program after --, as in `headroom run -- ./app`");
  }
  if (first == "flow") flow.ros_arguments = take_after("--ros-args", arguments).value_or(Texts());
  read_stages(arguments, run);

  CLI::App app;
  declare_arguments(app, options);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::done;
  } catch (const CLI::ParseError& error) {
    throw InputError("{} (see --help)", error.what());
  }
  if (app.get_subcommands().empty())
    throw InputError("name a command, as in `headroom run model.onnx` (see --help)");
  const CLI::App& chosen = *app.get_subcommands()[0];
  const std::string& name = chosen.get_name();
  if (!run.program.empty() && has_server(run.scenario.subject, run.scenario.overrides()))
    run.scenario.server["command"] = std::exchange(run.program, {});
  if (!run.program.empty()) return program_command(run, console);
  if (!run.annotations.empty() ||
      (name == "report" && !run.test && chosen.count("--predictions") > 0))
    return predictions_command(run, console);
  if (name == "explain") return explain_command(explain, console);
  if (name == "compare") return compare_command(compare, console);
  if (name == "tune") return tune_command(tune, console);
  if (name == "flow") return flow_command(flow, console);
  if (name == "cameras") return cameras_command(cameras, console);
  if (name == "probe") return probe_command(probe, console);
  if (name == "doctor") return doctor_command(doctor, console);
  if (name == "check") return check_command(run.scenario, run.json, console);
  if (name == "cache") return cache_command(cache, console);
  if (name == "list") return list_command(list, console);
  if (name == "platforms") return platforms_command(platforms, console);
  return run_command(run, console);
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) {
  using namespace headroom;
  if (argc > 2 && std::string_view(argv[1]) == as_sudo_user_argument) run_as_sudo_user(argv + 2);
  const FilesOfSudoUser ownership;
  if (argc == 2 && std::string_view(argv[1]) == worker_argument) run_worker();
  if (argc == 3 && std::string_view(argv[1]) == probe_worker_argument)
    run_probe_worker(std::stoi(argv[2]));
  if (argc == 5 && std::string_view(argv[1]) == compiler_worker_argument)
    run_compiler_worker(argv[2], argv[3], argv[4]);
  if (argc == 2 && std::string_view(argv[1]) == flow::engine_argument) flow::run_engine();
  if (argc == 3 && std::string_view(argv[1]) == flow::plugin_host_argument)
    flow::run_plugin_host(argv[2]);
  if (argc == 3 && std::string_view(argv[1]) == flow::model_worker_argument)
    flow::run_model_worker();
  if (argc == 3 && std::string_view(argv[1]) == flow::mps_keeper_argument)
    return flow::run_mps_keeper(argv[2]);
  if (argc == 4 && std::string_view(argv[1]) == espeak_argument)
    return serve_espeak(argv[2], argv[3]);
  if (argc == 3 && std::string_view(argv[1]) == agent_argument) run_agent(std::stod(argv[2]));
  if (argc == 2 && std::string_view(argv[1]) == "--build-id")
    return std::puts(std::string(build_id()).c_str()) < 0 ? 1 : 0;
  catch_interrupts();
  Console console;
  try {
    const ExitCode code = dispatch({argv + 1, argv + argc}, console);
    if (code != ExitCode::done) revalidate_downloads_later();
    return static_cast<int>(code);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    if (error.code() != ExitCode::interrupted) revalidate_downloads_later();
    console.note(fmt::format("headroom: {}", error.what()));
    return error.code() == ExitCode::interrupted ? 128 + interrupting_signal()
                                                 : static_cast<int>(error.code());
  }
}
