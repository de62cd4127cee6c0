#include "tasks/text_encoder/text_files.h"

#include "tasks/signature.h"

namespace headroom {
namespace {

constexpr int64_t most_max_tokens = 1 << 20;
constexpr const char* tokenizer_config_file = "tokenizer_config.json";

// transformers writes a huge number where there is no limit.
Count length_at(const Json& config, const char* key) {
  const Json value = config.value(key, Json());
  if (!value.is_number() || value < least_max_tokens || value > most_max_tokens) return {};
  return value.get<int64_t>();
}

// Returns how many positions the model has embeddings for.
Count position_count(const ModelFolder& folder) {
  const Count count = length_at(folder.config(), "max_position_embeddings");
  const std::string type = folder.model_type();
  // These start to count after the padding's id.
  const bool skips_two =
      contains(type, "roberta") || contains(words("camembert mpnet longformer"), type);
  return count ? *count - (skips_two ? 2 : 0) : count;
}

void adopt_tokenizer(const ModelFolder& folder, Parameters& wrapper) {
  if (wrapper.has("tokenizer")) return;
  if (const auto config = folder.find(tokenizer_config_file))
    set_if_open(wrapper, "tokenizer_config", *config);
  if (const auto file = folder.find("tokenizer.json")) return wrapper.set("tokenizer", *file);
  const auto vocabulary = folder.find("vocab.txt");
  if (!vocabulary) return;
  if (!folder.json("added_tokens.json").empty() &&
      !folder.json(tokenizer_config_file).contains("added_tokens_decoder"))
    throw InputError(
        "{} has added tokens and no tokenizer.json; write one with the tokenizer's save_pretrained",
        folder.model().display);
  wrapper.set("tokenizer", *vocabulary);
}

void adopt_length(const ModelFolder& folder, ModelSetup& setup) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  const Count positions = position_count(folder);
  const Json config = folder.json(tokenizer_config_file);
  Count most =
      length_at(config, config.contains("model_max_length") ? "model_max_length" : "max_len");
  if (!most || (positions && positions < most)) most = positions;
  if (most) set_if_open(wrapper, "max_tokens", *most);

  Shape asked = {wrapper.find<int64_t>("max_tokens").value_or(0)};
  if (const Json shapes = setup.benchmark.parameters.get<Json>("shape");
      shapes.contains(sequence_axis))
    append(asked, parse_shape(shapes[sequence_axis].get<std::string>()));
  const bool is_absolute = folder.config().value("position_embedding_type", Json()) != "rotary" &&
                           folder.config().value("position_biased_input", true);
  if (positions && is_absolute && std::ranges::max(asked) > *positions)
    throw InputError("the model has positions for {} tokens, and cannot take {}", *positions,
                     std::ranges::max(asked));
}

}  // namespace

ParameterSpecs tokenizer_parameters() {
  using enum ValueType;
  return {
      {"tokenizer", location,
       "A tokenizer.json, or a BERT's vocab.txt. By default the model's own."},
      {"tokenizer_config", location, "The tokenizer_config.json that goes with the tokenizer."},
      {"lower_case", boolean, "Put each text in lower case, even if the tokenizer would not."},
      {"max_tokens", integer,
       "The most tokens that the model is fed at once. By default as its files say, or else 512.",
       between(least_max_tokens, most_max_tokens)}};
}

bool has_tokenizer(const ModelFolder& folder) {
  return folder.has("tokenizer.json") || folder.has("vocab.txt");
}

ModelHooks text_model_hooks(std::function<std::optional<Recognition>(const ModelFolder&)> recognize,
                            std::function<void(const ModelFolder&, Parameters&)> adopt) {
  const auto adopt_metadata = [adopt = std::move(adopt)](const FetchedModel&, ModelSetup& setup,
                                                         Progress& progress) {
    Parameters& wrapper = setup.model_wrapper.parameters;
    if (!wrapper.has("model_path")) return;
    const ModelFolder folder(wrapper.get<std::string>("model_path"), progress);
    if (adopt) adopt(folder, wrapper);
    adopt_tokenizer(folder, wrapper);
    adopt_length(folder, setup);
  };
  return {.recognize = std::move(recognize),
          .adopt_metadata = adopt_metadata,
          .hub_config = HubConfig::beside_exports,
          .companions = {"tokenizer.json", tokenizer_config_file, "vocab.txt"}};
}

}  // namespace headroom
