// Ultralytics' format, for boxes, masks and keypoints.
#include "data/folders.h"
#include "data/yolo_layout.h"

namespace headroom {
namespace {

constexpr size_t max_label_bytes = 64 * mebibyte;

std::vector<YoloLabel> read_yolo_labels(const fs::path& file, const YoloFormat& format) {
  if (file.empty()) return {};
  return parse_yolo_labels(read_file(file, max_label_bytes), file, format);
}

void read_yolo_dataset(const Parameters& parameters, const SampleVisitor& visit) {
  const YoloLayout layout = find_yolo_layout(parameters);
  const auto task = parameters.get<std::string>("task");
  const Truth nothing = {.categories = std::make_shared<Categories>(layout.names),
                         .has_masks = task == "segment",
                         .keypoint_count = task == "pose" ? layout.format.keypoint_count : 0};
  for_each_picture(layout, [&](Sample sample) {
    sample.truth = [nothing, format = layout.format, picture = sample.file](Size size) {
      Truth truth = nothing;
      for (const YoloLabel& row : read_yolo_labels(yolo_label_file(picture), format)) {
        truth.objects.push_back(
            annotation_of(row, size, truth.has_masks, truth.keypoint_count > 0));
      }
      return truth;
    };
    return visit(sample);
  });
}

struct Survey {
  int64_t pictures = 0;
  int64_t backgrounds = 0;
  int64_t last_class = 0;
  bool has_polygons = false;
  fs::path with_plain_box;
};

// Reads every label, so that a mistake in one shows before anything is measured.
Survey survey(const YoloLayout& layout) {
  Survey found;
  for_each_picture(layout, [&](const Sample& sample) {
    const fs::path file = yolo_label_file(sample.file);
    ++found.pictures;
    if (file.empty()) ++found.backgrounds;
    for (const YoloLabel& row : read_yolo_labels(file, layout.format)) {
      found.last_class = std::max(found.last_class, row.label);
      if (!row.polygon.empty()) found.has_polygons = true;
      if (row.polygon.empty() && found.with_plain_box.empty()) found.with_plain_box = file;
    }
    return true;
  });
  return found;
}

std::string task_of(const Survey& found, const YoloFormat& format, Progress& progress) {
  if (format.keypoint_count > 0) return "pose";
  if (!found.has_polygons) return "detect";
  if (found.with_plain_box.empty()) return "segment";
  progress.note(fmt::format("Only boxes are scored, since {} has an object with no polygon.",
                            found.with_plain_box.string()));
  return "detect";
}

void prepare_yolo_dataset(Parameters& parameters, Progress& progress) {
  fetch_root_or_file(parameters, progress);
  const YoloLayout layout = find_yolo_layout(parameters);
  const Survey found = survey(layout);
  if (found.backgrounds > 0 && found.backgrounds == found.pictures) {
    throw InputError(
        "no picture in {} has a label file; that of images/NAME.jpg is labels/NAME.txt",
        layout.sources[0].string());
  }
  if (found.backgrounds > 0) {
    progress.note(fmt::format("{} of {} pictures have no label file, and count as backgrounds.",
                              found.backgrounds, found.pictures));
  }
  if (layout.names.empty()) {
    parameters.set("nc", found.last_class + 1);
    progress.note(
        fmt::format("The dataset names no class. By its labels it has {}; set nc if it has more.",
                    found.last_class + 1));
  }
  if (!parameters.has("task")) parameters.set("task", task_of(found, layout.format, progress));
  const auto task = parameters.get<std::string>("task");
  if (task == "pose" && layout.format.keypoint_count == 0)
    throw InputError("the task pose needs kpt_shape, in data.yaml or as a parameter");
  if (task == "segment" && !found.with_plain_box.empty()) {
    throw InputError("the task segment needs polygons, and {} has an object with none",
                     found.with_plain_box.string());
  }
}

}  // namespace

DatasetType yolo_dataset() {
  const ParameterSpecs own = {
      root_parameter("data.yaml, or the folder or archive with it or with images/ and labels/."),
      {"split", ValueType::text, "Which part to read, such as train or test. By default val."},
      {"task", ValueType::text, "Which labels to read. By default all that it has.",
       one_of({"detect", "segment", "pose"})},
      {"nc", ValueType::integer, "How many classes it has, if it names none.",
       between(1, max_yolo_classes)},
      {"kpt_shape", list_of(ValueType::integer),
       "How many keypoints a row has, and 2 or 3 numbers for each. By default data.yaml's.",
       at_least(1)}};
  return {{"YOLODataset", "Pictures with Ultralytics' label files: boxes, polygons or keypoints.",
           own + selection_parameters(1)},
          read_yolo_dataset,
          prepare_yolo_dataset,
          Content::pictures};
}

}  // namespace headroom
