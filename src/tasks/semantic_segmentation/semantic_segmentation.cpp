#include "tasks/semantic_segmentation/semantic_segmentation.h"

#include <cmath>

#include "tasks/class_names.h"
#include "tasks/hub_config.h"
#include "tasks/image_pipeline.h"
#include "tasks/ultralytics.h"

namespace headroom {
namespace {

// One label is kept for pixels that have no class.
constexpr int64_t most_classes = 65535;
// A map of classes does not say how many there are, and people store it in a byte.
constexpr int64_t unnamed_classes = 256;

bool holds_class_scores(const Tensor& output, int64_t batch) {
  const Shape& shape = output.shape;
  return is_floating(output.type) && shape.size() == 4 && shape[0] == batch &&
         std::min({shape[1], shape[2], shape[3]}) > 1;
}

// Returns the size of an output in which the graph has taken the argmax itself.
std::optional<Size> class_map_size(const Tensor& output) {
  if (is_floating(output.type) || output.shape.size() < 3) return {};
  Shape axes(output.shape.begin() + 1, output.shape.end());
  std::erase(axes, 1);
  if (axes.size() != 2 || output.size() == 0) return {};
  return Size{static_cast<int>(axes[1]), static_cast<int>(axes[0])};
}

// The number of names tells which axis has the classes. Otherwise the input's proportions do.
bool has_classes_last(const Shape& shape, int64_t name_count, Size input) {
  if ((shape[1] == name_count) != (shape[3] == name_count)) return shape[3] == name_count;
  const auto stretch = [&](int64_t height, int64_t width) {
    return std::abs(std::log(static_cast<double>(height * input.width) /
                             static_cast<double>(width * input.height)));
  };
  return stretch(shape[1], shape[2]) < stretch(shape[2], shape[3]);
}

// Takes each pixel from the nearest cell, which it picks as torch does.
PixelLabels enlarge_class_map(const Tensor& map, const Placement& placement, int64_t class_count) {
  const Size cells = class_map_size(map).value();
  const auto& [picture, input, content] = placement;
  const auto nearest_cells = [](int pixels, int start, int length, int side, int count) {
    std::vector<int64_t> nearest(pixels);
    for (int64_t at = 0; at < pixels; ++at)
      nearest[at] = (start + at * length / pixels) * count / side;
    return nearest;
  };
  const auto rows =
      nearest_cells(picture.height, content.top, content.size.height, input.height, cells.height);
  const Tensor numbers = map.copy_as(DataType::int32);
  PixelLabels labels{picture, {}};
  labels.labels.reserve(rows.size() * picture.width);
  for (const int64_t x :
       nearest_cells(picture.width, content.left, content.size.width, input.width, cells.width)) {
    for (const int64_t y : rows) {
      const int32_t label = reinterpret_cast<const int32_t*>(numbers.data)[y * cells.width + x];
      if (label < 0 || label >= class_count) {
        throw InputError("the model gives the class {}, and model_wrapper.class_names has {}",
                         label, class_count);
      }
      labels.labels.push_back(static_cast<uint16_t>(label));
    }
  }
  return labels;
}

class SemanticSegmenter final : public ImagePipeline {
 public:
  explicit SemanticSegmenter(const Parameters& parameters) : ImagePipeline(parameters) {
    const auto mode = parameters.get<std::string>("resize_mode");
    if (takes_centre(mode))
      throw InputError("every pixel gets a class, so resize_mode cannot be {}; use stretch", mode);
  }

  void check(std::span<const Tensor> outputs, int64_t batch) override {
    const Text wanted = parameters().find<std::string>("output_name");
    const auto found = std::ranges::find_if(outputs, [&](const Tensor& output) {
      return wanted.value_or(output.name) == output.name &&
             (holds_class_scores(output, batch) ||
              (class_map_size(output) && output.shape[0] == batch));
    });
    if (found == outputs.end()) {
      throw InputError(
          "the model has no output {}with scores of two or more classes for each cell, nor a map "
          "of whole numbers, for a batch of {}: {}",
          wanted ? fmt::format("'{}' ", *wanted) : "", batch, describe_tensors(outputs));
    }
    output_ = found - outputs.begin();
    legend_ = {.kind = ResultKind::regions, .class_names = given_class_names(parameters())};
    const int64_t named = std::ssize(legend_.class_names);
    legend_.class_count = named > 0 ? named : unnamed_classes;
    if (is_floating(found->type)) {
      classes_last_ = has_classes_last(found->shape, named, format().size());
      legend_.class_count = found->shape[classes_last_ ? 3 : 1];
    }
    if (named > 0 && named != legend_.class_count)
      throw InputError("the model has {} classes, but {} class names are given",
                       legend_.class_count, named);
    if (legend_.class_count > most_classes)
      throw InputError("the model has {} classes, and at most {} can be told apart",
                       legend_.class_count, most_classes);
  }

