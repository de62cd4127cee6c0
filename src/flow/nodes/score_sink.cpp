// Scores a model's results against the dataset that its frames come from, as `run` would.
#include "base/text.h"
#include "flow/nodes/types.h"
#include "media/objects/coco_classes.h"
#include "tasks/classification/class_tally.h"
#include "tasks/classification/label_map.h"
#include "tasks/depth/depth_tally.h"
#include "tasks/detection/object_scorer.h"

namespace headroom::flow {
namespace {

using Names = std::vector<std::string>;

constexpr const char* unscored_random = "the weights are random";

class ScoreSink final : public Sink {
 public:
  explicit ScoreSink(NodeSetup setup)
      : setup_(std::move(setup)),
        legend_(*setup_.inputs.at(0).legend),
        depths_(legend_.depth_kind, setup_.parameters) {}

  void take(const Packet& packet) override {
    const Frame& frame = *packet.frame;
    const Result* result = packet.joined.at(0).get();
    if (count_++ == 0) dataset_ = frame.dataset;
    if (result == nullptr) ++unanswered_;
    if (legend_.has_random_weights) return;
    if (legend_.kind == ResultKind::classes) return take_class(frame.sample.value(), result);
    if (legend_.kind != ResultKind::depth) return take_objects(frame, result);
    if (result != nullptr && frame.sample.value().truth) {
      depths_.add(resize(result->depth.view(), frame.size(), Interpolation::bilinear),
                  frame.sample->truth(frame.size()).depth);
    }
  }

  void finish(FlowNode& node, Record& record) override {
    if (count_ == 0) return;
    report(record);
    if (record.outputs) node.files = record.outputs->files;
    if (!record.quality) return;
    Quality& quality = *record.quality;
    quality.planned_count = quality.count + dataset_->count() - count_;
    quality.dataset_count = dataset_->dataset_count();
    std::vector<std::string> method;
    if (quality.method) method.push_back(*quality.method);
    if (unanswered_ > 0) {
      method.push_back(fmt::format(
          "{} of the {} pictures had no result, and {}", unanswered_, count_,
          legend_.kind == ResultKind::depth ? "are left out" : "count as nothing found"));
    }
    if (unknown_count_ > 0) {
      method.push_back(fmt::format("{} results name a class that the dataset lacks, such as '{}'",
                                   unknown_count_, unknown_name_));
    }
    if (!method.empty()) quality.method = join(method, "; ");
  }

 private:
  void report(Record& record) {
    const std::string task = legend_.kind == ResultKind::classes ? "classification"
                             : legend_.kind == ResultKind::depth ? "depth"
                                                                 : object_task();
    Text unscored;
    if (legend_.has_random_weights) {
      unscored = unscored_random;
    } else if (unknown_count_ > 0 && !knows_a_name_) {
      unscored = fmt::format("the dataset has none of its classes, such as '{}'; set class_names",
                             unknown_name_);
    } else if (legend_.kind == ResultKind::depth && depths_.count() == 0) {
      unscored = "no result has a true depth to be compared with";
    }
    if (unscored) {
      record.outputs = Outputs{.task = task, .count = count_, .unscored_reason = unscored};
    } else if (objects_) {
      objects_->finish();
      objects_->report("", record);
    } else if (Quality& quality = record.quality.emplace(); legend_.kind == ResultKind::depth) {
      quality.task = task;
      depths_.write(quality);
    } else {
      quality.task = task;
      quality.label_mapping = map_.method;
      classes_.write(map_.class_names, quality);
    }
  }

  std::string object_task() const {
    return legend_.kind == ResultKind::poses   ? "pose"
           : legend_.kind == ResultKind::masks ? "segmentation"
                                               : "detection";
  }

  // Among `names_`. A node that does not list its classes is taken at its word.
  Count label_of(const Result& result, const Object& object) {
    if (legend_.names_every_class) return object.label;
    const std::string name = result.legend->class_name(object.label);
    auto found = std::ranges::find(names_, name);
    if (found == names_.end()) found = std::ranges::find(names_, class_key(name), class_key);
    knows_a_name_ |= found != names_.end();
    if (found != names_.end()) return found - names_.begin();
    if (unknown_count_++ == 0) unknown_name_ = name;
    return {};
  }

