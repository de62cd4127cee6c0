// Takes a model's coarse plane to a picture's pixels. Makers resize it to a finer grid, cut off the
// padding and resize again. Both steps are linear, so here they are one, and it covers only the
// part of the picture where the object is.
#pragma once

#include "media/image/plane.h"
#include "media/image/taps.h"
#include "media/objects/mask.h"

namespace headroom {

struct MaskGeometry {
  Size cells;
  // The cells are resized to this grid, whose part `content` then fills the picture's part `seen`.
  Size grid;
  Window content;
  Window seen;
  Size picture;

  bool operator==(const MaskGeometry&) const = default;
};

class MaskScaler {
 public:
  // These cells make a pixel along one axis. The first is the least, and the last the greatest.
  using CellTaps = FixedTaps<4>;

  explicit MaskScaler(const MaskGeometry& geometry);

  // Windows of pixels lie within `seen`, and count from the picture's corner.
  Window cells_of(Window pixels) const;
  // Returns a window outside which no pixel is above `floor`.
  Window pixels_above(PlaneView cells, float floor) const;
  // Reads only `cells_of(pixels)`. Rows are made as they are asked for, while the scaler lasts.
  PlaneRows enlarge(PlaneView cells, Window pixels) const;

  const MaskGeometry& geometry() const { return geometry_; }
  const std::vector<CellTaps>& columns() const { return columns_; }
  const std::vector<CellTaps>& rows() const { return rows_; }

 private:
  MaskGeometry geometry_;
  std::vector<CellTaps> columns_;
  std::vector<CellTaps> rows_;
};

}  // namespace headroom
