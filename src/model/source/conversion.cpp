#include "model/source/conversion.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/resource/cache.h"
#include "base/resource/dependencies.h"
#include "base/resource/digest.h"
#include "hardware/software/pinned_packages.h"
#include "hardware/software/python.h"
#include "record/serialize.h"

namespace headroom {
namespace {

constexpr const char* description_file = "step.json";
constexpr const char* dependencies_file = "dependencies.json";
constexpr const char* model_folder = "model";

OptimizationStep call_command(const std::string& name, Command command, const Json& request,
                              const fs::path& log, Progress& progress) {
  const fs::path scratch = request.at("scratch").get<std::string>();
  command.arguments.push_back(scratch / "request.json");
  write_atomically(scratch / "request.json", dump_json(request));
  const fs::path answer_file = scratch / "result.json";
  fs::remove(answer_file);
  const ChildExit exit = run_tool(command, log, name, progress);
  if (!fs::exists(answer_file))
    throw MachineError("{} {}{}", name, describe(exit), show_log_end(log, progress));
  const Json answer = load_json(answer_file);
  if (answer.contains("error")) {
    const auto code = static_cast<ExitCode>(answer.at("exit_code").get<int>());
    // The user's own mistake is told in full by the message.
    throw Error(code, fmt::format("{} failed: {}{}", name,
                                  trim(answer["error"].get<std::string>().substr(0, 600)),
                                  code == ExitCode::bad_input ? "" : show_log_end(log, progress)));
  }
  return answer.get<OptimizationStep>();
}

// The command that made the lowest precision describes the step, and the others add their notes.
OptimizationStep call_commands(const Conversion& conversion, Json request, const fs::path& log,
                               Progress& progress) {
  const fs::path scratch = request.at("scratch").get<std::string>();
  const fs::path output = request.at("output").get<std::string>();
  fs::remove(log);
  const int64_t start_ns = now_ns();
  OptimizationStep result;
  for (size_t i = 0; i < conversion.commands.size(); ++i) {
    const fs::path folder =
        i + 1 == conversion.commands.size() ? output.parent_path() : scratch / std::to_string(i);
    make_folders(folder);
    request["output"] = folder / output.filename();
    OptimizationStep part =
        call_command(conversion.name, conversion.commands[i], request, log, progress);
    append(result.notes, part.notes);
    append(result.unhonoured, part.unhonoured);
    if (!result.precision || (result.precision == "float16" && part.precision)) {
      std::tie(part.notes, part.unhonoured) = std::tie(result.notes, result.unhonoured);
      result = part;
    }
    request["input"] = request["output"];
  }
  result.duration_s = to_seconds(now_ns() - start_ns);
  return result;
}

}  // namespace

fs::path simulation_of(const fs::path& result) {
  return result.parent_path().parent_path() / "simulation.onnx";
}

OptimizationStep convert_model(const Conversion& conversion, const FetchedModel& input,
                               Progress& progress, const std::function<void()>& before_converting) {
  const std::string key =
      short_hash(dump_json({conversion.name, conversion.versions, adapters_hash(), HEADROOM_VERSION,
                            input.hash(), conversion.identity}));
  const fs::path entry = cache_folder() / "optimized" / key;
  const fs::path name = fs::path(model_folder) / ("model" + conversion.extension);
  bool cached = true;
  const auto is_there = [&] {
    return conversion.reads_cache && fs::exists(entry / description_file) &&
           fs::exists(entry / name) && dependencies_hold(entry / dependencies_file, input.file);
  };
  const auto make = [&](const fs::path& draft) {
    cached = false;
    if (before_converting) before_converting();
    const fs::path scratch = draft.parent_path();
    make_folders(draft / model_folder);
    Json request = {{"input", input.file},    {"input_format", input.info.format},
                    {"output", draft / name}, {"simulation", simulation_of(draft / name)},
                    {"scratch", scratch},     {"calibration", Json::array()}};
    request.update(conversion.request);
    if (conversion.write_samples) request["calibration"] = conversion.write_samples(scratch);
    const fs::path log = cache_folder() / "logs" / (conversion.name + "-" + key + ".log");
    use_cached(log, progress);
    OptimizationStep made = call_commands(conversion, request, log, progress);
    if (!fs::exists(draft / name)) throw MachineError("{} wrote no model", conversion.name);
    made.sha256 = sha256_of_file(draft / name);
    for (const fs::path& file : entries_of(draft / model_folder))
      made.size_bytes += static_cast<int64_t>(fs::file_size(file));
    save_dependencies(draft / dependencies_file, input.file, made.files_read);
    write_atomically(draft / description_file, dump_json(made));
  };
  fill_cache_folder(entry, progress, make, is_there);

  auto result = load_json(entry / description_file).get<OptimizationStep>();
  std::tie(result.name, result.input_format, result.tools, result.cached) =
      std::tie(conversion.name, input.info.format, conversion.versions, cached);
  result.path = entry / name;
  return result;
}

fs::path export_in_python(const Exporter& exporter, const FetchedModel& input,
                          const Json& parameters, Progress& progress) {
  const Python python = find_python(exporter.environment, exporter.python, progress);
  const Json request = {{"parameters", parameters},
                        {"inputs", Json::array()},
                        {"target", {{"device", "cpu"}, {"architecture", ""}, {"native", true}}}};
  const Command command = python.with({"convert", exporter.adapter});
  return convert_model(
             {exporter.name, {command}, python.versions, exporter.extension, request, parameters},
             input, progress)
      .path;
}

}  // namespace headroom
