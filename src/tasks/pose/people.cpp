#include "tasks/pose/people.h"

#include "base/text.h"
#include "media/objects/coco_file.h"
#include "tasks/detection/object_scorer.h"
#include "tasks/pose/pose_crop.h"

namespace headroom {
namespace {

constexpr const char* detector_graph = "detector";
constexpr const char* person_class = "person";
// That of MMPose's demos.
constexpr double usual_detector_threshold = 0.3;
// MMPose's published figures take every box of a detector's, however unsure.
constexpr double usual_eval_threshold = 0.01;
constexpr size_t random_people = 4;
constexpr int64_t coco_person = 1;

std::string picture_key(const Json& id) {
  return id.is_string() ? id.get<std::string>() : id.dump();
}

Texts named_sources(const Parameters& parameters) {
  Texts named = {"detector", "people_file", "people"};
  std::erase_if(named, [&](const std::string& name) { return !parameters.has(name); });
  return named;
}

void check_one_source(const Parameters& parameters) {
  const Texts named = named_sources(parameters);
  if (named.size() > 1) {
    throw InputError("model_wrapper's {} each say where the people come from; set only one",
                     join(named, " and "));
  }
  if (parameters.has("people_threshold") && !parameters.has("detector") &&
      !parameters.has("people_file")) {
    throw InputError("model_wrapper.people_threshold needs a detector or a people_file");
  }
  if (parameters.has("detector_classes") && !parameters.has("detector"))
    throw InputError("model_wrapper.detector_classes needs a detector");
}

// With random weights, only a detector that cannot be built is read from its file.
bool has_random_detector(const Parameters& parameters) {
  return parameters.find<bool>("random_weights") == true &&
         (preset_block(parameters.get<std::string>("detector")).parameters.has("architecture") ||
          !parameters.get<Json>("graphs").contains(detector_graph));
}

std::vector<Object> croppable(const std::vector<Object>& objects) {
  std::vector<Object> people;
  for (const Object& object : objects) {
    if (!PoseCrop::can_take(object.box)) continue;
    people.push_back({.score = object.score,
                      .box = object.box,
                      .track = object.track,
                      .position = object.position,
                      .attributes = object.attributes});
  }
  return people;
}

}  // namespace

ParameterSpecs people_parameters() {
  using enum ValueType;
  return {
      {"detector", text,
       "The preset of a detector that finds the people. graphs.detector replaces its model."},
      {"detector_classes", list_of(text),
       "The detector's class names, in order, if they are not COCO's."},
      {"people_file", location, "COCO results of a detector, to take the people's boxes from."},
      {"people", text,
       "Without either: the dataset's own boxes, or the whole picture as one person. By "
       "default the boxes, if the dataset marks people.",
       one_of({"dataset", "picture"})},
      {"people_threshold", number,
       "The least score of a box. By default 0 for a file, and 0.3 for a detector, where "
       "it is only for the timed pipeline.",
       between(0, 1)},
      eval_threshold_parameter(usual_eval_threshold),
      {"class_name", text, "The class whose boxes are taken.", person_class},
  };
}

Text people_parameter(const Parameters& parameters) {
  const Texts named = named_sources(parameters);
  return named.empty() ? Text() : named[0];
}

std::map<std::string, Text> people_graphs(const Parameters& parameters) {
  check_one_source(parameters);
  const Text detector = parameters.find<std::string>("detector");
  if (!detector) return {};
  if (!task_of(preset_block(*detector)).make_decoder) {
    throw InputError("model_wrapper.detector: the preset {} is not a detector's", *detector);
  }
  return {{detector_graph, detector}};
}

PeopleSource::PeopleSource(Parameters parameters)
    : parameters_(std::move(parameters)), class_name_(parameters_.get<std::string>("class_name")) {
  check_one_source(parameters_);
  if (parameters_.has("detector")) {
    source_ = Source::detector;
    threshold_ = usual_detector_threshold;
    detector_is_random_ = has_random_detector(parameters_);
  } else if (const Text file = parameters_.find<std::string>("people_file")) {
    source_ = Source::file;
    for (const auto& [id, objects] : load_coco_results(*file)) {
      std::vector<Object>& boxes = listed_[picture_key(to_json(id))];
      for (const Object& object : objects) {
        Object& person = boxes.emplace_back(Object{object.label, object.score, object.box});
        // MMPose reads these in single precision, which decides how a crop's positions round.
        for (double* value : {&person.box.x, &person.box.y, &person.box.width, &person.box.height})
          *value = static_cast<float>(*value);
      }
    }
  } else if (parameters_.find<std::string>("people") == "picture") {
    source_ = Source::picture;
  }
  threshold_ = parameters_.find<double>("people_threshold").value_or(threshold_);
}

// Only the usual class may go by another name, or have none.
std::optional<int64_t> PeopleSource::category_in(const Truth& truth) const {
  if (truth.categories) {
    for (const auto& [id, name] : *truth.categories) {
      if (lower(name) == lower(class_name_)) return id;
    }
  }
  if (lower(class_name_) == person_class) return {};
  throw InputError("the dataset has no class named '{}', which is model_wrapper.class_name",
                   class_name_);
}

void PeopleSource::settle(const Truth& truth) {
  const bool marks_people = category_in(truth) || truth.keypoint_count > 0;
  if (!marks_people && parameters_.has("people")) {
    throw InputError("model_wrapper.people is dataset, but the dataset marks no people");
  }
  source_ = marks_people ? Source::dataset : Source::picture;
}

std::vector<Object> PeopleSource::detected(const SharedImage& image, double threshold,
                                           Runner& runner) {
  if (!detectors_.contains(threshold)) {
    Graph& graph = runner.graph(detector_graph);
    Block detector = graph.spec().wrapper.value();
    if (!detector_is_random_) {
      // Its own threshold would hide the people between the two.
      detector.parameters.set("score_threshold", threshold);
      if (parameters_.has("detector_classes"))
        detector.parameters.set("class_names", parameters_.get<Json>("detector_classes"));
    }
    runner.clock().leave_out([&] { detectors_.try_emplace(threshold, detector, graph); });
  }
  Detector& side = detectors_.at(threshold);
  std::vector<Object> objects = side.detect(image, runner);
  if (detector_is_random_) {
    // Its classes and scores mean nothing, and the timing needs people.
    objects.resize(std::min(objects.size(), random_people));
    return objects;
  }
  const Texts& names = side.class_names();
  const auto name = std::ranges::find(names, lower(class_name_), lower);
  if (name == names.end()) {
    throw InputError(
        "the detector has no class named '{}'; set model_wrapper.class_name or detector_classes",
        class_name_);
  }
  std::erase_if(objects, [&](const Object& object) {
    return object.label != name - names.begin() || object.score < threshold;
  });
  return objects;
}

std::vector<Object> PeopleSource::listed(const Sample& sample, const Truth& truth) {
  const auto* found = find_value(listed_, picture_key(image_id_of(sample)));
  if (found == nullptr) return {};
  const std::optional<int64_t> named = category_in(truth);
  std::vector<Object> objects = *found;
  std::erase_if(objects,
                [&](const Object& object) { return object.label != named.value_or(coco_person); });
  file_was_of_use_ |= !objects.empty();
  std::erase_if(objects, [&](const Object& object) { return object.score < threshold_; });
  return objects;
}

// As MMPose takes them: no crowds, none without a marked keypoint, and cut to the picture.
std::vector<Object> PeopleSource::marked(const Image& image, const Truth& truth) const {
  const std::optional<int64_t> named = category_in(truth);
  const auto x_of = [&](double x) { return std::clamp<double>(x, 0, image.width - 1); };
  const auto y_of = [&](double y) { return std::clamp<double>(y, 0, image.height - 1); };
  const auto is_marked = [](const Keypoint& point) { return point.score > 0; };
  std::vector<Object> objects;
  for (const Annotation& annotation : truth.objects) {
    if (annotation.crowd || (named && annotation.label != *named)) continue;
    if (truth.keypoint_count > 0 && none_of(annotation.keypoints, is_marked)) continue;
    const Box& box = annotation.box;
    objects.push_back({.box = Box::from_corners(x_of(box.x), y_of(box.y), x_of(box.right()),
                                                y_of(box.bottom()))});
  }
  return objects;
}

Objects PeopleSource::find(const LoadedSample& loaded, bool is_for_score, Runner& runner) {
  const auto* given = loaded.inputs.get_if<Objects>(boxes_value);
  were_given_ = given != nullptr;
  if (were_given_) return croppable(*given);
  const auto& image = loaded.inputs.get<SharedImage>(image_value);
  if (source_ == Source::detector) {
    const bool finds_more = is_for_score && finds_more_for_score();
    return croppable(detected(
        image, finds_more ? parameters_.get<double>("eval_threshold") : threshold_, runner));
  }
  Objects objects = {{.box = whole_picture(image.size())}};
  if (source_ == Source::picture || loaded.is_foreign) return croppable(objects);
  // Reading annotations stands in for a detector, and is no work of the device's.
  runner.clock().leave_out([&] {
    const Truth truth = loaded.sample.truth ? loaded.sample.truth(image.size()) : Truth();
    if (source_ == Source::unsettled) settle(truth);
    if (source_ == Source::file) objects = listed(loaded.sample, truth);
    if (source_ == Source::dataset) objects = marked(*image.pixels, truth);
  });
  return croppable(objects);
}

std::string PeopleSource::describe() const {
  if (were_given_) return "people from another model";
  if (source_ == Source::dataset) return "people from the dataset's own boxes";
  if (source_ == Source::file) {
    return fmt::format("people from {}, scoring at least {}",
                       fs::path(parameters_.get<std::string>("people_file")).filename().string(),
                       threshold_);
  }
  if (source_ != Source::detector) return "the whole picture as one person";
  const auto preset = parameters_.get<std::string>("detector");
  if (detector_is_random_) {
    return fmt::format("people from the {} best boxes of the detector {} with random weights",
                       random_people, preset);
  }
  return fmt::format("people from the detector {}, scoring at least {}", preset,
                     parameters_.get<double>("eval_threshold"));
}

void PeopleSource::finish() const {
  if (source_ != Source::file || file_was_of_use_) return;
  throw InputError(
      "{} lists no {} in any of these pictures; its image_id values must be the dataset's",
      parameters_.get<std::string>("people_file"), class_name_);
}

}  // namespace headroom
