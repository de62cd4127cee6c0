#include "app/run/serving_limits.h"

#include "record/requirement.h"
#include "record/serialize.h"

namespace headroom {
namespace {

RequirementResult check_one(const std::string& limit, const ServingLoad& load) {
  return Requirement(limit).check({{"serving", Json(Record{.serving = {load}})["serving"][0]}});
}

}  // namespace

ServingLimits::ServingLimits(const Texts& limits) {
  for (const std::string& limit : limits) {
    const Texts steps = split(Requirement(limit).key(), '.');
    const bool is_for_each = steps.size() == 2 && steps[0] == "serving";
    check_record_key(is_for_each ? "serving.0." + steps[1] : join(steps, "."));
    if (contains(Texts{"timing", "pipeline", "quality", "llm"}, steps[0]))
      throw InputError(
          "a server has no {}; its figures are under serving, as in 'serving.ttft_p99_ms<2000'",
          steps[0]);
    (is_for_each ? for_each_load_ : others_).push_back(limit);
  }
}

RequestLimits ServingLimits::for_a_request() const {
  RequestLimits limits;
  for (const std::string& limit : for_each_load_) {
    const Requirement requirement(limit);
    for (const auto& [start, bound] : {std::pair("serving.ttft_", &limits.ttft_ms),
                                       {"serving.tpot_", &limits.tpot_ms},
                                       {"serving.latency_", &limits.latency_ms}}) {
      // Beside a limit on p99, one on the median says nothing of a single request.
      if (requirement.key().starts_with(start))
        *bound = std::max(*bound, requirement.upper_bound());
    }
  }
  return limits;
}

bool ServingLimits::hold_for(const ServingLoad& load) const {
  return all_of(for_each_load_,
                [&](const std::string& limit) { return check_one(limit, load).met; });
}

std::vector<RequirementResult> ServingLimits::check(const std::vector<ServingLoad>& loads) const {
  std::vector<RequirementResult> results;
  for (const std::string& limit : for_each_load_) {
    RequirementResult& result = results.emplace_back(RequirementResult{limit});
    for (const ServingLoad& load : loads) {
      result = check_one(limit, load);
      if (!result.met) break;
    }
  }
  return results;
}

}  // namespace headroom
