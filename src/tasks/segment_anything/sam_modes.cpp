#include "tasks/segment_anything/sam_modes.h"

#include "base/text.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

Mask load_exemplar_mask(const std::string& file, const Image& image) {
  Image marks = load_image(file);
  if (marks.width != image.width || marks.height != image.height) {
    throw InputError("exemplar_mask is {}x{}, and exemplar_image is {}x{}", marks.width,
                     marks.height, image.width, image.height);
  }
  // A mask may be in any colour, with levels of 1 or 255, and with JPEG's noise around it.
  const int cut = std::ranges::max(marks.pixels) / 2;
  Image grey(marks.width, marks.height, 1);
  for (size_t index = 0; index < marks.pixels.size(); ++index) {
    if (marks.pixels[index] > cut) grey.pixels[index / marks.channels] = 1;
  }
  return mask_of(grey);
}

void add_match(Segments& segments, const Exemplar& exemplar, SamDecoder& decoder) {
  auto [object, prompt] = exemplar.find(decoder);
  segments.objects.push_back(std::move(object));
  segments.prompts.push_back(std::move(prompt));
}

}  // namespace

std::vector<Prompt> SamModes::prompts_for(SamDecoder& decoder, const LoadedSample& loaded,
                                          const std::optional<Truth>& truth) const {
  std::vector<Prompt> prompts = settings_.prompts_for(loaded, truth);
  // This stands in for the user, and is no work of the device's.
  decoder.runner().clock().skip();
  return prompts;
}

int64_t SamModes::exemplar_label(const std::optional<Truth>& truth) const {
  if (!settings_.exemplar_category) return 1;
  const std::string& wanted = *settings_.exemplar_category;
  if (!truth) throw InputError("exemplar_category is set, and the dataset marks no objects");
  Texts names;
  for (const auto& [number, name] : *truth->categories) {
    if (name == wanted) return number;
    names.push_back(name);
  }
  throw InputError("the dataset has no category '{}'; the nearest is '{}'", wanted,
                   nearest(wanted, names));
}

Segments SamModes::mark_exemplar(SamDecoder& decoder, const LoadedSample& shown, int64_t label) {
  Segments marked{.scored = false};
  if (settings_.exemplar_mask) {
    marked.objects = {{.mask = load_exemplar_mask(*settings_.exemplar_mask, shown.image())}};
  } else {
    marked.prompts = prompts_for(decoder, shown, {});
    marked.objects = decoder.segment(marked.prompts);
  }
  Object& object = marked.objects.at(0);
  if (area(object.mask) == 0) {
    throw InputError("the exemplar's mask in {} is empty", shown.sample.name);
  }
  object.label = label;
  exemplars_.try_emplace(label, decoder, object.mask, label);
  decoder.runner().clock().skip();
  return marked;
}

void SamModes::learn_exemplar(SamDecoder& decoder, const LoadedSample& shown,
                              const std::optional<Truth>& dataset_truth) {
  mark_exemplar(decoder, shown, exemplar_label(dataset_truth));
}

Segments SamModes::find_own_exemplar(SamDecoder& decoder, const LoadedSample& loaded,
                                     const std::optional<Truth>& truth) {
  if (exemplars_.empty()) return mark_exemplar(decoder, loaded, exemplar_label(truth));
  std::error_code not_files;
  Segments found{.scored = !fs::equivalent(loaded.sample.file,
                                           settings_.exemplar_image.value_or(""), not_files)};
  add_match(found, exemplars_.begin()->second, decoder);
  return found;
}

// Where a category first appears, its largest object becomes its exemplar.
Segments SamModes::find_categories(SamDecoder& decoder, const Truth& truth) {
  std::map<int64_t, const Annotation*> largest;
  for (const Annotation& object : truth.objects) {
    const Annotation*& entry = largest[object.label];
    if (entry == nullptr || area(object.mask) > area(entry->mask)) entry = &object;
  }
  Segments found;
  for (const auto& [label, object] : largest) {
    decoder.runner().clock().skip();
    if (const auto* known = find_value(exemplars_, label)) {
      add_match(found, *known, decoder);
    } else {
      exemplars_.try_emplace(label, decoder, object->mask, label);
    }
  }
  decoder.runner().clock().skip();
  return found;
}

Segments SamModes::follow(SamDecoder& decoder, const LoadedSample& loaded,
                          const std::optional<Truth>& truth) {
  const Size size = decoder.placement().image;
  Segments found{.scored = !tracks_.empty()};
  if (tracks_.empty()) {
    found.prompts = prompts_for(decoder, loaded, truth);
    if (found.prompts.empty()) {
      throw InputError("nothing is marked in the first frame, {}; set model_wrapper.prompts",
                       loaded.sample.name);
    }
    for (const Prompt& prompt : found.prompts) tracks_.emplace_back(prompt);
    frame_size_ = size;
  }
  if (size.width != frame_size_.width || size.height != frame_size_.height) {
    throw InputError("{} is {}x{}, and the first frame is {}x{}: these are not one video's frames",
                     loaded.sample.name, size.width, size.height, frame_size_.width,
                     frame_size_.height);
  }
  for (Track& track : tracks_) found.objects.push_back(track.follow(decoder));
  return found;
}

Segments SamModes::segment(SamDecoder& decoder, const LoadedSample& loaded,
                           const std::optional<Truth>& truth) {
  if (settings_.mode == SamMode::scene) return {segment_scene(decoder, scene_)};
  if (settings_.mode == SamMode::video) return follow(decoder, loaded, truth);
  if (settings_.mode == SamMode::exemplar) {
    const bool from_annotations = !settings_.has_own_marks() && truth && truth->has_masks;
    return from_annotations ? find_categories(decoder, *truth)
                            : find_own_exemplar(decoder, loaded, truth);
  }
  std::vector<Prompt> prompts = prompts_for(decoder, loaded, truth);
  return {decoder.segment(prompts), std::move(prompts)};
}

}  // namespace headroom