  Legend legend() const override { return legend_; }

  void submit(Batch batch, Runner& runner, Responder& responder) override {
    const auto respond = [&](const LoadedSample&, const Slot& slot) {
      return Response{[this, &runner, slot] {
        return Values(objects_value, regions_of(labels_in(slot, runner)));
      }};
    };
    run_whole(batch, runner, responder, respond, true);
  }

 private:
  PixelLabels labels_in(const Slot& slot, Runner& runner) const {
    const Tensor output = row_of(slot.outputs.at(output_), slot.index);
    if (!is_floating(output.type))
      return enlarge_class_map(runner.to_host(output), slot.placement, legend_.class_count);
    const auto& [picture, input, content] = slot.placement;
    const Shape& shape = output.shape;
    const size_t height_axis = classes_last_ ? 1 : 2;
    const Size cells{static_cast<int>(shape[height_axis + 1]),
                     static_cast<int>(shape[height_axis])};
    // Makers resize to the picture in one step, unless there is padding to cut off in between.
    const bool is_padded = content.size != input;
    return runner.masks().label_pixels({output,
                                        classes_last_,
                                        {cells,
                                         is_padded ? input : cells,
                                         is_padded ? content : Window{0, 0, cells},
                                         {0, 0, picture},
                                         picture}});
  }

  size_t output_ = 0;
  bool classes_last_ = false;
  Legend legend_;
};

std::optional<Recognition> recognize_segmenter(const ModelFolder& folder) {
  if (ultralytics_task(folder) == "semantic")
    return Recognition{"YOLOSemantic", "Ultralytics' YOLO for semantic segmentation"};
  if (!folder.architecture().ends_with("ForSemanticSegmentation")) return {};
  Recognition claim = claim_vision_model(folder, "SemanticSegmenter", "a semantic segmenter");
  // MobileViT's and MobileNet's processors crop, which would leave a picture's edges with no class.
  if (takes_centre(hub_preprocessing(folder).value("resize_mode", "")))
    claim.parameters["resize_mode"] = "stretch";
  return claim;
}

void adopt_segmenter(const FetchedModel& model, ModelSetup& setup, Progress& progress) {
  Parameters& wrapper = setup.model_wrapper.parameters;
  adopt_ultralytics_basics(model, setup, progress);
  const auto home = hub_config_home(setup, progress);
  if (!home || wrapper.has("label_offset")) return;
  const Json processor = home->json(processor_file);
  if (processor.value("do_reduce_labels", processor.value("reduce_labels", Json())) == true)
    wrapper.set("label_offset", -1);
}

}  // namespace

TaskType semantic_segmentation_task() {
  using enum ValueType;
  const ParameterSpecs own = {
      {"label_offset", integer,
       "Added to the dataset's class numbers. With -1, its class 0 is not scored, as in ADE20K. By "
       "default it is -1 if the model's files ask for reduced labels.",
       between(-1e6, 1e6)},
      {"output_name", text,
       "The output with each class's scores, or with a map of classes. By default the first that "
       "fits."}};
  ModelHooks hooks = ultralytics_hooks();
  hooks.recognize = recognize_segmenter;
  hooks.adopt_metadata = adopt_segmenter;
  hooks.hub_config = HubConfig::beside_exports;
  return {
      .name = "semantic_segmentation",
      .parameters = image_input_parameters() + class_name_parameters() + own,
      .feeds_on = Content::pictures,
      .signature = fixed(image_signature(objects_value, ValueKind::objects, {ResultKind::regions})),
      .make_pipeline = pipeline_of<SemanticSegmenter>,
      .make_scorer = make_region_scorer,
      .model = hooks,
      .preferred_dataset = segmentation_dataset_name};
}

}  // namespace headroom
