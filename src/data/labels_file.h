// A folder of pictures may hold a file that labels them, and then its subfolders are not classes.
#pragma once

#include "data/dataset.h"

namespace headroom {

// Returns whether the file is a table with a column of pictures and one of labels.
bool is_label_table(const fs::path& file);

// Returns the dataset that reads `folder` through its labels file, if it has one. Refuses a folder
// with several that are equally likely.
std::optional<Block> labelled_by_file(const fs::path& folder);

}  // namespace headroom
