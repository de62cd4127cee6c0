#include "tasks/detection/object_results.h"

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

using Names = std::vector<std::string>;

// As in "2 person, 1 dog".
std::string count_classes(const std::vector<Object>& objects, const Names& names) {
  constexpr size_t most_named = 6;
  std::vector<std::pair<int64_t, int>> counts;
  for (const Object& object : objects) {
    auto found = std::ranges::find(counts, object.label, [](const auto& one) { return one.first; });
    if (found == counts.end()) found = counts.emplace(found, object.label, 0);
    ++found->second;
  }
  Names parts;
  for (const auto& [label, count] : counts) {
    if (parts.size() == most_named) return join(parts) + ", and others";
    const bool is_named = label >= 0 && label < std::ssize(names) && !names[label].empty();
    parts.push_back(
        fmt::format("{} {}", count, is_named ? names[label] : fmt::format("of class {}", label)));
  }
  return parts.empty() ? "nothing found" : join(parts);
}

}  // namespace

ParameterSpecs object_parameters() {
  using enum ValueType;
  return {{.name = "class_names",
           .help = "In the order of the model's outputs.",
           .default_value = Json::array(),
           .arity = Arity::list},
          {"class_names_file", location, "The same as a file, with a name on each line."},
          {.name = "draw_threshold",
           .type = number,
           .help = "Pictures show the objects that score at least this. It changes no score.",
           .default_value = 0.3,
           .min = 0},
          {.name = "keypoint_threshold",
           .type = number,
           .help = "The same for keypoints.",
           .default_value = 0.3},
          {.name = "keypoint_sigmas",
           .type = number,
           .help = "How exactly each keypoint is marked, for a dataset without COCO's 17.",
           .arity = Arity::list,
           .min = 1e-9}};
}

ParameterSpec eval_threshold_parameter(double usual) {
  return {.name = "eval_threshold",
          .type = ValueType::number,
          .help = "AP counts what scores more than this, as the makers evaluate. It is not timed.",
          .default_value = usual,
          .min = 0,
          .max = 1};
}

Names class_names(const Parameters& parameters, const Decoder::Contract& contract) {
  const Text file = parameters.find<std::string>("class_names_file");
  Names names =
      file ? load_class_names(*file) : parameters.find<Names>("class_names").value_or(Names());
  if (!names.empty() && contract.class_count > 0 && std::ssize(names) != contract.class_count) {
    throw InputError("the model has {} classes, and {} names are given for them",
                     contract.class_count, names.size());
  }
  if (!names.empty()) return names;
  if (contract.class_count == 1 && contract.keypoint_count > 0) return {"person"};
  if (contract.class_count == 91) names.resize(91);
  for (const auto& [number, name] : coco_categories()) {
    if (contract.class_count == 80) names.push_back(name);
    if (contract.class_count == 91) names[number] = name;
  }
  return names;
}

struct ObjectResults::State {
  State(const TaskSetup& given, std::string task, Decoder::Contract kind)
      : setup(given),
        contract(kind),
        names(kind.class_count == 0 ? Names{"objects"} : class_names(given.parameters, kind)),
        gallery(given.render),
        outputs{.task = std::move(task), .unscored_reason = given.unscored_reason} {}

  void start(const std::optional<Truth>& truth) {
    if (setup.predictions) writer.emplace(*setup.predictions);
    if (!truth || !truth->categories) {
      if (!outputs.unscored_reason) outputs.unscored_reason = "the dataset marks no objects";
      // Results are then numbered as COCO's, if they are its classes.
      const auto is_cocos = [](const std::string& name) {
        return name.empty() || std::ranges::any_of(coco_categories(), [&](const auto& category) {
                 return class_key(category.second) == class_key(name);
               });
      };
      if (!names.empty() && std::ranges::all_of(names, is_cocos))
        map = map_categories(names, contract.class_count, coco_categories());
      return;
    }
    categories = *truth->categories;
    if (contract.class_count == 0) {
      categories = {{1, "any object"}};
      map = {{{0, 1}}, "ignored: an object matches one of any category"};
    } else {
      map =
          map_categories(are_assumed_wrongly() ? Names() : names, contract.class_count, categories);
    }
    for (const auto& [index, category] : map->category_of) known.insert(category);
    if (contract.keypoint_count > 0) return start_keypoints(truth->keypoint_count);
    if (contract.has_masks && truth->has_masks) scores.emplace_back(IouType::segm);
    scores.emplace_back(IouType::bbox);
  }

