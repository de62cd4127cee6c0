#include <cmath>

#include "base/text.h"
#include "tasks/hub_config.h"

namespace headroom {
namespace {

using Numbers = std::vector<double>;

// This is what each of transformers' processors assumes for a key that its file leaves out.
// `square` says that a size of one number means both sides, and not the shorter one.
constexpr const char* processor_defaults = R"({
  "vit": {"size": 224, "square": true},
  "siglip": {"size": 224, "square": true, "resample": 3},
  "deit": {"size": 256, "square": true, "do_center_crop": true, "resample": 3},
  "beit": {"size": 224, "square": true, "resample": 3},
  "efficientnet": {"size": 346, "square": true, "crop_size": 289, "resample": 3,
                   "include_top": true},
  "pvt": {"size": 224, "square": true, "resample": 3, "imagenet": true},
  "dpt": {"size": 384, "square": true, "resample": 3},
  "segformer": {"size": 512, "square": true, "imagenet": true},
  "convnext": {"size": 384, "crop_pct": 0.875, "resample": 3},
  "poolformer": {"size": 224, "crop_pct": 0.9, "do_center_crop": true, "resample": 3,
                 "imagenet": true},
  "levit": {"size": 224, "crop_pct": 0.875, "do_center_crop": true, "resample": 3,
            "imagenet": true},
  "mobilenetv1": {"size": 256, "do_center_crop": true},
  "mobilenetv2": {"size": 256, "do_center_crop": true},
  "mobilevit": {"size": 224, "crop_size": 256, "do_center_crop": true, "do_normalize": false,
                "do_flip_channel_order": true, "resample": 3},
  "clip": {"size": 224, "do_center_crop": true, "resample": 3,
           "image_mean": [0.48145466, 0.4578275, 0.40821073],
           "image_std": [0.26862954, 0.26130258, 0.27577711]},
  "detr": {"size": 800, "max_size": 1333, "imagenet": true}
})";

// These models and processors take another's defaults.
constexpr const char* shared_processors = R"({
  "resnet": "convnext", "regnet": "convnext", "cvt": "convnext", "convnextv2": "convnext",
  "swin": "vit", "swinv2": "vit", "bit": "clip", "dinov2": "clip", "mobilevitv2": "mobilevit",
  "depthanything": "dpt", "conditionaldetr": "detr", "deformabledetr": "detr", "yolos": "detr",
  "upernet": "segformer", "data2vecvision": "beit"
})";

Json imagenet_values() { return {{"mean", {0.485, 0.456, 0.406}}, {"std", {0.229, 0.224, 0.225}}}; }

void update_where_set(Json& values, const Json& given) {
  for (const auto& [key, value] : given.items()) {
    if (!value.is_null()) values[key] = value;
  }
}

std::string processor_name(const Json& processor, const std::string& model_type) {
  Json named = {{"feature_extractor_type", model_type}};
  update_where_set(named, processor);
  std::string name = lower(
      named.value("image_processor_type", named["feature_extractor_type"].get<std::string>()));
  for (const char* part : {"imageprocessor", "featureextractor", "fast", "_", "-"})
    name = replace_all(name, part, "");
  return Json::parse(shared_processors).value(name, name);
}

Json with_defaults(const Json& processor, const std::string& name) {
  Json all = {{"do_resize", true},    {"resample", 2},
              {"do_rescale", true},   {"rescale_factor", 1.0 / 255},
              {"do_normalize", true}, {"do_center_crop", false},
              {"crop_size", 224},     {"image_mean", 0.5},
              {"image_std", 0.5}};
  const Json known = Json::parse(processor_defaults);
  const Json usual =
      known.value(name, Json{{"square", processor.value("do_center_crop", Json()) != true}});
  if (usual.contains("imagenet"))
    all.update(
        {{"image_mean", imagenet_values()["mean"]}, {"image_std", imagenet_values()["std"]}});
  all.update(usual);
  update_where_set(all, processor);
  return all;
}

struct Sides {
  double height = 0;
  double width = 0;
};

Sides sides_of(const Json& size) {
  if (size.is_number()) return {size.get<double>(), size.get<double>()};
  if (size.is_array()) return {size.at(0).get<double>(), size.at(1).get<double>()};
  if (size.value("height", Json()).is_null()) return sides_of(size.at("shortest_edge"));
  return {size.at("height").get<double>(), size.at("width").get<double>()};
}

