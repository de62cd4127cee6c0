#include "optimize/step.h"

#include "base/clock.h"
#include "base/installation.h"
#include "base/json_fields.h"
#include "base/output_files.h"
#include "base/resource/cache.h"
#include "base/resource/dependencies.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "hardware/software/python.h"
#include "optimize/native_compiler.h"
#include "record/serialize_optimization.h"

namespace headroom {
namespace {

constexpr const char* description_file = "step.json";
constexpr const char* dependencies_file = "dependencies.json";
constexpr const char* model_folder = "model";

struct Tool {
  // Each takes what the one before it wrote.
  std::vector<Command> commands;
  std::map<std::string, std::string> versions;
};

// The FP16 conversion stands alone, or follows the quantizer for the layers that it left out.
bool makes_fp16(const Step& step, const Target& target) {
  if (step.type->name != onnx_compiler || !step.takes_samples()) return false;
  const Text others = step.parameters.find<std::string>("unquantized_precision");
  return !step.calibrates() || (others ? others == "fp16" : target.device.is_cuda());
}

Tool find_tool(const Step& step, const Target& target, Progress& progress) {
  const OptimizerType& type = *step.type;
  if (!target.native && step.needs_device()) {
    throw MachineError("{} must run on the device that it compiles for, which is {}", type.name,
                       target.name);
  }
  if (type.environment.empty()) {
    return {{native_compiler_command(type.adapter, target.device)},
            native_compiler_versions(type.adapter, step.parameters, progress)};
  }
  Tool tool;
  const bool is_fp16 = makes_fp16(step, target);
  if (!is_fp16 || step.calibrates()) {
    const Python python =
        find_python(type.environment, step.parameters.find<std::string>("python"), progress);
    tool = {{python.with({"convert", type.adapter})}, python.versions};
  }
  if (is_fp16) {
    tool.commands.push_back(native_compiler_command(fp16_converter, Device()));
    tool.versions.merge(native_compiler_versions(fp16_converter, step.parameters, progress));
  }
  return tool;
}

Json inputs_json(const Examples& examples) {
  Json inputs = Json::array();
  for (size_t i = 0; i < examples.shapes.size(); ++i) {
    const TensorSpec& spec = examples.declared[i];
    std::vector<size_t> open;
    // Where a module declares nothing, only a batch is known to be free.
    for (size_t axis = 0; axis < examples.shapes[i].size(); ++axis) {
      if (spec.shape ? spec.shape->at(axis) < 0 : axis == 0) open.push_back(axis);
    }
    inputs.push_back({{"name", spec.name},
                      {"type", name_of(spec.type)},
                      {"shape", examples.shapes[i]},
                      {"dynamic_axes", open}});
  }
  return inputs;
}

std::string cache_key(const Step& step, const Tool& tool, const StepInput& input,
                      const Examples& examples, const Target& target) {
  Json parameters = step.parameters.json();
  for (const char* name : {"compiled_model_path", "model_framework", "cache", "python", "location"})
    parameters.erase(name);
  Json key = {step.type->name, tool.versions, adapters_hash(),       HEADROOM_VERSION,
              input.hash,      parameters,    inputs_json(examples), examples.identity};
  if (makes_fp16(step, target)) key.push_back(build_id());
  if (step.type->compiles) key.push_back({request_json(target), target.hardware});
  for (const std::string& library : step.parameters.find<Texts>("plugins").value_or(Texts()))
    key.push_back(fs::is_regular_file(library) ? sha256_of_file(library) : library);
  return short_hash(dump_json(key));
}

OptimizationStep call_command(const Step& step, Command command, const Json& request,
                              const fs::path& log, Progress& progress) {
  const fs::path scratch = request.at("scratch").get<std::string>();
  command.arguments.push_back(scratch / "request.json");
  write_atomically(scratch / "request.json", dump_json(request));
  const fs::path answer_file = scratch / "result.json";
  fs::remove(answer_file);
  const ChildExit exit = run_tool(command, log, step.type->name, progress);
  if (!fs::exists(answer_file))
    throw MachineError("{} {}{}", step.type->name, describe(exit), show_log_end(log, progress));
  const Json answer = parse_json(read_file(answer_file, 16 * mebibyte), answer_file.string());
  if (answer.contains("error")) {
    const auto code = static_cast<ExitCode>(answer.at("exit_code").get<int>());
    // The user's own mistake is told in full by the message.
    throw Error(code, fmt::format("{} failed: {}{}", step.type->name,
                                  trim(answer["error"].get<std::string>().substr(0, 600)),
                                  code == ExitCode::bad_input ? "" : show_log_end(log, progress)));
  }
  return answer.get<OptimizationStep>();
}

// The first command's answer describes the step, and later ones add their notes.
OptimizationStep call_tool(const Step& step, const Tool& tool, Json request, const fs::path& log,
                           Progress& progress) {
  const fs::path scratch = request.at("scratch").get<std::string>();
  const fs::path output = request.at("output").get<std::string>();
  fs::remove(log);
  const int64_t start_ns = now_ns();
  OptimizationStep result;
  for (size_t i = 0; i < tool.commands.size(); ++i) {
    const fs::path folder =
        i + 1 == tool.commands.size() ? output.parent_path() : scratch / std::to_string(i);
    make_folders(folder);
    request["output"] = folder / output.filename();
    const OptimizationStep part = call_command(step, tool.commands[i], request, log, progress);
    if (i == 0) {
      result = part;
    } else {
      result.notes.insert(result.notes.end(), part.notes.begin(), part.notes.end());
    }
    request["input"] = request["output"];
  }
  result.duration_s = to_seconds(now_ns() - start_ns);
  return result;
}

void copy_output(const fs::path& source, const fs::path& target, Progress& progress) {
  const Text kept = write_output(target, [&](const fs::path& draft) {
    std::error_code error;
    fs::copy_file(source, draft, error);
    if (error) throw file_error("write", target, error.value());
  });
  if (kept) progress.note(*kept);
}

}  // namespace

OptimizationStep run_step(const Step& step, const StepInput& input, const Examples& examples,
                          const Target& target, Progress& progress,
                          const std::function<void()>& before_converting) {
  const OptimizerType& type = *step.type;
  const Tool tool = find_tool(step, target, progress);
  const std::string key = cache_key(step, tool, input, examples, target);
  const fs::path entry = cache_folder() / "optimized" / key;
  const fs::path name = fs::path(model_folder) / ("model" + type.extension);
  bool cached = true;
  const auto is_there = [&] {
    return step.parameters.get<bool>("cache") && fs::exists(entry / description_file) &&
           fs::exists(entry / name) && dependencies_hold(entry / dependencies_file, input.file);
  };
  fill_cache(entry, progress, is_there, [&](const fs::path& work) {
    cached = false;
    if (before_converting) before_converting();
    fs::remove_all(work);
    const TemporaryFolder scratch(work.parent_path());
    const fs::path draft = scratch.path() / "entry";
    make_folders(draft / model_folder);
    const Json request = {
        {"input", input.file},
        {"input_format", input.format},
        {"output", draft / name},
        {"scratch", scratch.path()},
        {"parameters", step.parameters.json()},
        {"inputs", inputs_json(examples)},
        {"target", request_json(target)},
        {"calibration", examples.write ? Json(examples.write(scratch.path())) : Json::array()}};
    const fs::path log = cache_folder() / "logs" / (type.name + "-" + key + ".log");
    use_cached(log, progress);
    OptimizationStep made = call_tool(step, tool, request, log, progress);
    if (!fs::exists(draft / name)) throw MachineError("{} wrote no model", type.name);
    made.sha256 = sha256_of_file(draft / name);
    for (const fs::path& file : entries_of(draft / model_folder))
      made.size_bytes += static_cast<int64_t>(fs::file_size(file));
    save_dependencies(draft / dependencies_file, input.file, made.files_read);
    write_atomically(draft / description_file, dump_json(made));
    fs::remove_all(entry);
    fs::rename(draft, work);
  });

  auto result = parse_json(read_file(entry / description_file, 16 * mebibyte),
                           (entry / description_file).string())
                    .get<OptimizationStep>();
  std::tie(result.name, result.input_format, result.format, result.tools, result.cached) =
      std::tie(type.name, input.format, type.format, tool.versions, cached);
  result.path = entry / name;
  if (step.calibrates())
    std::tie(result.calibration, result.calibration_count) =
        std::tie(examples.origin, examples.count);
  return result;
}

void publish(const OptimizationStep& result, const fs::path& path, Progress& progress) {
  const fs::path target = fs::absolute(path);
  const fs::path model = result.path;
  for (const fs::path& file : entries_of(model.parent_path())) {
    if (file != model) copy_output(file, target.parent_path() / file.filename(), progress);
  }
  copy_output(model, target, progress);
  // `test` takes a compiled model only if it is newer than the original.
  fs::last_write_time(target, fs::file_time_type::clock::now());
}

}  // namespace headroom
