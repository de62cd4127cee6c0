// Checks, weighs and fetches a language model.

#include <ranges>

#include "base/file_stamp.h"
#include "base/resource/cache.h"
#include "base/resource/digest.h"
#include "data/dataset.h"
#include "hardware/platform/available_memory.h"
#include "hardware/platform/host.h"
#include "hardware/platform/peaks.h"
#include "hardware/probe/ceiling.h"
#include "hardware/software/plugin_builder.h"
#include "hardware/telemetry/summary.h"
#include "model/formats.h"
#include "record/record.h"
#include "record/units.h"
#include "runtime/registry.h"
#include "tasks/text_generation/gguf_files.h"
#include "tasks/text_generation/gguf_quantizer.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

using Room = std::optional<AvailableMemory>;

void add_fit(const LanguageSize& size, const ModelSetup& setup, const Room& room,
             LanguageModel& model) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const int64_t sequences = plan_language(wrapper, size.trained_context(), false).sequences.back();
  std::error_code absent;
  const uintmax_t projector_bytes =
      fs::file_size(wrapper.find<std::string>("projector").value_or(""), absent);
  model.kv_cache_bytes = sequences * size.whole(model.context_tokens.value()).cache_bytes;
  const auto need = [&](int64_t context) {
    const Footprint one =
        !room || room->is_system
            ? size.whole(context)
            : size.on_gpu(context, setup.runtime.parameters.find<int64_t>("gpu_layers"));
    return one.weight_bytes + (sequences * one.cache_bytes) +
           (absent ? 0 : static_cast<int64_t>(projector_bytes));
  };
  model.needed_bytes = need(model.context_tokens.value());
  if (!room) return;
  model.available_bytes = room->bytes;
  model.memory = room->name;
  model.fits = model.needed_bytes <= model.available_bytes;
  if (!size.trained_context()) return;
  const auto lengths = std::views::iota(int64_t{1}, *size.trained_context() + 1);
  const auto fits = [&](int64_t context) { return need(context) <= room->bytes; };
  model.largest_context_tokens = std::ranges::partition_point(lengths, fits) - lengths.begin();
}

LanguageModel weigh(const Gguf& header, const ModelSetup& setup, const Room& room) {
  const LanguageSize size(header, cache_settings(setup.runtime.parameters));
  LanguageModel model =
      size.describe(plan_language(setup.model_wrapper.parameters, size.trained_context(),
                                  setup.dataset.has_value())
                        .context);
  add_fit(size, setup, room, model);
  return model;
}

std::string describe_fit(const LanguageModel& model) {
  std::string text =
      fmt::format("Its weights and a KV cache for {} tokens need {}",
                  format_count(model.context_tokens.value()), format_bytes(model.needed_bytes));
  if (!model.fits) return text + "; how much memory the device has is not known here.";
  text += fmt::format(", {} the {} {}.", *model.fits ? "of" : "which is more than",
                      format_bytes(model.available_bytes), model.memory.value());
  if (!*model.fits && model.largest_context_tokens > 0)
    text += fmt::format(" {} tokens would fit.", format_count(*model.largest_context_tokens));
  return text;
}

FetchedModel fetch_if_it_fits(GgufSource source, const ModelSetup& setup, const std::string& name,
                              Progress& progress) {
  const auto check = [&](const std::optional<Gguf>& header) {
    if (!header) return;
    const LanguageModel model = weigh(*header, setup, free_memory(setup.device));
    if (model.fits == false && setup.model_wrapper.parameters.get<bool>("check_memory")) {
      throw MachineError("{} does not fit. {} To try anyway, set model_wrapper.check_memory=false",
                         name, describe_fit(model));
    }
  };
  check(source.header_at_hand());
  check(source.header(progress));
  FetchedModel model = source.fetch(progress);
  check(read_gguf_model(model.file));
  return model;
}

