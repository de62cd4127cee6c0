#pragma once

#include "data/dataset.h"

namespace headroom {

// A sample is a whole file.
DatasetType text_dataset();

// Returns the texts of a prepared dataset, with an empty line between them.
std::string whole_text(const Block& dataset);

}  // namespace headroom
