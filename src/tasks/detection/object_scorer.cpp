#include "tasks/detection/object_scorer.h"

#include <cmath>

#include "base/text.h"
#include "media/objects/coco_classes.h"
#include "media/objects/coco_file.h"
#include "media/objects/coco_scores.h"
#include "media/objects/overlay.h"
#include "tasks/class_names.h"
#include "tasks/detection/category_map.h"

namespace headroom {
namespace {

// As in "2 person, 1 dog".
std::string count_classes(const std::vector<Object>& objects, const Texts& names) {
  constexpr size_t most_named = 6;
  std::vector<std::pair<int64_t, int>> counts;
  for (const Object& object : objects) {
    auto found = std::ranges::find(counts, object.label, [](const auto& one) { return one.first; });
    if (found == counts.end()) found = counts.emplace(found, object.label, 0);
    ++found->second;
  }
  Texts parts;
  for (const auto& [label, count] : counts) {
    if (parts.size() == most_named) return join(parts) + ", and others";
    const bool is_named = label >= 0 && label < std::ssize(names) && !names[label].empty();
    parts.push_back(
        fmt::format("{} {}", count, is_named ? names[label] : fmt::format("of class {}", label)));
  }
  return parts.empty() ? "nothing found" : join(parts);
}

Texts assumed_names(const Decoder::Contract& contract) {
  if (contract.class_count == 1 && contract.keypoint_count > 0) return {"person"};
  Texts names(contract.class_count == 91 ? 91 : 0);
  for (const auto& [number, name] : coco_categories()) {
    if (contract.class_count == 80) names.push_back(name);
    if (contract.class_count == 91) names[number] = name;
  }
  return names;
}

const char* object_task(ResultKind kind) {
  return kind == ResultKind::poses   ? "pose"
         : kind == ResultKind::masks ? "segmentation"
                                     : "detection";
}

class ObjectScorer final : public Scorer {
 public:
  ObjectScorer(ScorerSetup given, const char* task)
      : Scorer(std::move(given), task),
        legend_(setup().legend),
        names_(legend_.has_classes ? legend_.class_names : Texts{"objects"}),
        unscored_reason_(setup().unscored_reason) {}

  bool needs_evaluation(const Sample& sample) const override {
    return sample.truth && !unscored_reason_;
  }

  void finish() override {
    Scorer::finish();
    if (writer_) writer_->finish();
  }

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const Sample& sample = loaded.sample;
    std::optional<Truth> truth;
    if (needs_evaluation(sample)) truth = sample.truth(loaded.image_size());
    if (count() == 0) start(truth);
    Objects* evaluated = outputs.get_if<Objects>(evaluated_value);
    Objects* deployed = outputs.get_if<Objects>(objects_value);
    Objects objects = deployed != nullptr ? std::move(*deployed) : Objects();
    object_count_ += std::ssize(objects);
    show(loaded, objects);
    if (evaluated != nullptr && !scores_.empty()) objects = std::move(*evaluated);

    std::vector<Annotation> found = in_categories(std::move(objects));
    if (writer_) {
      for (const Annotation& object : found) writer_->add(image_id_of(sample), object);
    }
    if (!scores_.empty()) compare(truth.value_or(Truth()), std::move(found));
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    outputs.unscored_reason = unscored_reason_;
    if (count() > 0)
      outputs.objects_per_image = static_cast<double>(object_count_) / static_cast<double>(count());
    if (scores_.empty()) return {};
    Quality quality = scores_[0].result(categories_);
    if (quality.metrics.empty()) {
      outputs.unscored_reason = "these pictures have no object of the model's classes";
      return {};
    }
    if (scores_.size() > 1) {
      const Quality boxes = scores_[1].result(categories_);
      if (const Metric* box_ap = find_metric(boxes.metrics, "box_ap"))
        quality.metrics.insert(quality.metrics.begin() + 2, *box_ap);
    }
    quality.label_mapping = map_.value().method;
    quality.unscored_classes.assign(left_out_.begin(), left_out_.end());
    quality.count = count();
    quality.class_count = std::ssize(quality.class_ap);
    return quality;
  }

  void start(const std::optional<Truth>& truth) {
    if (setup().predictions) writer_.emplace(*setup().predictions);
    if (!truth || !truth->categories) {
      if (!unscored_reason_) unscored_reason_ = "the dataset marks no objects";
      // Results are then numbered as COCO's, if they are its classes.
      const auto is_cocos = [](const std::string& name) {
        return name.empty() || any_of(coco_categories(), [&](const auto& category) {
                 return class_key(category.second) == class_key(name);
               });
      };
      if (!names_.empty() && all_of(names_, is_cocos))
        map_ = map_categories(names_, legend_.class_count, coco_categories());
      return;
    }
    if (legend_.has_classes) {
      categories_ = *truth->categories;
      map_ = map_categories(are_assumed_wrongly() ? Texts() : names_, legend_.class_count,
                            categories_);
    } else {
      categories_ = {{1, "any object"}};
      map_ = {{{0, 1}}, "ignored: an object matches one of any category"};
    }
    for (const auto& [index, category] : map_->category_of) known_.insert(category);
    if (legend_.kind == ResultKind::poses) return start_keypoints(truth->keypoint_count);
    if (legend_.kind == ResultKind::masks && truth->has_masks) scores_.emplace_back(IouType::segm);
    scores_.emplace_back(IouType::bbox);
  }

