#include "analysis/estimate/refinement.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace headroom {
namespace {

ProbeRequest read_request(const ProbeOptions& options) {
  ProbeRequest request{
      {options.parts.begin(), options.parts.end()}, {}, {}, options.duration_s.value_or(30)};
  if (request.parts.empty() && options.gemms.empty())
    request.parts = {"compute", "memory", "api", "cpu"};
  if (options.duration_s && !request.parts.contains("sustained"))
    throw InputError("--duration is for `headroom probe sustained`");
  for (const std::string& text : options.gemms) {
    const Shape& shape = request.gemms.emplace_back(parse_shape(text));
    if (shape.size() != 3)
      throw InputError("--gemm takes MxNxK, as in 1x4096x4096, not '{}'", text);
  }
  const Texts known = known_precisions();
  for (const std::string& list : options.precisions) {
    for (const std::string& name : split(lower(list), ',')) {
      if (!contains(known, name))
        throw InputError("there is no precision '{}'; there are {}", name, join(known));
      if (!contains(request.precisions, name)) request.precisions.push_back(name);
    }
  }
  if (request.precisions.empty() && !request.parts.contains("compute"))
    request.precisions = {"fp32", "fp16", "int8"};
  return request;
}

}  // namespace

ExitCode probe_command(const ProbeOptions& options, Console& console) {
  const ProbeRequest request = read_request(options);
  const ResultFiles files = options.result_files(fresh_folder("probe"));
  check_writable(files, files_named_by(options.platform_files));

  const auto device =
      options.device.empty() ? std::nullopt : std::optional(parse_device(options.device));
  const Outcome outcome = make_testbed(options.testbed.address(), options.command, console)
                              ->probe(request, {device, options.platform_paths()});
  refine_predictions(outcome.record);
  deliver(outcome.record, options.json, files, console);
  if (outcome.failure) throw Error(*outcome.failure);
  return ExitCode::done;
}

}  // namespace headroom
