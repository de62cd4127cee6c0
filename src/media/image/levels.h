// This turns a row of colour pixels into three rows of floats, which is most of a model's
// preprocessing.
#pragma once

#include <array>
#include <cstdint>

namespace headroom {

// Each level becomes level * scale + offset.
struct LevelRow {
  float* values = nullptr;
  float scale = 1;
  float offset = 0;
};

// The rows are for red, green and blue.
void spread_levels(const uint8_t* pixels, int count, const std::array<LevelRow, 3>& rows);
// Does the same for one channel, whose levels are three apart in a colour picture.
void scale_channel(const float* levels, int count, bool is_colour, LevelRow row);

}  // namespace headroom
