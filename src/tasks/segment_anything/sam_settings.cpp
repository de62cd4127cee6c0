#include "tasks/segment_anything/sam_settings.h"

#include <array>

#include "media/objects/mask.h"

namespace headroom {
namespace {

// In the order of SamMode.
constexpr std::array<const char*, 4> mode_names = {"prompts", "scene", "exemplar", "video"};

void check_exemplar(const SamSettings& settings) {
  const size_t marks = settings.prompts.size() + (settings.exemplar_mask ? 1 : 0);
  if (settings.exemplar_mask && !settings.exemplar_image) {
    throw InputError("exemplar_mask needs exemplar_image, the picture that it marks");
  }
  if (settings.has_own_marks() && marks != 1) {
    throw InputError(
        "an exemplar is marked by exemplar_mask or by one of `prompts`, and {} are set", marks);
  }
  if (settings.exemplar_category && !settings.has_own_marks()) {
    throw InputError("exemplar_category names what your own exemplar shows, and none is set");
  }
}

}  // namespace

ParameterSpecs prompt_parameters(SamMode last) {
  return {{"mode", ValueType::text, "What to segment.", mode_names[0],
           one_of({mode_names.begin(), mode_names.begin() + static_cast<int>(last) + 1})},
          {"prompts", list_of(ValueType::text),
           "One for each object, in the picture's pixels, made of 'point X Y', 'not X Y' "
           "and 'box LEFT TOP RIGHT BOTTOM'. By default they come from the annotations.",
           Json::array()},
          {"annotation_prompt", ValueType::text,
           "What an annotated object is marked by. By default a point, the one furthest "
           "from its edge.",
           one_of({"point", "box"})}};
}

ParameterSpecs sam_decoder_parameters() {
  using enum ValueType;
  return {
      {"prompts_per_batch", integer,
       "How many the decoder takes in one run, if its export allows several. By default 16 "
       "in a scene, and else 1.",
       between(1, 1024)},
      {"points_per_side", integer, "Of a scene's grid of prompts. By default 32.", between(1, 128)},
      {"min_predicted_iou", number,
       "A scene keeps masks that the model rates higher. By default 0.88, and 0.8 for SAM 2.",
       between(0, 1)},
      {"min_stability", number,
       "A scene keeps masks whose area at a logit of 1 is this share of that at -1. By "
       "default 0.95.",
       between(0, 1)},
      {"max_box_iou", number,
       "A scene drops masks whose box overlaps a better one's by more. By default 0.7.",
       between(0, 1)},
      {"exemplar_image", location, "The picture of the exemplar. By default the dataset's first."},
      {"exemplar_mask", location, "A picture of the same size that is not black on the exemplar."},
      {"exemplar_category", text, "The dataset's name for what the exemplar shows, to score by."}};
}

SamSettings::SamSettings(const Parameters& parameters)
    : from_boxes(parameters.find<std::string>("annotation_prompt") == "box"),
      exemplar_image(parameters.find_if_declared<std::string>("exemplar_image")),
      exemplar_mask(parameters.find_if_declared<std::string>("exemplar_mask")),
      exemplar_category(parameters.find_if_declared<std::string>("exemplar_category")) {
  const auto mode_name = parameters.get<std::string>("mode");
  mode = static_cast<SamMode>(index_in(mode_names, mode_name));
  for (const std::string& text : parameters.get<Texts>("prompts")) {
    prompts.push_back(parse_prompt(text));
    prompts.back().label = std::ssize(prompts);
  }

  const auto only_in = [&](bool applies, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (applies || parameters.find_if_declared<Json>(name).value_or(Json()).empty()) continue;
      throw InputError("{} has no effect in the mode '{}'", name, mode_name);
    }
  };
  only_in(mode == SamMode::scene,
          {"points_per_side", "min_predicted_iou", "min_stability", "max_box_iou"});
  only_in(mode == SamMode::exemplar, {"exemplar_image", "exemplar_mask", "exemplar_category"});
  only_in(mode != SamMode::scene, {"prompts"});
  only_in(mode == SamMode::prompts || mode == SamMode::video, {"annotation_prompt"});
  if (!prompts.empty() && parameters.has("annotation_prompt")) {
    throw InputError("annotation_prompt has no effect, since `prompts` is set");
  }
  if (mode == SamMode::exemplar) check_exemplar(*this);
}

Prompt SamSettings::prompt_for(const Annotation& object) const {
  const Box& box = object.box;
  if (from_boxes) return {.box = box, .label = object.label};
  const PromptPoint centre{box.x + box.width / 2, box.y + box.height / 2};
  return {.points = {object.mask.runs.empty() ? centre : deepest_point(object.mask)},
          .label = object.label};
}

std::vector<Prompt> SamSettings::prompts_for(const LoadedSample& loaded,
                                             const std::optional<Truth>& truth) const {
  const Size size = loaded.image_size();
  for (const Prompt& prompt : prompts) check_prompt_fits(prompt, size, loaded.sample.name);
  if (!prompts.empty()) return prompts;
  if (!truth) {
    if (from_boxes) {
      throw InputError("annotation_prompt asks for boxes, and {} has no annotations",
                       loaded.sample.name);
    }
    return {{.points = {{size.width / 2.0, size.height / 2.0}}, .label = 1}};
  }
  std::vector<Prompt> marks;
  marks.reserve(truth->objects.size());
  for (const Annotation& object : truth->objects) marks.push_back(prompt_for(object));
  return marks;
}

std::optional<Truth> single_objects(const LoadedSample& loaded) {
  if (!loaded.sample.truth) return {};
  Truth truth = loaded.sample.truth(loaded.image_size());
  if (!truth.categories) return {};
  std::erase_if(truth.objects, [&](const Annotation& object) {
    return object.crowd || (truth.has_masks ? area(object.mask) == 0 : object.box.area() <= 0);
  });
  return truth;
}

}  // namespace headroom
