#include "tasks/text_generation/gguf_quantizer.h"

#include <dlfcn.h>
#include <link.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/file_stamp.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/tool.h"
#include "hardware/software/plugin_builder.h"
#include "model/formats.h"

namespace headroom {
namespace {

// More text than this many windows no longer changes the matrix much.
constexpr int most_windows = 64;
// llama-imatrix wants two windows, so a text under this size gets short ones.
constexpr size_t short_text_bytes = 8192;

const std::map<std::string, std::string>& aliases() {
  static const std::map<std::string, std::string> types = {
      {"fp32", "f32"}, {"fp16", "f16"}, {"int8", "q8_0"}, {"int4", "q4_k_m"}};
  return types;
}

// Returns the folders in which the plug-in looks for libllama.
std::vector<fs::path> library_folders(const std::string& named, Progress& progress) {
  if (const fs::path path = named.empty() ? environment("HEADROOM_LLAMA").value_or("") : named;
      !path.empty())
    return {fs::absolute(fs::is_directory(path) ? path : path.parent_path())};
  void* plugin = dlopen(provide_plugin("llama", progress).c_str(), RTLD_LAZY | RTLD_LOCAL);
  Dl_serinfo sizes{};
  if (plugin == nullptr || dlinfo(plugin, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> buffer((sizes.dls_size / sizeof sizes) + 1, sizes);
  if (dlinfo(plugin, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  return collect(std::span(static_cast<const Dl_serpath*>(buffer[0].dls_serpath), sizes.dls_cnt),
                 [](const Dl_serpath& one) { return fs::path(one.dls_name); });
}

// A build of llama.cpp has its programs beside its libraries, and an installation in ../bin.
fs::path find_program(const std::string& name, const std::string& library, Progress& progress) {
  for (const fs::path& folder : library_folders(library, progress)) {
    for (const fs::path& file : {folder / name, folder / "../bin" / name}) {
      if (folder.is_absolute() && fs::is_regular_file(file)) return file.lexically_normal();
    }
  }
  throw MachineError(
      "{} is not beside libllama.so; build llama.cpp with its tools, as "
      "docs/guides/families/llm.md shows",
      name);
}

// `arguments_for` is given the file that the program is to write.
fs::path run_cached(const fs::path& program, const Json& identity,
                    const std::function<Texts(const fs::path&)>& arguments_for,
                    Progress& progress) {
  const std::string name = program.filename();
  const std::string key = short_hash(dump_json({name, stamp_of(program), identity}));
  const fs::path folder = cache_folder() / "optimized" / key;
  fill_cache_folder(folder, progress, [&](const fs::path& draft) {
    const fs::path log = cache_folder() / "logs" / (name + "-" + key + ".log");
    use_cached(log, progress);
    fs::remove(log);
    Command command{{program}};
    append(command.arguments, arguments_for(draft / "model.gguf"));
    const ChildExit exit = run_tool(command, log, name, progress);
    if (!exit.succeeded() || !fs::exists(draft / "model.gguf"))
      throw MachineError("{} {}{}", name, describe(exit), show_log_end(log, progress));
  });
  return folder / "model.gguf";
}

fs::path measure_importance(const FetchedModel& model, const QuantizeRequest& request,
                            Progress& progress) {
  const auto arguments_for = [&](const fs::path& output) -> Texts {
    const fs::path text = output.parent_path().parent_path() / "text";
    write_atomically(text, request.text);
    return {"-m",       model.file,
            "-f",       text,
            "-o",       output,
            "--no-ppl", "--no-escape",
            "-c",       request.text.size() < short_text_bytes ? "64" : "512",
            "--chunks", std::to_string(most_windows),
            "-ngl",     request.on_gpu ? "999" : "0"};
  };
  return run_cached(find_program("llama-imatrix", request.library, progress),
                    {model.hash(), sha256(request.text)}, arguments_for, progress);
}

}  // namespace

Texts weight_types() {
  Texts types = words(
      "f32 f16 bf16 q8_0 q6_k q5_k_m q5_k_s q5_1 q5_0 q4_k_m q4_k_s q4_1 q4_0 iq4_nl iq4_xs "
      "mxfp4_moe q3_k_l q3_k_m q3_k_s iq3_m iq3_s iq3_xs iq3_xxs q2_k q2_k_s iq2_m iq2_s iq2_xs "
      "iq2_xxs tq2_0 tq1_0 iq1_m iq1_s");
  for (const auto& [alias, type] : aliases()) types.push_back(alias);
  return types;
}

std::string llama_type_of(const std::string& weight_type) {
  return aliases().contains(weight_type) ? aliases().at(weight_type) : weight_type;
}

bool takes_importance(const std::string& llama_type) {
  return !contains(Texts{"f32", "f16", "bf16", "q8_0"}, llama_type);
}

OptimizationStep quantize_gguf(const FetchedModel& model, const QuantizeRequest& request,
                               Progress& progress) {
  const fs::path program = find_program("llama-quantize", request.library, progress);
  const int64_t start_ns = now_ns();
  OptimizationStep step{.name = program.filename(), .input_format = gguf_format, .cached = true};
  Texts arguments;
  if (!request.text.empty()) {
    arguments = {"--imatrix", measure_importance(model, request, progress)};
    step.notes = {fmt::format("The importance matrix is of {}.", request.text_origin)};
  } else if (takes_importance(request.type)) {
    step.notes = {"It has no importance matrix, since no text was named. --dataset names one."};
    progress.note(step.notes[0]);
  }
  const auto arguments_for = [&](const fs::path& output) {
    step.cached = false;
    append(arguments, Texts{model.file, output, request.type});
    return arguments;
  };
  step.path = run_cached(program, {model.hash(), request.type, sha256(request.text)}, arguments_for,
                         progress);
  step.duration_s = to_seconds(now_ns() - start_ns);
  return step;
}

}  // namespace headroom
