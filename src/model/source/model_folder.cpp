#include "model/source/model_folder.h"

#include "base/document.h"
#include "base/resource/cache.h"
#include "base/secrets.h"
#include "model/source/model_files.h"

namespace headroom {

void refuse_misnamed_hub_model(const std::string& location) {
  std::error_code absent;
  if (fs::exists(expand_home(location), absent)) return;
  std::string name = location.substr(0, location.find_first_of("?#"));
  const auto drop_any = [&](std::string_view prefixes) {
    return any_of(words(prefixes), [&](const std::string& prefix) {
      const bool has_it = name.starts_with(prefix);
      if (has_it) name.erase(0, prefix.size());
      return has_it;
    });
  };
  const bool is_url = drop_any("https:// http://");
  if (contains(name, "://")) return;
  const bool names_hub = drop_any("huggingface.co/ www.huggingface.co/ hf.co/ hf-hub: hf_hub: hf:");
  Texts parts = split(name, '/');
  if (names_hub) std::erase(parts, "");
  const bool is_page = parts.size() > 3 && (parts[2] == "tree" || parts[2] == "blob");
  if (names_hub && is_page) {
    if (parts[3] != "main") parts[1] += "@" + parts[3];
    parts.erase(parts.begin() + 2, parts.begin() + 4);
  }
  if (names_hub && (is_page || parts.size() == 2))
    throw InputError("{} is no model's file; name the model as hf://{}", redact(location),
                     join(parts, "/"));
  // A repository's name may have dots in it, so only a file's usual extensions rule it out.
  const bool is_file = contains(words(".onnx .pt .pth .py .json .yml .yaml .log .txt .csv .gguf "
                                      ".engine .plan .tflite .h5 .keras .so .tar .vmfb .pt2"),
                                extension_of(name));
  if (!is_url && !is_file && parts.size() == 2 && !parts[0].empty() && !parts[1].empty() &&
      !parts[0].starts_with('~') && !fs::exists(parts[0], absent))
    throw InputError(
        "cannot read {0}: No such file or directory; if it is on the Hugging Face hub, name it "
        "hf://{0}",
        name);
}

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
    std::string path = subfolder + name;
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