Json crop_of(Sides crop, double resized_height, const char* mode) {
  double fraction = crop.height / resized_height;
  // The resized side is found again by dividing and rounding down, which must not lose a pixel.
  if (crop.height / fraction < resized_height) fraction = std::nextafter(fraction, 0.0);
  return {{"input_size", {crop.height, crop.width}},
          {"resize_mode", mode},
          {"crop_fraction", fraction},
          {"crop_offset", "down"}};
}

Json geometry_of(const Json& all, const std::string& name) {
  if (!all["do_resize"].get<bool>()) {
    return {{"resize_mode", "native"}, {"size_multiple", all.value("size_divisor", 1)}};
  }
  const Json& size = all.at("size");
  const Sides sides = sides_of(size);
  const bool keeps_proportions = size.is_object() ? size.value("height", Json()).is_null()
                                                  : size.is_number() && !all.value("square", false);
  Json whole = {{"input_size", {sides.height, sides.width}}, {"resize_mode", "stretch"}};
  if (name == "convnext") {
    if (sides.height >= 384) return whole;
    return crop_of(sides, std::floor(sides.height / all["crop_pct"].get<double>()), "crop");
  }
  if (all["do_center_crop"].get<bool>()) {
    return crop_of(sides_of(all["crop_size"]),
                   std::floor(sides.height / all.value("crop_pct", 1.0)),
                   keeps_proportions ? "crop" : "squash");
  }
  if (all.value("keep_aspect_ratio", false)) {
    whole.update({{"resize_mode", "nearer_side"},
                  {"short_side", sides.height},
                  {"size_multiple", all.value("ensure_multiple_of", 1)}});
  } else if (keeps_proportions) {
    whole.update({{"resize_mode", "short_side"},
                  {"short_side", sides.height},
                  {"long_side", size.is_object() ? size.value("longest_edge", Json())
                                                 : all.value("max_size", Json())}});
  }
  return whole;
}

Numbers channels_of(const Json& value) {
  return value.is_number() ? Numbers{value.get<double>()} : value.get<Numbers>();
}

Json processor_values(const Json& all) {
  const bool normalizes = all["do_normalize"].get<bool>();
  Numbers mean = normalizes ? channels_of(all["image_mean"]) : Numbers{0};
  Numbers deviation = normalizes ? channels_of(all["image_std"]) : Numbers{1};
  const double factor = all["do_rescale"].get<bool>() ? all["rescale_factor"].get<double>() : 1;
  // Another factor is folded into the mean and the deviation of levels from 0 to 255.
  const bool is_unit = std::abs(factor * 255 - 1) < 1e-6 && !all.value("rescale_offset", false);
  for (double& value : mean)
    value = (value + (all.value("rescale_offset", false) ? 1 : 0)) / (is_unit ? 1 : factor);
  // EfficientNet with its head divides by the deviation twice.
  for (double& value : deviation)
    value = (all.value("include_top", false) ? value * value : value) / (is_unit ? 1 : factor);
  const bool flips = all.value("do_flip_channel_order", all.value("do_flip_channels", false));
  return {{"normalization", is_unit ? "unit" : "none"},
          {"mean", mean},
          {"std", deviation},
          {"channel_order", flips ? "BGR" : "RGB"}};
}

}  // namespace

Json timm_preprocessing(const Json& config) {
  // Early files have these keys at the top.
  const Json given = config.value("pretrained_cfg", config);
  if (!given.contains("input_size")) return Json::object();
  Json all = imagenet_values();
  all.update({{"interpolation", "bicubic"}, {"crop_pct", 0.875}, {"crop_mode", "center"}});
  update_where_set(all, given);
  const Json& size = all["input_size"];
  return {{"input_size", {size.at(1), size.at(2)}},
          {"resize_mode", all["crop_mode"] == "center" ? Json("crop") : all["crop_mode"]},
          {"crop_fraction", all["crop_pct"]},
          {"crop_offset", "even"},
          {"interpolation", all["interpolation"]},
          {"normalization", "unit"},
          {"mean", all["mean"]},
          {"std", all["std"]},
          {"channel_order", "RGB"}};
}

Json transformers_preprocessing(const Json& processor, const std::string& model_type) {
  if (processor.empty()) return processor;
  const std::string name = processor_name(processor, model_type);
  const Json all = with_defaults(processor, name);
  Json settings = geometry_of(all, name);
  settings.update(processor_values(all));
  // Pillow numbers its filters in this order.
  const Json filters = {"nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"};
  settings["interpolation"] = filters.at(all["resample"].get<size_t>());
  return settings;
}

}  // namespace headroom
