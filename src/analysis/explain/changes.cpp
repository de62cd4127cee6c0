#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "analysis/explain/activity_kinds.h"
#include "analysis/explain/compare.h"
#include "base/text.h"
#include "record/activities.h"
#include "record/serving_load.h"

namespace headroom {
namespace {

using Activities = std::vector<Activity>;
using Changes = std::vector<Change>;

void sort_by_size(Changes& changes) {
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::abs(change.b_ms.value_or(0) - change.a_ms.value_or(0));
  });
}

// Matches in rounds, from the strictest key to the loosest. What is matched leaves the lists.
class Matcher {
 public:
  Matcher(Activities a, Activities b) : sides_{std::move(a), std::move(b)} {}

  // With `in_groups`, all that share a key count as one. Without, each side may have only one.
  void match(const std::function<Text(const Activity&)>& key_of, bool in_groups = false) {
    std::map<std::string, std::array<Activities, 2>> groups;
    for (const size_t side : {0, 1}) {
      for (Activity& activity : std::exchange(sides_.at(side), {})) {
        const Text key = key_of(activity);
        (key ? groups[*key].at(side) : sides_.at(side)).push_back(std::move(activity));
      }
    }
    for (auto& [key, group] : groups) {
      const auto& [a, b] = group;
      if (!a.empty() && !b.empty() && (in_groups || a.size() + b.size() == 2)) {
        changes_.push_back(pair_up(a, b));
        continue;
      }
      for (const size_t side : {0, 1}) append(sides_.at(side), group.at(side));
    }
  }

  Changes finish() {
    for (const Activity& gone : sides_[0])
      changes_.push_back({.name = gone.name, .a_ms = gone.total_ms, .a_calls = gone.calls});
    for (const Activity& added : sides_[1])
      changes_.push_back({.name = added.name, .b_ms = added.total_ms, .b_calls = added.calls});
    sort_by_size(changes_);
    return std::move(changes_);
  }

 private:
  static Activity sum(const Activities& group) {
    Activity all{std::ranges::max(group, {}, &Activity::total_ms).name};
    if (group.size() > 1)
      all.name = fmt::format("{} and {} more", short_name(all.name), group.size() - 1);
    for (const Activity& one : group) {
      all.calls += one.calls;
      all.total_ms += one.total_ms;
    }
    return all;
  }

  static Change pair_up(const Activities& a_group, const Activities& b_group) {
    const Activity a = sum(a_group);
    const Activity b = sum(b_group);
    return {a.name, a.name != b.name ? b.name : Text(), a.total_ms, b.total_ms, a.calls, b.calls};
  }

  std::array<Activities, 2> sides_;
  Changes changes_;
};

// Where calls mean nothing: stages, layers and tests.
Changes match_by_name(Activities a, Activities b) {
  consolidate(a);
  consolidate(b);
  Matcher matcher(std::move(a), std::move(b));
  matcher.match([](const Activity& one) { return one.name; });
  Changes changes = matcher.finish();
  for (Change& change : changes) change.a_calls = change.b_calls = std::nullopt;
  return changes;
}

// CUTLASS's kernels all have one name, and differ only in their template arguments.
bool is_wrapper(const std::string& kernel) { return contains(base_name(kernel), "cutlass"); }

Changes match_kernels(Activities a, Activities b) {
  Matcher matcher(std::move(a), std::move(b));
  matcher.match([](const Activity& one) { return one.name; });
  matcher.match([](const Activity& one) { return short_name(one.name); });
  // A new version of a library adds template arguments, and the same work calls it as often.
  matcher.match([](const Activity& one) {
    return is_wrapper(one.name) ? Text() : fmt::format("{} {}", base_name(one.name), one.calls);
  });
  matcher.match(
      [](const Activity& one) { return is_wrapper(one.name) ? Text() : base_name(one.name); },
      true);
  matcher.match([](const Activity& one) {
    return kernel_family(one.name) ? fmt::format("{} {}", *kernel_family(one.name), one.calls)
                                   : Text();
  });
  matcher.match([](const Activity& one) { return kernel_family(one.name); }, true);
  Changes changes = matcher.finish();
  const auto first_base = [](const std::string& name) {
    return base_name(name.substr(0, name.find(" and ")));
  };
  for (Change& change : changes) {
    change.replaced =
        change.b_name &&
        (first_base(change.name) != first_base(*change.b_name) ||
         (is_wrapper(change.name) && short_name(change.name) != short_name(*change.b_name)));
  }
  return changes;
}

// For one inference, where the Record says how many it covers.
Activities scaled(Activities activities, const Record& record, bool per_inference) {
  const int64_t count = per_inference ? *record.profile->inferences : 1;
  for (Activity& activity : activities) {
    activity.total_ms /= static_cast<double>(count);
    activity.calls = std::max<int64_t>((activity.calls + count / 2) / count, 1);
  }
  return activities;
}

