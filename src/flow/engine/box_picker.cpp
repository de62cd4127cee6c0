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
    : least_score_(taker.block.parameters.find<double>("crop_threshold")),
      most_(taker.block.parameters.get<size_t>("max_crops")) {
  const std::string own = signature_of(taker.job.value().model_wrapper).box_class;
  classes_ = taker.block.parameters.find<Texts>("crop_classes")
                 .value_or(own.empty() ? Texts() : Texts{own});
}

void BoxPicker::check_finds(const std::string& finder, const Legend& legend) const {
  if (classes_mean_nothing(legend) || !legend.names_every_class) return;
  for (const std::string& name : classes_) {
    if (!contains(legend.class_names, class_key(name), class_key))
      throw InputError(
          "{} has no class named '{}'; set its class_names, or this model's crop_classes", finder,
          name);
  }
}

std::vector<size_t> BoxPicker::pick(const Result& found) const {
  const Legend& legend = *found.legend;
  const Texts wanted = classes_mean_nothing(legend) ? Texts() : collect(classes_, class_key);
  const double least = legend.has_random_weights ? 0 : least_score_.value_or(legend.draw_threshold);
  std::vector<size_t> picked;
  for (size_t i = 0; i < found.objects.size() && picked.size() < most_; ++i) {
    const Object& object = found.objects[i];
    if (object.score >= least &&
        (wanted.empty() || contains(wanted, class_key(legend.class_name(object.label)))))
      picked.push_back(i);
  }
  return picked;
}

}  // namespace headroom::flow