  // A model with no names is taken for COCO's. A dataset of as many other classes shows otherwise.
  bool are_assumed_wrongly() const {
    if (!class_names(setup.parameters, {}).empty() ||
        std::ssize(categories) != contract.class_count)
      return false;
    std::set<std::string> keys;
    for (const std::string& name : names) keys.insert(class_key(name));
    return 2 * std::ranges::count_if(categories,
                                     [&](const auto& category) {
                                       return keys.contains(class_key(category.second));
                                     }) <
           contract.class_count;
  }

  // Halpe's 26 and whole-body sets start with COCO's 17.
  void start_keypoints(size_t marked) {
    if (marked == 0) {
      outputs.unscored_reason = "the dataset marks no keypoints";
      return;
    }
    const size_t sigma_count =
        scores
            .emplace_back(IouType::keypoints,
                          setup.parameters.find<std::vector<double>>("keypoint_sigmas")
                              .value_or(std::vector<double>()))
            .keypoint_count();
    if (contract.keypoint_count < marked)
      throw InputError("the model gives {} keypoints, and the dataset marks {}",
                       contract.keypoint_count, marked);
    if (sigma_count != marked)
      throw InputError("the dataset marks {0} keypoints: give {0} model_wrapper.keypoint_sigmas",
                       marked);
    kept_keypoints = marked;
  }

  void show(const LoadedSample& loaded, const std::vector<Object>& objects) {
    // Random weights give no confident object, and their pictures would be bare.
    constexpr size_t most_unsure = 5;
    const double threshold = setup.parameters.get<double>("draw_threshold");
    std::vector<Object> drawn;
    for (const Object& object : objects) {
      if (object.score >= threshold) drawn.push_back(object);
    }
    std::string caption = count_classes(drawn, names);
    if (drawn.empty() && !objects.empty() &&
        setup.parameters.find<bool>("random_weights") == true) {
      drawn.assign(objects.begin(),
                   objects.begin() + static_cast<ptrdiff_t>(std::min(most_unsure, objects.size())));
      caption = fmt::format("the best {}, all scoring under {}", drawn.size(), threshold);
    }
    gallery.add(loaded.sample, caption, [&] {
      return draw_objects(loaded.image, drawn, setup.parameters.get<double>("keypoint_threshold"));
    });
  }

  std::vector<Annotation> in_categories(std::vector<Object> objects) const {
    std::vector<Annotation> found;
    for (Object& object : objects) {
      if (contract.class_count == 0) object.label = 0;
      if (map && !map->category_of.contains(object.label)) continue;
      if (map) object.label = map->category_of.at(object.label);
      if (kept_keypoints > 0) object.keypoints.resize(kept_keypoints);
      const double size = object.box.area();
      found.push_back({std::move(object), size});
    }
    return found;
  }

  void score(Truth truth, std::vector<Annotation> found) {
    if (contract.class_count == 0) {
      for (Annotation& object : truth.objects) object.label = 1;
    } else if (truth.verified) {
      std::erase_if(found, [&](const Object& one) { return !truth.verified->contains(one.label); });
    }
    const auto is_unknown = [&](const Object& one) { return !known.contains(one.label); };
    for (const Annotation& object : truth.objects) {
      if (is_unknown(object)) left_out.insert(categories.at(object.label));
    }
    std::erase_if(truth.objects, is_unknown);
    for (CocoScores& tally : scores) tally.add(truth.objects, found);
  }