void add_bandwidth(const Record& record, bool on_gpu, LanguageModel& model) {
  // A Jetson's CPU is on the same bus as its GPU.
  const bool is_platforms =
      record.platform && (on_gpu || record.platform->target_host == "aarch64");
  if (record.ceiling && record.ceiling->bandwidth_gb_per_s > 0.0) {
    model.bandwidth_gb_per_s = record.ceiling->bandwidth_gb_per_s;
    model.bandwidth_source = "measured";
  } else if (is_platforms && record.platform->bandwidth_gb_per_s > 0.0) {
    model.bandwidth_gb_per_s = record.platform->bandwidth_gb_per_s;
    model.bandwidth_source = "peak";
  }
}

bool wants_importance(const ModelSetup& setup) {
  const Text type = setup.model_wrapper.parameters.find<std::string>("weight_type");
  return type && takes_importance(llama_type_of(*type)) && !has_random_weights(setup);
}

// A model that Headroom quantizes is judged against its original, on text that did not steer it.
void settle_quantization(ModelSetup& setup) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const Text type = wrapper.find<std::string>("weight_type");
  if (!type || !setup.dataset || has_random_weights(setup)) return;
  if (!wrapper.has("reference_model") && !llama_type_of(*type).starts_with('f'))
    wrapper.set("reference_model", setup.model_location);
  if (!wants_importance(setup) || setup.benchmark.parameters.has("calibration") ||
      wrapper.has("scored_share"))
    return;
  wrapper.set("scored_share", 0.75);
  setup.notes.emplace_back(
      "The last quarter of the text is set aside for the importance matrix, and not scored. To "
      "score all of it, "
      "name another text with --calibration.");
}

void settle_language(ModelSetup& setup) {
  Parameters& benchmark = setup.benchmark.parameters;
  if (benchmark.has("batch"))
    setup.model_wrapper.parameters.set("sequences", benchmark.get<Json>("batch"));
  benchmark.set("batch", nullptr);
  settle_quantization(setup);
}

void adopt_projector(ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  if (wrapper.has("projector") || has_random_weights(setup)) return;
  if (const auto file = GgufSource(setup).fetch_projector(wrapper.has("picture"), progress))
    wrapper.set("projector", *file);
}

void check_language_settings(const ModelSetup& setup) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const Parameters& benchmark = setup.benchmark.parameters;
  const Parameters& runtime = setup.runtime.parameters;
  for (const char* name :
       {"entry", "weights_path", "trust_pickle", "trust_remote_code", "graphs"}) {
    if (!wrapper.get<Json>(name).empty()) throw InputError("a language model takes no {}", name);
  }
  for (const char* name : {"shape", "input"}) {
    if (!benchmark.get<Json>(name).empty()) throw InputError("a language model takes no {}", name);
  }
  if (benchmark.has("calibration") && !wants_importance(setup))
    throw InputError(
        "calibration is for a type with an importance matrix, as in --precision q4_k_m");
  if (std::ranges::max(benchmark.find<Shape>("batch").value_or(Shape{1})) > 256)
    throw InputError("llama.cpp runs at most 256 sequences at once");
  if (has_random_weights(setup) && (wrapper.has("picture") || wrapper.has("projector")))
    throw InputError("a model with random weights has no projector, and cannot be shown a picture");
  if (benchmark.get<std::string>("scope") != "compute")
    throw InputError("a language model has one scope: from a token to its logits on the host");
  if (runtime.has("gpu_layers") && !setup.device.is_cuda())
    throw InputError("gpu_layers is for a run on a GPU; add --device cuda");
  if (runtime.get<std::string>("kv_cache_type") != "f16" &&
      runtime.find<bool>("flash_attention") == false)
    throw InputError("a narrow kv_cache_type needs flash_attention");
  if (setup.dataset && !type_of(dataset_types(), *setup.dataset).read)
    throw InputError("a language model takes text, and {} has none", setup.dataset->type);
  const bool is_random = has_random_weights(setup);
  for (const char* name : {"reference_model", "perplexity_window"}) {
    // A flow's model gets its text from another node.
    if (wrapper.has(name) && !setup.dataset && !is_random && !setup.is_served)
      throw InputError("{} needs a text to score; name one with --dataset", name);
  }
  for (const char* name : {"architecture", "blueprint"}) {
    if (!is_random && !has_default(setup.model_wrapper, name))
      throw InputError("{} is for --random-weights; a file has its own", name);
  }
  if (is_random && !wrapper.has("architecture")) {
    throw InputError("{} holds its weights; --random-weights takes an architecture and a blueprint",
                     parse_resource(setup.model_location).display);
  }
  if (is_random) blueprint_of(setup.model_wrapper);
  plan_language(wrapper, {}, setup.dataset.has_value());
}

