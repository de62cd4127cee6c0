#include "tasks/segment_anything/sam.h"

#include "tasks/image_pipeline.h"
#include "tasks/segment_anything/sam_modes.h"
#include "tasks/segment_anything/sam_shapes.h"

namespace headroom {
namespace {

constexpr int64_t sam_input_side = 1024;
// Elsewhere it is 1, so that the decoder's time is that of one click, whatever a picture holds.
constexpr size_t usual_scene_batch = 16;

SceneOptions scene_options(const Parameters& parameters, double usual_predicted_iou) {
  const SceneOptions usual;
  return {parameters.find<int>("points_per_side").value_or(usual.points_per_side),
          parameters.find<double>("min_predicted_iou").value_or(usual_predicted_iou),
          parameters.find<double>("min_stability").value_or(usual.min_stability),
          parameters.find<double>("max_box_iou").value_or(usual.max_box_iou)};
}

SamSettings read_sam_settings(const Parameters& parameters) {
  const auto mode = parameters.get<std::string>("resize_mode");
  if (mode != "pad" && mode != "stretch" && mode != "letterbox") {
    throw InputError("SAM sees the whole picture in a square: resize_mode cannot be '{}'", mode);
  }
  return SamSettings(parameters);
}

size_t prompts_per_batch(const Parameters& parameters, const SamSettings& settings) {
  return parameters.find<size_t>("prompts_per_batch")
      .value_or(settings.mode == SamMode::scene ? usual_scene_batch : 1);
}

// One picture's part of each output, which may be on the GPU.
std::vector<Tensor> features_of(std::vector<Tensor> outputs, int64_t slot) {
  for (Tensor& output : outputs) output = row_of(output, slot);
  return outputs;
}

class SamPipeline final : public ImagePipeline {
 public:
  SamPipeline(const Parameters& parameters, double usual_predicted_iou)
      : ImagePipeline(parameters),
        settings_(read_sam_settings(parameters)),
        options_{parameters.get<std::string>("resize_mode") != "stretch",
                 prompts_per_batch(parameters, settings_)},
        modes_(settings_, scene_options(parameters, usual_predicted_iou)) {}

  const char* main_stage() const override { return "encoder"; }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const auto is_feature_map = [&](const Tensor& output) {
      return output.shape.size() == 4 && output.shape[0] == batch && output.size() > 0;
    };
    if (outputs.empty() || !all_of(outputs, is_feature_map)) {
      throw InputError("SAM's image encoder gives maps of {} x channels x height x width, but {}",
                       batch, describe_tensors(outputs));
    }
  }

  Legend legend() const override { return sam_legend(); }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    StageClock& clock = runner.clock();
    if (settings_.exemplar_image && !std::exchange(knows_exemplar_, true))
      clock.leave_out([&] { learn_exemplar(single_objects(batch[0]), runner); });
    const auto [input, placements] = fit(batch, runner);
    const Tensors outputs = run_within_sam(runner, main_graph, {input});
    for (int64_t slot = 0; slot < std::ssize(batch) && !outputs.empty(); ++slot) {
      const std::optional<Truth> truth = single_objects(batch[slot]);
      SamDecoder decoder(runner, features_of(outputs, slot), placements[slot], options_);
      clock.skip();
      responder.respond(slot, finished(outputs_of(modes_.segment(decoder, batch[slot], truth))));
      clock.lap(postprocess_stage);
      largest_batch_ = std::max(largest_batch_, decoder.largest_batch());
    }
  }

  void annotate(TaskResults& results) const override {
    if (largest_batch_ < 2 || !results.outputs) return;
    results.outputs->preprocessing = fmt::format("{}; up to {} prompts in a run of the decoder",
                                                 describe_preprocessing(), largest_batch_);
  }

 private:
  ImageInput make_format(const TensorSpec& narrowed, const TensorSpec& declared,
                         Size timed) const override {
    TensorSpec input = narrowed;
    if (input.shape && input.shape->size() == 4 && !parameters().has("input_size")) {
      const auto sides = input.shape->begin() + (input.shape->back() == 3 ? 1 : 2);
      std::replace(sides, sides + 2, dynamic_axis, sam_input_side);
    }
    return {parameters(), input, declared, timed};
  }

  void learn_exemplar(const std::optional<Truth>& dataset_truth, Runner& runner) {
    const std::string& file = settings_.exemplar_image.value();
    const LoadedSample shown = load_sample({.name = file, .file = file});
    const auto [input, placements] = fit({&shown, 1}, runner);
    const Tensors outputs = run_within_sam(runner, main_graph, {input});
    if (outputs.empty()) return;
    SamDecoder decoder(runner, features_of(outputs, 0), placements[0], options_);
    modes_.learn_exemplar(decoder, shown, dataset_truth);
  }

  SamSettings settings_;
  SamDecoder::Options options_;
  SamModes modes_;
  bool knows_exemplar_ = false;
  size_t largest_batch_ = 0;
};

std::map<std::string, Text> sam_side_graphs(const Parameters& parameters) {
  if (read_sam_settings(parameters).mode != SamMode::video) return {{sam_decoder_graph, {}}};
  return {{sam_decoder_graph, {}}, {memory_encoder_graph, {}}, {memory_attention_graph, {}}};
}

TaskType sam_task_with(std::string name, SamMode last_mode, double usual_predicted_iou) {
  return {.name = std::move(name),
          .parameters =
              image_input_parameters() + prompt_parameters(last_mode) + sam_decoder_parameters(),
          .signature = sam_signature,
          .make_pipeline =
              [=](const Parameters& parameters) {
                return std::make_unique<SamPipeline>(parameters, usual_predicted_iou);
              },
          .make_scorer = make_sam_scorer,
          .side_graphs = sam_side_graphs,
          .input_ranges =
              [=](const Parameters& parameters, const std::string& graph,
                  const std::vector<TensorSpec>& inputs) {
                if (graph == main_graph) return std::vector<ShapeRange>();
                const SamSettings settings(parameters);
                const auto batch = static_cast<int64_t>(prompts_per_batch(parameters, settings));
                return sam_side_shapes(settings, batch, last_mode == SamMode::video, inputs);
              }};
}

}  // namespace

TaskType sam_task() { return sam_task_with("sam", SamMode::exemplar, 0.88); }
TaskType sam2_task() { return sam_task_with("sam2", SamMode::video, 0.8); }

}  // namespace headroom
