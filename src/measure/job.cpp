#include "measure/job.h"

#include "base/json_fields.h"
#include "record/serialize.h"

namespace headroom {

template <>
Json fields::encode(const Parameters& value) {
  return value.json();
}

template <>
void fields::decode(const Json& object, const char* key, Parameters& field) {
  field = Parameters(object.at(key));
}

void to_json(Json& json, const Block& value) {
  json = {{"type", value.type}, {"parameters", value.parameters.json()}};
  if (value.prepared_on_host) json["prepared_on_host"] = *value.prepared_on_host;
}

void from_json(const Json& json, Block& value) {
  value = {json.at("type"), Parameters(json.at("parameters"))};
  if (json.contains("prepared_on_host"))
    value.prepared_on_host = std::make_shared<Block>(json["prepared_on_host"].get<Block>());
}

HEADROOM_JSON_FIELDS(Command, arguments, environment)
HEADROOM_JSON_FIELDS(GraphSpec, file, recipe, runtime, on_cpu, server, cache_folder, profile_folder,
                     wrapper)
HEADROOM_JSON_FIELDS(ReferenceFile, path, model, is_to_write)
HEADROOM_JSON_FIELDS(TensorSpec, name, type, shape, axis_names, example_shape)
HEADROOM_JSON_FIELDS(CalibrationRequest, graph, declared, names, files, calls_per_batch)
HEADROOM_JSON_FIELDS(Job, replayed, replayed_folder, calibration, model, model_wrapper, dataset,
                     benchmark, device, batch, served_batch, sample_limit, with_stages, with_scores,
                     pipeline_batches, min_duration_s, profile_pass, trace_folder, check_pass,
                     outputs_folder, check_batches, check_seconds, source_graph, reference,
                     judged_folder)
HEADROOM_JSON_FIELDS(WorkerEvent, phase, at_ns, fraction, process, record, exit_code, error)

// CBOR carries a path's bytes as they are, where JSON would insist on UTF-8.
std::string encode(const Job& job) {
  std::string bytes;
  Json::to_cbor(job, bytes);
  return bytes;
}

std::string encode(const WorkerEvent& event) { return dump_json(event) + '\n'; }
Job decode_job(std::string_view text) { return Json::from_cbor(text); }
WorkerEvent decode_event(std::string_view text) { return Json::parse(text); }

}  // namespace headroom
