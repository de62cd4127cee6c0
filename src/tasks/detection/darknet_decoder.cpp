// The grids of Darknet's YOLOv4, before their activations.
#include <numeric>

#include "tasks/detection/decoding.h"
#include "tasks/detection/detection.h"
#include "tasks/detection/gpu_search.h"

namespace headroom {
namespace {

// An anchor's planes: a centre, a size and the objectness, and then the classes.
constexpr int64_t objectness_plane = 4;
constexpr int64_t leading_planes = 5;

using Numbers = std::vector<double>;

class DarknetDecoder : public Decoder {
 public:
  explicit DarknetDecoder(const Parameters& parameters)
      : threshold_(parameters.get<float>("score_threshold")),
        max_iou_(parameters.get<double>("iou_threshold")),
        most_(top_k_of(parameters)),
        anchors_(parameters.find<Numbers>("anchors").value_or(Numbers{
            12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401})),
        spreads_(parameters.find<Numbers>("scale_x_y").value_or(Numbers{1.2, 1.1, 1.05})) {}

  Contract check(std::span<const Tensor> outputs, int64_t batch, Size input) override {
    const auto is_grid = [&](const Tensor& output) {
      const Shape& shape = output.shape;
      return is_floating(output.type) && shape.size() == 4 && shape[0] == batch &&
             output.size() > 0 && shape[1] == outputs[0].shape.at(1) &&
             shape[2] * input.width == shape[3] * input.height;
    };
    if (outputs.empty() || !all_of(outputs, is_grid)) {
      throw InputError(
          "YOLOv4 gives grids of N x (anchors x (5 + classes)) x height x width, but {}",
          describe_tensors(outputs));
    }
    if (spreads_.size() == 1) spreads_.resize(outputs.size(), spreads_[0]);
    const int64_t planes = outputs[0].shape[1];
    per_grid_ = std::ssize(anchors_) / 2 / std::ssize(outputs);
    if (per_grid_ == 0 || anchors_.size() % (2 * outputs.size()) != 0 || planes % per_grid_ != 0 ||
        planes / per_grid_ <= leading_planes || spreads_.size() != outputs.size()) {
      throw InputError(
          "{} numbers in anchors and {} in scale_x_y do not fit {} grids of {} planes; set them, "
          "or put Darknet's .cfg file beside the model",
          anchors_.size(), spreads_.size(), outputs.size(), planes);
    }
    classes_ = planes / per_grid_ - leading_planes;
    grids_.resize(outputs.size());
    std::iota(grids_.begin(), grids_.end(), 0);
    std::ranges::stable_sort(grids_, std::greater(), [&](size_t i) { return outputs[i].size(); });
    return {classes_};
  }

  // These are the settings of `darknet detector valid`.
  std::string use_evaluation_settings() override {
    multi_label_ = true;
    max_iou_ = 0.45;
    // COCO scores 100 objects of a class in a picture, and NMS over all of them is quadratic.
    most_ = 1000;
    return fmt::format("a box counts for each class, with NMS at {}", max_iou_);
  }

  bool reads_gpu() const override { return true; }

  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const Placement& placement, Runner& runner) const override {
    std::vector<Object> objects;
    for (const Proposal& kept : is_on_gpu(outputs[0])
                                    ? search(outputs, slot, placement.input, *runner.gpu_kernels())
                                    : search(outputs, slot, placement.input)) {
      objects.push_back(
          {kept.label, kept.score, clipped(to_image(kept.box, placement), placement.image)});
    }
    return objects;
  }

