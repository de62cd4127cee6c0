// Ultralytics' YOLO: boxes, with masks or keypoints, before NMS or with none needed.
#include "tasks/class_names.h"
#include "tasks/detection/decoding.h"
#include "tasks/detection/detection.h"
#include "tasks/detection/gpu_search.h"
#include "tasks/detection/prototypes.h"

namespace headroom {
namespace {

constexpr int64_t yolo_box_values = 4;
// A finished row starts with a box's corners, its score and its class.
constexpr int64_t yolo_row_values = 6;
// As Ultralytics bounds the work of NMS.
constexpr size_t max_candidates = 30'000;
constexpr int64_t max_keypoints = 10'000;
constexpr double yolo_iou = 0.7;
constexpr size_t yolo_top_k = 300;

ParameterSpec multi_label_parameter() {
  return {"multi_label", ValueType::boolean,
          "Let a box count for each class above the threshold. For AP it always does.", false};
}

// The finest and coarsest strides of the usual, the P2 and the P6 models.
bool is_anchor_count(int64_t count, Size input) {
  for (const auto& [finest, coarsest] : {std::pair(8, 32), {4, 32}, {8, 64}}) {
    int64_t cells = 0;
    for (int64_t stride = finest; stride <= coarsest; stride *= 2)
      cells += ((input.width + stride - 1) / stride) * ((input.height + stride - 1) / stride);
    if (cells == count) return true;
  }
  return false;
}

// A picture's output: a column for each anchor, or else a row for each object.
struct YoloTable {
  std::span<const float> values;
  size_t count;
  size_t fields;
  bool by_rows;

  float at(size_t entry, size_t field) const {
    return values[by_rows ? entry * fields + field : field * count + entry];
  }
  // Ultralytics' exports to LiteRT give places as fractions of the input, for INT8's sake.
  bool in_fractions() const {
    for (size_t entry = 0; entry < count; ++entry) {
      for (size_t field = 0; field < yolo_box_values; ++field) {
        if (at(entry, field) > 4) return false;
      }
    }
    return true;
  }
};

class YoloDecoder : public Decoder {
 public:
  explicit YoloDecoder(const Parameters& parameters)
      : parameters_(parameters),
        threshold_(parameters.get<float>("score_threshold")),
        max_iou_(parameters.get<double>("iou_threshold")),
        most_(top_k_of(parameters)),
        multi_label_(parameters.get<bool>("multi_label")) {}

  Contract check(std::span<const Tensor> outputs, int64_t batch, Size input) override {
    find_outputs(outputs, batch, input);
    settle_head(outputs);
    const Shape& shape = outputs[table_].shape;
    const int64_t extra = extra_count();
    finished_ = parameters_.find<bool>("end_to_end").value_or(!is_anchor_count(shape[2], input));
    const auto named = std::ssize(given_class_names(parameters_));
    classes_ = finished_ ? (named > 0        ? named
                            : keypoints_ > 0 ? 1
                                             : usual_class_count)
                         : shape[1] - yolo_box_values - extra;
    if (finished_ ? shape[2] != yolo_row_values + extra : classes_ < 1) {
      throw InputError(
          "YOLO with {} values for masks or keypoints gives N x (4 + classes + {}) x anchors, or N "
          "x objects x {} end to end, but {}; see model_wrapper.head, keypoint_shape and "
          "end_to_end",
          extra, extra, yolo_row_values + extra, describe_tensors(outputs));
    }
    if (finished_) refuse_nms_parameters();
    return {classes_, prototypes_.has_value(), static_cast<size_t>(keypoints_)};
  }

  std::string use_evaluation_settings() override {
    most_ = std::max(most_, yolo_top_k);
    if (finished_) return {};
    multi_label_ = true;
    return fmt::format("a box counts for each class, with NMS at {}", max_iou_);
  }

  bool reads_gpu() const override { return true; }

  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const Placement& placement, Runner& runner) const override {
    const Survivors found = find_objects(outputs[table_], slot, runner);
    const Size unit = found.has_pixel_boxes ? Size{1, 1} : placement.input;
    std::optional<Prototypes> prototypes;
    if (prototypes_)
      prototypes.emplace(outputs[*prototypes_], slot, layout_.channels_last, placement);
    std::vector<Object> objects;
    for (const auto& [input_box, score, label, row] : found.proposals) {
      const Box box = to_image(scaled(input_box, unit.width, unit.height), placement);
      Object& object = objects.emplace_back(Object{label, score, clipped(box, placement.image)});
      const auto extras = std::span(found.extras).subspan(row * extra_count(), extra_count());
      for (int64_t point = 0; point < keypoints_; ++point) {
        const float* value = &extras[point * keypoint_values_];
        object.keypoints.push_back(
            {std::clamp<double>(placement.image_x(value[0] * static_cast<double>(unit.width)), 0,
                                placement.image.width),
             std::clamp<double>(placement.image_y(value[1] * static_cast<double>(unit.height)), 0,
                                placement.image.height),
             keypoint_values_ == 3 ? value[2] : 1});
      }
      if (prototypes) prototypes->cut_after_enlarging(extras, object.box);
    }
    if (!prototypes) return objects;
    prototypes->draw(objects, runner.masks());
    // Ultralytics drops empty masks too.
    std::erase_if(objects, [](const Object& object) { return object.mask.runs.size() < 2; });
    return objects;
  }

