// Some datasets pair each picture with a map of one value a pixel: its depth, or its classes.
#pragma once

#include "data/dataset.h"

namespace headroom {

// Returns whether to go on.
using PairVisitor = std::function<bool(Sample picture, const fs::path& map)>;

struct MapKind {
  // Messages call a map this, and list its extensions so.
  std::string_view name;
  std::string_view extensions;
  bool (*has_extension)(const fs::path&);
};

// Reads a file with a picture and its map on each line.
void read_pair_list(const fs::path& list, const MapKind& kind, const PairVisitor& visit);

// Takes the nearest pixels, since a blend of two is a value that nothing has.
Plane resample_nearest(const Plane& map, Size size);
// Does that for a map of the picture's proportions, and refuses any other. `shown` names the map.
Plane fitted_to_picture(Plane map, Size picture, const std::string& shown);

}  // namespace headroom
