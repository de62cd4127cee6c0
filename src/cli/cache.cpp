#include "cli/commands.h"
#include "record/serialize.h"
#include "report/page.h"

namespace headroom {

ExitCode cache_command(const CacheOptions& options, Console& console) {
  std::optional<PruneRequest> request;
  if (options.action == "prune") {
    request = {options.names, {}, options.unused_days};
    if (options.keep) request->keep_bytes = parse_size_bytes(*options.keep, "--keep");
  } else if (!options.names.empty() || options.keep || options.unused_days) {
    throw InputError("names, --keep and --older-than are for `headroom cache prune`");
  }
  const Record record = make_testbed(options.testbed.address(), {}, console)->cache(request);
  console.print(options.json ? record_text(record)
                             : cache_text(record.cache.value(), request.has_value()));
  return ExitCode::done;
}

}  // namespace headroom
