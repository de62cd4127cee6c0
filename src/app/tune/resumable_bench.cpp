#include "app/tune/resumable_bench.h"

#include <cmath>

#include "app/run/identity.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/secrets.h"
#include "base/stats/intervals.h"
#include "base/text.h"
#include "measure/summary.h"
#include "record/quality.h"
#include "record/serialize.h"
#include "record/units.h"

namespace headroom {
namespace {

constexpr double brief_s = 0.4;
// This is long enough for a power sensor.
constexpr double full_s = 2.2;
// The rest of the budget is the finalists'.
constexpr double exploring_share = 0.75;
constexpr auto journal_life = std::chrono::hours(24);

// Returns a hash of all that would make an earlier search's figures the wrong ones.
std::string search_identity(const std::vector<Variant>& variants, const Goal& goal,
                            Machine& machine) {
  const MachineFacts facts = machine.facts();
  Json identity = {goal.key, goal.limits, facts.context.cpu.value_or(""),
                   facts.context.power_mode.value_or(""), facts.host_name};
  // Boards often share a host name.
  if (facts.context.target)
    identity.push_back(*facts.context.target + facts.context.board.value_or(""));
  // The variants of a family read the same files, and listing a dataset takes time.
  std::map<std::string, InputStamps> inputs;
  for (const Variant& variant : variants) {
    const Scenario& scenario = variant.scenario;
    if (!inputs.contains(variant.family)) inputs[variant.family] = stamp_inputs(scenario);
    identity.push_back(identity_of(scenario, {}));
  }
  identity.push_back(inputs);
  return short_hash(dump_json(identity));
}

std::string describe(const Record& record) {
  if (record.timing && record.language_model)
    return format_ms(record.language_model->request_ms) + " a request";
  if (record.timing)
    return fmt::format(
        "{}, {}{}", format_ms(typical_ms(*record.timing)),
        format_quantity(record.timing->samples_per_s, "/s"),
        record.pipeline ? ", pipeline " + format_ms(typical_ms(*record.pipeline)) : "");
  const Number drop = record.fidelity ? record.fidelity->drop : Number();
  if (const auto figure = headline(record.quality))
    return figure->label + " " + format_metric(*figure) +
           (drop ? ", a drop of " + format_percent(drop) : "");
  if (drop) return "a drop of " + format_percent(drop);
  return record.fidelity && record.fidelity->cosine
             ? fmt::format("cosine {:.4f}", *record.fidelity->cosine)
             : "done";
}

}  // namespace

ResumableBench::ResumableBench(const std::vector<Variant>& variants, Goal goal, double budget_s,
                               Machine& machine, Trials& trials)
    : goal_(std::move(goal)),
      budget_s_(budget_s),
      trials_(trials),
      progress_(machine.progress()),
      start_ns_(now_ns()),
      journal_(cache_folder() / "searches" / search_identity(variants, goal_, machine)) {
  if (!fs::exists(journal_)) return;
  if (fs::file_time_type::clock::now() - fs::last_write_time(journal_) > journal_life) {
    fs::remove_all(journal_);
  } else {
    progress_.note(
        fmt::format("Resuming an earlier search. To start afresh, remove {}", journal_.string()));
  }
}

double ResumableBench::elapsed_s() const { return to_seconds(now_ns() - start_ns_); }

void ResumableBench::conclude(Search search, Outcome& outcome) const {
  search.elapsed_s = elapsed_s();
  search.resumed_count = resumed_count_;
  if (!outcome.failure && !search.out_of_time) fs::remove_all(journal_);
  outcome.record.kind = "search";
  outcome.record.search = std::move(search);
}

void ResumableBench::check_budget(double share) const {
  if (elapsed_s() > share * budget_s_) throw OutOfTime();
}

// A failure is not kept: what caused it may have been mended.
Attempt ResumableBench::attempt(const Variant& variant, const std::string& stage,
                                const std::function<Record()>& work) {
  const fs::path file = journal_ / (short_hash(variant.name + stage) + ".json");
  const fs::path stamp = fs::path(file).replace_extension(".stamp");
  if (fs::exists(stamp)) {
    Record earlier = load_record(file);
    if (read_file(stamp, mebibyte) == trials_.stamp_software(earlier)) {
      ++resumed_count_;
      return {std::move(earlier)};
    }
  }
  Attempt result;
  try {
    result.record = work();
  } catch (const MachineLost&) {
    throw;
  } catch (const Error& error) {
    throw_if_interrupted();
    if (error.code() == ExitCode::bug) throw;
    if (!first_failure_) first_failure_ = error;
    result.failure = redact(error.what());
  }
  if (result.record) {
    write_atomically(file, record_text(*result.record));
    write_atomically(stamp, trials_.stamp_software(*result.record));
  }
  progress_.note(fmt::format("[{:.0f} of {:.0f} s] {}, {}: {}", elapsed_s(), budget_s_,
                             variant.name, stage,
                             result.record ? describe(*result.record) : result.failure));
  return result;
}

Attempt ResumableBench::screen(const Variant& variant, int heat) {
  return attempt(variant, fmt::format("heat {}", heat + 1), [&] {
    check_budget(exploring_share);
    const bool is_brief = !contains(goal_.key, "energy.") && !contains(goal_.key, ".energy");
    const bool needs_pipeline = goal_.needs_pipeline();
    return trials_.time(
        variant,
        {{}, is_brief ? brief_s : full_s, is_brief, needs_pipeline ? 1 : 0, needs_pipeline});
  });
}

Attempt ResumableBench::measure(const Variant& variant, int round, double expected_ms) {
  return attempt(variant, fmt::format("round {}", round + 1), [&] {
    // The first round is never cut, or there might be no winner.
    if (round > 0) check_budget(1);
    const Parameters& benchmark = variant.scenario.benchmark.parameters;
    TrialLength length{.pipeline_batches = pipeline_batches_for(goal_.terms_on("pipeline")),
                       .needs_pipeline = goal_.needs_pipeline()};
    if (benchmark.has("iterations") || benchmark.has("duration"))
      return trials_.time(variant, length);
    const std::string keys = join(goal_.terms_on("timing"));
    const auto needed = static_cast<double>(samples_needed(contains(keys, "p99")   ? 0.99
                                                           : contains(keys, "p90") ? 0.9
                                                                                   : 0.5));
    if (2 * needed * expected_ms > 1e3 * full_s) {
      length.iterations =
          static_cast<int64_t>(std::max(needed, std::ceil(1e3 * full_s / expected_ms)));
    } else {
      length.duration_s = full_s;
    }
    return trials_.time(variant, length);
  });
}

Attempt ResumableBench::time_nodes(const Variant& variant) {
  return attempt(variant, "profiled", [&] {
    check_budget(exploring_share);
    return trials_.time(variant, {.duration_s = brief_s, .is_brief = true, .times_nodes = true});
  });
}

Attempt ResumableBench::score(const Variant& variant) {
  return attempt(variant, "scored", [&] { return trials_.score(variant); });
}

std::optional<Error> why_cut_short(const std::function<void()>& search) {
  try {
    search();
    return {};
  } catch (const MachineLost& error) {
    return MachineError("{}; the same command goes on from here", error.what());
  } catch (const Error& error) {
    if (error.code() != ExitCode::interrupted) throw;
    return Error(error.code(), "interrupted; the same command goes on from here");
  }
}

}  // namespace headroom