  void start_classes() {
    const Labels& labels = dataset_->labels();
    if (labels.contains("")) throw InputError("the dataset's pictures have no class");
    if (!legend_.names_every_class) {
      for (const auto& [label, info] : labels) {
        map_.index_of_label[label] = std::ssize(names_);
        names_.push_back(label);
        map_.class_names.push_back(info.name.empty() ? label : info.name);
      }
      map_.method = "matched with the node's class names";
      return;
    }
    Names names = legend_.class_names;
    const int64_t count = std::ssize(names);
    // A model with no names calls its classes by their numbers.
    if (names.back() == std::to_string(count - 1)) names.clear();
    map_ = map_labels(labels, names, count, setup_.parameters.get<int64_t>("label_offset"));
  }

  void take_class(const Sample& sample, const Result* result) {
    constexpr size_t top = 5;
    if (count_ == 1) start_classes();
    const int64_t truth = map_.index_of_label.at(sample.label);
    std::vector<int64_t> best;
    for (size_t i = 0; result != nullptr && i < std::min(top, result->objects.size()); ++i)
      best.push_back(label_of(*result, result->objects[i]).value_or(wrong_class()));
    classes_.add(truth, best.empty() ? ClassTally::no_class : best[0],
                 std::ranges::count(best, truth) > 0);
  }

  // One more class, for all that the dataset lacks.
  int64_t wrong_class() {
    if (map_.class_names.size() == names_.size() && unknown_count_ > 0)
      map_.class_names.emplace_back("another class");
    return std::ssize(names_);
  }

  void start_objects(const Frame& frame) {
    const Sample& sample = frame.sample.value();
    const Truth truth = sample.truth ? sample.truth(frame.size()) : Truth();
    names_ = legend_.class_names;
    if (!legend_.names_every_class && truth.categories) {
      for (const auto& [number, name] : *truth.categories) names_.push_back(name);
    }
    if (names_.empty() && legend_.has_classes && truth.categories)
      throw InputError("scoring needs the model's class_names");
    Parameters parameters = setup_.parameters;
    if (const Text file = parameters.find<std::string>("predictions")) setup_.keep_earlier(*file);
    parameters.set("class_names", names_);
    parameters.set("draw_threshold", legend_.draw_threshold);
    parameters.set("keypoint_threshold", legend_.keypoint_threshold);
    if (legend_.kind == ResultKind::poses)
      keypoint_count_ = std::max<size_t>(truth.keypoint_count, 1);
    objects_.emplace(
        TaskSetup{.parameters = parameters,
                  .predictions = parameters.find<std::string>("predictions")},
        object_task(),
        Decoder::Contract{std::ssize(names_), legend_.kind == ResultKind::masks, keypoint_count_});
  }

  void take_objects(const Frame& frame, const Result* result) {
    if (count_ == 1) start_objects(frame);
    std::vector<Object> found;
    for (size_t i = 0; result != nullptr && i < result->objects.size(); ++i) {
      const Object& object = result->objects[i];
      if (object.keypoints.size() < keypoint_count_)
        throw InputError("the model gives {} keypoints, and the dataset marks {}",
                         object.keypoints.size(), keypoint_count_);
      if (const Count label = label_of(*result, object)) found.emplace_back(object).label = *label;
    }
    objects_->add({frame.sample.value(), *frame.image}, std::move(found));
  }

  NodeSetup setup_;
  Legend legend_;
  std::shared_ptr<const Selection> dataset_;
  int64_t count_ = 0;
  int64_t unanswered_ = 0;

  Names names_;
  bool knows_a_name_ = false;
  int64_t unknown_count_ = 0;
  std::string unknown_name_;

  LabelMap map_;
  ClassTally classes_;
  std::optional<ObjectResults> objects_;
  size_t keypoint_count_ = 0;
  DepthTally depths_;
};

}  // namespace

NodeType score_sink() {
  const ParameterSpecs own = {
      {"predictions", ValueType::text, "Where to write the objects, as COCO's results."},
      {.name = "label_offset",
       .type = ValueType::integer,
       .help = "Added to the dataset's class numbers.",
       .default_value = 0,
       .min = -1e6,
       .max = 1e6},
      object_parameters().back()};
  NodeType type{
      {"Score",
       "Scores one model against the DatasetSource that feeds it, for the Record's quality.",
       own + depth_range_parameters()},
      Role::sink};
  type.make_sink = [](const NodeSetup& setup) { return std::make_unique<ScoreSink>(setup); };
  type.accepts_frames = false;
  type.input_policy = InputPolicy::joined_all;
  return type;
}

}  // namespace headroom::flow
