// A model comes with files that describe it: config.json, a processor's settings, a tokenizer, a
// card. They lie in its repository or folder, or beside it if it is one file.
#pragma once

#include "base/json.h"
#include "base/progress.h"
#include "base/resource/uri.h"
#include "base/text.h"

namespace headroom {

inline constexpr const char* hub_config_file = "config.json";

// Refuses what is meant as a model on the hub but is not written as one, such as OWNER/NAME or the
// address of its page, and says how to write it.
void refuse_misnamed_hub_model(const std::string& location);

// It treats a hub repository and a local folder alike, and downloads only what is asked for. What
// it has downloaded once, it reads again without the network.
class ModelFolder {
 public:
  ModelFolder(const std::string& location, Progress& progress);

  // Returns what the user named, which is the folder itself or one file in it.
  const Resource& model() const { return model_; }
  // Tells whether config.json speaks of this model. It does for a folder, and for a file whose name
  // starts with "model", as Optimum's exports do. Any other file may lie there by chance.
  bool is_described() const;

  // A name is looked up beside the model, and then at the top of its repository or above its folder
  // onnx/. It may lead into a subfolder. A plain URL has no listing, and so has no files.
  bool has(const std::string& name) const { return locate(name).has_value(); }
  // Returns the file on this machine, or nothing if there is none of that name.
  std::optional<fs::path> find(const std::string& name) const;
  // Returns the file's content, or an empty object if there is no such file.
  Json json(const std::string& name) const;

  // These three read config.json, and are empty unless the model `is_described`.
  Json config() const;
  std::string model_type() const;
  // This is the class of transformers, such as "ViTForImageClassification".
  std::string architecture() const;
  // Returns the task that the card in README.md states, such as "image-classification", or "".
  std::string pipeline_tag() const;

 private:
  std::optional<std::string> locate(const std::string& name) const;

  Resource model_;
  std::optional<Resource> home_;
  // These are the subfolders of `home_` to look in, each empty or with a slash at its end.
  Texts subfolders_ = {""};
  mutable std::optional<Texts> listing_;
  Progress& progress_;
};

}  // namespace headroom