  // A model with no names is taken for COCO's. A dataset of as many other classes shows otherwise.
  bool are_assumed_wrongly() const {
    if (!legend_.has_assumed_names || std::ssize(categories_) != legend_.class_count) return false;
    std::set<std::string> keys;
    for (const std::string& name : names_) keys.insert(class_key(name));
    const auto is_named = [&](const auto& category) {
      return keys.contains(class_key(category.second));
    };
    return 2 * count_if(categories_, is_named) < legend_.class_count;
  }

  // Halpe's 26 and whole-body sets start with COCO's 17.
  void start_keypoints(size_t marked) {
    if (marked == 0) {
      unscored_reason_ = "the dataset marks no keypoints";
      return;
    }
    const auto sigmas = setup().parameters.find<std::vector<double>>("keypoint_sigmas");
    scores_.emplace_back(IouType::keypoints, sigmas.value_or(std::vector<double>()));
    kept_keypoints_ = marked;
    // A model outside Headroom tells its number of keypoints only with its results.
    if (legend_.keypoint_count > 0) check_keypoints(legend_.keypoint_count);
    if (scores_[0].keypoint_count() != marked)
      throw InputError("the dataset marks {0} keypoints: give {0} model_wrapper.keypoint_sigmas",
                       marked);
  }

  void check_keypoints(size_t count) const {
    if (count < kept_keypoints_)
      throw InputError("the model gives {} keypoints, and the dataset marks {}", count,
                       kept_keypoints_);
  }

  void show(const LoadedSample& loaded, const Objects& objects) {
    // Random weights give no confident object, and their pictures would be bare.
    constexpr size_t most_unsure = 5;
    Objects drawn;
    for (const Object& object : objects) {
      if (object.score >= legend_.draw_threshold) drawn.push_back(object);
    }
    std::string caption = count_classes(drawn, names_);
    if (drawn.empty() && !objects.empty() && legend_.has_random_weights) {
      drawn.assign(objects.begin(),
                   objects.begin() + static_cast<ptrdiff_t>(std::min(most_unsure, objects.size())));
      caption =
          fmt::format("the best {}, all scoring under {}", drawn.size(), legend_.draw_threshold);
    }
    gallery().add(loaded.sample, caption,
                  [&] { return draw_objects(loaded.image(), drawn, legend_.keypoint_threshold); });
  }

  std::vector<Annotation> in_categories(Objects objects) const {
    std::vector<Annotation> found;
    for (Object& object : objects) {
      if (!legend_.has_classes) object.label = 0;
      if (map_ && !map_->category_of.contains(object.label)) continue;
      if (map_) object.label = map_->category_of.at(object.label);
      check_keypoints(object.keypoints.size());
      if (kept_keypoints_ > 0) object.keypoints.resize(kept_keypoints_);
      const double size = object.box.area();
      found.push_back({std::move(object), size});
    }
    return found;
  }

  void compare(Truth truth, std::vector<Annotation> found) {
    if (!legend_.has_classes) {
      for (Annotation& object : truth.objects) object.label = 1;
    } else if (truth.verified) {
      std::erase_if(found, [&](const Object& one) { return !truth.verified->contains(one.label); });
    }
    const auto is_unknown = [&](const Object& one) { return !known_.contains(one.label); };
    for (const Annotation& object : truth.objects) {
      if (is_unknown(object)) left_out_.insert(categories_.at(object.label));
    }
    std::erase_if(truth.objects, is_unknown);
    for (CocoScores& scores : scores_) scores.add(truth.objects, found);
  }

  const Legend& legend_;
  Texts names_;
  Text unscored_reason_;
  Categories categories_;
  std::optional<CategoryMap> map_;
  std::set<int64_t> known_;
  std::set<std::string> left_out_;
  size_t kept_keypoints_ = 0;
  // The first of these gives the headline.
  std::vector<CocoScores> scores_;
  std::optional<CocoResultWriter> writer_;
  int64_t object_count_ = 0;
};

}  // namespace

ParameterSpecs object_parameters() {
  using enum ValueType;
  return class_name_parameters() +
         ParameterSpecs{{"draw_threshold", number,
                         "Pictures show the objects that score at least this. It changes no score.",
                         0.3, at_least(0)},
                        {"keypoint_threshold", number,
                         "Pictures show the keypoints that score at least this.", 0.3},
                        {"keypoint_sigmas", list_of(number),
                         "How exactly each keypoint is marked, for a dataset without COCO's 17.",
                         at_least(1e-9)}};
}

ParameterSpec eval_threshold_parameter(double usual) {
  return {"eval_threshold", ValueType::number,
          "AP counts what scores more than this, as the makers evaluate. It is not timed.", usual,
          between(0, 1)};
}

Legend object_legend(const Parameters& parameters, const Decoder::Contract& contract) {
  Texts names = given_class_names(parameters);
  const auto [class_count, has_masks, keypoint_count] = contract;
  if (!names.empty() && class_count > 0 && std::ssize(names) != class_count)
    throw InputError("the model has {} classes, and {} names are given for them", class_count,
                     names.size());
  const bool is_assumed = names.empty();
  return {.kind = keypoint_count > 0 ? ResultKind::poses
                  : has_masks        ? ResultKind::masks
                                     : ResultKind::boxes,
          .class_names = is_assumed ? assumed_names(contract) : std::move(names),
          .draw_threshold = parameters.get<double>("draw_threshold"),
          .keypoint_threshold = parameters.get<double>("keypoint_threshold"),
          .has_classes = class_count > 0,
          .class_count = class_count,
          .keypoint_count = keypoint_count,
          .has_assumed_names = is_assumed};
}

std::unique_ptr<Scorer> make_object_scorer(ScorerSetup setup) {
  const char* task = object_task(setup.legend.kind);
  return std::make_unique<ObjectScorer>(std::move(setup), task);
}

}  // namespace headroom
