#include "tasks/outside_scorer.h"

#include "media/objects/coco_classes.h"
#include "tasks/classification/class_head.h"
#include "tasks/classification/class_scorer.h"
#include "tasks/depth/depth_scorer.h"
#include "tasks/detection/object_scorer.h"

namespace headroom {

ParameterSpecs outside_scorer_parameters() {
  ParameterSpecs all = class_parameters() + object_parameters();
  return ParameterSpecs{spec_named(all, "label_offset"), spec_named(all, "keypoint_sigmas")} +
         depth_range_parameters();
}

std::unique_ptr<Scorer> make_outside_scorer(ScorerSetup setup) {
  if (setup.legend.kind == ResultKind::classes) return make_class_scorer(std::move(setup));
  if (setup.legend.kind == ResultKind::depth) return make_depth_scorer(std::move(setup));
  return make_object_scorer(std::move(setup));
}

ClassMatcher::ClassMatcher(Legend& legend, const Labels& labels, const LoadedSample& first) {
  if (legend.kind == ResultKind::classes) {
    for (const auto& [label, info] : labels) names_.push_back(label);
  } else if (has_boxes(legend.kind) && first.sample.truth) {
    const Truth truth = first.sample.truth(first.inputs.get<SharedImage>(image_value).size());
    for (const auto& [number, name] : truth.categories ? *truth.categories : Categories())
      names_.push_back(name);
  }
  legend.class_names = names_;
  if (legend.kind == ResultKind::classes) legend.class_names.emplace_back("another class");
  legend.class_count = std::ssize(legend.class_names);
}

void ClassMatcher::relabel(Result& result) {
  for (Object& object : result.objects) {
    const std::string name = result.legend->class_name(object.label);
    auto found = std::ranges::find(names_, name);
    if (found == names_.end()) found = std::ranges::find(names_, class_key(name), class_key);
    has_matched_ |= found != names_.end();
    if (found == names_.end() && unknown_count_++ == 0) unknown_name_ = name;
    object.label = found - names_.begin();
  }
  if (result.legend->kind == ResultKind::classes) return;
  std::erase_if(result.objects, [&](const Object& one) { return one.label == std::ssize(names_); });
}

Text ClassMatcher::note() const {
  if (unknown_count_ == 0) return {};
  return fmt::format("{} results name a class that the dataset lacks, such as '{}'", unknown_count_,
                     unknown_name_);
}

Text ClassMatcher::unscored_reason() const {
  if (unknown_count_ == 0 || has_matched_) return {};
  return fmt::format("the dataset has none of its classes, such as '{}'; set class_names",
                     unknown_name_);
}

}  // namespace headroom
