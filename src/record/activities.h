// Lists of kernels, copies and API calls, which have one entry a name.
#pragma once

#include "record/profile.h"

namespace headroom {

// Joins entries of the same name, and puts the costliest first.
void consolidate(std::vector<Activity>& activities);
double total_ms(const std::vector<Activity>& activities);
double total_ms(const std::vector<Layer>& layers);
// Adds what `more` knows of the layers of the same names. An empty list takes all of them.
void fill_in_layers(std::vector<Layer>& layers, const std::vector<Layer>& more);
// Returns a mangled C++ name as people write it. Any other name is returned as it is.
std::string demangle(const std::string& name);

}  // namespace headroom