 private:
  // An object has this many values for its mask or its keypoints.
  int64_t extra_count() const {
    return prototypes_ ? layout_.count : keypoints_ * keypoint_values_;
  }

  Survivors find_objects(const Tensor& whole_batch, int64_t slot, Runner& runner) const {
    if (is_on_gpu(whole_batch) && !finished_) {
      // One search of the whole batch takes hardly longer than that of one picture.
      if (std::exchange(searched_batch_, runner.batch_number()) != runner.batch_number() ||
          slot == 0)
        searched_ = search_anchors(whole_batch, *runner.gpu_kernels());
      return searched_.at(slot);
    }
    const Tensor output = row_of(whole_batch, slot);
    // Finished rows are the results already.
    const Tensor on_host = runner.fetch({output}).at(0);
    const YoloTable table{slot_of(on_host, 0), static_cast<size_t>(output.shape[finished_ ? 1 : 2]),
                          static_cast<size_t>(output.shape[finished_ ? 2 : 1]), finished_};
    Survivors found{
        finished_ ? read_rows(table) : search_anchors(table), {}, !table.in_fractions()};
    for (size_t row = 0; row < found.proposals.size(); ++row) {
      const size_t entry = std::exchange(found.proposals[row].index, row);
      for (size_t field = table.fields - extra_count(); field < table.fields; ++field)
        found.extras.push_back(table.at(entry, field));
    }
    return found;
  }

  std::vector<Survivors> search_anchors(const Tensor& output, GpuQueue& gpu) const {
    const int64_t anchors = output.shape[2];
    const auto from_field = [&](int64_t field) {
      return table_of(output, field * anchors, 1, anchors);
    };
    return search_on_gpu(
        {.search = {.boxes = from_field(0),
                    .scores = from_field(yolo_box_values),
                    .entries = static_cast<int>(anchors),
                    .classes = static_cast<int>(classes_),
                    .is_multi_label = multi_label_ ? 1 : 0,
                    .threshold = threshold_,
                    .x_scale = 1,
                    .y_scale = 1,
                    .slot_bytes = static_cast<int64_t>(output.byte_size()) / output.shape[0]},
         .most_candidates = max_candidates,
         .max_iou = static_cast<float>(max_iou_),
         .extras = from_field(yolo_box_values + classes_),
         .extra_count = static_cast<int>(extra_count())},
        most_, gpu, output.shape[0]);
  }

  void find_outputs(std::span<const Tensor> outputs, int64_t batch, Size input) {
    const auto of_rank = [&](size_t rank) -> std::optional<size_t> {
      for (size_t i = 0; i < outputs.size(); ++i) {
        const Shape& shape = outputs[i].shape;
        if (shape.size() == rank && shape[0] == batch && is_floating(outputs[i].type) &&
            (rank == 3 || outputs[i].size() > 0))
          return i;
      }
      return {};
    };
    prototypes_ = of_rank(4);
    if (!of_rank(3) || outputs.size() != (prototypes_ ? 2 : 1)) {
      throw InputError("YOLO gives one output of 3 axes, and with masks another of 4, but {}",
                       describe_tensors(outputs));
    }
    table_ = *of_rank(3);
    if (!prototypes_) return;
    const Shape& shape = outputs[*prototypes_].shape;
    const auto is_plane = [&](size_t axis) {
      return shape[axis] * 4 == input.height && shape[axis + 1] * 4 == input.width;
    };
    layout_ = PrototypeLayout::of(shape, is_plane(1) && !is_plane(2));
  }

