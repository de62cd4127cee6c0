#include "flow/engine/box_picker.h"

#include "media/objects/coco_classes.h"
#include "tasks/presets.h"

namespace headroom::flow {
namespace {

bool classes_mean_nothing(const Legend& legend) {
  return legend.has_random_weights || !legend.has_classes;
}

}  // namespace

BoxPicker::BoxPicker(const NodePlan& taker)
    : class_name_(signature_of(taker.job.value().model_wrapper).box_class),
      least_score_(taker.block.parameters.find<double>("people_threshold")),
      most_(taker.block.parameters.get<size_t>("max_people")) {}

void BoxPicker::check_finds(const std::string& finder, const Legend& legend) const {
  if (!has_boxes(legend.kind))
    throw InputError("it takes boxes, and {} gives {}", finder, name_of(legend.kind));
  if (classes_mean_nothing(legend) || !legend.names_every_class ||
      contains(legend.class_names, class_key(class_name_), class_key))
    return;
  throw InputError("{} has no class named '{}'; set its class_names, or this model's class_name",
                   finder, class_name_);
}

std::shared_ptr<const Result> BoxPicker::pick(const Result& found) const {
  const Legend& legend = *found.legend;
  const std::string wanted = class_key(class_name_);
  const double least = legend.has_random_weights ? 0 : least_score_.value_or(legend.draw_threshold);
  Objects boxes;
  for (const Object& object : found.objects) {
    if (boxes.size() == most_) break;
    if (object.score >= least &&
        (classes_mean_nothing(legend) || class_key(legend.class_name(object.label)) == wanted))
      boxes.push_back({.score = object.score, .box = object.box});
  }
  return as_input(std::move(boxes));
}

std::shared_ptr<const Result> as_input(Objects boxes) {
  return std::make_shared<const Result>(Result{.others = {boxes_value, std::move(boxes)}});
}

}  // namespace headroom::flow