  TaskSetup setup;
  Decoder::Contract contract;
  Names names;
  Gallery gallery;
  Outputs outputs;
  Categories categories;
  std::optional<CategoryMap> map;
  std::set<int64_t> known;
  std::set<std::string> left_out;
  size_t kept_keypoints = 0;
  // The first gives the headline.
  std::vector<CocoScores> scores;
  std::optional<CocoResultWriter> writer;
  int64_t object_count = 0;
  int64_t non_finite_count = 0;
};

ObjectResults::ObjectResults(const TaskSetup& setup, std::string task, Decoder::Contract contract)
    : state_(std::make_unique<State>(setup, std::move(task), contract)) {}

ObjectResults::~ObjectResults() = default;

void ObjectResults::add(const LoadedSample& loaded, std::vector<Object> objects,
                        const Evaluator& evaluate) {
  State& state = *state_;
  const Sample& sample = loaded.sample;
  std::optional<Truth> truth;
  if (sample.truth && !state.outputs.unscored_reason)
    truth = sample.truth({loaded.image.width, loaded.image.height});
  if (state.outputs.count++ == 0) state.start(truth);
  if (std::erase_if(objects, std::not_fn(is_finite)) > 0) ++state.non_finite_count;
  state.object_count += std::ssize(objects);
  state.show(loaded, objects);
  if (evaluate && (!state.scores.empty() || state.setup.on_answer)) {
    objects = evaluate();
    std::erase_if(objects, std::not_fn(is_finite));
  }
  if (state.setup.on_answer) state.setup.on_answer({objects});

  std::vector<Annotation> found = state.in_categories(std::move(objects));
  if (state.writer) {
    for (const Annotation& object : found) state.writer->add(image_id_of(sample), object);
  }
  if (!state.scores.empty()) state.score(truth.value_or(Truth()), std::move(found));
}

void ObjectResults::report(const std::string& preprocessing, TaskResults& record) const {
  const State& state = *state_;
  Outputs& outputs = record.outputs.emplace(state.outputs);
  outputs.preprocessing = preprocessing;
  if (outputs.count > 0)
    outputs.objects_per_image =
        static_cast<double>(state.object_count) / static_cast<double>(outputs.count);
  state.gallery.report(outputs);
  if (state.setup.predictions) outputs.files.push_back(*state.setup.predictions);
  if (state.scores.empty()) return note_non_finite(state.non_finite_count, record);

  Quality quality = state.scores[0].result(state.categories);
  if (quality.metrics.empty()) {
    outputs.unscored_reason = "these pictures have no object of the model's classes";
    return;
  }
  if (state.scores.size() > 1) {
    const Quality boxes = state.scores[1].result(state.categories);
    if (const Metric* box_ap = find_metric(boxes.metrics, "box_ap"))
      quality.metrics.insert(quality.metrics.begin() + 2, *box_ap);
  }
  quality.task = outputs.task;
  quality.preprocessing = preprocessing;
  quality.label_mapping = state.map->method;
  quality.unscored_classes.assign(state.left_out.begin(), state.left_out.end());
  quality.count = outputs.count;
  quality.class_count = std::ssize(quality.class_ap);
  quality.non_finite_count = state.non_finite_count;
  record.quality = std::move(quality);
}

void ObjectResults::finish() {
  state_->gallery.finish();
  if (state_->writer) state_->writer->finish();
}

Legend ObjectResults::legend() const {
  const State& state = *state_;
  return {.kind = state.contract.keypoint_count > 0 ? ResultKind::poses
                  : state.contract.has_masks        ? ResultKind::masks
                                                    : ResultKind::boxes,
          .class_names = state.names,
          .draw_threshold = state.setup.parameters.get<double>("draw_threshold"),
          .keypoint_threshold = state.setup.parameters.get<double>("keypoint_threshold")};
}

}  // namespace headroom
