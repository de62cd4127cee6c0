// Open Images' annotations are CSV tables with a row for each box, mask or label.
#pragma once

#include "data/sample.h"

namespace headroom::open_images {

// A category's number is its place in these.
struct Classes {
  Texts ids;  // An id reads like /m/01g317.
  Texts names;
};

// Reads a table of ids and names.
Classes read_classes(const fs::path& file);
// Returns the classes that COCO has too, by COCO's names.
Classes coco_classes(const Classes& all);

struct Tables {
  fs::path objects;  // This table has boxes, or masks with their boxes.
  // These two may be empty.
  fs::path labels = {};
  fs::path hierarchy = {};
};

struct ObjectRow {
  int64_t category = 0;
  Box box = {};  // The box is in fractions of the picture's sides.
  bool is_group = false;
  std::string mask_file = {};
};

struct Picture {
  std::vector<ObjectRow> marks;
  // This has the categories that people looked for, and whether they saw one.
  std::map<int64_t, bool> verified_labels;
};

// The keys are the pictures' ids.
using Pictures = std::map<std::string, Picture>;

// Returns what the tables say of these classes, in the pictures that are `wanted`. By the
// hierarchy, a man is a person too, and where there is no person there is no man.
Pictures read_tables(const Tables& tables, const Classes& classes,
                     const std::function<bool(const std::string& id)>& wanted);

// These write tables from which `read_tables` gives the same again, with no hierarchy.
std::string objects_table(const Pictures& pictures, const Classes& classes, bool with_masks);
std::string labels_table(const Pictures& pictures, const Classes& classes);
std::string classes_table(const Classes& classes);

}  // namespace headroom::open_images
