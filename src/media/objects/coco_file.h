// This reads and writes COCO's files of annotations and of results.
#pragma once

#include <variant>

#include "base/files.h"
#include "base/json.h"
#include "media/image/resize.h"
#include "media/objects/object.h"

namespace headroom {

// Where no area is stated, MMPose and Ultralytics score keypoints against this share of the box.
inline constexpr double body_share_of_box = 0.53;

// This is an annotation or a result as it is stored. Polygons take less room than the mask that
// they make.
struct CocoObject : Annotation {
  std::vector<std::vector<double>> polygons;

  bool has_mask() const { return !polygons.empty() || !mask.runs.empty(); }
  // Returns the object with its mask, or if it has none, that of its box.
  Annotation with_mask(Size image) const;
};

// Numbers sort as numbers, and before texts.
using CocoId = std::variant<int64_t, std::string>;
Json to_json(const CocoId& id);

struct CocoImage {
  std::string file_name;
  Size size;
  std::vector<CocoObject> objects;
};

struct CocoAnnotations {
  std::map<CocoId, CocoImage> images;
  Categories categories;
  // This is true if every object has a mask. A crowd may do with its box.
  bool has_masks = false;
  // These are counted only if other objects have a mask.
  int64_t count_without_mask = 0;
  size_t keypoint_count = 0;
};

CocoAnnotations parse_coco_annotations(std::string_view json, const std::string& origin);
CocoAnnotations load_coco_annotations(const fs::path& file);

using CocoResults = std::map<CocoId, std::vector<CocoObject>>;

CocoResults parse_coco_results(std::string_view json, const std::string& origin);
CocoResults load_coco_results(const fs::path& file);

// The file appears when it is whole.
class CocoResultWriter {
 public:
  explicit CocoResultWriter(const fs::path& file);

  // The object's label is its category.
  void add(const Json& image_id, const Object& object);
  void finish();

 private:
  fs::path file_;
  std::optional<TemporaryFolder> drafts_;
  FileDescriptor draft_;
  std::string pending_ = "[";
  bool any_ = false;
};

}  // namespace headroom