Texts check_language_files(const ModelSetup& setup) {
  const auto model = weigh_language_model(setup);
  if (!model) {
    return {
        "The model was not checked, since it would have to be downloaded or converted. `headroom "
        "explain` weighs a remote GGUF by its header."};
  }
  const char* verdict = !model->fits   ? ""
                        : *model->fits ? "The model fits. "
                                       : "The model does not fit. ";
  return {verdict + describe_fit(*model)};
}

FetchedModel fetch_language_model(const ModelSetup& setup, Progress& progress) {
  // A missing plug-in is told before gigabytes are fetched.
  provide_plugin(type_of(runtime_types(), setup.runtime).plugin, progress);
  return fetch_if_it_fits(GgufSource(setup), setup, "the model", progress);
}

// The reference model reads the text once, and the cache keeps what it predicted.
std::optional<ReferenceFile> predict_by_reference(const ModelSetup& setup, const FetchedModel& own,
                                                  const RunReference& run, Progress& progress) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const Text location = wrapper.find<std::string>("reference_model");
  if (!location || has_random_weights(setup)) return {};
  const LanguageSize size(read_gguf_model(own.file), {});
  const int64_t window = plan_language(wrapper, size.trained_context(), true).window;

  ModelSetup reference = setup;
  Parameters& its = (reference.model_wrapper = preset_block(language_preset)).parameters;
  its.set("depths", Json::array({0}));
  its.set("prompt_tokens", 0);
  its.set("generated_tokens", 1);
  its.set("perplexity_window", window);
  its.set("scored_share", wrapper.get<Json>("scored_share"));
  its.set("check_memory", wrapper.get<Json>("check_memory"));
  reference.runtime.parameters.set("kv_cache_type", "f16");
  const FetchedModel model =
      fetch_if_it_fits(GgufSource(*location), reference, "the reference model", progress);

  Block text = setup.dataset.value();
  Progress silent;
  prepare_dataset(text, silent);
  const Json identity = {HEADROOM_VERSION,
                         stamp_of(provide_plugin("llama", progress)),
                         model.hash(),
                         sha256(split_text(text, wrapper).first),
                         window,
                         setup.sample_limit().value_or(0),
                         to_string(setup.device),
                         reference.runtime.parameters.json()};
  const fs::path file = cache_folder() / "expectations" / short_hash(dump_json(identity));
  fill_cache(
      file, progress, [&] { return fs::exists(file); },
      [&](const fs::path& work) { run(reference, model, work); });
  return ReferenceFile{file,
                       fmt::format("{}, in {}", model.info.source, model.info.weight_type.value())};
}

void send_language_model(ModelSetup& setup, const SendModel& send, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  adopt_projector(setup, progress);
  setup.model_location = send(GgufSource(setup).fetch(progress));
  // It has been converted.
  wrapper.set("weight_type", nullptr);
  setup.benchmark.parameters.set("calibration", nullptr);
  if (const Text location = wrapper.find<std::string>("reference_model"))
    wrapper.set("reference_model", send(GgufSource(*location).fetch(progress)));
}

