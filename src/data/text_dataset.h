#pragma once

#include "data/dataset.h"

namespace headroom {

// A sample is a whole file.
DatasetType text_dataset();

}  // namespace headroom
