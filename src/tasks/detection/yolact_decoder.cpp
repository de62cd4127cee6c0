// YOLACT: offsets from its priors, or the objects of a graph that has NMS inside.
#include "tasks/class_names.h"
#include "tasks/detection/decoding.h"
#include "tasks/detection/detection.h"
#include "tasks/detection/gpu_search.h"
#include "tasks/detection/prototypes.h"

namespace headroom {
namespace {

constexpr size_t yolact_output_count = 5;
// What the offsets of a centre and of a size were divided by in training.
constexpr float centre_variance = 0.1F;
constexpr float size_variance = 0.2F;
constexpr size_t fast_candidates_per_class = 200;
constexpr double yolact_iou = 0.5;

// Hands out each output once: the first that is left and fits. Those of one shape keep their order.
class OutputPicker {
 public:
  explicit OutputPicker(std::span<const Tensor> outputs) : outputs_(outputs) {
    if (outputs.size() != yolact_output_count) refuse();
  }

  // -1 in `shape` fits any size.
  size_t take(const Shape& shape, const std::function<bool(const Tensor&)>& fits = is_real) {
    const auto index = find(shape, fits);
    if (!index) refuse();
    taken_.at(*index) = true;
    return *index;
  }

  std::optional<size_t> find(const Shape& shape,
                             const std::function<bool(const Tensor&)>& fits = is_real) const {
    const auto allows = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!taken_.at(i) && std::ranges::equal(shape, outputs_[i].shape, allows) &&
          fits(outputs_[i]))
        return i;
    }
    return {};
  }

  [[noreturn]] void refuse() const {
    throw InputError(
        "YOLACT gives offsets, scores, coefficients, priors and prototypes, or with NMS inside "
        "boxes, coefficients, classes, scores and prototypes, but {}",
        describe_tensors(outputs_));
  }

  static bool is_real(const Tensor& tensor) { return is_floating(tensor.type); }

 private:
  std::span<const Tensor> outputs_;
  std::array<bool, yolact_output_count> taken_{};
};

// Whether each of the first priors' scores add up to 1, which their coefficients will not.
bool holds_probabilities(const Tensor& tensor) {
  if (!is_floating(tensor.type) || tensor.size() == 0 || tensor.shape[2] < 2) return false;
  constexpr int64_t most_priors = 8;
  const int64_t width = tensor.shape[2];
  for (int64_t prior = 0; prior < std::min(most_priors, tensor.shape[1]); ++prior) {
    double sum = 0;
    for (int64_t i = prior * width; i < (prior + 1) * width; ++i) {
      if (tensor.get(i) < 0) return false;
      sum += tensor.get(i);
    }
    // INT8 rounds the many small ones to 0.
    if (!(std::abs(sum - 1) <= 0.25)) return false;
  }
  return true;
}

// The maker's Fast NMS: a box that has itself been dropped still drops others.
std::vector<Proposal> fast_survivors(std::span<const Proposal> best_first, double max_iou,
                                     size_t most) {
  std::map<int64_t, std::vector<Box>> better;
  std::vector<Proposal> kept;
  for (const Proposal& candidate : best_first) {
    std::vector<Box>& rivals = better[candidate.label];
    if (rivals.size() == fast_candidates_per_class) continue;
    if (none_of(rivals, [&](const Box& box) { return iou(box, candidate.box) > max_iou; }))
      kept.push_back(candidate);
    if (kept.size() == most) break;
    rivals.push_back(candidate.box);
  }
  return kept;
}

class YolactDecoder : public Decoder {
 public:
  explicit YolactDecoder(const Parameters& parameters)
      : parameters_(parameters),
        threshold_(parameters.get<float>("score_threshold")),
        max_iou_(parameters.get<double>("iou_threshold")),
        most_(top_k_of(parameters)),
        fast_(parameters.get<bool>("fast_nms")) {}

