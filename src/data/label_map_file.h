// A label map is a PNG file with each pixel's class. A list beside the maps may name the classes.
#pragma once

#include "base/files.h"
#include "media/image/plane.h"
#include "media/objects/object.h"

namespace headroom {

struct ClassList {
  Categories names;
  // This takes a colour, as 0xRRGGBB, to its class. It is empty if the list has no colours.
  std::map<uint32_t, int64_t> colours;
};

// Reads a JSON map from numbers to names, or lines with a name and with nothing more, a number or
// a colour. Lines without a number count from 0.
ClassList load_class_list(const fs::path& file);

// Returns the palette's indices or the grey levels. Colours need the list's, unless all are grey.
Plane load_label_map(const fs::path& file, const ClassList& classes);

}  // namespace headroom
