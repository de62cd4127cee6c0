#include "cli/commands.h"
#include "cli/output.h"
#include "doctor/snapshot.h"
#include "resource/archive.h"
#include "scenario/device.h"

namespace headroom {

ExitCode doctor_command(const DoctorOptions& options, Console& console) {
  const DeviceOptions& common = options.common;
  const ResultFiles results =
      common.out.empty() ? ResultFiles() : ResultFiles::in_folder(common.out);
  check_writable(results);
  if (!options.snapshot.empty() && fs::exists(options.snapshot))
    throw InputError("{} is already there", options.snapshot);

  fs::path root = fs::absolute(options.root).lexically_normal();
  std::optional<TemporaryFolder> unpacked;
  if (fs::is_regular_file(root)) {
    extract_archive(root, unpacked.emplace().path(), console);
    root = unpacked->path();
  }
  if (!fs::is_directory(root / "sys") && !fs::is_directory(root / "proc") &&
      !fs::is_directory(root / "etc")) {
    throw InputError("{} is not a copy of a machine's files: it has no sys, proc or etc",
                     options.root);
  }
  const SystemFiles files = SystemFiles::recording(root);
  Record record =
      examine_machine(files, parse_device(common.device.empty() ? "cuda" : common.device),
                      Catalog({common.platform_files.begin(), common.platform_files.end()}));
  record.context->command = common.command;
  deliver(record, common.json, results, console);
  if (!options.snapshot.empty()) {
    write_atomically(options.snapshot, make_snapshot(files));
    console.note("Snapshot: " + options.snapshot);
  }
  return ExitCode::done;
}

}  // namespace headroom
