#include <set>

#include "analysis/explain/slowdown.h"
#include "app/explain/explain.h"
#include "app/run/analysis.h"
#include "app/scenario/input_files.h"
#include "app/scenario/limits.h"
#include "base/interrupt.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "record/requirement.h"
#include "record/serialize.h"
#include "runtime/registry.h"

namespace headroom {
namespace {

// Their own names if those tell them apart, or else the paths that they were given by.
void name_apart(const Texts& targets, std::vector<Record>& records) {
  const auto are_distinct = [&] {
    std::set<std::string> names;
    return all_of(records, [&](const Record& record) { return names.insert(record.name).second; });
  };
  if (are_distinct()) return;
  for (size_t i = 0; i < records.size(); ++i) records[i].name = redact(targets[i]);
  if (are_distinct()) return;
  for (size_t i = 0; i < records.size(); ++i) records[i].name += fmt::format(" ({})", i + 1);
}

// Commas join the files of one side, unless the name has one of its own.
Texts files_of_side(const std::string& side) {
  return fs::exists(side) ? Texts{side} : split(side, ',');
}

std::vector<Record> read_sides(const CompareCommandOptions& options, Console& console) {
  const ScenarioFlags& flags = options.scenario;
  ScenarioFlags of_measuring = flags;
  of_measuring.platform = of_measuring.mode = "";
  of_measuring.platform_files.clear();
  of_measuring.benchmark.erase("require");
  if (options.rounds || options.skip_layers || !of_measuring.overrides().empty())
    throw InputError("flags that say how to measure need --rerun");
  const Catalog catalog({flags.platform_files.begin(), flags.platform_files.end()});
  std::vector<Record> records;
  for (const std::string& target : options.targets) {
    const std::string extension = extension_of(target);
    if (extension == ".yml" || extension == ".yaml" || runtime_for(target) != nullptr)
      throw InputError("{} has to be measured first: add --rerun", target);
    ExplainRequest request{files_of_side(target)};
    if (!flags.platform.empty()) request.estimate.platforms = {flags.platform};
    if (!flags.mode.empty()) request.estimate.modes = {flags.mode};
    records.push_back(explain_files(request, catalog, console));
  }
  return records;
}

std::vector<Scenario> load_sides(const CompareCommandOptions& options, Console& console) {
  std::vector<Scenario> scenarios;
  ScenarioFlags flags = options.scenario;
  Machine here(console);
  for (const std::string& target : options.targets) {
    flags.subject = target;
    for (const std::string& note :
         scenarios.emplace_back(load_scenario(target, scenario_overrides(flags), here)).notes)
      console.note(note);
    for (const char* file : {"predictions", "render"}) {
      Parameters& benchmark = scenarios.back().benchmark.parameters;
      if (benchmark.has(file))
        console.note(fmt::format("In a comparison, {} has no effect.", file));
      benchmark.set(file, nullptr);
    }
  }
  return scenarios;
}

void check_no_input_is_replaced(const ResultFiles& files, const Texts& sides,
                                const std::vector<Scenario>& scenarios) {
  check_writable(files, {}, [&](const FileVisitor& visit) {
    for (const std::string& side : sides)
      std::ranges::for_each(files_named_by(files_of_side(side)), visit);
    for (const Scenario& scenario : scenarios) input_files(scenario)(visit);
  });
}

bool is_about_comparison(const Requirement& limit) {
  constexpr std::array sections = {"verdict", "ratio", "ratio_ci", "comparisons", "sides"};
  return contains(sections, limit.section());
}

// A limit on a key of the comparison is checked there, and any other on the side that has it.
void check_limits(const Texts& limits, const Record& side, Record& result) {
  for (const std::string& expression : limits) {
    const Requirement limit(expression);
    const bool is_shared = is_about_comparison(limit);
    RequirementResult found = limit.check(is_shared ? result : side);
    if (!is_shared) found.expression += " in " + side.name;
    if (!contains(result.requirements, found.expression, &RequirementResult::expression))
      result.requirements.push_back(std::move(found));
  }
}

std::optional<Error> first_without_evidence(const std::vector<Record>& sides) {
  for (const Record& side : sides) {
    if (const Text reason = why_no_evidence(side)) return Error(ExitCode::limit_missed, *reason);
  }
  return {};
}

}  // namespace

Outcome compare_files(const Texts& files, const Texts& limits, const Texts& command,
                      Console& console) {
  std::vector<Record> records = read_sides({.targets = files}, console);
  name_apart(files, records);
  Outcome outcome{compare_records(records, {}), {}};
  stamp(command, outcome.record);
  for (const Record& side : records) check_limits(limits, side, outcome.record);
  if (!limits.empty()) outcome.failure = first_without_evidence(records);
  return outcome;
}

ExitCode compare_command(const CompareCommandOptions& options, Console& console) {
  if (options.targets.size() < 2)
    throw InputError("name two results or logs, as in `headroom compare a b`");
  const Number slowdown = read_share(options.fail_if_slower, "--fail-if-slower");
  CompareOptions how{.interleaved = options.rerun};
  how.margin = read_share(options.margin, "--margin");
  if (!how.margin && slowdown > 0.0) how.margin = slowdown;
  std::vector<Scenario> scenarios =
      options.rerun ? load_sides(options, console) : std::vector<Scenario>();
  std::vector<Texts> limits(options.targets.size(), load_limits("", options.scenario.overrides()));
  for (size_t i = 0; i < scenarios.size(); ++i) {
    Parameters& benchmark = scenarios[i].benchmark.parameters;
    Texts own = limits[i] = benchmark.get<Texts>("require");
    std::erase_if(own,
                  [](const std::string& limit) { return is_about_comparison(Requirement(limit)); });
    benchmark.set("require", own);
  }
  ResultFiles files = options.result_files();
  const auto side_file = [&](size_t i) {
    return fs::path(options.out) / fmt::format("side-{}.json", i + 1);
  };
  const size_t kept_sides = options.out.empty() ? 0 : scenarios.size();
  for (size_t i = 0; i < kept_sides; ++i) files.others[side_file(i)] = "";
  check_no_input_is_replaced(files, options.targets, scenarios);

  const RerunRequest request{options.rounds, how.margin.value_or(usual_margin), slowdown,
                             !options.skip_layers};
  auto [records, divergences] = options.rerun
                                    ? rerun_by_turns(scenarios, request, options.command, console)
                                    : Rerun{read_sides(options, console)};
  name_apart(options.targets, records);
  Record result = compare_records(records, how);
  for (size_t i = 0; i < divergences.size(); ++i)
    result.comparisons.at(i).divergence = divergences[i];
  stamp(options.command, result);
  for (size_t i = 0; i < records.size(); ++i) check_limits(limits[i], records[i], result);
  for (size_t i = 0; i < kept_sides; ++i) files.others[side_file(i)] = record_text(records[i]);
  deliver(result, options.json, files, console);
  throw_if_interrupted();

  // A comparison of stored results with no limit only describes them, whatever they say.
  if (!options.rerun && !slowdown && result.requirements.empty()) return ExitCode::done;
  if (const auto failure = first_without_evidence(records)) throw Error(*failure);
  if (const Text missed = why_missed(result)) throw Error(ExitCode::limit_missed, *missed);
  for (size_t i = 1; slowdown && i < records.size(); ++i) {
    if (const Text fault =
            why_too_slow(records[0], records[i], result.comparisons[i - 1], *slowdown))
      throw Error(ExitCode::limit_missed, *fault);
  }
  return ExitCode::done;
}

}  // namespace headroom
