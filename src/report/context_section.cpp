// Everything that someone needs to repeat the measurement, or to see why theirs differs.
#include "base/tensor.h"
#include "report/sections.h"

namespace headroom {
namespace {

std::string describe(const std::vector<TensorInfo>& tensors) {
  Texts parts;
  parts.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors)
    parts.push_back(fmt::format("{} {} {}", tensor.name, to_string(tensor.shape), tensor.type));
  return join(parts, "; ");
}

std::string describe(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "on" : "off";
  if (!value.is_object()) return value.is_string() ? value.get<std::string>() : dump_json(value);
  Texts parts;
  for (const auto& item : value.items()) parts.push_back(item.key() + " " + describe(item.value()));
  return join(parts);
}

// Quoted as a shell needs it, so that it can be pasted.
std::string command_line(const Texts& arguments) {
  constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyz0123456789_-./:=,+@%";
  Texts quoted;
  for (const std::string& argument : arguments) {
    const bool plain =
        !argument.empty() && lower(argument).find_first_not_of(safe) == std::string::npos;
    quoted.push_back(plain ? argument : "'" + join(split(argument, '\''), R"('\'')") + "'");
  }
  return join(quoted, " ");
}

void add_model(Facts& facts, const ModelInfo& model) {
  std::string size = model.format;
  if (model.size_bytes > 0) size += ", " + format_bytes(model.size_bytes);
  if (model.random_weights) size += model.stand_in ? ", a stand-in" : ", random weights";
  if (model.parameter_count)
    size += fmt::format(", {} parameters", format_count(*model.parameter_count));
  facts.add("Model", fmt::format("{} ({})", model.source, size));
  facts.add("SHA-256", model.sha256);
  facts.add("Licence", model.licence);
  for (const auto& [name, source] : model.graphs) facts.add("The " + spaced(name), source);
  facts.add("Inputs", describe(model.inputs));
  facts.add("Outputs", describe(model.outputs));
  facts.add("Timed on", model.input_source);
}

void add_runtime(Facts& facts, const RuntimeInfo& runtime, bool knows_of_graphs) {
  facts.add("Runtime", fmt::format("{} {}, on {}", runtime.name, runtime.version, runtime.device));
  facts.add("Precision", runtime.precision);
  if (runtime.device != "cpu") {
    facts.add("TF32", runtime.tf32 ? describe(*runtime.tf32) : unknown_text);
    if (knows_of_graphs) facts.add("CUDA graph", describe(runtime.cuda_graph));
  }
  if (runtime.threads) facts.add("CPU threads", std::to_string(*runtime.threads));
  for (const auto& item : runtime.settings.items()) {
    std::string name = spaced(item.key());
    if (!name.empty())
      name[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
    facts.add(item.key() == "io_binding" ? "I/O binding" : name, describe(item.value()));
  }
}

void add_machine(Facts& facts, const Context& context) {
  if (const auto& gpu = context.gpu) {
    // A log may tell only some of this.
    std::string text =
        gpu->name + (gpu->sm_count > 0 ? fmt::format(", {} SMs", gpu->sm_count) : "");
    if (!gpu->compute_capability.empty())
      text += fmt::format(", compute capability {}, {}", gpu->compute_capability,
                          format_megabytes(gpu->memory_mb));
    facts.add("GPU", text);
    if (!gpu->cuda_version.empty())
      facts.add("Driver", fmt::format("{}, for CUDA {}", gpu->driver_version.value_or(unknown_text),
                                      gpu->cuda_version));
    facts.add("Power limit", or_blank(format_quantity(gpu->power_limit_w, "W")));
  }
  facts.add("Target", context.target);
  facts.add("Board", context.board);
  facts.add("Jetson Linux", context.l4t_version);
  facts.add("Power mode", context.power_mode);
  if (context.cpu_count)
    facts.add("CPU", fmt::format("{}, {} logical cores",
                                 context.cpu.value_or(context.architecture.value_or(unknown_text)),
                                 context.cpu_count.value_or(1)));
  facts.add("CPU governor", context.cpu_governor);
  facts.add("Memory", or_blank(format_megabytes(context.memory_mb)));
  if (context.os || context.kernel)
    facts.add("System", fmt::format("{}, Linux {}, {}", context.os.value_or(unknown_text),
                                    context.kernel.value_or(unknown_text),
                                    context.architecture.value_or(unknown_text)));
  facts.add("Command", command_line(context.command));
}

}  // namespace

Section context_section(const Record& record) {
  Facts facts;
  if (record.model) add_model(facts, *record.model);
  // A flow has a runtime for each model, in its table of nodes.
  if (record.runtime && !record.flow)
    add_runtime(facts, *record.runtime, record.kind != "import" || record.request);
  if (record.request) facts.add("The tool's command", record.request->command);
  if (record.platform)
    facts.add("Platform",
              fmt::format("{} ({})", record.platform->display_name, record.platform->name));
  if (const auto& ceiling = record.ceiling) {
    Texts parts;
    for (const auto& [precision, tops] : ceiling->tops)
      parts.push_back(fmt::format("{} {} TOPS", spaced(precision), format_number(tops)));
    if (ceiling->bandwidth_gb_per_s)
      parts.push_back("memory " + format_quantity(ceiling->bandwidth_gb_per_s, "GB/s"));
    facts.add("Measured ceiling",
              fmt::format("{} (probed at {})", join(parts), ceiling->probed_at));
  }
  if (record.context) add_machine(facts, *record.context);
  Section section{"Context", {}};
  section.add(facts);
  if (!record.scenario.is_null())
    section.add(Code{"The scenario, with every default", dump_json(record.scenario, 2)});
  return section;
}

}  // namespace headroom
