#include "app/remote/wire.h"

#include "app/scenario/kinds.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(ProbeRequest, parts, precisions, gemms, duration_s)
HEADROOM_JSON_FIELDS(ProgramJob, arguments, repeats, timeout_s, media_s, profile)
HEADROOM_JSON_FIELDS(DeviceChoice, device, platform_files)
HEADROOM_JSON_FIELDS(PruneRequest, names, keep_bytes, unused_days)
HEADROOM_JSON_FIELDS(TrialLength, iterations, duration_s, is_brief, pipeline_batches,
                     needs_pipeline, times_nodes)
HEADROOM_JSON_FIELDS(Variant, name, family, line, scenario)

void to_json(Json& json, const Handover& value) {
  HEADROOM_ENCODE(graphs, has_original, reference_failure)
  if (value.reference) json["reference"] = {value.reference->folder(), value.reference->record()};
}

void from_json(const Json& json, Handover& value) {
  HEADROOM_DECODE(graphs, has_original, reference_failure)
  if (json.contains("reference"))
    value.reference.emplace(json["reference"][0].get<fs::path>(),
                            json["reference"][1].get<Record>());
}

void to_json(Json& json, const Scenario& value) {
  to_json(json, static_cast<const ModelSetup&>(value));
  json["report"] = value.report;
  if (value.server) json["server"] = *value.server;
  if (value.handover) json["handover"] = *value.handover;
}

void from_json(const Json& json, Scenario& value) {
  from_json(json, static_cast<ModelSetup&>(value));
  json.at("report").get_to(value.report);
  if (json.contains("server")) value.server = json["server"].get<Block>();
  if (json.contains("handover"))
    value.handover = std::make_shared<Handover>(json["handover"].get<Handover>());
  for (const auto& [kind, type] :
       {std::pair("runtime", value.runtime.type), {"model_wrapper", value.model_wrapper.type}}) {
    if (!contains(block_kind(kind).types, type, &BlockType::name))
      throw MachineError("{} comes from a plug-in, which has to be installed here too", type);
  }
}

namespace flow {

HEADROOM_JSON_FIELDS(FileNode, plan, where, scenario)

void to_json(Json& json, const FlowFile& value) {
  json["settings"] = value.settings.json();
  HEADROOM_ENCODE(platform, nodes, ros_names)
}

void from_json(const Json& json, FlowFile& value) {
  value.settings = Parameters(json.at("settings"));
  HEADROOM_DECODE(platform, nodes, ros_names)
}

}  // namespace flow
}  // namespace headroom
