#include "tasks/text_to_image/diffusion_model.h"

#include "base/text.h"
#include "data/dataset.h"
#include "hardware/platform/memory_room.h"
#include "model/formats.h"
#include "record/units.h"
#include "tasks/presets.h"
#include "tasks/text_to_image/diffusers_files.h"

namespace headroom {
namespace {

std::string picture_precision(const Scenario& scenario) {
  return scenario.runtime.parameters.find<std::string>("precision")
      .value_or(scenario.device.is_cuda()
                    ? scenario.model_wrapper.parameters.get<std::string>("gpu_precision")
                    : "fp32");
}

// The preset's count is of its own model, and the user may have named another.
Count expected_parameter_count(const Scenario& scenario) {
  const Parameters& given = scenario.model_wrapper.parameters;
  const Parameters usual = preset_block(scenario.model_wrapper.type).parameters;
  const auto is_usual = [&](const char* key) {
    return given.get<Json>(key) == usual.get<Json>(key);
  };
  if (given.find<bool>("stand_in") == true) return {};
  const bool is_own = is_usual(has_random_weights(scenario) ? "architecture" : "model_path");
  return is_own || !is_usual("parameter_count") ? given.find<int64_t>("parameter_count") : Count();
}

// Only the weights are counted, so that nothing is refused that could run.
Text why_weights_overflow(Count parameter_count, const std::string& precision,
                          const std::optional<MemoryRoom>& room) {
  if (!parameter_count || !room) return {};
  const bool is_wide = precision == "fp32";
  const double needed_mb = static_cast<double>(*parameter_count) * (is_wide ? 4 : 2) / 1e6;
  const double room_mb = static_cast<double>(room->bytes) / 1e6;
  if (needed_mb <= room_mb) return {};
  return fmt::format("does not fit: in {} its weights alone take {}, more than the {} {}{}",
                     precision, format_megabytes(needed_mb), format_megabytes(room_mb), room->name,
                     is_wide && needed_mb / 2 <= room_mb ? "; in bf16 they would fit" : "");
}

std::optional<MemoryRoom> room_for_pipeline(const Scenario& scenario) {
  if (!scenario.model_wrapper.parameters.get<bool>("check_memory")) return {};
  return free_memory(scenario.device);
}

Text why_no_reference(const Scenario& scenario, Count parameter_count) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  const auto reference = wrapper.get<std::string>("reference_precision");
  if (has_random_weights(scenario)) return "the weights are random";
  if (reference == "none") return "reference_precision is none";
  const bool uses_tf32 = reference == "fp32" && scenario.device.is_cuda() &&
                         scenario.runtime.parameters.get<bool>("tf32");
  if (picture_precision(scenario) == reference && !uses_tf32 && !wrapper.has("vae_path")) {
    return fmt::format("these {} pictures are the reference; another --precision gets its distance",
                       reference);
  }
  const Text too_large =
      why_weights_overflow(parameter_count, reference, room_for_pipeline(scenario));
  return too_large ? "the reference " + *too_large : Text();
}

// What a pipeline's family allows. The runtime checks it again, but only after loading gigabytes.
struct PipelineRules {
  bool is_flux = false;
  bool takes_guidance = true;
  int64_t vae_factor = 8;
};

// Of a model that is not the preset's own, only its files can tell.
std::optional<PipelineRules> rules_of_preset(const Scenario& scenario) {
  const Parameters& given = scenario.model_wrapper.parameters;
  const Parameters usual = preset_block(scenario.model_wrapper.type).parameters;
  if (!has_random_weights(scenario) &&
      given.get<Json>("model_path") != usual.get<Json>("model_path"))
    return {};
  const bool is_flux =
      (has_random_weights(scenario) ? given : usual).find<std::string>("architecture") ==
      "diffusion:flux";
  return PipelineRules{is_flux, !is_flux};
}

PipelineRules rules_of_folder(const fs::path& folder) {
  const auto value_in = [&](const char* name, const char* key) {
    const fs::path file = folder / name;
    if (!fs::exists(file)) return Json();
    const Json config = parse_json(read_file(file, 16 * mebibyte), file.string());
    return config.is_object() ? config.value(key, Json()) : Json();
  };
  PipelineRules rules{value_in("model_index.json", "_class_name") == "FluxPipeline"};
  rules.takes_guidance =
      !rules.is_flux || value_in("transformer/config.json", "guidance_embeds") == true;
  // Each level of the VAE after the first halves the picture.
  if (const size_t levels = value_in("vae/config.json", "block_out_channels").size();
      levels > 0 && levels < 10)
    rules.vae_factor = int64_t{1} << (levels - 1);
  return rules;
}

void check_against(const PipelineRules& rules, const Parameters& wrapper) {
  // FLUX packs its latents in squares of two by two.
  const int64_t multiple = rules.vae_factor * (rules.is_flux ? 2 : 1);
  for (const int64_t side : wrapper.find<Shape>("image_size").value_or(Shape())) {
    if (side % multiple != 0)
      throw InputError("this model's image_size must be in multiples of {}, not {}", multiple,
                       side);
  }
  const auto guidance = wrapper.get<double>("guidance");
  if (guidance > 0 && !rules.takes_guidance)
    throw InputError("this model takes no guidance; set it to 0");
  if (wrapper.has("negative_prompt") && rules.is_flux)
    throw InputError("FLUX takes no negative_prompt");
  if (wrapper.has("negative_prompt") && guidance <= 1)
    throw InputError("a negative_prompt needs a guidance above 1");
  if (wrapper.has("text_tokens") && !rules.is_flux)
    throw InputError("text_tokens is for FLUX; SDXL's encoders always take 77");
}

}  // namespace

