#include "media/objects/coco_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/mapping.h"
#include "base/output_files.h"
#include "base/text.h"
#include "media/objects/json_entries.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

constexpr size_t max_file_bytes = 4096 * mebibyte;
constexpr double max_side = 40'000;
constexpr std::array<std::string_view, 15> coco_keys = {
    "image_id",          "category_id", "bbox",  "score",   "segmentation", "segmentation.counts",
    "segmentation.size", "keypoints",   "area",  "iscrowd", "id",           "name",
    "file_name",         "width",       "height"};

const JsonField& needed(const JsonEntry& entry, const char* key) {
  const JsonField* field = entry.find(key);
  if (field == nullptr) throw InputError("it has no {}", key);
  return *field;
}

double number(const JsonEntry& entry, const char* key) {
  const JsonField& field = needed(entry, key);
  if (field.numbers.size() + field.texts.size() > 1) throw InputError("its {} is a list", key);
  if (field.numbers.size() == 1) return field.numbers[0];
  if (const auto parsed = field.texts.size() == 1 ? parse_number(field.texts[0]) : std::nullopt)
    return *parsed;
  throw InputError("its {} is not a number", key);
}

const std::vector<double>& numbers_of(const JsonField& field, const char* key) {
  if (!field.texts.empty())
    throw InputError("its {} holds '{}', and should be a list of numbers", key,
                     one_line(field.texts[0].substr(0, 40)));
  return field.numbers;
}

// Exporters write the same number as 7, 7.0 and "7".
CocoId read_id(const JsonEntry& entry, const char* key) {
  const JsonField& field = needed(entry, key);
  if (field.integer) return *field.integer;
  if (field.texts.size() + field.numbers.size() != 1)
    throw InputError("its {} is not a number or a text", key);
  std::string text = field.texts.empty() ? fmt::format("{}", field.numbers[0]) : field.texts[0];
  if (const auto integer = parse_integer(text);
      integer && (field.texts.empty() || text == std::to_string(*integer)))
    return *integer;
  return text;
}

int64_t read_category(const JsonEntry& entry, const char* key) {
  const CocoId id = read_id(entry, key);
  if (id.index() != 0) throw InputError("its {} is not a whole number", key);
  return std::get<int64_t>(id);
}

Size checked_size(double width, double height) {
  if (std::min(width, height) < 1 || std::max(width, height) > max_side)
    throw InputError("{}x{} is not the size of a picture", width, height);
  return {static_cast<int>(width), static_cast<int>(height)};
}

void read_mask(const JsonEntry& entry, CocoObject& object) {
  if (const JsonField* counts = entry.find("segmentation.counts")) {
    const std::vector<double>& sides = needed(entry, "segmentation.size").numbers;
    if (sides.size() != 2) throw InputError("its mask's size is not a height and a width");
    const Size size = checked_size(sides[1], sides[0]);
    std::vector<uint32_t> runs;
    for (const double run : counts->numbers) {
      if (run < 0 || run > UINT32_MAX) throw InputError("a mask's counts are damaged");
      runs.push_back(static_cast<uint32_t>(run));
    }
    object.mask =
        counts->texts.empty() ? mask_of_runs(runs, size) : mask_of_text(counts->texts[0], size);
  } else if (const JsonField* polygons = entry.find("segmentation")) {
    auto start = numbers_of(*polygons, "segmentation").begin();
    for (const size_t count : polygons->list_ends) {
      const auto end = polygons->numbers.begin() + static_cast<ptrdiff_t>(count);
      if ((end - start) % 2 != 0) throw InputError("a polygon has an x without a y");
      if (end != start) object.polygons.emplace_back(start, end);
      start = end;
    }
    // COCO has a few polygons that enclose nothing, but no object that is all lone points.
    if (object.polygons.size() > 2 &&
        std::ssize(polygons->numbers) == 2 * std::ssize(object.polygons))
      throw InputError("its polygon is a list of points, and should read [[x, y, x, y, ...]]");
  }
}

Box extent_of(const std::vector<Keypoint>& points) {
  const auto [left, right] = std::ranges::minmax(points, {}, &Keypoint::x);
  const auto [top, bottom] = std::ranges::minmax(points, {}, &Keypoint::y);
  return Box::from_corners(left.x, top.y, right.x, bottom.y);
}

