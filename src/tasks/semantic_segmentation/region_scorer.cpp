// Counts pixels over the whole dataset, as PASCAL VOC, Cityscapes and MMSegmentation do.
#include <cmath>

#include "media/image/drawing.h"
#include "media/objects/coco_classes.h"
#include "media/objects/overlay.h"
#include "media/objects/pixel_labels.h"
#include "tasks/semantic_segmentation/semantic_segmentation.h"

namespace headroom {
namespace {

// A true pixel with this label is not scored, and a predicted one has no answer.
constexpr uint16_t no_class = UINT16_MAX;

// Takes a dataset's class numbers to the model's.
class ClassNumbering {
 public:
  ClassNumbering(const Legend& legend, const Categories* names, int64_t offset)
      : class_count_(legend.class_count), offset_(offset) {
    method = offset == 0 ? "numbers of the model's outputs"
                         : fmt::format("numbers of the model's outputs, after adding {}", offset);
    if (names == nullptr || legend.class_names.empty()) return;
    std::multimap<std::string, int64_t> known;
    for (int64_t label = 0; label < class_count_; ++label)
      known.emplace(key_of(legend.class_names[label]), label);
    for (const auto& [number, name] : *names) {
      const auto [first, end] = known.equal_range(key_of(name));
      // ADE20K has two classes called "door", which only their numbers tell apart.
      const auto same = std::find_if(first, end, [&, number = number](const auto& entry) {
        return entry.second == number + offset;
      });
      by_name_[number] = first == end ? no_class : (same != end ? same : first)->second;
      if (first == end) unknown_names.push_back(name);
    }
    if (2 * unknown_names.size() <= names->size()) {
      method = "matched with the model's class names";
      return;
    }
    method += ", since few of the dataset's class names are the model's";
    by_name_.clear();
    unknown_names.clear();
  }

  uint16_t label_of(float value) const {
    if (std::isnan(value)) return no_class;
    const auto number = static_cast<int64_t>(value);
    if (!by_name_.empty()) {
      if (const auto* label = find_value(by_name_, number)) return static_cast<uint16_t>(*label);
      throw InputError("it has the class {}, which the dataset's list of classes lacks", number);
    }
    if (number + offset_ >= class_count_) {
      throw InputError(
          "it has the class {}, and the model's are 0 to {}; set dataset.ignore_index if that is "
          "not to be scored, or model_wrapper.label_offset to -1 if the classes start at 1",
          number, class_count_ - 1);
    }
    return number + offset_ < 0 ? no_class : static_cast<uint16_t>(number + offset_);
  }

  std::string method;
  Texts unknown_names;

 private:
  // A name may list synonyms, as in "person, individual".
  static std::string key_of(const std::string& name) {
    return class_key(name.substr(0, name.find_first_of(",;")));
  }

  int64_t class_count_;
  int64_t offset_;
  std::map<int64_t, int64_t> by_name_;
};

class RegionScorer final : public Scorer {
 public:
  explicit RegionScorer(ScorerSetup given) : Scorer(std::move(given), "semantic_segmentation") {}

 private:
  void score(const LoadedSample& loaded, Values outputs) override {
    const Image& image = loaded.image();
    const Size size{image.width, image.height};
    const Objects regions = result_of(std::move(outputs)).objects;
    const PixelLabels predicted = labels_of(regions, size, no_class);
    const std::optional<PixelLabels> truth = true_labels(loaded.sample, size);
    const Number accuracy = truth ? count_pixels(*truth, predicted) : Number();
    if (regions.empty()) return;
    gallery().add(loaded.sample, caption_of(regions, accuracy), [&] {
      Image drawn = draw_regions(image, regions);
      if (!accuracy) return drawn;
      Objects marked = regions_of(*truth);
      std::erase_if(marked, [](const Object& one) { return one.label == no_class; });
      return side_by_side(drawn, draw_regions(image, marked));
    });
    if (setup().predictions) save_prediction(loaded.sample, as_tensor(predicted));
  }

  std::optional<PixelLabels> true_labels(const Sample& sample, Size size) {
    if (!sample.truth || setup().unscored_reason) return {};
    const Truth truth = sample.truth(size);
    if (truth.label_map.values.empty()) return {};
    if (!numbering_) {
      numbering_.emplace(setup().legend, truth.label_names.get(),
                         setup().parameters.find<int64_t>("label_offset").value_or(0));
    }
    PixelLabels map{size, {}};
    map.labels.reserve(truth.label_map.values.size());
    try {
      for (int x = 0; x < size.width; ++x) {
        for (int y = 0; y < size.height; ++y)
          map.labels.push_back(numbering_->label_of(truth.label_map.view().row(y)[x]));
      }
    } catch (const InputError& error) {
      throw InputError("cannot use the label map of {}: {}", place_of(sample), error.what());
    }
    return map;
  }