void check_text_to_image(const Scenario& scenario) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  const Parameters& benchmark = scenario.benchmark.parameters;
  const std::string& preset = scenario.model_wrapper.type;
  for (const auto& [name, is_set] :
       {std::pair("--batch", benchmark.find<Shape>("batch").value_or(Shape{1}) != Shape{1}),
        {"--shape", !benchmark.get<Json>("shape").empty()},
        {"--input", !benchmark.get<Json>("input").empty()},
        {"--scope", benchmark.get<std::string>("scope") != "compute"},
        {"--calibration", benchmark.has("calibration")},
        {"entry", wrapper.has("entry")},
        {"weights_path", wrapper.has("weights_path")},
        {"graphs", !wrapper.get<Json>("graphs").empty()}}) {
    if (is_set)
      throw InputError("{} makes one picture at a time from a prompt, and takes no {}", preset,
                       name);
  }
  if (scenario.dataset && !type_of(dataset_types(), *scenario.dataset).read)
    throw InputError("{} takes prompts, and {} has none", preset, scenario.dataset->type);
  if (const auto prompts = wrapper.find<std::vector<std::string>>("prompts")) {
    if (scenario.dataset) throw InputError("prompts and a dataset both say what to draw; give one");
    const auto is_blank = [](const std::string& prompt) { return trim(prompt).empty(); };
    if (prompts->empty() || std::ranges::any_of(*prompts, is_blank))
      throw InputError("a prompt is empty");
  }
  if (const auto sides = wrapper.find<Shape>("image_size");
      sides && (sides->empty() || sides->size() > 2))
    throw InputError("image_size is the height and the width, or one number for both");
  if (const auto rules = rules_of_preset(scenario)) check_against(*rules, wrapper);
  // Every VAE needs this much.
  for (const int64_t side : wrapper.find<Shape>("image_size").value_or(Shape())) {
    if (side % 8 != 0) throw InputError("image_size must be in multiples of 8, not {}", side);
  }
  if (has_random_weights(scenario) && wrapper.has("vae_path"))
    throw InputError("with random weights the preset's own VAE is built; leave vae_path out");
}

Text why_too_large_for(const PlatformInfo& platform, const Scenario& scenario) {
  const auto room = platform_memory(platform);
  // A card's definition does not tell of the computer that it is in.
  if (room && !room->is_system && !scenario.device.is_cuda()) return {};
  const Text reason =
      why_weights_overflow(expected_parameter_count(scenario), picture_precision(scenario), room);
  return reason ? fmt::format("{} {}.", scenario.model_wrapper.type, *reason) : Text();
}

bool never_needs_full_weights(Scenario scenario) {
  scenario.model_wrapper.parameters.set("check_memory", false);
  return picture_precision(scenario) == "fp16" && why_no_reference(scenario, {});
}

FetchedModel fetch_text_to_image(const Scenario& scenario, Progress& progress) {
  const Parameters& wrapper = scenario.model_wrapper.parameters;
  const std::string precision = picture_precision(scenario);
  const auto refuse_too_large = [&](Count parameter_count) {
    if (const Text reason =
            why_weights_overflow(parameter_count, precision, room_for_pipeline(scenario)))
      throw MachineError("{} {}", scenario.model_wrapper.type, *reason);
  };
  const Count expected = expected_parameter_count(scenario);
  refuse_too_large(expected);

  FetchedModel model{{}, {.format = diffusers_format}};
  if (has_random_weights(scenario)) {
    model.info.source = wrapper.get<std::string>("architecture") + ", with random weights";
  } else {
    // The reference needs the full weights, which then serve for both.
    const bool prefers_half = precision == "fp16" && why_no_reference(scenario, expected);
    model = fetch_pipeline(parse_resource(scenario.model_location), prefers_half, progress);
    check_against(rules_of_folder(model.file), wrapper);
    refuse_too_large(model.info.parameter_count);
    if (const Text vae = wrapper.find<std::string>("vae_path"))
      fetch_vae(parse_resource(*vae), model, progress);
  }
  model.recipe["precision"] = precision;
  if (const Text reason =
          why_no_reference(scenario, expected ? expected : model.info.parameter_count))
    model.recipe["unscored_reason"] = *reason;
  return model;
}

}  // namespace headroom
