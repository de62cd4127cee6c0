#include "tasks/text_generation/language.h"

#include "data/dataset.h"
#include "model/formats.h"
#include "tasks/text_generation/gguf_quantizer.h"

namespace headroom {
namespace {

constexpr int64_t usual_depth = 2048;
constexpr int64_t usual_prompt = 512;
constexpr int64_t usual_generated = 128;
constexpr int64_t usual_window = 512;
// How many tokens a picture takes is known only once its projector is loaded.
constexpr int64_t picture_room = 4096;

ParameterSpecs language_parameters() {
  using enum ValueType;
  constexpr double most = 1 << 24;
  return {
      {"depths", list_of(integer),
       "How many tokens are in the context before each test. By default 0 and 2048.",
       between(0, most)},
      {"prompt_tokens", integer,
       "The length of the timed prompt, or 0 to skip that test. By default it is 512.",
       between(0, most)},
      {"generated_tokens", integer,
       "How many tokens the timed generation makes. By default it makes 128.", between(1, most)},
      {"sequences", list_of(integer),
       "Also time the generation of so many sequences at once, which --batch sets too.",
       between(1, 256)},
      {"projector", location,
       "The mmproj file of a vision-language model. By default the one beside the model, if there "
       "is a picture."},
      {"picture", location,
       "The picture that such a model is timed on, with the prompt. By default a made-up one."},
      {"repetitions", integer,
       "How often each test runs. By default it runs 5 times, or as few as 3 if max_duration runs "
       "out.",
       between(1, most)},
      {"context_tokens", integer,
       "How many tokens the KV cache has room for. By default it holds what the tests need.",
       between(16, most)},
      {"perplexity_window", integer,
       "The tokens of text that are read at once, of which the second half is "
       "scored. By default 512.",
       between(4, most)},
      {"reference_model", location,
       "A model with the same vocabulary, usually in a higher precision, to measure the KL "
       "divergence from."},
      {"prompt", text, "The text whose greedy continuation the report shows."},
      {"weight_type", text,
       "The type that the weights are to get, which --precision sets too. By default a "
       "transformers "
       "model and random weights get q8_0, and a GGUF model stays as it is.",
       one_of(weight_types())},
      {"scored_share", number,
       "The share of the text, from its start, that is scored. The importance matrix is measured "
       "on the rest. By default it is 0.75 if that is needed, and else 1.",
       between(0.01, 1)},
      {"check_memory", boolean, "Refuse a model whose weights and KV cache do not fit.", true},
      {"blueprint", map_of(text),
       "The dimensions of the architecture, llama or gpt-oss, for random weights.",
       Json::object()}};
}

}  // namespace

TaskType language_task() {
  return {
      .name = language_task_name,
      .parameters = language_parameters(),
      .feeds_on = Content::text,
      .signature = fixed(
          {{{text_value, ValueKind::text}}, {{text_value, ValueKind::text}}, {ResultKind::values}}),
      .make_pipeline = make_language_pipeline,
      .format = gguf_format,
      .model = language_hooks(),
      .scores_itself = true};
}

LanguagePlan plan_language(const Parameters& wrapper, Count trained_context, bool scores_text) {
  const Count asked = wrapper.find<int64_t>("context_tokens");
  const int64_t room = std::min(asked.value_or(INT64_MAX), trained_context.value_or(INT64_MAX));
  const auto length = [&](const char* name, int64_t usual) {
    return wrapper.find<int64_t>(name).value_or(std::min(usual, room));
  };
  LanguagePlan plan{.prompt = length("prompt_tokens", usual_prompt),
                    .generated = length("generated_tokens", usual_generated),
                    .window = length("perplexity_window", usual_window)};
  const int64_t longest = std::max(plan.prompt, plan.generated);
  plan.depths = {0};
  if (usual_depth + longest <= room) plan.depths.push_back(usual_depth);
  plan.depths = wrapper.find<std::vector<int64_t>>("depths").value_or(plan.depths);
  if (plan.depths.empty()) throw InputError("depths needs at least one depth, such as 0");
  std::ranges::sort(plan.depths);
  plan.depths.erase(std::unique(plan.depths.begin(), plan.depths.end()), plan.depths.end());

  const int64_t needed = std::max(plan.depths.back() + longest, scores_text ? plan.window : 0);
  const bool sees = wrapper.has("projector") || wrapper.has("picture");
  plan.context = asked.value_or(std::max(needed, sees ? std::min(picture_room, room) : 0));
  append(plan.sequences,
         wrapper.find<std::vector<int64_t>>("sequences").value_or(std::vector<int64_t>()));
  std::ranges::sort(plan.sequences);
  plan.sequences.erase(std::ranges::unique(plan.sequences).begin(), plan.sequences.end());
  if (plan.context < needed)
    throw InputError("context_tokens is {}, and the tests need {}", plan.context, needed);
  if (plan.context > trained_context.value_or(INT64_MAX)) {
    throw InputError("the model was trained for a context of {} tokens, and this asks for {}",
                     *trained_context, plan.context);
  }
  return plan;
}

std::pair<std::string, std::string> split_text(const Block& dataset, const Parameters& wrapper) {
  const std::string text = whole_text(dataset);
  const double share = wrapper.find<double>("scored_share").value_or(1);
  const auto start = static_cast<size_t>(share * static_cast<double>(text.size()));
  // A byte of ASCII is never inside a character, and every script has a line's end somewhere.
  const size_t end = std::min(text.find_first_of(" \n", start), text.size());
  return {text.substr(0, end), text.substr(end)};
}

Blueprint blueprint_of(const Block& wrapper) {
  auto dimensions = preset_block(wrapper.type).parameters.get<Json>("blueprint");
  dimensions.update(wrapper.parameters.get<Json>("blueprint"));
  const Blueprint blueprint =
      read_blueprint(wrapper.parameters.get<std::string>("architecture"), dimensions);
  return wrapper.parameters.find<bool>("stand_in") == true ? shrunken(blueprint) : blueprint;
}

CacheSettings cache_settings(const Parameters& runtime) {
  return {ggml_type_named(runtime.get<std::string>("kv_cache_type")),
          std::min(runtime.get<int64_t>("micro_batch"), runtime.get<int64_t>("prompt_batch"))};
}

}  // namespace headroom