  void settle_head(std::span<const Tensor> outputs) {
    const auto shape = parameters_.find<Shape>("keypoint_shape");
    const char* usual = prototypes_ ? "segment" : shape ? "pose" : "detect";
    const std::string head = parameters_.find<std::string>("head").value_or(usual);
    if ((head == "segment") != prototypes_.has_value()) {
      throw InputError("a {} head has {} prototypes of masks, but {}; take another preset", head,
                       prototypes_ ? "no" : "a second output with", describe_tensors(outputs));
    }
    if (shape && head != "pose")
      throw InputError("keypoint_shape is for a pose head, and this is a {} head", head);
    if (head != "pose") return;
    const Shape points = shape.value_or(Shape{17, 3});
    if (points.size() != 2 || points[0] < 1 || points[0] > max_keypoints ||
        (points[1] != 2 && points[1] != 3)) {
      throw InputError("keypoint_shape is a number of keypoints and then 2 or 3, not {}",
                       to_string(points));
    }
    keypoints_ = points[0];
    keypoint_values_ = points[1];
  }

  void refuse_nms_parameters() const {
    for (const ParameterSpec& spec : {iou_threshold_parameter(yolo_iou), multi_label_parameter()}) {
      if (parameters_.get<Json>(spec.name) != spec.default_value)
        throw InputError("{} is for NMS, and this model gives finished objects", spec.name);
    }
  }

  std::vector<Proposal> read_rows(const YoloTable& table) const {
    std::vector<Proposal> found;
    for (size_t row = 0; row < table.count; ++row) {
      const auto at = [&](size_t field) { return table.at(row, field); };
      const Box box = Box::from_corners(at(0), at(1), at(2), at(3));
      if (!(at(4) > threshold_) || !has_finite_edges(box)) continue;
      found.push_back({box, at(4), checked_label(at(5), classes_), row});
    }
    keep_best(found, most_);
    return found;
  }

  std::vector<Proposal> search_anchors(const YoloTable& table) const {
    std::vector<Proposal> found;
    // Where each anchor's best class so far stands in `found`.
    std::vector<int> places(multi_label_ ? 0 : table.count, -1);
    for (int64_t label = 0; label < classes_; ++label) {
      const auto scores =
          table.values.subspan((yolo_box_values + label) * table.count, table.count);
      for_each_above(scores, threshold_, [&](size_t anchor) {
        const Proposal candidate{{}, scores[anchor], label, anchor};
        if (multi_label_ || places[anchor] < 0) {
          if (!multi_label_) places[anchor] = static_cast<int>(found.size());
          found.push_back(candidate);
        } else if (candidate.score > found[places[anchor]].score) {
          found[places[anchor]] = candidate;
        }
      });
    }
    // Of equal scores, the earlier anchor wins.
    if (!multi_label_) std::ranges::sort(found, {}, &Proposal::index);
    keep_best(found, max_candidates);
    for (Proposal& candidate : found) {
      const auto at = [&](size_t field) { return table.at(candidate.index, field); };
      candidate.box = box_around(at(0), at(1), at(2), at(3));
    }
    std::erase_if(found,
                  [](const Proposal& candidate) { return !has_finite_edges(candidate.box); });
    return survivors(found, max_iou_, most_);
  }

  Parameters parameters_;
  float threshold_;
  double max_iou_;
  size_t most_;
  bool multi_label_;
  size_t table_ = 0;
  std::optional<size_t> prototypes_;
  PrototypeLayout layout_;
  bool finished_ = false;
  int64_t classes_ = 0;
  int64_t keypoints_ = 0;
  int64_t keypoint_values_ = 0;
  // Only the runner's thread decodes on a GPU.
  mutable std::vector<Survivors> searched_;
  mutable int64_t searched_batch_ = -1;
};

std::vector<ResultKind> kinds_of_head(const Parameters& parameters) {
  using enum ResultKind;
  const Text head = parameters.find<std::string>("head");
  if (!head) return {boxes, masks, poses};
  return {head == "segment" ? masks : head == "pose" ? poses : boxes};
}

}  // namespace

TaskType yolo_task() {
  using enum ValueType;
  const ParameterSpecs own = {
      score_threshold_parameter(0.25),
      iou_threshold_parameter(yolo_iou),
      top_k_parameter(yolo_top_k),
      multi_label_parameter(),
      {"head", text, "By default as the model's metadata or outputs tell.",
       one_of({"detect", "segment", "pose"})},
      {"keypoint_shape", list_of(integer),
       "How many keypoints, and 2 or 3 values each. By default the metadata's, or else "
       "17 and 3.",
       between(1, max_keypoints)},
      {"end_to_end", boolean,
       "The model gives finished objects. By default the file tells; of a checkpoint with "
       "both heads, this picks one."}};
  TaskType type = detection_task("yolo", own, 0.001, decoder_of<YoloDecoder>, kinds_of_head);
  type.model = yolo_hooks();
  return type;
}

}  // namespace headroom
