#include "tasks/text_to_image/diffusers_files.h"

#include <cstring>
#include <regex>

#include "base/document.h"
#include "base/mapping.h"
#include "base/resource/digest.h"
#include "base/tensor.h"
#include "model/formats.h"

namespace headroom {
namespace {

constexpr const char* pipeline_index = "model_index.json";
// The format's own limit.
constexpr size_t max_tensor_list_bytes = 100'000'000;

class DiffusersFolder {
 public:
  DiffusersFolder(Resource resource, Progress& progress)
      : resource_(std::move(resource)), progress_(progress) {
    if (!resource_.sha256.empty())
      throw InputError("{} is many files, and has no one checksum", resource_.display);
    if (!resource_.is_remote() && !fs::exists(resource_.path))
      throw file_error("read", resource_.path, ENOENT);
    if (!is_folder(resource_))
      throw InputError("{} is not a diffusers folder or a whole repository", resource_.display);
    files_ = files_in(resource_, progress);
    for (const fs::path& part : entries_of(resource_.path)) {
      for (const fs::path& file : entries_of(part))
        files_.push_back(part.filename() / file.filename());
    }
  }

  bool has(const std::string& file) const { return contains(files_, file); }

  Texts matching(const std::string& part, const std::regex& name) const {
    Texts found = filtered(files_, [&](const fs::path& file) {
      return file.parent_path() == part && std::regex_match(file.filename().string(), name);
    });
    return found;
  }

  // With the index of their shards.
  Texts weights(const std::string& part, bool half) const {
    return matching(
        part, std::regex(fmt::format(R"((diffusion_pytorch_)?model({0}(-\d+-of-\d+)?\.safetensors)"
                                     R"(|\.safetensors\.index{0}\.json))",
                                     half ? R"(\.fp16)" : "")));
  }

  fs::path fetch(const std::string& file) const {
    progress_.update("Reading " + file, {});
    return fetch_from(resource_, file, progress_);
  }

 private:
  Resource resource_;
  Progress& progress_;
  Texts files_;
};

// The file starts with the length of a JSON object, which lists the tensors.
int64_t count_safetensors(const fs::path& file) {
  const Mapping mapping = Mapping::read_only(file);
  const std::string_view bytes = mapping.view();
  uint64_t length = UINT64_MAX;
  if (bytes.size() >= sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
  if (length > max_tensor_list_bytes || length + sizeof length > bytes.size())
    throw InputError("{} is not a safetensors file; is it a Git LFS pointer?", file.string());
  Json header = parse_json(bytes.substr(sizeof length, length), file.string());
  int64_t count = 0;
  try {
    header.erase("__metadata__");
    for (const Json& tensor : header) {
      if (tensor.at("data_offsets").at(1).get<uint64_t>() > bytes.size() - sizeof length - length)
        throw InputError("{} is cut short", file.string());
      count += element_count(tensor.at("shape").get<Shape>());
    }
  } catch (const Json::exception&) {
    throw InputError("{} has a damaged list of tensors", file.string());
  }
  return count;
}

// Those that the index names. A repository has others too, such as ONNX exports.
Texts pipeline_parts(const Json& index, const std::string& display) {
  const Json kind = index.is_object() ? index.value("_class_name", Json()) : Json();
  if (kind != "StableDiffusionXLPipeline" && kind != "FluxPipeline") {
    throw InputError("{} is a {}, and not a StableDiffusionXLPipeline or a FluxPipeline", display,
                     dump_json(kind));
  }
  Texts parts;
  for (const auto& [name, entry] : index.items()) {
    if (!entry.is_array() || entry.empty() || entry[0].is_null()) continue;
    if (entry[0] != "diffusers" && entry[0] != "transformers")
      throw InputError("the {} of {} needs code of its own, which is not run", name, display);
    parts.push_back(name);
  }
  return parts;
}

}  // namespace

FetchedModel fetch_pipeline(const Resource& resource, bool prefers_half, Progress& progress) {
  const DiffusersFolder folder(resource, progress);
  if (!folder.has(pipeline_index))
    throw InputError("{} has no {}, so it is not a diffusers pipeline", resource.display,
                     pipeline_index);
  const fs::path index = folder.fetch(pipeline_index);
  const Texts parts = pipeline_parts(load_json(index), resource.display);
  // diffusers takes FP16 files for every part that has them, or for none.
  const bool half = any_of(parts, [&](const std::string& part) {
    return !folder.weights(part, true).empty() &&
           (prefers_half || folder.weights(part, false).empty());
  });

  Texts files;
  for (const std::string& part : parts) {
    Texts weights = folder.weights(part, half);
    if (weights.empty()) weights = folder.weights(part, false);
    if (weights.empty() && folder.has(part + "/config.json"))
      throw InputError("the {} of {} has no weights in safetensors", part, resource.display);
    const Texts others = folder.matching(part, std::regex(R"([^.]+\.(json|txt|model))"));
    if (others.empty()) throw InputError("{} lacks its {}", resource.display, part);
    append(files, others);
    append(files, weights);
  }
  FetchedModel model{index.parent_path(),
                     {.source = resource.display,
                      .format = diffusers_format,
                      .sha256 = sha256_of_file(index),
                      .parameter_count = 0},
                     {{"variant", half ? Json("fp16") : Json()}}};
  for (const std::string& name : files) {
    const fs::path file = folder.fetch(name);
    if (name.ends_with(".safetensors")) *model.info.parameter_count += count_safetensors(file);
    add_part(file, name, model.info);
  }
  return model;
}

FetchedModel fetch_vae(const Resource& resource, Progress& progress) {
  const DiffusersFolder folder(resource, progress);
  Texts files = folder.weights("", false);
  if (files.empty() || !folder.has("config.json"))
    throw InputError("{} has no config.json and safetensors of a VAE", resource.display);
  files.emplace_back("config.json");
  FetchedModel vae{.info = {.source = resource.display}};
  for (const std::string& name : files) {
    const fs::path file = folder.fetch(name);
    add_part(file, name, vae.info);
    vae.file = file.parent_path();
  }
  return vae;
}

}  // namespace headroom
