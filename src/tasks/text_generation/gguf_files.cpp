#include "tasks/text_generation/gguf_files.h"

#include <set>

#include "base/document.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "base/resource/download.h"
#include "data/folders.h"
#include "model/formats.h"
#include "model/gguf/random_gguf.h"
#include "model/source/conversion.h"
#include "model/source/model_files.h"
#include "record/units.h"
#include "tasks/text_generation/gguf_quantizer.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

// Each model among these files, by its first part. A projector for pictures is none.
Texts models_among(Texts files) {
  std::erase_if(files, [](const std::string& file) {
    return !lower(file).ends_with(".gguf") || !stays_inside(file) ||
           contains(lower(file), "mmproj") || gguf_part_names(file)[0] != file;
  });
  return files;
}

// Some repositories also hold the same model in parts, or a draft model with a name of its own.
std::string pick_gguf(Texts models, const std::string& display) {
  const Texts all = models;
  std::string name = lower(fs::path(display.substr(0, display.rfind('@'))).filename().string());
  if (name.ends_with("-gguf")) name.resize(name.size() - 5);
  if (models.size() > 1)
    std::erase_if(models, [&](const std::string& file) {
      return !lower(fs::path(file).filename().string()).starts_with(name);
    });
  std::set<std::string> stems;
  for (const std::string& file : models) {
    const size_t end =
        gguf_part_names(file).size() > 1 ? file.rfind("-00001-of-") : file.rfind('.');
    stems.insert(lower(file.substr(0, end)));
  }
  if (stems.size() != 1)
    throw InputError("{} holds several GGUF models; name one of them: {}", display, join(all));
  return std::ranges::min(models, {}, &std::string::size);
}

// The converter writes these types itself, and llama-quantize makes the others from 16 bits.
bool is_written_directly(const std::string& type) {
  return contains(Texts{"f32", "f16", "q8_0"}, type);
}

void refuse_full_disk(int64_t bytes, const std::string& name) {
  make_folders(cache_folder());
  if (const uintmax_t room = fs::space(cache_folder()).available; std::cmp_less(room, bytes)) {
    throw MachineError(
        "{} does not fit on the disk: it takes {}, and {} has {} free; `headroom cache prune` "
        "makes room",
        name, format_bytes(bytes), cache_folder().string(), format_bytes(room));
  }
}

}  // namespace

bool names_gguf(const Resource& model) {
  if (model.is_repository())
    return lower(split(fs::path(model.display).filename().string(), '@')[0]).ends_with("-gguf");
  if (!is_folder(model)) return lower(model.file_name()).ends_with(".gguf");
  const auto holds = [&](const char* extension) {
    return any_of(entries_of(model.path),
                  [&](const fs::path& file) { return file.extension() == extension; });
  };
  // A config.json says nothing, since repositories of GGUF files often keep the original's.
  return holds(".gguf") && !holds(".safetensors") && !holds(".bin") &&
         !fs::exists(model.path / "result.json");
}

GgufSource::GgufSource(const std::string& location)
    : resource_(parse_resource(location)), usual_weight_type_("f16") {}

GgufSource::GgufSource(const ModelSetup& setup)
    : resource_(parse_resource(setup.model_location)), setup_(setup) {
  if (const Text type = setup.model_wrapper.parameters.find<std::string>("weight_type"))
    weight_type_ = llama_type_of(*type);
  is_random_ = has_random_weights(setup);
  library_ = setup.runtime.parameters.find_if_declared<std::string>("library").value_or("");
  // A preset's blueprint says nothing of another file.
  if (!is_random_ &&
      preset_block(setup.model_wrapper.type).parameters.find<std::string>("model_path") !=
          setup.model_location)
    return;
  if (weight_type_ && !is_written_directly(*weight_type_) && weight_type_ != "q4_0") {
    if (is_random_)
      throw InputError("random weights are f32, f16, q8_0 or q4_0, and not {}", *weight_type_);
    return;
  }
  drawn_ = header_of_blueprint(blueprint_of(setup.model_wrapper),
                               ggml_type_named(weight_type_.value_or(usual_weight_type_)));
  if (is_random_) resource_ = {.display = "the blueprint of " + setup.model_wrapper.type};
}