  // Returns the share of the picture's scored pixels that are right, if it has any.
  Number count_pixels(const PixelLabels& truth, const PixelLabels& predicted) {
    int64_t scored = 0;
    int64_t right = 0;
    const auto pair_at = [&](size_t at) {
      return std::pair(truth.labels[at], predicted.labels[at]);
    };
    for (size_t start = 0, end = 0; start < truth.labels.size(); start = end) {
      const auto pair = pair_at(start);
      while (end < truth.labels.size() && pair_at(end) == pair) ++end;
      if (pair.first == no_class) continue;
      const auto length = static_cast<int64_t>(end - start);
      confusion_[pair] += length;
      scored += length;
      right += pair.first == pair.second ? length : 0;
    }
    if (scored == 0) return {};
    ++scored_count_;
    return static_cast<double>(right) / static_cast<double>(scored);
  }

  std::string caption_of(const Objects& regions, Number accuracy) const {
    constexpr size_t named_regions = 4;
    Texts names;
    for (const Object& region : std::span(regions).first(std::min(named_regions, regions.size()))) {
      const Mask& mask = region.mask;
      names.push_back(
          fmt::format("{} {:.0f}%", setup().legend.class_name(region.label),
                      100.0 * static_cast<double>(area(mask)) / mask.width / mask.height));
    }
    if (!accuracy) return join(names);
    return fmt::format("{}; {:.1f}% of the pixels are as in the truth, on the right", join(names),
                       100 * *accuracy);
  }

  static Tensor as_tensor(const PixelLabels& map) {
    const auto [width, height] = map.size;
    Tensor tensor = Tensor::allocate("", DataType::int32, {height, width});
    for (int64_t at = 0; at < tensor.size(); ++at)
      reinterpret_cast<int32_t*>(tensor.data)[at] = map.labels[at % width * height + at / width];
    return tensor;
  }

  // Lists each class that is true or predicted in any scored pixel.
  std::vector<ClassQuality> class_qualities() const {
    struct Pixels {
      double right = 0;
      double truth = 0;
      double predicted = 0;
    };
    std::map<int64_t, Pixels> by_class;
    for (const auto& [pair, count] : confusion_) {
      const auto pixels = static_cast<double>(count);
      by_class[pair.first].truth += pixels;
      if (pair.second != no_class) by_class[pair.second].predicted += pixels;
      if (pair.first == pair.second) by_class[pair.first].right += pixels;
    }
    std::vector<ClassQuality> classes;
    for (const auto& [label, pixels] : by_class) {
      const auto [right, truth, predicted] = pixels;
      classes.push_back({.label = label,
                         .name = setup().legend.class_name(label),
                         .count = static_cast<int64_t>(truth),
                         .precision = predicted > 0 ? right / predicted : Number(),
                         .recall = truth > 0 ? right / truth : Number(),
                         .f1 = 2 * right / (truth + predicted),
                         .iou = right / (truth + predicted - right)});
    }
    return classes;
  }

  std::optional<Quality> summarize(Outputs& outputs) const override {
    if (scored_count_ == 0) {
      outputs.unscored_reason = outputs.unscored_reason.value_or(
          numbering_ ? "no pixel of the label maps is of a class of the model's"
                     : "the dataset has no label maps");
      return {};
    }
    Quality quality;
    quality.count = scored_count_;
    quality.class_count = setup().legend.class_count;
    quality.classes = class_qualities();
    quality.label_mapping = numbering_.value().method;
    quality.unscored_classes = numbering_->unknown_names;
    double scored = 0;
    double right = 0;
    for (const auto& [pair, count] : confusion_) {
      scored += static_cast<double>(count);
      right += pair.first == pair.second ? static_cast<double>(count) : 0;
      if (pair.second != no_class) quality.confusion.push_back({pair.first, pair.second, count});
    }
    const auto mean = [&](Number ClassQuality::* figure) {
      double sum = 0;
      double count = 0;
      for (const ClassQuality& one : quality.classes) {
        sum += (one.*figure).value_or(0);
        count += one.*figure ? 1 : 0;
      }
      return sum / count;
    };
    Metric overlap = standard_metric("mean_iou", mean(&ClassQuality::iou));
    // SAM's mean IoU has the same key, and is a mean over objects.
    overlap.label = "mIoU";
    quality.metrics = {overlap,
                       {.key = "pixel_accuracy",
                        .label = "Pixel accuracy",
                        .unit = fraction_unit,
                        .value = right / scored},
                       standard_metric("recall", mean(&ClassQuality::recall))};
    quality.method = fmt::format(
        "pixels at each picture's own size, counted over all pictures; a mean over the {} classes "
        "that are true or predicted in any",
        quality.classes.size());
    return quality;
  }

  std::optional<ClassNumbering> numbering_;
  // This counts the pixels of each true and predicted class.
  std::map<std::pair<uint16_t, uint16_t>, int64_t> confusion_;
  int64_t scored_count_ = 0;
};

}  // namespace

std::unique_ptr<Scorer> make_region_scorer(ScorerSetup setup) {
  return std::make_unique<RegionScorer>(std::move(setup));
}

}  // namespace headroom
