// Decides a text-to-image model's precision, whether it fits, and whether it gets a quality figure.
#include "data/dataset.h"
#include "hardware/platform/available_memory.h"
#include "model/formats.h"
#include "record/units.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"
#include "tasks/text_to_image/diffusers_files.h"
#include "tasks/text_to_image/text_to_image.h"

namespace headroom {
namespace {

std::string picture_precision(const ModelSetup& setup) {
  return setup.runtime.parameters.find<std::string>("precision")
      .value_or(setup.device.is_cuda()
                    ? setup.model_wrapper.parameters.get<std::string>("gpu_precision")
                    : "fp32");
}

// The preset's count is of its own model, and the user may have named another.
Count expected_parameter_count(const ModelSetup& setup) {
  const Parameters& given = setup.model_wrapper.parameters;
  if (given.find<bool>("stand_in") == true) return {};
  const bool is_own =
      has_default(setup.model_wrapper, has_random_weights(setup) ? "architecture" : "model_path");
  return is_own || !has_default(setup.model_wrapper, "parameter_count")
             ? given.find<int64_t>("parameter_count")
             : Count();
}

// Only the weights are counted, so that nothing is refused that could run.
Text why_weights_overflow(Count parameter_count, const std::string& precision,
                          const std::optional<AvailableMemory>& room) {
  if (!parameter_count || !room) return {};
  const bool is_wide = precision == "fp32";
  const double needed_mb = static_cast<double>(*parameter_count) * (is_wide ? 4 : 2) / 1e6;
  const double room_mb = static_cast<double>(room->bytes) / 1e6;
  if (needed_mb <= room_mb) return {};
  return fmt::format("does not fit: in {} its weights alone take {}, more than the {} {}{}",
                     precision, format_megabytes(needed_mb), format_megabytes(room_mb), room->name,
                     is_wide && needed_mb / 2 <= room_mb ? "; in bf16 they would fit" : "");
}

std::optional<AvailableMemory> room_for_pipeline(const ModelSetup& setup) {
  if (!setup.model_wrapper.parameters.get<bool>("check_memory")) return {};
  return free_memory(setup.device);
}

Text why_no_reference(const ModelSetup& setup, Count parameter_count) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const auto reference = wrapper.get<std::string>("reference_precision");
  if (has_random_weights(setup)) return "the weights are random";
  if (reference == "none") return "reference_precision is none";
  const bool uses_tf32 =
      reference == "fp32" && setup.device.is_cuda() && setup.runtime.parameters.get<bool>("tf32");
  if (picture_precision(setup) == reference && !uses_tf32 && !wrapper.has("vae_path")) {
    return fmt::format("these {} pictures are the reference; another --precision gets its distance",
                       reference);
  }
  const Text too_large = why_weights_overflow(parameter_count, reference, room_for_pipeline(setup));
  return too_large ? "the reference " + *too_large : Text();
}

// What a pipeline's family allows. The runtime checks it again, but only after loading gigabytes.
struct PipelineRules {
  bool is_flux = false;
  bool takes_guidance = true;
  int64_t vae_factor = 8;
};

// Of a model that is not the preset's own, only its files can tell.
std::optional<PipelineRules> rules_of_preset(const ModelSetup& setup) {
  const Block& given = setup.model_wrapper;
  if (!has_random_weights(setup) && !has_default(given, "model_path")) return {};
  const Block drawn = has_random_weights(setup) ? given : preset_block(given.type);
  const bool is_flux = drawn.parameters.find<std::string>("architecture") == "diffusion:flux";
  return PipelineRules{is_flux, !is_flux};
}

PipelineRules rules_of_folder(const fs::path& folder) {
  const auto value_in = [&](const char* name, const char* key) {
    const Json config = fs::exists(folder / name) ? load_json(folder / name) : Json();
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

void check_text_to_image(const ModelSetup& setup) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const Parameters& benchmark = setup.benchmark.parameters;
  const std::string& preset = setup.model_wrapper.type;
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
  if (setup.dataset && !type_of(dataset_types(), *setup.dataset).read)
    throw InputError("{} takes prompts, and {} has none", preset, setup.dataset->type);
  if (const auto prompts = wrapper.find<Texts>("prompts")) {
    if (setup.dataset) throw InputError("prompts and a dataset both say what to draw; give one");
    const auto is_blank = [](const std::string& prompt) { return trim(prompt).empty(); };
    if (prompts->empty() || any_of(*prompts, is_blank)) throw InputError("a prompt is empty");
  }
  if (const auto sides = wrapper.find<Shape>("image_size");
      sides && (sides->empty() || sides->size() > 2))
    throw InputError("image_size is the height and the width, or one number for both");
  if (const auto rules = rules_of_preset(setup)) check_against(*rules, wrapper);
  // Every VAE needs this much.
  for (const int64_t side : wrapper.find<Shape>("image_size").value_or(Shape())) {
    if (side % 8 != 0) throw InputError("image_size must be in multiples of 8, not {}", side);
  }
  if (has_random_weights(setup) && wrapper.has("vae_path"))
    throw InputError("with random weights the preset's own VAE is built; leave vae_path out");
}

FetchedModel fetch_text_to_image(const ModelSetup& setup, Progress& progress) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const std::string precision = picture_precision(setup);
  const auto refuse_too_large = [&](Count parameter_count) {
    if (const Text reason =
            why_weights_overflow(parameter_count, precision, room_for_pipeline(setup)))
      throw MachineError("{} {}", setup.model_wrapper.type, *reason);
  };
  const Count expected = expected_parameter_count(setup);
  refuse_too_large(expected);

  FetchedModel model{{}, {.format = diffusers_format}};
  if (has_random_weights(setup)) {
    model.info.source = wrapper.get<std::string>("architecture") + ", with random weights";
  } else {
    // The reference needs the full weights, which then serve for both.
    const bool prefers_half = precision == "fp16" && why_no_reference(setup, expected);
    model = fetch_pipeline(parse_resource(setup.model_location), prefers_half, progress);
    check_against(rules_of_folder(model.file), wrapper);
    refuse_too_large(model.info.parameter_count);
    if (const Text location = wrapper.find<std::string>("vae_path")) {
      const FetchedModel vae = fetch_vae(parse_resource(*location), progress);
      for (const auto& [name, hash] : vae.info.external_data_sha256)
        model.info.external_data_sha256["vae_path/" + name] = hash;
      model.info.size_bytes += vae.info.size_bytes;
      model.recipe["vae"] = vae.file;
    }
  }
  model.recipe["precision"] = precision;
  if (const Text reason = why_no_reference(setup, expected ? expected : model.info.parameter_count))
    model.recipe["unscored_reason"] = *reason;
  return model;
}

Texts check_pipeline_files(ModelSetup setup) {
  Texts notes;
  const Text overflow =
      why_weights_overflow(expected_parameter_count(setup), picture_precision(setup),
                           memory_of_named(setup.platform.parameters, setup.device));
  if (overflow) notes.push_back(fmt::format("{} {}.", setup.model_wrapper.type, *overflow));
  // It may be meant for another machine.
  setup.model_wrapper.parameters.set("check_memory", false);
  Progress silent;
  if (const Text absence = why_not_at_hand(setup)) {
    notes.push_back(*absence);
  } else {
    fetch_text_to_image(setup, silent);
  }
  return notes;
}

void send_pipeline(ModelSetup& setup, const SendModel& send, Progress& progress) {
  // FP16 files serve only if they would, however much memory the target has.
  ModelSetup unbounded = setup;
  unbounded.model_wrapper.parameters.set("check_memory", false);
  const bool prefers_half = picture_precision(setup) == "fp16" && why_no_reference(unbounded, {});
  setup.model_location =
      send(fetch_pipeline(parse_resource(setup.model_location), prefers_half, progress));
  Parameters& wrapper = setup.model_wrapper.parameters;
  if (const Text location = wrapper.find<std::string>("vae_path"))
    wrapper.set("vae_path", send(fetch_vae(parse_resource(*location), progress)));
}

}  // namespace

ModelHooks diffusion_hooks() {
  return {.check_settings = check_text_to_image,
          .check_files = check_pipeline_files,
          .fetch = fetch_text_to_image,
          .model_parameters = {"vae_path"},
          .why_untunable =
              "no optimizer takes a diffusers pipeline; run it with each --precision, and compare",
          .send_to_target = send_pipeline};
}

}  // namespace headroom