void GgufSource::resolve(Progress& progress) {
  std::string name = resource_.file_name();
  if (is_folder(resource_)) {
    const Texts models = models_among(files_in(resource_, progress));
    if (models.empty()) return;
    name = pick_gguf(models, resource_.display);
    Resource file = resource_.is_repository() ? resource_.beside(name)
                                              : Resource{.path = resource_.path / name};
    file.display = fs::path(resource_.display) / name;
    file.sha256 = resource_.sha256;
    resource_ = file;
  } else if (const std::string first = gguf_part_names(name)[0]; first != name) {
    if (!resource_.sha256.empty())
      throw InputError("a checksum goes with the first part, {}, and not with {}", first, name);
    resource_ = resource_.beside(first);
  }
}

std::optional<Gguf> GgufSource::header_at_hand() const {
  if (is_random_ || resource_.is_remote()) return drawn_;
  Progress silent;
  return GgufSource(*this).header(silent);
}

std::optional<Gguf> GgufSource::header(Progress& progress, bool wants_stored) {
  if (!is_random_) resolve(progress);
  if (is_random_ || is_folder(resource_)) return drawn_;
  if (needs_quantizer() && !wants_stored) return {};
  if (!resource_.is_remote()) return read_gguf_model(resource_.path);
  if (remote_header_) return remote_header_;
  const fs::path cached = cached_path(resource_).parent_path();
  remote_header_ = read_gguf_parts(resource_.file_name(), [&](const std::string& name) {
    if (fs::exists(cached / name)) {
      return read_gguf_file(name == resource_.file_name()
                                ? fetch_file(resource_, progress)
                                : fetch_beside(resource_, name, progress));
    }
    progress.update("Reading the header of " + name, {});
    const Resource part = name == resource_.file_name() ? resource_ : resource_.beside(name);
    return read_gguf_header(
        [&](int64_t offset, size_t count) { return download_range(part, offset, count); },
        part.display);
  });
  return remote_header_;
}

fs::path GgufSource::download(Progress& progress) {
  const Texts names = gguf_part_names(resource_.file_name());
  if (resource_.is_remote()) {
    int64_t missing_bytes = header(progress, true).value().file_bytes;
    for (const fs::path& file : entries_of(cached_path(resource_).parent_path()))
      missing_bytes -= static_cast<int64_t>(fs::file_size(file));
    refuse_full_disk(missing_bytes, resource_.display);
  }
  fs::path first = fetch_file(resource_, progress);
  for (size_t part = 1; part < names.size(); ++part) fetch_beside(resource_, names[part], progress);
  return first;
}

FetchedModel GgufSource::fetch_unconverted(Progress& progress) const {
  if (!resource_.is_remote() && !fs::exists(resource_.path / "config.json"))
    throw InputError("{} holds neither a GGUF model nor a config.json", resource_.display);
  FetchedModel original = fetch_torch_model(resource_, preset_block(bare_model_preset).parameters,
                                            main_graph, {}, progress);
  for (const std::string& name : files_in(resource_, progress)) {
    if (contains(Texts{"tokenizer.json", "tokenizer_config.json", "chat_template.json",
                       "chat_template.jinja", "preprocessor_config.json"},
                 name))
      add_part(fetch_from(resource_, name, progress), name, original.info);
  }
  return original;
}

fs::path GgufSource::convert(Progress& progress) const {
  const FetchedModel original = fetch_unconverted(progress);
  const std::string type = needs_quantizer() ? "f16" : weight_type_.value_or(usual_weight_type_);
  return export_in_python({"TransformersToGGUF", "transformers_to_gguf", "gguf", ".gguf"}, original,
                          {{"weight_type", type}}, progress);
}