// This adds the fit, each test's energy, and its share of the bandwidth.
void complete_language_record(const ModelSetup& setup, const FetchedModel& ran, Record& record) {
  if (!record.language_model) return;
  LanguageModel& model = *record.language_model;
  add_fit(LanguageSize(read_gguf_model(ran.file), cache_settings(setup.runtime.parameters)), setup,
          free_memory(setup.device), model);
  // Layers on both sides have two memories, and neither's ceiling is theirs.
  if (model.gpu_layers == 0 || model.gpu_layers > model.layer_count)
    add_bandwidth(record, setup.device.is_cuda(), model);
  for (LlmResult& row : record.llm) {
    // Each test is a phase of the first run.
    row.energy_per_token_j = energy_per_unit(record.runs.at(0), row.test, row.tokens_per_s);
    if (row.bytes_per_token && model.bandwidth_gb_per_s)
      row.bandwidth_share =
          *row.bytes_per_token * row.tokens_per_s / 1e9 / *model.bandwidth_gb_per_s;
  }
  if (setup.dataset && has_random_weights(setup))
    record.outputs = {.task = language_task_name, .unscored_reason = "the weights are random"};
}

Record estimate_language_model(const std::string& location, const Text& platform,
                               const Catalog& catalog, Progress& progress) {
  const Resource resource = parse_resource(location);
  const auto found = GgufSource(location).header(progress);
  if (!found) throw InputError("{} holds no GGUF model", resource.display);
  const Gguf& header = *found;
  const fs::path name = fs::path(resource.display).filename();
  Record record{.kind = "estimate", .name = name.extension() == ".gguf" ? name.stem() : name};
  if (platform) {
    record.platform = with_peaks(catalog.named(*platform));
  } else {
    record.ceiling = recall_ceiling(describe_host(SystemFiles()), nullptr);
  }
  const ModelSetup usual{.model_wrapper = preset_block(language_preset),
                         .runtime = default_block(runtime_of_format(gguf_format))};
  LanguageModel& model = record.language_model.emplace(
      weigh(header, usual, platform ? platform_memory(*record.platform) : free_memory({})));
  add_bandwidth(record, platform.has_value(), model);
  record.model = {.source = resource.display,
                  .format = gguf_format,
                  .size_bytes = header.file_bytes,
                  .parameter_count = LanguageSize(header, {}).parameter_count(),
                  .weight_type = model.quantization};
  return record;
}

}  // namespace

std::optional<LanguageModel> weigh_language_model(const ModelSetup& setup) {
  const auto header = GgufSource(setup).header_at_hand();
  if (!header) return {};
  const Parameters& platform = setup.platform.parameters;
  return weigh(
      *header, setup,
      platform.has("name") ? memory_of_named(platform, setup.device) : free_memory(setup.device));
}

ModelHooks language_hooks() {
  // A GGUF model is never bare: it takes tokens, not tensors.
  const auto recognize = [](const ModelFolder& folder) -> std::optional<Recognition> {
    if (names_gguf(folder.model())) return Recognition{language_preset, "a language model in GGUF"};
    if (!is_folder(folder.model())) return {};
    if (contains(vision_architectures, folder.architecture()))
      return Recognition{language_preset, "a vision-language model"};
    if (folder.architecture() != "LlamaForCausalLM") return {};
    return Recognition{language_preset, "a language model"};
  };
  return {.recognize = recognize,
          .check_settings = check_language_settings,
          .check_files = check_language_files,
          .fetch = fetch_language_model,
          .adopt_metadata = [](const FetchedModel& /*model*/, ModelSetup& setup,
                               Progress& progress) { adopt_projector(setup, progress); },
          .model_parameters = {"reference_model"},
          .why_untunable =
              "no optimizer takes a GGUF model; --precision gives its weights another type",
          .precision_parameter = "weight_type",
          .settle = settle_language,
          .make_reference = predict_by_reference,
          .complete_record = complete_language_record,
          .estimate = estimate_language_model,
          .send_to_target = send_language_model};
}

}  // namespace headroom
