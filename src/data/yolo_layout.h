// A layout says where a YOLO dataset keeps its pictures and labels, by its data.yaml or by its
// folders.
#pragma once

#include "data/dataset.h"
#include "data/yolo_labels.h"

namespace headroom {

struct YoloLayout {
  fs::path root;
  // These are folders of pictures, and files that list them.
  std::vector<fs::path> sources = {};
  // This is empty if the dataset neither names nor counts its classes.
  Categories names = {};
  YoloFormat format = {};
};

// Finds it by the parameters dataset_root, split, nc and kpt_shape.
YoloLayout find_yolo_layout(const Parameters& parameters);

// Returns whether it came to the end.
bool for_each_picture(const YoloLayout& layout, const SampleVisitor& visit);

// Returns an empty path for a picture that has no label file.
fs::path yolo_label_file(const fs::path& picture);

}  // namespace headroom