 private:
  std::vector<Proposal> search(std::span<const Tensor> outputs, int64_t slot, Size input,
                               GpuQueue& gpu) const {
    const int64_t entries =
        sum_of<int64_t>(outputs, &Tensor::size) / outputs[0].shape[0] / (leading_planes + classes_);
    const Tensor table = gpu.allocate_like({.shape = {objectness_plane + classes_, entries}});
    auto* column = reinterpret_cast<float*>(table.data);
    for (size_t grid = 0; grid < grids_.size(); ++grid) {
      const Tensor output = row_of(outputs[grids_[grid]], slot);
      const auto columns = static_cast<int>(output.shape[3]);
      const auto cells = static_cast<int>(output.shape[2] * columns);
      for (int64_t anchor = 0; anchor < per_grid_; ++anchor, column += cells) {
        const double* size = &anchors_[(grid * per_grid_ + anchor) * 2];
        gpu.launch(
            HeadroomGridActivation{
                table_of(output, anchor * (leading_planes + classes_) * cells, 1, cells), columns,
                cells, static_cast<int>(classes_),
                static_cast<float>(input.width) / static_cast<float>(columns),
                static_cast<float>(spreads_[grid]), static_cast<float>(size[0]),
                static_cast<float>(size[1]), column, static_cast<int>(entries)},
            grid_for(table.shape[0] * cells));
      }
    }
    const HeadroomCandidateSearch candidates{
        .boxes = table_of(table, 0, 1, entries),
        .scores = table_of(table, objectness_plane * entries, 1, entries),
        .entries = static_cast<int>(entries),
        .classes = static_cast<int>(classes_),
        .is_multi_label = multi_label_ ? 1 : 0,
        .threshold = threshold_,
        .x_scale = 1,
        .y_scale = 1};
    return search_on_gpu({candidates, UINT32_MAX, static_cast<float>(max_iou_)}, most_, gpu)[0]
        .proposals;
  }

  std::vector<Proposal> search(std::span<const Tensor> outputs, int64_t slot, Size input) const {
    std::vector<Proposal> found;
    for (size_t grid = 0; grid < grids_.size(); ++grid) {
      for (int64_t anchor = 0; anchor < per_grid_; ++anchor)
        search_anchor(outputs[grids_[grid]], slot, grid, anchor, input, found);
    }
    return survivors(found, max_iou_, most_);
  }

  void search_anchor(const Tensor& output, int64_t slot, size_t grid, int64_t anchor, Size input,
                     std::vector<Proposal>& found) const {
    const int64_t columns = output.shape[3];
    const int64_t cells = output.shape[2] * columns;
    const auto planes = slot_of(output, slot).subspan(anchor * (leading_planes + classes_) * cells);
    const double stride = input.width / static_cast<double>(columns);
    const double spread = spreads_[grid];
    const double* size = &anchors_[(grid * per_grid_ + anchor) * 2];
    // A score is at most its objectness.
    const float least_logit = std::log(threshold_ / (1 - threshold_));
    for_each_above(planes.subspan(objectness_plane * cells, cells), least_logit, [&](size_t cell) {
      const auto at = [&](int64_t plane) { return planes[plane * cells + cell]; };
      const auto centre = [&](int64_t plane, size_t index) {
        return (static_cast<double>(index) + 0.5 + (sigmoid(at(plane)) - 0.5) * spread) * stride;
      };
      int64_t best = 0;
      for (int64_t other = 1; other < classes_; ++other) {
        if (at(leading_planes + other) > at(leading_planes + best)) best = other;
      }
      const Box box = box_around(centre(0, cell % columns), centre(1, cell / columns),
                                 size[0] * std::exp(at(2)), size[1] * std::exp(at(3)));
      const int64_t end = multi_label_ ? classes_ : best + 1;
      for (int64_t label = multi_label_ ? 0 : best; label < end; ++label) {
        const float score = sigmoid(at(objectness_plane)) * sigmoid(at(leading_planes + label));
        if (score > threshold_ && has_finite_edges(box)) found.push_back({box, score, label});
      }
    });
  }

  float threshold_;
  double max_iou_;
  size_t most_;
  bool multi_label_ = false;
  Numbers anchors_;
  Numbers spreads_;
  // The outputs, from the finest to the coarsest.
  std::vector<size_t> grids_;
  int64_t per_grid_ = 0;
  int64_t classes_ = 0;
};

}  // namespace

TaskType darknet_task() {
  const ParameterSpecs own = {
      score_threshold_parameter(0.2),
      iou_threshold_parameter(0.5),
      top_k_parameter(nullptr),
      {"anchors", list_of(ValueType::number),
       "Widths and heights in pixels, the finest grid's first. By default from the "
       ".cfg file beside the model, or else YOLOv4's.",
       at_least(1e-9)},
      {"scale_x_y", list_of(ValueType::number),
       "How far a centre may stray in its cell, for each grid. By default as anchors.",
       at_least(1e-9)}};
  TaskType type = detection_task("darknet", own, 0.001, decoder_of<DarknetDecoder>,
                                 always({ResultKind::boxes}));
  type.model = darknet_hooks();
  return type;
}

}  // namespace headroom
