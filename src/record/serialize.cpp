#include "record/serialize.h"

#include "record/record.h"

namespace headroom {
namespace {

constexpr size_t max_record_bytes = 256 * mebibyte;

// Indents the sections that people read, and keeps each long series on one line.
void print(const Json& value, size_t depth, std::string& text) {
  const bool is_series = value.is_array() && (value.empty() || !value[0].is_object());
  if (!value.is_structured() || value.empty() || is_series || depth >= 4) {
    text += dump_json(value);
    return;
  }
  const char* separator = value.is_object() ? "{\n" : "[\n";
  for (const auto& item : value.items()) {
    text += std::exchange(separator, ",\n") + std::string(2 * depth + 2, ' ');
    if (value.is_object()) text += dump_json(item.key()) + ": ";
    print(item.value(), depth + 1, text);
  }
  text += '\n' + std::string(2 * depth, ' ') + (value.is_object() ? '}' : ']');
}

// Readers index these side by side.
bool series_agree(const Record& record) {
  const auto histogram_fits = [](const std::optional<Timing>& timing) {
    return !timing || !timing->histogram ||
           timing->histogram->edges_ms.size() == timing->histogram->counts.size() + 1;
  };
  const auto& load = record.probe ? record.probe->sustained : std::nullopt;
  if (load && load->at_s.size() != load->tops.size()) return false;
  return histogram_fits(record.timing) && all_of(record.runs, [&](const Run& run) {
           return run.samples.at_s.size() == run.samples.latency_ms.size() &&
                  histogram_fits(run.timing);
         });
}

// Records from before `per_batch_ms` have a first stage that ran once for each batch.
void add_times_per_batch(Record& record) {
  if (record.kind == "import") return;
  for (Stage& stage : record.stages) {
    const auto batch_count = static_cast<double>(record.stages[0].count);
    if (!stage.per_batch_ms && stage.mean_ms && batch_count > 0)
      stage.per_batch_ms = *stage.mean_ms * static_cast<double>(stage.count) / batch_count;
  }
}

}  // namespace

std::string record_text(const Record& record) {
  std::string text;
  print(record, 0, text);
  return text + '\n';
}

Record read_record(const Json& json, const std::string& origin) {
  if (!json.contains("format_version") || !json["format_version"].is_number_integer()) {
    throw InputError("{} is not a Headroom result: it has no format_version", origin);
  }
  if (const int64_t version = json["format_version"]; version > record_format_version) {
    throw InputError("{} has format version {}, and this Headroom reads up to {}: upgrade Headroom",
                     origin, version, record_format_version);
  }
  try {
    Record record = json;
    if (!series_agree(record)) throw InputError("{} has series of unequal length", origin);
    add_times_per_batch(record);
    return record;
  } catch (const Json::exception& error) {
    throw InputError("{} is a damaged result: {}", origin, error.what());
  }
}

Record load_record(const fs::path& path) {
  return read_record(parse_json(read_file(path, max_record_bytes), path.string()), path.string());
}

}  // namespace headroom
