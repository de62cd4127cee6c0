#include "flow/engine/plan.h"

#include "base/text.h"
#include "record/serialize.h"

namespace headroom::flow {
namespace {

std::string list_kinds(const std::vector<ResultKind>& kinds) {
  Texts names(kinds.size());
  std::ranges::transform(kinds, names.begin(), [](ResultKind kind) { return name_of(kind); });
  return join(names, " or ");
}

}  // namespace

void check_accepts(const NodePlan& sink, const std::string& input,
                   const std::vector<ResultKind>& kinds) {
  const std::vector<ResultKind>& accepts =
      sink.only_results.empty() ? sink.type().accepts : sink.only_results;
  if (kinds.empty() || std::ranges::find_first_of(kinds, accepts) != kinds.end()) return;
  throw InputError("a {} takes {}, and {} gives {}", sink.written_type, list_kinds(accepts), input,
                   list_kinds(kinds));
}

HEADROOM_JSON_FIELDS(Link, giver, source)
HEADROOM_JSON_FIELDS(NodePlan, name, written_type, block, inputs, only_results, dataset,
                     in_sequence, is_scored, shown_threshold, links, sources, takes_boxes, job,
                     about)
HEADROOM_JSON_FIELDS(Plan, name, nodes, isolation, frames, duration_s, ros_names, gpu_environment,
                     is_trial, monitor, report_frames)

}  // namespace headroom::flow