Activities gpu_work(const Record& record) {
  Activities all = record.kernels;
  for (Activity copy : record.copies) {
    for (const auto& [spelled, brief] : {std::pair("Host-to-Device", "HtoD"),
                                         {"Device-to-Host", "DtoH"},
                                         {"Device-to-Device", "DtoD"}}) {
      if (contains(copy.name, spelled)) copy.name = fmt::format("[CUDA memcpy {}]", brief);
    }
    all.push_back(std::move(copy));
  }
  consolidate(all);
  return all;
}

Activities steady_calls(const Record& record) {
  Activities calls;
  for (const Activity& call : record.api_calls) {
    const bool only_prepares = call.name == "cudaConfigureCall" || call.name == "cudaSetupArgument";
    calls.push_back({modern_call_name(call.name), only_prepares ? 0 : call.calls,
                     std::max(0.0, call.total_ms - startup_ms(call, record))});
  }
  consolidate(calls);
  return calls;
}

Activities startup_of(const Record& record) {
  Activities parts;
  for (const Activity& call : record.api_calls) {
    if (const double ms = startup_ms(call, record); ms >= 1)
      parts.push_back({modern_call_name(call.name), 1, ms});
  }
  const Startup startup = record.startup.value_or(Startup());
  for (const auto& [name, ms] : {std::pair("CUDA context", startup.context_ms),
                                 {"load", startup.load_ms},
                                 {"first run", startup.first_run_ms},
                                 {"graph capture", startup.capture_ms}}) {
    if (ms) parts.push_back({name, 1, *ms});
  }
  return parts;
}

Activities stages_of(const Record& record) {
  Activities stages;
  for (const Stage& stage : record.stages)
    stages.push_back({stage.name, 1, stage.per_batch_ms.value_or(typical_ms(stage).value_or(0))});
  return stages;
}

Activities layers_of(const Record& record) {
  Activities layers;
  // The time to launch a GPU's layers says nothing of the time to run them.
  if (record.profile && record.profile->layer_clock == "host" &&
      contains(record.layers, "gpu", &Layer::device))
    return layers;
  for (const Layer& layer : record.layers) {
    // Their names tell where they stand, which differs from one engine to the next.
    if (layer.typical_ms())
      layers.push_back(
          {is_reformat(layer) ? "all reformatting" : layer.name, 1, *layer.typical_ms()});
  }
  return layers;
}

// A test's time is that of a token, or of the best kernel on a problem.
Activities tests_of(const Record& record) {
  std::map<std::string, double> best;
  const auto add = [&](const std::string& name, double ms) {
    best[name] = best.contains(name) ? std::min(best[name], ms) : ms;
  };
  const bool has_one_model =
      all_of(record.llm, [&](const LlmResult& one) { return one.model == record.llm[0].model; });
  for (const LlmResult& result : record.llm)
    add((has_one_model ? "" : result.model + " ") + result.test + ", a token",
        1e3 / result.tokens_per_s);
  for (const ServingLoad& load : record.serving) {
    if (load.ttft_p50_ms) add(describe_load(load) + ", the first token", *load.ttft_p50_ms);
    if (load.tpot_p50_ms) add(describe_load(load) + ", a later token", *load.tpot_p50_ms);
    if (load.output_tokens_per_s > 0.0)
      add(describe_load(load) + ", a token of all clients", 1e3 / *load.output_tokens_per_s);
  }
  for (const ProfiledGemm& result : record.gemms) add(result.shape, result.time_ms);
  Activities tests;
  for (const auto& [name, ms] : best) tests.push_back({name, 1, ms});
  return tests;
}

}  // namespace

void split_change(const Record& a, const Record& b, Comparison& comparison) {
  const auto both = [&](Activities (*list)(const Record&)) {
    return list(a).empty() || list(b).empty() ? Changes() : match_by_name(list(a), list(b));
  };
  comparison.stages = both(stages_of);
  comparison.layers = both(layers_of);
  comparison.tests = both(tests_of);
  comparison.startup = match_by_name(startup_of(a), startup_of(b));

  const bool each = comparison.per_inference =
      a.profile && b.profile && a.profile->inferences > 0 && b.profile->inferences > 0;
  if (!a.kernels.empty() && !b.kernels.empty()) {
    const Activities first = scaled(gpu_work(a), a, each);
    const Activities second = scaled(gpu_work(b), b, each);
    comparison.kernels = match_kernels(first, second);
    comparison.totals.push_back(
        {.name = "GPU time", .a_ms = total_ms(first), .b_ms = total_ms(second)});
  }
  if (a.api_calls.empty() || b.api_calls.empty()) return;
  const Activities first = scaled(steady_calls(a), a, each);
  const Activities second = scaled(steady_calls(b), b, each);
  Matcher matcher(first, second);
  matcher.match([](const Activity& one) { return one.name; });
  comparison.api_calls = matcher.finish();
  comparison.totals.push_back(
      {.name = "API calls, without start-up", .a_ms = total_ms(first), .b_ms = total_ms(second)});
}

}  // namespace headroom
