#include "app/scenario/limits.h"

#include "analysis/explain/findings.h"
#include "app/scenario/source.h"
#include "record/requirement.h"

namespace headroom {
namespace {

std::vector<Node> limits_in(const Node& node) {
  if (node.kind == Node::Kind::null) return {};
  return node.kind == Node::Kind::list ? node.children : std::vector{node};
}

}  // namespace

void add_limits(Node& limits, const Node& more) {
  std::vector<Node> all = limits_in(limits);
  if (more.kind == Node::Kind::null)
    std::erase_if(all, [](const Node& limit) { return !limit.where.starts_with("--"); });
  for (const Node& limit : limits_in(more)) {
    if (!contains(all, limit.text, &Node::text)) all.push_back(limit);
  }
  limits.kind = Node::Kind::list;
  limits.children = std::move(all);
}

Texts load_limits(const std::string& file, const std::vector<Override>& overrides) {
  std::vector<Override> own = overrides;
  std::erase_if(own, [](const Override& override) { return override.block != "benchmark"; });
  Texts notes;
  auto limits = ScenarioSource(file, own).read("benchmark", notes).parameters.get<Texts>("require");
  check_limit_keys(limits);
  return limits;
}

void check_limit_keys(const Texts& limits) {
  for (const std::string& limit : limits) check_record_key(Requirement(limit).key());
}

bool is_known_after_optimizing(const std::string& limit) {
  const std::string section = Requirement(limit).section();
  return section == "fidelity" || section == "optimization" || section == "model" ||
         section == "original";
}

Text why_no_evidence(const Record& record) {
  if (record.partial)
    return fmt::format("{} was cut short: {}", record.name,
                       record.error.value_or("it does not say why"));
  const Text errors = why_invalid(record);
  return errors ? fmt::format("{} is invalid. {}", record.name, *errors) : Text();
}

}  // namespace headroom
