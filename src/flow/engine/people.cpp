#include "flow/engine/people.h"

#include "media/objects/coco_classes.h"

namespace headroom::flow {
namespace {

std::string wanted_class(const NodePlan& pose) {
  return pose.job.value().model_wrapper.parameters.get<std::string>("class_name");
}

bool is_all_people(const Legend& legend) {
  return legend.has_random_weights || !legend.has_classes;
}

}  // namespace

void check_finds_people(const NodePlan& pose, const std::string& finder, const Legend& legend) {
  const std::string wanted = wanted_class(pose);
  if (is_all_people(legend) || !legend.names_every_class ||
      std::ranges::count(legend.class_names, class_key(wanted), class_key) > 0)
    return;
  throw InputError("{} has no class named '{}'; set its class_names, or this model's class_name",
                   finder, wanted);
}

std::shared_ptr<const Result> pick_people(const NodePlan& pose, const Result& found) {
  const Parameters& parameters = pose.block.parameters;
  const Legend& legend = *found.legend;
  const std::string wanted = class_key(wanted_class(pose));
  const double least =
      legend.has_random_weights
          ? 0
          : parameters.find<double>("people_threshold").value_or(legend.draw_threshold);
  Result people;
  for (const Object& object : found.objects) {
    if (people.objects.size() == parameters.get<size_t>("max_people")) break;
    if (object.score >= least &&
        (is_all_people(legend) || class_key(legend.class_name(object.label)) == wanted))
      people.objects.push_back({.score = object.score, .box = object.box});
  }
  return std::make_shared<const Result>(std::move(people));
}

}  // namespace headroom::flow
