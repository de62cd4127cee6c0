// A model that is named with no preset gets the one that its files call for.
#include "app/scenario/source.h"
#include "base/resource/uri.h"
#include "tasks/original_model.h"
#include "tasks/presets.h"
#include "tasks/stored_task.h"

namespace headroom {
namespace {

constexpr const char* wrapper_key = "model_wrapper";

// A value of the user's also displaces those that would stand above it.
bool is_displaced(const ScenarioSource& source, const std::string& name) {
  const auto is_given = [&](const std::string& other) {
    return source.given(wrapper_key, other) != nullptr;
  };
  if (name == "mean" || name == "std" || name == "channel_order")
    return is_given(name) || is_given("normalization");
  if (name == "class_names_file") return is_given(name) || is_given("class_names");
  if (name == "input_size") return is_given(name) || source.given("benchmark", "shape") != nullptr;
  // With random weights, an architecture would be built in the place of this model.
  if (name == "architecture") return is_given(name) || is_given("random_weights");
  return is_given(name);
}

void apply_claim(const Recognition& claim, const std::string& shown, ScenarioSource& source) {
  const Node values = parse_document(dump_json(claim.parameters), "the files of " + shown);
  // All are chosen before any is applied, which would make it look like the user's.
  std::vector<Override> overrides;
  for (const Node& value : values.children) {
    const Node* given = source.given(wrapper_key, value.key);
    if (given != nullptr && given->kind == Node::Kind::map && value.kind == Node::Kind::map) {
      for (const Node& entry : value.children) {
        if (given->find(entry.key) == nullptr)
          overrides.push_back({wrapper_key, {value.key, entry.key}, entry});
      }
    } else if (!is_displaced(source, value.key)) {
      overrides.push_back({wrapper_key, {value.key}, value});
    }
  }
  for (const Override& override : overrides) source.apply(override);
}

}  // namespace

void imply_preset(ScenarioSource& source, Progress& progress, Texts& notes) {
  const auto location = source.given_location(wrapper_key, "model_path");
  if (!location) return;
  // Another file may run in its place, and then it need not be there.
  if (source.given("runtime", "save_model_path") == nullptr)
    refuse_misnamed_hub_model(location->text);
  const Resource model = parse_resource(location->text);
  if (source.names_type(wrapper_key)) {
    const std::string named = source.root().find(wrapper_key)->find("type")->text;
    const auto stored =
        named != bare_model_preset ? stored_task(model.path, progress) : std::nullopt;
    if (stored && stored->preset == named) apply_claim(*stored, model.display, source);
    return;
  }
  const auto claim = recognize_model(location->text, progress);
  if (!claim) return;
  source.apply({wrapper_key, {"type"}, {Node::Kind::scalar, "", claim->preset, location->where}});
  apply_claim(*claim, model.display, source);
  notes.push_back(fmt::format(
      "{} is {}, so {}.", model.display, claim->summary,
      claim->preset == bare_model_preset ? "it is only timed" : "the preset is " + claim->preset));
}

}  // namespace headroom
