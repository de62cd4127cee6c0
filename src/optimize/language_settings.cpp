#include "optimize/language_settings.h"

#include "measure/check_pass.h"
#include "model/formats.h"
#include "tasks/text_generation/language.h"

namespace headroom {
namespace {

using SettingsLines = std::vector<SettingsLine>;

constexpr const char* usual_divergence_limit = "quality.kl_divergence<0.02";

// Returns nothing if all layers fit. Otherwise it returns the most that do, and a few fewer, since
// llama.cpp's buffers come on top.
Shape offloads_to_try(ModelSetup setup) {
  Parameters& runtime = setup.runtime.parameters;
  const auto whole = weigh_language_model(setup);
  if (!setup.device.is_cuda() || runtime.has("gpu_layers") || !whole || whole->fits != false)
    return {};
  for (int64_t layers = whole->layer_count.value(); layers > 0; --layers) {
    runtime.set("gpu_layers", layers);
    if (weigh_language_model(setup).value().fits == true)
      return layers > 4 ? Shape{layers, layers - 2, layers - 4} : Shape{layers};
  }
  return {};
}

Shape micro_batches_to_try(const ModelSetup& setup) {
  Shape sizes = {setup.runtime.parameters.get<int64_t>("micro_batch")};
  const int64_t prompt =
      setup.model_wrapper.parameters.find<int64_t>("prompt_tokens").value_or(512);
  if (sizes[0] == 512 && prompt > 128) sizes.push_back(128);
  if (sizes[0] == 512 && prompt > 512) sizes.push_back(2048);
  return sizes;
}

SettingsLines varied(const SettingsLines& lines, const char* parameter, const auto& values,
                     const char* label) {
  SettingsLines wider;
  for (const SettingsLine& line : lines) {
    for (const auto& value : values) {
      SettingsLine& one = wider.emplace_back(line);
      one.settings.push_back({"runtime", parameter, fmt::format("{}", value)});
      if (values.size() > 1) one.name += fmt::format(", {} {}", label, value);
    }
  }
  return values.empty() ? lines : wider;
}

}  // namespace

bool has_only_settings_to_search(const ModelSetup& setup) {
  return setup.model_format == gguf_format;
}

SettingsLines language_settings_to_try(const ModelSetup& setup, const Shape& thread_counts,
                                       Progress& progress) {
  const Parameters& wrapper = setup.model_wrapper.parameters;
  const Parameters& runtime = setup.runtime.parameters;
  // Each candidate is timed on one request, and scored against the same weights with a whole cache.
  std::vector<SettingsLine::Setting> common;
  if (!wrapper.has("depths")) common.push_back({"model_wrapper", "depths", "0"});
  if (!wrapper.has("repetitions")) common.push_back({"model_wrapper", "repetitions", "1"});
  bool has_limit =
      any_of(setup.benchmark.parameters.get<Texts>("require"),
             [](const std::string& limit) { return trim(limit).starts_with("quality."); });
  if (has_real_samples(setup.dataset) && !wrapper.has("reference_model") &&
      !has_random_weights(setup)) {
    common.push_back({"model_wrapper", "reference_model", setup.model_location});
    if (!std::exchange(has_limit, true))
      common.push_back({"benchmark", "require", usual_divergence_limit});
  }
  const auto flash = runtime.find<bool>("flash_attention");
  Texts caches = {runtime.get<std::string>("kv_cache_type")};
  if (caches[0] == "f16" && flash != false && has_limit) {
    append(caches, Texts{"q8_0", "q4_0"});
  } else if (caches[0] == "f16" && flash != false) {
    progress.note(
        "Narrow KV caches are left out, since they need a --dataset of text and a limit on "
        "quality.");
  }
  const Shape offloads = offloads_to_try(setup);
  SettingsLines all;
  for (const std::string& cache : caches) {
    SettingsLines lines =
        varied({{cache + " cache", cache + " cache", common}}, "kv_cache_type", Texts{cache}, "");
    lines = varied(varied(lines, "gpu_layers", offloads, "GPU layers"), "threads", thread_counts,
                   "threads");
    if (!flash)
      lines = varied(lines, "flash_attention",
                     cache == "f16" ? Texts{"true", "false"} : Texts{"true"}, "flash attention");
    append(all, varied(lines, "micro_batch", micro_batches_to_try(setup), "micro-batch"));
  }
  return all;
}

}  // namespace headroom
