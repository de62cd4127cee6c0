#include "model/source/model_folder.h"

#include "base/document.h"
#include "base/resource/cache.h"
#include "model/source/model_files.h"

namespace headroom {

ModelFolder::ModelFolder(const std::string& location, Progress& progress)
    : model_(parse_resource(location)), progress_(progress) {
  if (is_folder(model_)) {
    home_ = model_;
  } else if (model_.is_on_hub) {
    Texts parts = split(model_.display.substr(model_.display.find("://") + 3), '/');
    std::erase(parts, "");
    if (parts[0] == "datasets") return;
    home_ = parse_resource(fmt::format("hf://{}/{}", parts[0], parts[1]));
    if (parts.size() > 3) subfolders_ = {join({parts.begin() + 2, parts.end() - 1}, "/") + "/", ""};
  } else if (!model_.path.empty()) {
    fs::path folder = fs::absolute(model_.path).lexically_normal().parent_path();
    if (folder.filename() == "onnx") {
      folder = folder.parent_path();
      subfolders_ = {"onnx/", ""};
    }
    home_ = {.display = folder, .path = folder};
  }
}

bool ModelFolder::is_described() const {
  return is_folder(model_) || model_.file_name().starts_with("model");
}

std::optional<std::string> ModelFolder::locate(const std::string& name) const {
  if (!home_ || !stays_inside(name)) return {};
  if (home_->is_repository() && !listing_) listing_ = repository_files(*home_, progress_);
  for (const std::string& subfolder : subfolders_) {
    std::error_code unreadable;
    const std::string path = subfolder + name;
    if (listing_ ? contains(*listing_, path) : fs::is_regular_file(home_->path / path, unreadable))
      return path;
  }
  return {};
}

std::optional<fs::path> ModelFolder::find(const std::string& name) const {
  const auto path = locate(name);
  if (!path) return {};
  return fetch_from(home_.value(), *path, progress_);
}

Json ModelFolder::json(const std::string& name) const {
  const auto file = find(name);
  return file ? load_json(*file) : Json::object();
}

Json ModelFolder::config() const {
  const Json config = is_described() ? json(hub_config_file) : Json::object();
  if (!config.is_object())
    throw InputError("the {} of {} is not a JSON object", hub_config_file, model_.display);
  return config;
}

std::string ModelFolder::model_type() const { return config().value("model_type", ""); }

std::string ModelFolder::architecture() const {
  const Json names = config().value("architectures", Json());
  return names.is_array() && !names.empty() ? names[0].get<std::string>() : "";
}

std::string ModelFolder::pipeline_tag() const {
  constexpr std::string_view key = "pipeline_tag:";
  const auto card = is_described() ? find("README.md") : std::nullopt;
  if (!card) return "";
  // A card's front matter is often not quite YAML, and only this line of it matters.
  for (const std::string& line : split(read_file(*card, 16 * mebibyte), '\n')) {
    if (!line.starts_with(key)) continue;
    const Texts value = words(replace_all(replace_all(line.substr(key.size()), "\"", ""), "'", ""));
    return value.empty() ? "" : value[0];
  }
  return "";
}

}  // namespace headroom