  Contract check(std::span<const Tensor> outputs, int64_t batch, Size /*input*/) override {
    OutputPicker picker(outputs);
    finished_ = picker.find({-1}).has_value();
    finished_ ? pick_finished(picker, outputs, batch) : pick_raw(picker, outputs, batch);
    const Shape& planes = outputs[prototypes_].shape;
    const int64_t count = outputs[weights_].shape.back();
    layout_ = PrototypeLayout::of(planes, planes.back() == count);
    if (layout_.count != count || outputs[prototypes_].size() == 0) picker.refuse();
    return {classes_, true};
  }

  std::string use_evaluation_settings() override {
    most_ = std::max<size_t>(most_, 100);
    return {};
  }

  bool reads_gpu() const override { return true; }

  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const Placement& placement, Runner& runner) const override {
    const Survivors found = find_objects(outputs, slot, placement.input, runner);
    Prototypes prototypes(outputs[prototypes_], slot, layout_.channels_last, placement);
    std::vector<Object> objects;
    for (const auto& [box, score, label, row] : found.proposals) {
      objects.push_back({label, score, clipped(to_image(box, placement), placement.image)});
      prototypes.cut_before_enlarging(
          std::span(found.extras).subspan(row * layout_.count, layout_.count), box);
    }
    prototypes.draw(objects, runner.masks());
    return objects;
  }

 private:
  Survivors find_objects(std::span<const Tensor> outputs, int64_t slot, Size input,
                         Runner& runner) const {
    if (is_on_gpu(outputs[scores_]) && !finished_ && !fast_)
      return search_priors(outputs, slot, input, *runner.gpu_kernels());
    Tensors tables(outputs.begin(), outputs.end());
    tables[prototypes_] = Tensor::allocate("", DataType::float32, {0});
    tables = runner.fetch(std::move(tables));
    Survivors found{finished_ ? read_objects(tables, input) : search_priors(tables, slot, input)};
    const float* weights =
        finished_ ? floats_of(tables[weights_]) : slot_of(tables[weights_], slot).data();
    for (size_t row = 0; row < found.proposals.size(); ++row) {
      const size_t entry = std::exchange(found.proposals[row].index, row);
      append(found.extras, std::span(weights + entry * layout_.count, layout_.count));
    }
    return found;
  }

  Survivors search_priors(std::span<const Tensor> outputs, int64_t slot, Size input,
                          GpuQueue& gpu) const {
    const auto rows_of = [&](size_t output, int64_t first_field = 0) {
      return table_of(row_of(outputs[output], slot), first_field, outputs[output].shape[2], 1);
    };
    // The first score is the background's, and the maker's NMS counts a box's last pixel in.
    return search_on_gpu({.search = {.boxes = rows_of(boxes_),
                                     .priors = table_of(outputs[priors_], 0, 4, 1),
                                     .scores = rows_of(scores_, 1),
                                     .entries = static_cast<int>(outputs[priors_].shape[0]),
                                     .classes = static_cast<int>(classes_),
                                     .is_multi_label = 1,
                                     .threshold = threshold_,
                                     .x_scale = static_cast<float>(input.width),
                                     .y_scale = static_cast<float>(input.height)},
                          .most_candidates = UINT32_MAX,
                          .max_iou = static_cast<float>(max_iou_),
                          .margin = 1,
                          .extras = rows_of(weights_),
                          .extra_count = layout_.count},
                         most_, gpu)[0];
  }

  void pick_raw(OutputPicker& picker, std::span<const Tensor> outputs, int64_t batch) {
    priors_ = picker.take({-1, 4});
    const int64_t count = outputs[priors_].shape[0];
    prototypes_ = picker.take({batch, -1, -1, -1});
    if (picker.find({batch, count, 4}) && !picker.find({batch, count, -1}, holds_probabilities))
      throw InputError("YOLACT's scores must come out of a softmax, and no output's do");
    scores_ = picker.take({batch, count, -1}, holds_probabilities);
    boxes_ = picker.take({batch, count, 4});
    weights_ = picker.take({batch, count, -1});
    classes_ = outputs[scores_].shape[2] - 1;
  }

  void pick_finished(OutputPicker& picker, std::span<const Tensor> outputs, int64_t batch) {
    boxes_ = picker.take({-1, 4});
    const int64_t count = outputs[boxes_].shape[0];
    weights_ = picker.take({count, -1});
    const auto is_whole = [](const Tensor& tensor) { return !is_floating(tensor.type); };
    labels_ =
        picker.find({count}, is_whole) ? picker.take({count}, is_whole) : picker.take({count});
    scores_ = picker.take({count});
    prototypes_ = picker.take(picker.find({-1, -1, -1}) ? Shape{-1, -1, -1} : Shape{1, -1, -1, -1});
    if (batch != 1) throw InputError("YOLACT with NMS inside takes one picture, not {}", batch);
    if (fast_ || max_iou_ != yolact_iou)
      throw InputError("{} is for NMS, which this model has inside",
                       fast_ ? "fast_nms" : "iou_threshold");
    const auto named = std::ssize(given_class_names(parameters_));
    classes_ = named > 0 ? named : usual_class_count;
  }

  std::vector<Proposal> read_objects(std::span<const Tensor> outputs, Size input) const {
    std::vector<Proposal> found;
    for (int64_t row = 0; row < outputs[boxes_].shape[0]; ++row) {
      const float* corners = floats_of(outputs[boxes_]) + row * 4;
      const Box box = Box::from_corners(corners[0], corners[1], corners[2], corners[3]);
      const float score = floats_of(outputs[scores_])[row];
      if (!(score > threshold_) || !has_finite_edges(box)) continue;
      const int64_t label = checked_label(outputs[labels_].get(row), classes_);
      found.push_back(
          {scaled(box, input.width, input.height), score, label, static_cast<size_t>(row)});
    }
    keep_best(found, most_);
    return found;
  }

  std::vector<Proposal> search_priors(std::span<const Tensor> outputs, int64_t slot,
                                      Size input) const {
    const std::span<const float> offsets = slot_of(outputs[boxes_], slot);
    const std::span<const float> scores = slot_of(outputs[scores_], slot);
    std::vector<Proposal> found;
    for (size_t index = 0; index < offsets.size() / 4; ++index) {
      const auto row = scores.subspan(index * (classes_ + 1), classes_ + 1);
      // The background leaves too little for any class, even with rounding.
      if (1 - row[0] < threshold_ / 2) continue;
      const float* offset = &offsets[index * 4];
      const float* prior = floats_of(outputs[priors_]) + index * 4;
      for_each_above(row.subspan(1), threshold_, [&](size_t label) {
        const Box box = box_around(prior[0] + offset[0] * centre_variance * prior[2],
                                   prior[1] + offset[1] * centre_variance * prior[3],
                                   prior[2] * std::exp(offset[2] * size_variance),
                                   prior[3] * std::exp(offset[3] * size_variance));
        if (!has_finite_edges(box)) return;
        found.push_back({scaled(box, input.width, input.height), row[label + 1],
                         static_cast<int64_t>(label), index});
      });
    }
    keep_best(found, found.size());
    // The maker's greedy NMS counts a box's last pixel in.
    return fast_ ? fast_survivors(found, max_iou_, most_) : survivors(found, max_iou_, most_, 1);
  }

  Parameters parameters_;
  float threshold_;
  double max_iou_;
  size_t most_;
  bool fast_;
  bool finished_ = false;
  int64_t classes_ = 0;
  PrototypeLayout layout_;
  // Which output is which.
  size_t boxes_ = 0;
  size_t scores_ = 0;
  size_t weights_ = 0;
  size_t prototypes_ = 0;
  size_t priors_ = 0;
  size_t labels_ = 0;
};

}  // namespace

TaskType yolact_task() {
  const ParameterSpecs own = {score_threshold_parameter(0.05),
                              iou_threshold_parameter(yolact_iou),
                              top_k_parameter(nullptr),
                              {"fast_nms", ValueType::boolean,
                               "Suppress as the maker evaluates, and not greedily.", false}};
  return detection_task("yolact", own, 0.05, decoder_of<YolactDecoder>,
                        always({ResultKind::masks}));
}

}  // namespace headroom