// Its size is that of its box, or else of its mask or its keypoints, as pycocotools has it.
CocoObject read_object(const JsonEntry& entry, bool is_annotation = false) {
  CocoObject object;
  object.label = read_category(entry, "category_id");
  read_mask(entry, object);
  if (const JsonField* points = entry.find("keypoints")) {
    const std::vector<double>& values = numbers_of(*points, "keypoints");
    if (values.size() % 3 != 0) throw InputError("its keypoints are not in threes");
    for (size_t i = 0; i < values.size(); i += 3)
      object.keypoints.push_back({values[i], values[i + 1], values[i + 2]});
  }
  const JsonField* box = entry.find("bbox");
  if (box != nullptr && (!box->numbers.empty() || !box->texts.empty())) {
    const std::vector<double>& sides = numbers_of(*box, "bbox");
    if (sides.size() != 4) throw InputError("its bbox is not x, y, width and height");
    object.box = {sides[0], sides[1], sides[2], sides[3]};
  } else if (!object.polygons.empty()) {
    std::vector<Keypoint> corners;
    for (const std::vector<double>& polygon : object.polygons) {
      for (size_t i = 0; i < polygon.size(); i += 2)
        corners.push_back({polygon[i], polygon[i + 1]});
    }
    object.box = extent_of(corners);
  } else if (!object.mask.runs.empty()) {
    object.box = bounds(object.mask);
    object.area = static_cast<double>(area(object.mask));
    return object;
  } else if (!object.keypoints.empty()) {
    std::vector<Keypoint> points = object.keypoints;
    // One that is not marked lies at 0, 0.
    if (is_annotation)
      std::erase_if(points, [](const Keypoint& point) { return point.score <= 0; });
    if (!points.empty()) object.box = extent_of(points);
  } else {
    throw InputError("it has no bbox");
  }
  object.area = object.box.area();
  return object;
}

std::string first_text(const JsonEntry& entry, const char* key) {
  const JsonField* field = entry.find(key);
  if (field != nullptr && field->integer) return std::to_string(*field->integer);
  return field != nullptr && !field->texts.empty() ? field->texts[0] : "";
}

CocoObject read_annotation(const JsonEntry& entry) {
  CocoObject object = read_object(entry, true);
  if (object.box.width < 0 || object.box.height < 0)
    throw InputError("its bbox has a negative side");
  const bool states_area = entry.find("area") != nullptr;
  const double own_area =
      std::exchange(object.area, states_area ? number(entry, "area") : object.area);
  if (object.area < 0) throw InputError("its area is negative");
  // Labelling tools write 0 for an object with no mask, and against that no keypoint is near.
  const bool is_marked =
      any_of(object.keypoints, [](const Keypoint& point) { return point.score > 0; });
  if (is_marked && (!states_area || object.area == 0)) object.area = body_share_of_box * own_area;
  object.crowd = entry.find("iscrowd") != nullptr && number(entry, "iscrowd") != 0;
  return object;
}

void check_references(const CocoAnnotations& all, const std::string& origin) {
  for (const auto& [id, image] : all.images) {
    if (image.size.width == 0)
      throw InputError("{} annotates the image {}, which it does not list", origin,
                       to_json(id).dump());
    for (const CocoObject& object : image.objects) {
      if (!all.categories.contains(object.label))
        throw InputError("{} uses the category {}, which it does not list", origin, object.label);
      if (!object.keypoints.empty() && object.keypoints.size() != all.keypoint_count) {
        throw InputError("{} has objects with {} keypoints and with {}", origin,
                         object.keypoints.size(), all.keypoint_count);
      }
    }
  }
}

template <typename Parse>
auto parse_file(const fs::path& file, const Parse& parse) {
  if (!fs::is_regular_file(file)) return parse(read_file(file, max_file_bytes), file.string());
  const Mapping mapping = Mapping::read_only(file);
  if (mapping.view().size() > max_file_bytes)
    throw InputError("{} is past the limit of 4 GiB", file.string());
  return parse(mapping.view(), file.string());
}

}  // namespace

Json to_json(const CocoId& id) {
  return std::visit([](const auto& value) { return Json(value); }, id);
}

