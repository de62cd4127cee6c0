#include "suite/row_store.h"

#include <unistd.h>

#include <set>

#include "core/interrupt.h"
#include "core/text.h"
#include "graph/gguf.h"
#include "graph/onnx.h"
#include "platform/gpu.h"
#include "platform/host.h"
#include "record/serialize.h"
#include "report/result_files.h"
#include "resource/digest.h"
#include "resource/uri.h"
#include "scenario/kinds.h"

namespace headroom {
namespace {

// It is written last, and only beside a result that is whole.
constexpr const char* identity_file = "identity";
// Apart from it, so that the results of a target that is down still count.
constexpr const char* target_file = "target";
constexpr size_t max_stamped_files = 200'000;

// Sizes and times, since hashing every model again would take minutes.
uint64_t stamp_of(const fs::path& path) {
  std::error_code absent;
  const auto of_file = [&](const fs::path& file) {
    return std::hash<std::string>()(
        fmt::format("{} {} {}", file.string(), fs::file_size(file, absent),
                    fs::last_write_time(file, absent).time_since_epoch().count()));
  };
  if (!fs::is_directory(path, absent)) return of_file(path);
  uint64_t sum = 0;
  size_t seen = 0;
  for (fs::recursive_directory_iterator entry(path, absent), end;
       entry != end && ++seen < max_stamped_files; entry.increment(absent))
    sum += of_file(entry->path());
  return sum;
}

// With the files beside it that hold its weights.
uint64_t stamp_of_parts(const fs::path& path) {
  std::vector<std::string> names = gguf_part_names(path.filename());
  try {
    if (path.extension() == ".onnx") {
      for (const auto& [name, size] : read_onnx(path).external_data) names.push_back(name);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the row's run will tell.
  }
  uint64_t sum = 0;
  for (const std::string& name : names) sum += stamp_of(path.parent_path() / name);
  return sum;
}

void stamp_locations(const std::string& kind, const Json& block, Json& stamps) {
  for (const BlockType* type : block_kind(kind).types) {
    if (type->name != block.at("type").get<std::string>()) continue;
    for (const ParameterSpec& spec : type->parameters) {
      if (spec.type != ValueType::location) continue;
      // A single value iterates as a list of one.
      for (const Json& location : block.at("parameters").value(spec.name, Json())) {
        const Resource resource = parse_resource(location);
        if (!resource.is_remote()) stamps.push_back(stamp_of_parts(resource.path));
      }
    }
  }
}

// They choose the runtimes' libraries and interpreters, and the GPU.
std::set<std::string> choosing_variables() {
  std::set<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("HEADROOM_") || variable.starts_with("CUDA_VISIBLE_DEVICES="))
      variables.emplace(variable);
  }
  return variables;
}

// All that would make an earlier result the wrong one.
std::string identity_of(const Cell& cell) {
  const Scenario& scenario = cell.scenario.value();
  Json resolved = resolved_json(scenario);
  resolved.erase("report");
  Json stamps = Json::array();
  for (const auto& [kind, blocks] : resolved.items()) {
    for (const Json& block : blocks.is_array() ? blocks : Json::array({blocks}))
      stamp_locations(kind, block, stamps);
  }
  if (cell.address.is_remote()) {
    return sha256(dump_json({HEADROOM_VERSION, resolved, stamps, cell.address.target,
                             cell.address.launcher, cell.mode.value_or("")}));
  }
  const SystemFiles files;
  const Context here = describe_host(files);
  const auto gpu = scenario.device.is_cuda() ? gpu_if_present(scenario.device.index) : std::nullopt;
  return sha256(
      dump_json({HEADROOM_VERSION, resolved, stamps, choosing_variables(), here.cpu.value_or(""),
                 cell.mode.value_or(here.power_mode.value_or("")),
                 gpu ? gpu->name + gpu->driver_version.value_or("") : "", host_name(files)}));
}

}  // namespace

std::string folder_name(const std::string& title) {
  std::string name = lower(title.substr(0, 60));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '+'; }, ' ');
  name = join(words(name), "-");
  return name.empty() ? short_hash(title) : name;
}

// Empty if it cannot be asked, or only by waiting in a launcher's queue.
Text RowStore::identity_of_target() const {
  if (!site_.is_remote() || !cell_.address.launcher.empty()) return {};
  try {
    const MachineFacts facts = site_.facts();
    const Context& there = facts.context;
    return sha256(
        dump_json({facts.host_name, there.cpu.value_or(""), there.board.value_or(""),
                   there.kernel.value_or(""), cell_.mode.value_or(there.power_mode.value_or(""))}));
  } catch (const MachineLost&) {
    return {};
  }
}

std::optional<Record> RowStore::recall() const {
  try {
    if (read_file(folder_ / identity_file, mebibyte) != identity_of(cell_)) return {};
    if (const Text target = interrupting_signal() == 0 && fs::exists(folder_ / target_file)
                                ? identity_of_target()
                                : Text();
        target && read_file(folder_ / target_file, mebibyte) != *target)
      return {};
    return load_record(ResultFiles::in_folder(folder_).json);
  } catch (const Error&) {
    return {};  // What is missing or damaged is measured again.
  }
}

void RowStore::save(const Outcome& outcome) const {
  ResultFiles files = ResultFiles::in_folder(folder_);
  if (!outcome.trace.empty()) files.add_trace();
  for (const char* name : {identity_file, target_file}) fs::remove(folder_ / name);
  write_results(outcome.record, files, site_.progress(), outcome.trace);
  if (outcome.failure) return;
  if (const Text target = identity_of_target()) write_atomically(folder_ / target_file, *target);
  // Taken now, because a run may itself download or write files that the scenario names.
  write_atomically(folder_ / identity_file, identity_of(cell_));
}

}  // namespace headroom
