#pragma once

#include "data/dataset.h"

namespace headroom {

DatasetType prompt_dataset();
// Prompts are counted from 1. A rendered picture's file has this name.
std::string prompt_name(int64_t number);

}  // namespace headroom
