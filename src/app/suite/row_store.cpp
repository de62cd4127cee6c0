#include "app/suite/row_store.h"

#include "base/interrupt.h"
#include "base/resource/digest.h"
#include "base/text.h"
#include "hardware/platform/gpu.h"
#include "record/serialize.h"
#include "report/result_files.h"

namespace headroom {
namespace {

// It is written last, and only beside a result that is whole.
constexpr const char* identity_file = "identity";
// It is apart from that, so that the results of a target that is down still count.
constexpr const char* machine_file = "machine";
// It is there from the row's end until the suite's, and may hold the time at which it expires.
constexpr const char* unfinished_file = "unfinished";

std::string identity_of(const Cell& cell, const InputStamps& inputs) {
  return sha256(dump_json({identity_of(cell.scenario.value(), inputs), cell.address.target,
                           cell.address.launcher, cell.mode.value_or("")}));
}

}  // namespace

std::string folder_name(const std::string& title) {
  std::string name = lower(title.substr(0, 60));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '+'; }, ' ');
  name = join(words(name), "-");
  return name.empty() ? short_hash(title) : name;
}

void mark_finished(const fs::path& folder) {
  std::error_code absent;
  fs::remove(folder / unfinished_file, absent);
}

void mark_expiring(const fs::path& folder) {
  constexpr std::time_t life_s = 6 * 3600;
  if (fs::exists(folder / unfinished_file))
    write_atomically(folder / unfinished_file, std::to_string(std::time(nullptr) + life_s));
}

// Returns nothing if the machine cannot be asked, or only by waiting in a launcher's queue.
Text RowStore::identity_of_machine(const Record& record) const {
  if (!cell_.address.launcher.empty() || (testbed_.is_remote() && interrupting_signal() != 0))
    return {};
  try {
    const MachineFacts facts = testbed_.facts();
    const Context& there = facts.context;
    const Device device = cell_.scenario.value().device;
    const auto gpu =
        device.is_cuda() && !testbed_.is_remote() ? gpu_if_present(device.index) : std::nullopt;
    return sha256(
        dump_json({facts.host_name, there.cpu.value_or(""), there.board.value_or(""),
                   there.kernel.value_or(""), cell_.mode.value_or(there.power_mode.value_or("")),
                   gpu ? gpu->name + gpu->driver_version.value_or("") : "",
                   testbed_.stamp_software(record)}));
  } catch (const MachineLost&) {
    return {};
  }
}

std::optional<Record> RowStore::recall() const {
  try {
    if (cell_.is_picked &&
        parse_integer(read_file(folder_ / unfinished_file, mebibyte)).value_or(INT64_MAX) <
            std::time(nullptr))
      return {};
    const std::string identity = read_file(folder_ / identity_file, mebibyte);
    if (identity != identity_of(cell_, stamp_inputs(cell_.scenario.value()))) return {};
    Record record = load_record(ResultFiles::in_folder(folder_).json);
    if (const Text machine = identity_of_machine(record);
        machine && read_file(folder_ / machine_file, mebibyte) != *machine)
      return {};
    return record;
  } catch (const Error&) {
    return {};  // What is missing or damaged is measured again.
  }
}

Outcome RowStore::keep(const std::function<Outcome()>& measure) const {
  // If this measurement fails, the earlier result must not stand in for it later.
  for (const char* name : {identity_file, machine_file, unfinished_file})
    fs::remove(folder_ / name);
  const InputStamps before = stamp_inputs(cell_.scenario.value());
  Outcome outcome = measure();
  ResultFiles files = ResultFiles::in_folder(folder_);
  if (!outcome.trace.empty()) files.add_trace();
  write_results(outcome.record, files, testbed_.progress(), outcome.trace);
  if (outcome.failure) return outcome;
  // A run may download files that the scenario names, but none may have changed under it.
  const InputStamps after = stamp_inputs(*cell_.scenario);
  if (!std::ranges::includes(after, before)) return outcome;
  if (const Text machine = identity_of_machine(outcome.record))
    write_atomically(folder_ / machine_file, *machine);
  write_atomically(folder_ / unfinished_file, "");
  write_atomically(folder_ / identity_file, identity_of(cell_, after));
  return outcome;
}

}  // namespace headroom