std::optional<fs::path> GgufSource::fetch_projector(bool is_needed, Progress& progress) {
  const Resource named = resource_;
  resolve(progress);
  if (is_folder(resource_) &&
      load_json(fetch_from(resource_, "config.json", progress)).contains("vision_config")) {
    return export_in_python({"ProjectorToGGUF", "gguf_projector", "gguf", ".gguf"},
                            fetch_unconverted(progress), Json::object(), progress);
  }
  if (!is_needed) return {};
  const Resource folder =
      is_folder(named) ? named : Resource{.path = fs::absolute(named.path).parent_path()};
  Texts files = named.is_remote() && !is_folder(named) ? Texts() : files_in(folder, progress);
  std::erase_if(files, [](const std::string& file) {
    return !contains(lower(file), "mmproj") || !lower(file).ends_with(".gguf") ||
           contains(file, "/");
  });
  // A repository has one for each precision, where a folder may have those of several models.
  const Texts halves = filtered(files, [](const std::string& file) {
    return contains(lower(file), "f16") && !contains(lower(file), "bf16");
  });
  if (named.is_repository() && halves.size() == 1) files = halves;
  if (files.size() != 1) {
    throw InputError(
        "a picture needs the model's mmproj file, and {} beside it; name it as "
        "model_wrapper.projector",
        files.empty() ? "none is" : "several are");
  }
  return fetch_from(folder, files[0], progress);
}

fs::path GgufSource::write_random(const std::string& hash, Progress& progress) const {
  const Gguf& gguf = drawn_.value();
  const fs::path folder = cache_folder() / "random" / short_hash(hash);
  fill_cache_folder(folder, progress, [&](const fs::path& draft) {
    refuse_full_disk(gguf.file_bytes, resource_.display);
    if (gguf.file_bytes > 1'000'000'000) {
      progress.note(fmt::format("Writing {} of random weights, which stay in {}",
                                format_bytes(gguf.file_bytes), folder.string()));
    }
    write_random_gguf(gguf, draft, library_, progress);
  });
  return folder / random_gguf_name(gguf);
}

bool GgufSource::needs_quantizer() const {
  return weight_type_ && !is_random_ &&
         !(is_folder(resource_) && is_written_directly(*weight_type_));
}

OptimizationStep GgufSource::quantize(const FetchedModel& model, Progress& progress) const {
  const std::string stored = model.info.weight_type.value();
  if (!contains(Texts{"f32", "f16", "bf16"}, stored)) {
    throw InputError(
        "{} is in {} already, and would lose twice by becoming {}; start from its 16-bit weights",
        resource_.display, stored, *weight_type_);
  }
  refuse_full_disk(model.info.size_bytes, resource_.display);
  const ModelSetup& setup = setup_.value();
  QuantizeRequest request{
      .type = *weight_type_, .on_gpu = setup.device.is_cuda(), .library = library_};
  const Text calibration = setup.benchmark.parameters.find<std::string>("calibration");
  std::optional<Block> dataset =
      calibration ? dataset_at(text_dataset(), *calibration) : setup.dataset;
  if (dataset && takes_importance(request.type)) {
    prepare_dataset(*dataset, progress);
    request.text = calibration ? whole_text(*dataset)
                               : split_text(*dataset, setup.model_wrapper.parameters).second;
    request.text_origin = calibration ? parse_resource(*calibration).display
                                      : "the end of the text, which is not scored";
  }
  return quantize_gguf(model, request, progress);
}

FetchedModel GgufSource::describe(const fs::path& file, Progress& progress) const {
  FetchedModel model{file, {.source = resource_.display, .format = gguf_format}};
  const LanguageSize size(read_gguf_model(file), {});
  model.info.parameter_count = size.parameter_count();
  model.info.weight_type = size.describe(0).quantization;
  for (const std::string& name : gguf_part_names(file.filename())) {
    const fs::path part = file.parent_path() / name;
    model.info.size_bytes += static_cast<int64_t>(fs::file_size(part));
    if (is_random_) continue;
    progress.update("Reading " + name, {});
    (part == file ? model.info.sha256 : model.info.external_data_sha256[name]) =
        sha256_of_file(part);
  }
  return model;
}

FetchedModel GgufSource::fetch(Progress& progress) {
  if (is_random_) {
    // It follows from the header, so gigabytes need not be read for it.
    const std::string hash = sha256(dump_json(
        {HEADROOM_VERSION, drawn_->metadata, drawn_->tensors.size(), drawn_->file_bytes}));
    FetchedModel model = describe(write_random(hash, progress), progress);
    model.info.sha256 = hash;
    return model;
  }
  resolve(progress);
  FetchedModel model =
      describe(is_folder(resource_) ? convert(progress) : download(progress), progress);
  if (!needs_quantizer()) return model;
  const OptimizationStep step = quantize(model, progress);
  model = describe(step.path, progress);
  model.made = step;
  return model;
}

}  // namespace headroom
