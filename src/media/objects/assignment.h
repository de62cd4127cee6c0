#pragma once

#include <cstddef>
#include <vector>

namespace headroom {

struct Pairing {
  size_t row = 0;
  size_t column = 0;
  // This is above 0.
  double gain = 0;
};

// Returns the candidates with the greatest sum of gains that share no row and no column.
std::vector<Pairing> best_pairings(const std::vector<Pairing>& candidates);

}  // namespace headroom