Annotation CocoObject::with_mask(Size image) const {
  Annotation whole = static_cast<const Annotation&>(*this);
  if (!mask.runs.empty() && (mask.width != image.width || mask.height != image.height)) {
    throw InputError("a mask is {}x{}, and its picture {}x{}", mask.width, mask.height, image.width,
                     image.height);
  }
  if (!polygons.empty()) whole.mask = mask_of_polygons(polygons, image);
  if (has_mask()) return whole;
  const std::vector<double> corners = {box.x,       box.y,        box.x,       box.bottom(),
                                       box.right(), box.bottom(), box.right(), box.y};
  whole.mask = mask_of_polygons({&corners, 1}, image);
  return whole;
}

CocoAnnotations parse_coco_annotations(std::string_view json, const std::string& origin) {
  CocoAnnotations all;
  bool any_mask = false;
  const bool is_list =
      for_each_entry(json, origin, coco_keys, [&](const std::string& list, const JsonEntry& entry) {
        if (list == "categories") {
          const std::string name = first_text(entry, "name");
          if (all.categories.emplace(read_category(entry, "id"), name).first->second != name)
            throw InputError("an earlier category has the same id");
        } else if (list == "images") {
          CocoImage& image = all.images[read_id(entry, "id")];
          if (image.size.width > 0) throw InputError("an earlier image has the same id");
          image.size = checked_size(number(entry, "width"), number(entry, "height"));
          image.file_name = first_text(entry, "file_name");
        } else if (list == "annotations") {
          const CocoObject& object =
              all.images[read_id(entry, "image_id")].objects.emplace_back(read_annotation(entry));
          any_mask = any_mask || object.has_mask();
          if (!object.has_mask() && !object.crowd) ++all.count_without_mask;
          all.keypoint_count = std::max(all.keypoint_count, object.keypoints.size());
        }
      });
  if (is_list || all.images.empty())
    throw InputError("{} is not a file of COCO annotations: it lists no images", origin);
  check_references(all, origin);
  // Roboflow lists the classes' group as an unused category 0, often under the name of one of them.
  const auto uses_0 = [](const auto& image) {
    return contains(image.second.objects, 0, &Object::label);
  };
  if (all.categories.contains(0) && none_of(all.images, uses_0) &&
      std::ranges::count(all.categories, all.categories.at(0), &Categories::value_type::second) > 1)
    all.categories.erase(0);
  if (!any_mask) all.count_without_mask = 0;
  all.has_masks = any_mask && all.count_without_mask == 0;
  return all;
}

CocoResults parse_coco_results(std::string_view json, const std::string& origin) {
  CocoResults all;
  const bool is_list =
      for_each_entry(json, origin, coco_keys, [&](const std::string& list, const JsonEntry& entry) {
        if (!list.empty()) return;
        if (!entry.is_object())
          throw InputError("it is no object, so this is not a file of COCO results");
        all[read_id(entry, "image_id")].emplace_back(read_object(entry)).score =
            number(entry, "score");
      });
  if (!is_list)
    throw InputError("{} is not a file of COCO results, which is one list of objects", origin);
  return all;
}

CocoAnnotations load_coco_annotations(const fs::path& file) {
  return parse_file(file, parse_coco_annotations);
}

CocoResults load_coco_results(const fs::path& file) { return parse_file(file, parse_coco_results); }

CocoResultWriter::CocoResultWriter(const fs::path& file) : file_(fs::absolute(file)) {
  make_folders(file_.parent_path());
  draft_ = open_file(drafts_.emplace(file_.parent_path()).path() / "draft", O_WRONLY | O_CREAT);
}

// Numbers are written in full, so that the file scores exactly as the run did.
void CocoResultWriter::add(const Json& image_id, const Object& object) {
  const Box& box = object.box;
  Json entry = {{"image_id", image_id},
                {"category_id", object.label},
                {"score", object.score},
                {"bbox", {box.x, box.y, box.width, box.height}}};
  if (const Mask& mask = object.mask; !mask.runs.empty())
    entry["segmentation"] = {{"size", {mask.height, mask.width}}, {"counts", compress_runs(mask)}};
  for (const Keypoint& point : object.keypoints) {
    for (const double value : {point.x, point.y, point.score}) entry["keypoints"].push_back(value);
  }
  pending_ += (std::exchange(any_, true) ? ",\n" : "\n") + dump_json(entry);
  if (pending_.size() > mebibyte) write_all(draft_.get(), file_, std::exchange(pending_, ""));
}

void CocoResultWriter::finish() {
  write_all(draft_.get(), file_, pending_ + "\n]\n");
  move_into_place(drafts_->path() / "draft", file_);
  drafts_.reset();
}

}  // namespace headroom
