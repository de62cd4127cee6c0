#include "analysis/logs/merge.h"

#include <algorithm>
#include <set>

#include "analysis/logs/known_messages.h"
#include "analysis/logs/readers.h"
#include "base/error.h"
#include "record/activities.h"

namespace headroom {
namespace {

struct MergedRun {
  Part whole;
  // The file and the format of each of its parts.
  std::set<std::pair<size_t, std::string>> origins;

  bool has(std::string_view format) const {
    return any_of(origins, [&](const auto& origin) { return origin.second == format; });
  }
};

bool is_of_device(const Part& part) {
  return part.format == "jetson_clocks" || part.format == jtop_format ||
         part.format.starts_with("nvpmodel");
}

bool same_within(Number a, Number b, double share) {
  return a && b && std::abs(*a - *b) <= share * *a;
}

// trtexec writes the same run to its log and to its files of JSON.
bool is_same_timing(const MergedRun& run, const Part& part) {
  const bool pairs =
      (part.format == "trtexec" && run.has("trtexec times") && !run.has("trtexec")) ||
      (part.format == "trtexec times" && run.has("trtexec") && !run.has("trtexec times"));
  return pairs && same_within(run.whole.record.timing->p50_ms, part.record.timing->p50_ms, 0.1);
}

bool has_failed(const Part& part) {
  return contains(part.messages, message_id::failed, &LogMessage::id);
}

bool fits(const MergedRun& run, size_t file, const Part& part) {
  const Record& has = run.whole.record;
  const Record& adds = part.record;
  if (run.origins.contains({file, part.format})) return false;
  // Another file's figures are not those of a run that failed.
  if (!run.origins.empty() && (has_failed(run.whole) || has_failed(part))) return false;
  for (const auto list : {&Record::kernels, &Record::copies, &Record::api_calls}) {
    if (!(has.*list).empty() && !(adds.*list).empty()) return false;
  }
  const double layers_ms = total_ms(has.layers);
  if (layers_ms > 0 && total_ms(adds.layers) > 0 &&
      !same_within(layers_ms, total_ms(adds.layers), 0.01))
    return false;
  return !has.timing || !adds.timing || is_same_timing(run, part);
}

template <typename... Fields>
void fill_gaps(auto& target, auto& source, Fields... fields) {
  const auto fill_one = [&](auto field) {
    auto& value = target.*field;
    if constexpr (requires { value.empty(); }) {
      if (value.empty()) value = std::move(source.*field);
    } else if (!value) {
      value = std::move(source.*field);
    }
  };
  (fill_one(fields), ...);
}

void merge_context(Record& target, Record& source) {
  if (target.context && source.context) {
    fill_gaps(*target.context, *source.context, &Context::board, &Context::power_mode,
              &Context::memory_mb, &Context::gpu);
  }
  fill_gaps(target, source, &Record::context);
}

// The log's summary leaves out the warm-up, and the list of times has it at its start.
void drop_warm_up(Record& record) {
  if (record.runs.empty() || !record.timing) return;
  Run& run = record.runs[0];
  const auto extra = std::ssize(run.samples.at_s) - record.timing->count;
  if (run.timing && run.timing->count == std::ssize(run.samples.at_s) && extra > 0 &&
      record.timing->count > 0) {
    for (auto* series : {&run.samples.at_s, &run.samples.latency_ms})
      series->erase(series->begin(), series->begin() + extra);
  }
}

void absorb(Part& whole, Part& part) {
  Record& target = whole.record;
  Record& source = part.record;
  if (part.format == "trtexec" && source.timing) {
    target.timing.reset();
    target.stages.clear();
  }
  if (total_ms(source.layers) > 0 && total_ms(target.layers) == 0)
    std::swap(target.layers, source.layers);
  fill_in_layers(target.layers, source.layers);
  if (target.profile && source.profile)
    append(target.profile->missing, std::move(source.profile->missing));
  append(whole.messages, std::move(part.messages));
  append(whole.streams, std::move(part.streams));
  append(target.serving, std::move(source.serving));
  append(target.gemms, std::move(source.gemms));
  append(target.llm, std::move(source.llm));
  merge_context(target, source);
  fill_gaps(target, source, &Record::timing, &Record::startup, &Record::stages, &Record::runtime,
            &Record::model, &Record::quality, &Record::telemetry, &Record::runs, &Record::profile,
            &Record::kernels, &Record::copies, &Record::api_calls, &Record::shape_changes,
            &Record::request, &Record::language_model);
  fill_gaps(whole, part, &Part::label, &Part::timed_at);
  drop_warm_up(target);
}

// A later reading of the clocks replaces an earlier one, as after they were pinned.
void add_device(Record& source, Record& target) {
  if (!source.device_state) return;
  DeviceState& state = *source.device_state;
  if (target.device_state) {
    fill_gaps(state, *target.device_state, &DeviceState::clocks, &DeviceState::mode,
              &DeviceState::cores_present, &DeviceState::cores_online, &DeviceState::temperature_c,
              &DeviceState::hottest_zone, &DeviceState::memory_available_mb,
              &DeviceState::largest_free_block_mb, &DeviceState::clocks_pinned);
  }
  target.device_state = std::move(state);
  if (source.context && target.context && source.context->power_mode)
    target.context->power_mode.reset();
  fill_gaps(target, source, &Record::tegrastats, &Record::telemetry, &Record::energy);
  merge_context(target, source);
}

void add_tegrastats(const TegrastatsReader& reader, const Interval& timed_at, Record& record) {
  Record logged;
  reader.add_to(logged);
  if (!logged.tegrastats) return;
  add_device(logged, record);
  const Number watts = timed_at ? reader.mean_power_w(*timed_at) : Number();
  if (watts && record.timing && record.timing->inferences_per_s > 0.0)
    record.energy = Energy{"tegrastats", watts, *watts / *record.timing->inferences_per_s, {}};
  // Its clock is not that of any run's samples, so it is a run of its own.
  logged.runs[0].label = "tegrastats";
  record.runs.push_back(std::move(logged.runs[0]));
}

Run as_run(const Part& part, bool with_tables) {
  const Record& record = part.record;
  Run run = record.runs.empty() ? Run() : record.runs[0];
  run.label = part.label;
  run.timing = record.timing;
  if (record.timing) run.batch = record.timing->batch;
  run.cuda_graph = record.runtime && record.runtime->cuda_graph;
  run.startup = record.startup.value_or(Startup());
  if (with_tables)
    std::tie(run.kernels, run.copies, run.api_calls, run.layers) =
        std::tie(record.kernels, record.copies, record.api_calls, record.layers);
  return run;
}

size_t choose_run(const std::vector<MergedRun>& runs, Count wanted) {
  if (wanted && (*wanted < 1 || *wanted > std::ssize(runs)))
    throw InputError("there is no run {}: the logs hold {}", *wanted, runs.size());
  if (wanted) return *wanted - 1;
  const auto busy = std::ranges::find_if(runs, [](const MergedRun& run) {
    return !run.whole.record.kernels.empty() || run.whole.record.timing;
  });
  return busy == runs.end() ? 0 : busy - runs.begin();
}

// Logs may add to a result of Headroom's own, and never replace a part of it.
Record extend_stored(Record stored, const std::vector<MergedRun>& runs, Import summary) {
  if (runs.size() > 1)
    throw InputError("the logs hold several runs, and a result only one; use `compare`");
  for (MergedRun run : runs) {
    if (!fits({{"", {}, stored}, {}}, 0, run.whole))
      throw InputError("the result and the logs are of two runs; use `compare`");
    if (has_failed(run.whole))
      throw InputError(
          "the log is of a run that failed, and not of this result; explain it by itself");
    Part whole{.record = std::move(stored)};
    absorb(whole, run.whole);
    stored = std::move(whole.record);
  }
  if (summary.files.size() > 1) stored.imported = std::move(summary);
  return stored;
}

}  // namespace

bool is_empty(const Part& part) {
  const Record& record = part.record;
  if (part.format == record_format || part.modes || record.runtime) return false;
  if (!part.messages.empty() || !part.streams.empty() || !record.serving.empty() ||
      record.tegrastats || record.language_model)
    return false;
  if (record.context && record.context->power_mode) return false;
  return record.kernels.empty() && record.copies.empty() && record.api_calls.empty() &&
         record.layers.empty() && record.gemms.empty() && record.llm.empty() && !record.timing &&
         (!record.device_state || record.device_state->clocks.empty());
}

Record merge_parts(std::vector<std::deque<Part>> files, const TegrastatsReader& tegrastats,
                   Count wanted, Import summary) {
  std::vector<MergedRun> runs;
  std::vector<Part*> of_device;
  std::optional<Record> stored;
  for (size_t file = 0; file < files.size(); ++file) {
    for (Part& part : files[file]) {
      if (part.format == record_format) {
        if (stored) throw InputError("there are several of Headroom's results; use `compare`");
        stored = std::move(part.record);
      } else if (is_of_device(part)) {
        of_device.push_back(&part);
      } else {
        auto run =
            std::ranges::find_if(runs, [&](const auto& one) { return fits(one, file, part); });
        if (run == runs.end()) run = runs.emplace(run);
        absorb(run->whole, part);
        run->origins.emplace(file, part.format);
      }
    }
  }
  Record record;
  Interval timed_at;
  const size_t shown = choose_run(runs, wanted);
  if (stored) {
    record = extend_stored(std::move(*stored), runs, std::move(summary));
  } else {
    if (!runs.empty()) {
      record = runs[shown].whole.record;
      timed_at = runs[shown].whole.timed_at;
      summary.shown_run = shown + 1;
      summary.streams = runs[shown].whole.streams;
    }
    record.kind = "import";
    record.runs.clear();
    for (const MergedRun& run : runs) record.runs.push_back(as_run(run.whole, runs.size() > 1));
    summary.run_count = std::ssize(runs);
    for (size_t index = 0; index < runs.size(); ++index) {
      for (const LogMessage& message : runs[index].whole.messages)
        summary.messages.emplace_back(message).run = static_cast<int64_t>(index) + 1;
    }
    record.imported = std::move(summary);
  }
  add_tegrastats(tegrastats, timed_at, record);
  for (Part* part : of_device) add_device(part->record, record);
  return record;
}

}  // namespace headroom
