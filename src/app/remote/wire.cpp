#include "app/remote/wire.h"

#include "app/scenario/kinds.h"
#include "base/json_fields.h"
#include "record/serialize.h"

namespace headroom {

HEADROOM_JSON_FIELDS(ProbeRequest, parts, precisions, gemms, duration_s)
HEADROOM_JSON_FIELDS(ProgramJob, arguments, repeats, timeout_s, media_s, profile)
HEADROOM_JSON_FIELDS(DeviceChoice, device, platform_files)
HEADROOM_JSON_FIELDS(PruneRequest, names, keep_bytes, unused_days)
HEADROOM_JSON_FIELDS(TrialLength, iterations, duration_s, is_brief)
HEADROOM_JSON_FIELDS(Variant, name, family, line, scenario)

namespace {

Json pack_handover(const Handover& value) {
  Json json;
  NLOHMANN_JSON_EXPAND(
      NLOHMANN_JSON_PASTE(HEADROOM_ENCODE_FIELD, graphs, has_original, reference_failure))
  if (value.reference)
    json["reference"] = {{"folder", value.reference->folder()},
                         {"record", value.reference->record()}};
  return json;
}

Handover unpack_handover(const Json& json) {
  Handover value;
  NLOHMANN_JSON_EXPAND(
      NLOHMANN_JSON_PASTE(HEADROOM_DECODE_FIELD, graphs, has_original, reference_failure))
  if (json.contains("reference"))
    value.reference.emplace(json["reference"].at("folder").get<fs::path>(),
                            json["reference"].at("record").get<Record>());
  return value;
}

}  // namespace

void to_json(Json& json, const Scenario& value) {
  to_json(json, static_cast<const ModelSetup&>(value));
  json["report"] = value.report;
  if (value.handover) json["handover"] = pack_handover(*value.handover);
}

void from_json(const Json& json, Scenario& value) {
  from_json(json, static_cast<ModelSetup&>(value));
  json.at("report").get_to(value.report);
  if (json.contains("handover"))
    value.handover = std::make_shared<Handover>(unpack_handover(json["handover"]));
  for (const auto& [kind, type] :
       {std::pair("runtime", value.runtime.type), {"model_wrapper", value.model_wrapper.type}}) {
    if (std::ranges::count(block_kind(kind).types, type, &BlockType::name) == 0)
      throw MachineError("{} comes from a plug-in, which has to be installed here too", type);
  }
}

namespace flow {

HEADROOM_JSON_FIELDS(FileNode, plan, where, scenario)

void to_json(Json& json, const FlowFile& value) {
  json["settings"] = value.settings.json();
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HEADROOM_ENCODE_FIELD, platform, nodes, ros_names))
}

void from_json(const Json& json, FlowFile& value) {
  value.settings = Parameters(json.at("settings"));
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(HEADROOM_DECODE_FIELD, platform, nodes, ros_names))
}

}  // namespace flow
}  // namespace headroom
