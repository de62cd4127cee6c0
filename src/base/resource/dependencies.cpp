#include "base/resource/dependencies.h"

#include "base/environment.h"
#include "base/json.h"
#include "base/resource/digest.h"

namespace headroom {
namespace {

std::string digest_of(const fs::path& model, const Texts& files) {
  Json parts = Json::array();
  // The same source may import other files from another place.
  if (model.extension() == ".py") parts = {model, environment("PYTHONPATH").value_or("")};
  for (const std::string& file : files) {
    if (!fs::is_regular_file(file)) return "";
    parts.push_back(sha256_of_file(file));
    // An upgrade may leave the content of a package's first file as it was.
    if (contains(file, "-packages/"))
      parts.push_back(fs::last_write_time(file).time_since_epoch().count());
  }
  return sha256(dump_json(parts));
}

}  // namespace

void save_dependencies(const fs::path& note, const fs::path& model, const Texts& files) {
  write_atomically(note, dump_json({{"files", files}, {"digest", digest_of(model, files)}}));
}

bool dependencies_hold(const fs::path& note, const fs::path& model) {
  if (!fs::exists(note)) return false;
  const Json noted = parse_json(read_file(note, 16 * mebibyte), note.string());
  const std::string digest = digest_of(model, noted.at("files").get<Texts>());
  return !digest.empty() && noted.at("digest") == digest;
}

}  // namespace headroom
