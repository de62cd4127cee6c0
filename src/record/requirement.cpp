#include "record/requirement.h"

#include "base/error.h"
#include "base/text.h"

namespace headroom {
namespace {

// An entry of a list is picked by its index or by its `name`.
const Json* child_of(const Json& parent, const std::string& step) {
  if (parent.is_object()) return parent.contains(step) ? &parent.at(step) : nullptr;
  if (!parent.is_array()) return nullptr;
  for (size_t index = 0; index < parent.size(); ++index) {
    const Json& entry = parent[index];
    if (step == std::to_string(index) || (entry.contains("name") && entry["name"] == step)) {
      return &entry;
    }
  }
  return nullptr;
}

}  // namespace

Requirement::Requirement(const std::string& expression) : expression_(expression) {
  const size_t start = expression.find_first_of("<>=!");
  const size_t end = expression.find_first_not_of("<>=!", start);
  if (end != std::string::npos) {
    key_ = trim(expression.substr(0, start));
    relation_ = expression.substr(start, end - start);
    limit_ = trim(expression.substr(end));
  }
  if (relation_ == "=") relation_ = "==";
  const bool orders =
      relation_ == "<" || relation_ == "<=" || relation_ == ">" || relation_ == ">=";
  const bool equates = relation_ == "==" || relation_ == "!=";
  if (key_.empty() || !(equates || (orders && parse_number(limit_)))) {
    throw InputError(
        "cannot read the limit '{}'; write KEY, one of < <= > >= == !=, and a plain number, as in "
        "'timing.p99_ms<20'",
        expression);
  }
}

Json value_at(const Json& record, const std::string& key) {
  const Json* value = &record;
  for (const std::string& step : split(key, '.')) {
    value = child_of(*value, step);
    if (value == nullptr) return nullptr;
  }
  return value->is_structured() ? Json() : *value;
}

std::string why_no_pipeline_figure(const Record& record) {
  if (record.pipeline) {
    return fmt::format(
        "the pipeline's {} timed batches are too few for it; give it more samples, or raise "
        "benchmark.max_duration",
        record.pipeline->count);
  }
  if (record.partial) return "the run ended before the pipeline was timed";
  if (record.language_model) return "a language model has the figures under llm in its place";
  return "only a task that runs on samples has a pipeline to time, as with --preset and --dataset";
}

Text why_missed(const Record& record) {
  Texts missed;
  for (const RequirementResult& result : record.requirements) {
    if (result.met) continue;
    missed.push_back(result.expression);
    if (!result.value.is_null()) continue;
    if (trim(result.expression).starts_with("pipeline.")) {
      missed.back() += " (" + why_no_pipeline_figure(record) + ")";
      continue;
    }
    Texts keys;
    if (record.quality && result.expression.starts_with("quality.")) {
      for (const Metric& metric : record.quality->metrics) keys.push_back(metric.key);
    }
    missed.back() += fmt::format(" (the result has no such value{}{})",
                                 keys.empty() ? "" : "; its metrics are ", join(keys));
  }
  return missed.empty() ? Text() : "missed the limit " + join(missed, " and ");
}

RequirementResult Requirement::check(const Json& record) const {
  const Json value = value_at(record, key_);
  return {expression_, value, !value.is_null() && holds_for(value)};
}

Number Requirement::upper_bound() const {
  return relation_.starts_with('<') ? parse_number(limit_) : Number();
}

bool Requirement::holds_for(const Json& value) const {
  const auto limit = parse_number(limit_);
  if (!value.is_number()) {
    const bool same = (value.is_string() ? value.get<std::string>() : value.dump()) == limit_;
    return relation_ == (same ? "==" : "!=");
  }
  if (!limit) return false;
  const double number = value;
  if (number < *limit) return relation_ == "<" || relation_ == "<=" || relation_ == "!=";
  if (number > *limit) return relation_ == ">" || relation_ == ">=" || relation_ == "!=";
  return relation_ == "==" || relation_ == "<=" || relation_ == ">=";
}

}  // namespace headroom
