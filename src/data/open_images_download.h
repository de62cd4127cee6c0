#pragma once

#include "base/parameters.h"
#include "base/progress.h"
#include "data/open_images_tables.h"

namespace headroom::open_images {

// These are the makers' names for a part's files.
std::string objects_file_name(const std::string& part, bool with_masks);
std::string labels_file_name(const std::string& part);
inline constexpr const char* classes_file_name = "class-descriptions-boxable.csv";
inline constexpr const char* hierarchy_file_name = "bbox_labels_600_hierarchy.json";

bool wants_masks(const Parameters& parameters);
// Returns the classes that the parameter `classes` names. `all` is called only if that is not a
// file.
Classes chosen_classes(const Parameters& parameters, const std::function<Classes()>& all);

// Fetches some pictures of each class, in a subset's layout. annotations.csv is written last, and
// what is there already is not fetched again.
void download_into(const fs::path& root, const Parameters& parameters, Progress& progress);

// Refuses a folder that `download_into` filled for other parameters.
void expect_same_download(const fs::path& root, const Parameters& parameters);

}  // namespace headroom::open_images
