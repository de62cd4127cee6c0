#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/interrupt.h"
#include "core/secrets.h"
#include "core/text.h"
#include "runtime/registry.h"
#include "scenario/analysis.h"

namespace headroom {
namespace {

// Their own names if those tell them apart, or else the paths that they were given by.
void name_apart(const Texts& targets, std::vector<Record>& records) {
  const auto are_distinct = [&] {
    std::set<std::string> names;
    return std::ranges::all_of(
        records, [&](const Record& record) { return names.insert(record.name).second; });
  };
  if (are_distinct()) return;
  for (size_t i = 0; i < records.size(); ++i) records[i].name = redact(targets[i]);
  if (are_distinct()) return;
  for (size_t i = 0; i < records.size(); ++i) records[i].name += fmt::format(" ({})", i + 1);
}

std::vector<Record> read_sides(const CompareCommandOptions& options, Console& console) {
  const ScenarioFlags& flags = options.scenario;
  ScenarioFlags of_measuring = flags;
  of_measuring.platform = of_measuring.mode = "";
  of_measuring.platform_files.clear();
  if (options.rounds || !of_measuring.overrides().empty())
    throw InputError("flags that say how to measure need --rerun");
  const Catalog catalog({flags.platform_files.begin(), flags.platform_files.end()});
  std::vector<Record> records;
  for (const std::string& target : options.targets) {
    const std::string extension = lower(fs::path(target).extension().string());
    if (extension == ".yml" || extension == ".yaml" || runtime_for(target) != nullptr)
      throw InputError("{} has to be measured first: add --rerun", target);
    // Commas join the files of one side, unless the name has one of its own.
    ExplainRequest request{fs::exists(target) ? Texts{target} : split(target, ',')};
    if (!flags.platform.empty()) request.estimate.platforms = {flags.platform};
    if (!flags.mode.empty()) request.estimate.modes = {flags.mode};
    records.push_back(explain_files(request, catalog, console));
  }
  return records;
}

std::vector<Record> measure_sides(const CompareCommandOptions& options, double margin,
                                  Console& console) {
  std::vector<Scenario> scenarios;
  ScenarioFlags flags = options.scenario;
  Machine here(console);
  for (const std::string& target : options.targets) {
    flags.subject = target;
    for (const std::string& note :
         scenarios.emplace_back(load_scenario(target, scenario_overrides(flags, here))).notes)
      console.note(note);
    for (const char* file : {"predictions", "render"}) {
      Parameters& benchmark = scenarios.back().benchmark.parameters;
      if (benchmark.has(file))
        console.note(fmt::format("In a comparison, {} has no effect.", file));
      benchmark.set(file, nullptr);
    }
  }
  return rerun_by_turns(scenarios, options.rounds, margin, options.command, console);
}

void enforce(const Comparison& comparison, double limit, Console& console) {
  if (!comparison.ratio)
    throw InputError("{} has no time in common with the first, so --fail-if-slower cannot judge it",
                     comparison.name);
  const auto [low, high] = comparison.ratio_ci.value();
  if (*comparison.ratio > 1 + limit && low > 1) {
    throw Error(ExitCode::limit_missed,
                fmt::format("{} is {:.1f}% slower, and the limit is {:g}%", comparison.name,
                            100 * (*comparison.ratio - 1), 100 * limit));
  }
  if (high > 1 + limit)
    console.note(fmt::format("{} passes, though the noise could hide a slowdown of up to {:.1f}%.",
                             comparison.name, 100 * (high - 1)));
}

}  // namespace

Record compare_files(const Texts& files, const Texts& command, Console& console) {
  std::vector<Record> records = read_sides({.targets = files}, console);
  name_apart(files, records);
  Record result = compare_records(records, {});
  stamp(command, result);
  return result;
}

ExitCode compare_command(const CompareCommandOptions& options, Console& console) {
  if (options.targets.size() < 2)
    throw InputError("name two results or logs, as in `headroom compare a b`");
  const Number limit = read_share(options.fail_if_slower, "--fail-if-slower");
  CompareOptions how{.interleaved = options.rerun};
  how.margin = read_share(options.margin, "--margin");
  if (!how.margin && limit > 0.0) how.margin = limit;
  const ResultFiles files =
      options.out.empty() ? ResultFiles() : ResultFiles::in_folder(options.out);
  check_writable(files);

  std::vector<Record> records =
      options.rerun ? measure_sides(options, how.margin.value_or(usual_margin), console)
                    : read_sides(options, console);
  name_apart(options.targets, records);
  Record result = compare_records(records, how);
  stamp(options.command, result);
  for (size_t i = 0; options.rerun && !options.out.empty() && i < records.size(); ++i)
    write_results(records[i], {.json = fs::path(options.out) / fmt::format("side-{}.json", i + 1)},
                  console);
  deliver(result, options.json, files, console);
  throw_if_interrupted();
  for (const Comparison& comparison : result.comparisons) {
    if (limit) enforce(comparison, *limit, console);
  }
  return ExitCode::done;
}

}  // namespace headroom
