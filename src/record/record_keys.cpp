// The keys are learnt from the serializer, which fills in the fields of any section that it reads.
#include "base/text.h"
#include "record/record.h"
#include "record/requirement.h"
#include "record/serialize.h"

namespace headroom {
namespace {

class KeyWalk {
 public:
  const Json& value() { return record_[at_]; }
  void enter(const std::string& step) { at_ /= step; }

  // Returns whether a Record can hold this at the current key, and if so puts it there.
  bool put(const Json& candidate) {
    Json trial = record_;
    trial[at_] = candidate;
    try {
      record_ = trial.get<Record>();
      // This section is only written.
      record_["speech"] = Speech();
      return true;
    } catch (const Json::exception&) {
      return false;
    }
  }

 private:
  Json record_ = Record();
  Json::json_pointer at_;
};

std::string folded(const std::string& name) {
  std::string text = lower(name);
  std::erase_if(text, [](char letter) { return letter == '_' || letter == '-'; });
  return text;
}

}  // namespace

void check_record_key(const std::string& key) {
  KeyWalk walk;
  for (const std::string& step : split(key, '.')) {
    if (walk.value().is_null() && !walk.put(Json::object()) &&
        (walk.put(Json::array()) || walk.put(Json::array({0, 0}))))
      return;
    if (walk.value().is_array()) {
      if (!walk.put(Json::array({Json::object()}))) return;
      walk.enter("0");
      continue;
    }
    if (!walk.value().is_object())
      throw InputError("a result has no key {}, since '{}' follows a single value", key, step);
    // A map may have any key.
    if (walk.value().empty()) return;
    // A metric's keys are only written, so the serializer cannot tell what they may hold.
    const bool is_of_quality = key.starts_with("quality." + step);
    if (is_of_quality &&
        (find_metric(standard_metrics(), step) != nullptr || step.ends_with("_ci")))
      return;
    if (!walk.value().contains(step)) {
      Texts names;
      for (const auto& item : walk.value().items()) names.push_back(item.key());
      // A task may have any metric, so only a known key that is spelt another way is refused.
      const auto is_meant = [&](const std::string& name) { return folded(name) == folded(step); };
      if (is_of_quality && none_of(names, is_meant)) return;
      throw InputError("a result has no key {}; the nearest to '{}' is '{}'", key, step,
                       nearest(step, names));
    }
    walk.enter(step);
  }
  if (walk.value().is_structured() || (walk.value().is_null() && walk.put(Json::object())))
    throw InputError("{} is a section of a result, and a limit needs one value in it", key);
}

}  // namespace headroom
