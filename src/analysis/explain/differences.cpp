#include <fmt/format.h>

#include "analysis/explain/compare.h"
#include "base/tensor.h"
#include "base/text.h"
#include "record/units.h"

namespace headroom {
namespace {

// In the order in which they are shown.
class Settings {
 public:
  explicit Settings(const Record& record) {
    if (record.model) add_model(*record.model);
    if (record.runtime) add_runtime(*record.runtime, record.kind != "import" || record.request);
    if (const auto& timing = record.timing) {
      add("Batch", std::to_string(timing->batch));
      add("Streams", std::to_string(timing->streams));
      add("Rate", timing->rate_hz ? format_quantity(timing->rate_hz, "Hz") : "back to back");
      add("Timed", timing->scope);
    }
    if (const auto& quality = record.quality) {
      add("Scored samples", std::to_string(quality->count));
      add("Preprocessing", quality->preprocessing);
      add("Scoring", quality->method);
    }
    if (record.program) add("Program", join(record.program->arguments, " "));
    if (record.request) add("Command", record.request->command);
    if (!record.llm.empty()) add("Model", record.llm[0].model);
    if (record.platform) add("Platform", record.platform->display_name);
    if (record.context) add_machine(*record.context, record.kind != "import");
    if (record.device_state) add_state(*record.device_state);
  }

  std::vector<std::pair<std::string, std::string>> entries;

 private:
  void add(const std::string& name, const Text& value) {
    if (value && !value->empty()) entries.emplace_back(name, *value);
  }

  void add_model(const ModelInfo& model) {
    add("Model", model.source);
    add("Model's SHA-256", model.sha256.substr(0, 12));
    add("Weights", model.stand_in ? "a stand-in's" : model.random_weights ? "random" : "its own");
    Texts shapes;
    for (const TensorInfo& input : model.inputs)
      shapes.push_back(to_string(input.shape) + " " + input.type);
    add("Inputs", join(shapes));
  }

  void add_runtime(const RuntimeInfo& runtime, bool knows_of_graphs) {
    add("Runtime", std::string(trim(runtime.name + " " + runtime.version)));
    add("Device", runtime.device);
    add("Precision", runtime.precision);
    if (knows_of_graphs) add("CUDA graph", runtime.cuda_graph ? "on" : "off");
    if (runtime.tf32) add("TF32", *runtime.tf32 ? "on" : "off");
    if (runtime.threads) add("CPU threads", std::to_string(*runtime.threads));
    for (const auto& item : runtime.settings.items()) {
      if (item.key() != "library")
        add(item.key(),
            item.value().is_string() ? item.value().get<std::string>() : dump_json(item.value()));
    }
  }

  void add_machine(const Context& context, bool measured_by_us) {
    add("Board", context.board);
    add("Jetson Linux", context.l4t_version);
    add("Power mode", context.power_mode);
    if (const auto& gpu = context.gpu) {
      add("GPU", gpu->name);
      if (gpu->sm_count > 0) add("SMs", std::to_string(gpu->sm_count));
      add("Driver", gpu->driver_version);
      if (gpu->power_limit_w) add("Power limit", format_quantity(gpu->power_limit_w, "W"));
    }
    add("CPU", context.cpu);
    if (context.cpu_count) add("CPU cores", std::to_string(*context.cpu_count));
    add("CPU governor", context.cpu_governor);
    add("System", context.os);
    add("Kernel", context.kernel);
    if (measured_by_us) add("Headroom", context.headroom_version);
  }

  void add_state(const DeviceState& state) {
    for (const Software& part : state.software) add(part.name, part.version);
    for (const ClockState& clock : state.clocks) {
      if (clock.min_mhz && clock.max_mhz &&
          (clock.name == "gpu" || clock.name == "cpu0" || clock.name == "memory"))
        add("Clock of " + clock.name, fmt::format("{} to {}", format_number(clock.min_mhz),
                                                  format_quantity(clock.max_mhz, "MHz")));
    }
  }
};

}  // namespace

std::vector<Difference> context_differences(const Record& a, const Record& b) {
  const Settings first_side(a);
  const Settings second(b);
  const std::map<std::string, std::string> of_b(second.entries.begin(), second.entries.end());
  std::vector<Difference> differences;
  for (const auto& [name, value] : first_side.entries) {
    if (const auto* other = find_value(of_b, name); other != nullptr && *other != value)
      differences.push_back({name, value, *other});
  }
  // These are measured, so they never agree exactly.
  if (a.telemetry && b.telemetry) {
    for (const auto& [name, field] : {std::pair("GPU clock", &TelemetrySummary::gpu_clock_mhz),
                                      {"Memory clock", &TelemetrySummary::memory_clock_mhz},
                                      {"CPU clock", &TelemetrySummary::cpu_clock_mhz}}) {
      const Number first = *a.telemetry.*field;
      const Number other = *b.telemetry.*field;
      if (first && other && std::abs(*first - *other) > 0.05 * *first)
        differences.push_back({name, format_quantity(first, "MHz"), format_quantity(other, "MHz")});
    }
  }
  return differences;
}

}  // namespace headroom
