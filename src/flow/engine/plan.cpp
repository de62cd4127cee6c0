#include "flow/engine/plan.h"

#include "base/json_fields.h"
#include "base/text.h"
#include "record/serialize_flow.h"

namespace headroom::flow {
namespace {

std::string list_kinds(const std::vector<ResultKind>& kinds) {
  std::vector<std::string> names(kinds.size());
  std::ranges::transform(kinds, names.begin(), [](ResultKind kind) { return name_of(kind); });
  return join(names, " or ");
}

}  // namespace

void check_accepts(const NodePlan& sink, const std::string& input,
                   const std::vector<ResultKind>& kinds) {
  const std::vector<ResultKind>& accepts =
      sink.only_results.empty() ? sink.type().accepts : sink.only_results;
  if (accepts.empty() || std::ranges::find_first_of(kinds, accepts) != kinds.end()) return;
  throw InputError("a {} takes {}, and {} gives {}", sink.written_type, list_kinds(accepts), input,
                   list_kinds(kinds));
}

Json pack(const NodePlan& node) {
  return {{"name", node.name},
          {"written_type", node.written_type},
          {"type", node.block.type},
          {"parameters", node.block.parameters.json()},
          {"inputs", node.inputs},
          {"only_results", node.only_results},
          {"source", fields::encode(node.source)},
          {"job", node.job ? Json(encode(*node.job)) : Json()},
          {"about", fields::encode(node.about)}};
}

NodePlan unpack_node(const Json& json) {
  NodePlan node{json.at("name"),
                json.at("written_type"),
                {json.at("type"), Parameters(json.at("parameters"))},
                json.at("inputs")};
  json.at("only_results").get_to(node.only_results);
  fields::decode(json, "source", node.source);
  fields::decode(json, "about", node.about);
  if (!json.at("job").is_null()) node.job = decode_job(json.at("job").get<std::string>());
  return node;
}

Json pack(const Plan& plan) {
  Json nodes = Json::array();
  for (const NodePlan& node : plan.nodes) nodes.push_back(pack(node));
  return {{"name", plan.name},
          {"nodes", nodes},
          {"isolation", plan.isolation},
          {"frames", fields::encode(plan.frames)},
          {"duration_s", fields::encode(plan.duration_s)},
          {"ros_node", plan.ros_names.node},
          {"ros_namespace", plan.ros_names.space},
          {"ros_remaps", plan.ros_names.remaps},
          {"gpu_environment", plan.gpu_environment},
          {"is_trial", plan.is_trial}};
}

Plan unpack_plan(const Json& json) {
  Plan plan{.name = json.at("name"),
            .isolation = json.at("isolation"),
            .ros_names = {json.at("ros_node"), json.at("ros_namespace"), json.at("ros_remaps")},
            .gpu_environment = json.at("gpu_environment"),
            .is_trial = json.at("is_trial")};
  for (const Json& node : json.at("nodes")) plan.nodes.push_back(unpack_node(node));
  fields::decode(json, "frames", plan.frames);
  fields::decode(json, "duration_s", plan.duration_s);
  return plan;
}

}  // namespace headroom::flow
