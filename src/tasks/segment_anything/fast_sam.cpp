
#include "media/objects/mask.h"
#include "tasks/detection/detection.h"
#include "tasks/image_pipeline.h"
#include "tasks/segment_anything/sam.h"
#include "tasks/segment_anything/sam_scorer.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

// The whole pixels of a box, as far as they are in the picture.
Mask whole_pixels_of(const Box& box, Size image) {
  const auto cut = [](double value, int size) {
    return static_cast<uint32_t>(std::clamp<double>(value, 0, size));
  };
  const uint32_t top = cut(box.y, image.height);
  const uint32_t height = cut(box.bottom(), image.height) - top;
  Mask mask{image.width, image.height, {}};
  uint32_t end = 0;
  for (uint32_t x = cut(box.x, image.width); x < cut(box.right(), image.width); ++x) {
    const uint32_t start = x * image.height + top;
    mask.runs.insert(mask.runs.end(), {start - end, height});
    end = start + height;
  }
  mask.runs.push_back(static_cast<uint32_t>(image.width) * image.height - end);
  return mask;
}

bool covers_point(const Mask& mask, const PromptPoint& point) {
  int64_t left = static_cast<int64_t>(point.x) * mask.height + static_cast<int64_t>(point.y);
  for (size_t run = 0; run < mask.runs.size(); ++run) {
    left -= mask.runs[run];
    if (left < 0) return run % 2 == 1;
  }
  return false;
}

Mask union_of(const std::vector<const Object*>& objects, Size image) {
  std::vector<std::pair<uint32_t, uint32_t>> spans;
  for (const Object* object : objects) {
    const std::vector<uint32_t>& runs = object->mask.runs;
    uint32_t end = 0;
    for (size_t run = 1; run < runs.size(); run += 2) {
      const uint32_t start = end + runs[run - 1];
      end = start + runs[run];
      spans.emplace_back(start, end);
    }
  }
  std::ranges::sort(spans);
  std::vector<uint32_t> edges;
  for (const auto& [start, end] : spans) {
    if (!edges.empty() && start <= edges.back()) {
      edges.back() = std::max(edges.back(), end);
    } else {
      edges.insert(edges.end(), {start, end});
    }
  }
  const uint32_t pixels = static_cast<uint32_t>(image.width) * image.height;
  if (edges.empty() || edges.back() < pixels) edges.push_back(pixels);
  std::adjacent_difference(edges.begin(), edges.end(), edges.begin());
  return {image.width, image.height, std::move(edges)};
}

// As Ultralytics selects: the mask that fits the box best, and all that have a point that is meant
// and none that is not.
Object select_by_prompt(const std::vector<Object>& found, const Prompt& prompt, Size image) {
  std::vector<const Object*> chosen;
  if (prompt.box && !found.empty()) {
    const Mask box = whole_pixels_of(*prompt.box, image);
    const auto best = std::ranges::max_element(
        found, {}, [&](const Object& object) { return iou(object.mask, box); });
    if (overlap(best->mask, box) > 0) chosen.push_back(&*best);
  }
  for (const Object& object : found) {
    const auto has = [&](bool inside) {
      return any_of(prompt.points, [&](const PromptPoint& point) {
        return point.inside == inside && covers_point(object.mask, point);
      });
    };
    if (has(true) && !has(false)) chosen.push_back(&object);
  }
  Object merged{.label = prompt.label, .score = 0, .mask = union_of(chosen, image)};
  merged.box = bounds(merged.mask);
  for (const Object* object : chosen) merged.score = std::max(merged.score, object->score);
  return merged;
}

std::unique_ptr<Decoder> make_segmenter(const Parameters& given) {
  Parameters parameters = with_defaults_of(yolo_task().parameters, given);
  parameters.set("head", "segment");
  parameters.set("multi_label", false);
  return yolo_task().make_decoder(parameters);
}

class FastSamPipeline final : public ImagePipeline {
 public:
  explicit FastSamPipeline(const Parameters& parameters)
      : ImagePipeline(parameters), settings_(parameters), decoder_(make_segmenter(parameters)) {}

  const char* main_stage() const override { return "encoder"; }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    decoder_->check(as_floats(outputs), batch, format().size());
  }

  Legend legend() const override { return sam_legend(); }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const auto respond = [&](const LoadedSample& loaded, const Slot& slot) {
      std::vector<Prompt> prompts;
      // This stands in for the user, and is no work of the device's.
      runner.clock().leave_out([&] {
        if (settings_.mode != SamMode::scene)
          prompts = settings_.prompts_for(loaded, single_objects(loaded));
      });
      return Response{[this, slot, prompts, &runner] {
        return outputs_of(select(decoder_->decode(slot.outputs, slot.index, slot.placement, runner),
                                 prompts, slot.placement.image));
      }};
    };
    run_whole(batch, runner, responder, respond, decoder_->reads_gpu());
  }

 private:
  Segments select(std::vector<Object> found, std::vector<Prompt> prompts, Size image) const {
    if (settings_.mode == SamMode::scene) {
      for (Object& object : found) object.label = 1;
      return {std::move(found)};
    }
    Segments segments{.prompts = std::move(prompts)};
    for (const Prompt& prompt : segments.prompts)
      segments.objects.push_back(select_by_prompt(found, prompt, image));
    return segments;
  }

  SamSettings settings_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

TaskType fast_sam_task() {
  ParameterSpecs own = yolo_task().parameters;
  std::erase_if(own, [](const ParameterSpec& spec) {
    return spec.name != "score_threshold" && spec.name != "iou_threshold" && spec.name != "top_k";
  });
  ModelHooks hooks = ultralytics_hooks();
  hooks.check_settings = [](const ModelSetup& setup) {
    const SamSettings checked(setup.model_wrapper.parameters);
  };
  return {.name = "fast_sam",
          .parameters = image_input_parameters() + prompt_parameters(SamMode::scene) + own,
          .signature = sam_signature,
          .make_pipeline = pipeline_of<FastSamPipeline>,
          .make_scorer = make_sam_scorer,
          .model = hooks};
}

}  // namespace headroom
