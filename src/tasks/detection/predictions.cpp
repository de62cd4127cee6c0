#include "tasks/detection/predictions.h"

#include "media/objects/coco_file.h"
#include "media/objects/coco_scores.h"
#include "record/record.h"

namespace headroom {
namespace {

IouType choose_metric(const Text& name, const CocoResults& results) {
  for (const IouType metric : {IouType::bbox, IouType::segm, IouType::keypoints}) {
    if (name == name_of(metric)) return metric;
  }
  if (results.empty()) return IouType::bbox;
  const CocoObject& first = results.begin()->second.front();
  return !first.keypoints.empty() ? IouType::keypoints
         : first.has_mask()       ? IouType::segm
                                  : IouType::bbox;
}

void check_fit(const CocoResults& results, const CocoAnnotations& truth, const CocoScores& scores) {
  const bool by_points = scores.metric() == IouType::keypoints;
  const bool by_mask = scores.metric() == IouType::segm;
  if (by_mask && truth.count_without_mask > 0)
    throw InputError("{} of the annotations have no mask; --metric bbox scores the boxes",
                     truth.count_without_mask);
  if ((by_mask && !truth.has_masks) || (by_points && truth.keypoint_count == 0))
    throw InputError("the annotations have no {}", by_mask ? "masks" : "keypoints");
  if (by_points && truth.keypoint_count != scores.keypoint_count())
    throw InputError("the annotations have {0} keypoints: give {0} numbers in --sigmas",
                     truth.keypoint_count);
  for (const auto& [id, objects] : results) {
    const std::string image = to_json(id).dump();
    if (!truth.images.contains(id))
      throw InputError("a prediction is for the image {}, which the annotations do not have",
                       image);
    for (const CocoObject& object : objects) {
      if (by_mask && !object.has_mask())
        throw InputError("a prediction for the image {} has no mask", image);
      if (by_points && object.keypoints.size() != truth.keypoint_count) {
        throw InputError("a prediction for the image {} has {} keypoints, and the annotations {}",
                         image, object.keypoints.size(), truth.keypoint_count);
      }
    }
  }
}

std::vector<Annotation> to_score(const std::vector<CocoObject>& objects, Size image,
                                 IouType metric) {
  std::vector<Annotation> all;
  all.reserve(objects.size());
  for (const CocoObject& object : objects)
    all.push_back(metric == IouType::segm ? object.with_mask(image)
                                          : static_cast<const Annotation&>(object));
  return all;
}

// Boxes in another convention still give a figure, and nothing else would show that it is wrong.
Text boxes_look_like(const CocoResults& results, const CocoAnnotations& truth) {
  constexpr int64_t enough_to_tell = 10;
  constexpr double margin = 1.1;
  int64_t count = 0;
  int64_t outside = 0;
  bool all_fractions = true;
  bool all_corners = true;
  for (const auto& [id, objects] : results) {
    const Size size = truth.images.at(id).size;
    for (const CocoObject& object : objects) {
      const Box& box = object.box;
      ++count;
      if (box.right() > margin * size.width || box.bottom() > margin * size.height) ++outside;
      all_fractions = all_fractions && std::max({box.x, box.y, box.width, box.height}) <= margin;
      all_corners = all_corners && box.width >= box.x && box.height >= box.y;
    }
  }
  if (count < enough_to_tell) return {};
  if (all_fractions) return fmt::format("All {} read as fractions of the picture's sides.", count);
  if (!all_corners || outside == 0) return {};
  return fmt::format("All {} read as two corners, and {} would reach well outside their picture.",
                     count, outside);
}

}  // namespace

Record score_predictions(const fs::path& predictions, const fs::path& annotations,
                         const Text& metric, const std::vector<double>& sigmas) {
  CocoResults results = load_coco_results(predictions);
  const CocoAnnotations truth = load_coco_annotations(annotations);
  CocoScores scores(choose_metric(metric, results), sigmas);
  check_fit(results, truth, scores);

  int64_t count = 0;
  int64_t unknown = 0;
  const int64_t answered = std::ssize(results);
  for (const auto& [id, image] : truth.images) {
    const std::vector<CocoObject>& found = results[id];
    count += std::ssize(found);
    unknown +=
        count_if(found, [&](const Object& one) { return !truth.categories.contains(one.label); });
    scores.add(to_score(image.objects, image.size, scores.metric()),
               to_score(found, image.size, scores.metric()));
  }

  Record record{.kind = "predictions", .name = predictions.stem()};
  Quality& quality = record.quality.emplace(scores.result(truth.categories));
  if (quality.metrics.empty())
    throw InputError("{} marks nothing that {} could be scored on", annotations.string(),
                     name_of(scores.metric()));
  quality.task =
      std::array{"detection", "segmentation", "pose"}[static_cast<size_t>(scores.metric())];
  quality.count = quality.planned_count = quality.dataset_count = std::ssize(truth.images);
  quality.class_count = std::ssize(quality.class_ap);
  quality.label_mapping = "matched by their numbers";
  quality.method = fmt::format("{} predictions, for {} of the {} images in {}", count, answered,
                               quality.count, annotations.filename().string());
  if (answered > 0 && answered < quality.count * 9 / 10) {
    record.findings.push_back(
        {"images-without-predictions", "warning",
         "Many images have no prediction, and their objects count as missed.",
         fmt::format("There are predictions for {} of {} images.", answered, quality.count),
         "If the model saw only a part of the dataset, score it against the annotations of that "
         "part."});
  }
  if (const Text evidence =
          scores.metric() == IouType::bbox ? boxes_look_like(results, truth) : Text()) {
    record.findings.push_back({"boxes-in-another-form", "warning",
                               "The predictions' boxes may not be in COCO's form.", *evidence,
                               "Write each bbox as left, top, width and height, in pixels."});
  }
  if (unknown > 0) {
    record.findings.push_back(
        {"unknown-categories", "warning",
         "Some predictions are of categories that the annotations do not have.",
         fmt::format("{} of {}, which are not scored.", unknown, count),
         "Check that category_id is the dataset's number, and not the index of the model's "
         "class."});
  }
  return record;
}

}  // namespace headroom
