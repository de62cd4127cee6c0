#include "app/remote/shell.h"
#include "app/run/device.h"
#include "base/resource/archive.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "hardware/doctor/inspect.h"

namespace headroom {

ExitCode doctor_command(const DoctorOptions& options, Console& console) {
  const ResultFiles results = options.result_files();
  check_writable(results, {options.root});
  if (!options.snapshot.empty() && fs::exists(options.snapshot))
    throw InputError("{} is already there", options.snapshot);

  const Device gpu = parse_device(options.device.empty() ? "cuda" : options.device);
  const Catalog catalog(options.platform_paths());
  const Address address = options.testbed.address();
  fs::path root = fs::absolute(options.root).lexically_normal();
  std::optional<TemporaryFolder> unpacked;
  Texts kernel;
  if (address.is_remote()) {
    if (root != "/") throw InputError("name a target or a copied tree; not both");
    RemoteShell shell(address, console);
    root = unpacked.emplace().path();
    copy_system_files(shell, root,
                      [&](const SystemFiles& files) { examine_machine(files, gpu, catalog); });
    kernel = words(shell.run("learn the system", "uname -r -m"));
  } else if (fs::is_regular_file(root)) {
    extract_archive(root, unpacked.emplace().path(), console);
    root = unpacked->path();
  }
  if (!fs::is_directory(root / "sys") && !fs::is_directory(root / "proc") &&
      !fs::is_directory(root / "etc")) {
    throw InputError("{} is not a copy of a machine's files: it has no sys, proc or etc",
                     options.root);
  }
  const SystemFiles files = SystemFiles::recording(root);
  Record record = examine_machine(files, gpu, catalog);
  Context& context = record.context.value();
  context.command = options.command;
  if (address.is_remote()) context.target = address.name();
  if (kernel.size() == 2)
    std::tie(context.kernel, context.architecture) = std::pair(kernel[0], kernel[1]);
  deliver(record, options.json, results, console);
  if (!options.snapshot.empty()) {
    write_atomically(options.snapshot, make_snapshot(files));
    console.note("Snapshot: " + options.snapshot);
  }
  return ExitCode::done;
}

}  // namespace headroom
