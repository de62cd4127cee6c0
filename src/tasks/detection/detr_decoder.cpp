// DETR: a class and a box for each query, with no NMS.
#include "tasks/detection/decoding.h"
#include "tasks/detection/detection.h"
#include "tasks/hub_config.h"

namespace headroom {
namespace {

bool is_between_0_and_1(const Tensor& tensor) {
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    if (tensor.get(i) < 0 || tensor.get(i) > 1) return false;
  }
  return true;
}

class DetrDecoder : public Decoder {
 public:
  explicit DetrDecoder(const Parameters& parameters)
      : threshold_(parameters.get<float>("score_threshold")), most_(top_k_of(parameters)) {}

  Contract check(std::span<const Tensor> outputs, int64_t batch, Size /*input*/) override {
    const auto is_table = [&](const Tensor& output) {
      return is_floating(output.type) && output.shape.size() == 3 && output.shape[0] == batch &&
             output.shape[2] > 1;
    };
    // With three classes, the logits have the shape of the boxes. They come first.
    for (boxes_ = outputs.size(); boxes_-- > 0;) {
      const Tensor& boxes = outputs[boxes_];
      if (!is_table(boxes) || boxes.shape[2] != 4 || !is_between_0_and_1(boxes)) continue;
      for (logits_ = 0; logits_ < outputs.size(); ++logits_) {
        const Tensor& logits = outputs[logits_];
        if (logits_ != boxes_ && is_table(logits) && logits.shape[1] == boxes.shape[1])
          return {logits.shape[2] - 1};
      }
    }
    throw InputError(
        "DETR gives logits of N x queries x (classes + 1), and boxes of N x queries x 4 between 0 "
        "and 1, but {}",
        describe_tensors(outputs));
  }

  std::string use_evaluation_settings() override {
    most_ = SIZE_MAX;
    return {};
  }

  std::vector<Object> decode(std::span<const Tensor> outputs, int64_t slot,
                             const Placement& placement, Runner& /*runner*/) const override {
    const std::span<const float> boxes = slot_of(outputs[boxes_], slot);
    const std::span<const float> all_logits = slot_of(outputs[logits_], slot);
    const auto width = static_cast<size_t>(outputs[logits_].shape[2]);
    std::vector<Proposal> found;
    for (size_t query = 0; query < boxes.size() / 4; ++query) {
      const auto logits = all_logits.subspan(query * width, width);
      // The last one stands for no object.
      const auto best = std::max_element(logits.begin(), logits.end() - 1);
      float sum = 0;
      for (const float logit : logits) sum += std::exp(logit - *best);
      const float* centred = &boxes[query * 4];
      const Box box = box_around(centred[0], centred[1], centred[2], centred[3]);
      if (1 / sum > threshold_ && has_finite_edges(box))
        found.push_back({box, 1 / sum, best - logits.begin()});
    }
    keep_best(found, most_);
    std::vector<Object> objects;
    // Neither the maker nor transformers cuts a box to the picture.
    for (const Proposal& kept : found) {
      const Box box = scaled(kept.box, placement.input.width, placement.input.height);
      objects.push_back({kept.label, kept.score, to_image(box, placement)});
    }
    return objects;
  }

 private:
  float threshold_;
  size_t most_;
  size_t logits_ = 0;
  size_t boxes_ = 0;
};

std::optional<Recognition> recognize_detr(const ModelFolder& folder) {
  // DETR's descendants score their classes with a sigmoid, which this decoder would misread.
  if (folder.architecture() != "DetrForObjectDetection") return {};
  Recognition claim = claim_vision_model(folder, "DETRDetector", "an object detector");
  if (claim.preset != bare_model_preset) claim.parameters["architecture"] = "detr:pretrained";
  return claim;
}

}  // namespace

TaskType detr_task() {
  const ParameterSpecs own = {score_threshold_parameter(0), top_k_parameter(nullptr)};
  TaskType type =
      detection_task("detr", own, 0, decoder_of<DetrDecoder>, always({ResultKind::boxes}));
  type.model.recognize = recognize_detr;
  // DETR comes from transformers alone, so no other config.json lies beside it by chance.
  type.model.hub_config = HubConfig::beside_any_file;
  return type;
}

}  // namespace headroom
