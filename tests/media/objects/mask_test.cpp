#include "media/objects/mask.h"

#include <random>

#include "media/objects/mask_scaler.h"
#include "media/objects/suppression.h"
#include "support/gtest.h"

namespace headroom {
namespace {

Image random_blobs(std::mt19937& random, Size size) {
  Image image(size.width, size.height, 1);
  bool inside = random() % 2 == 0;
  for (uint8_t& pixel : image.pixels) {
    inside ^= random() % 7 == 0;
    pixel = inside ? 255 : 0;
  }
  return image;
}

TEST(Mask, AgreesWithItsPixels) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const Size size{1 + static_cast<int>(random() % 40), 1 + static_cast<int>(random() % 40)};
    const Image a = random_blobs(random, size);
    const Image b = random_blobs(random, size);
    const Mask mask = mask_of(a);
    EXPECT_EQ(mask_image(mask).pixels, a.pixels);
    EXPECT_EQ(area(mask), std::ranges::count(a.pixels, 255));
    EXPECT_EQ(mask_of_text(compress_runs(mask), size).runs, mask.runs);
    int64_t shared = 0;
    for (size_t i = 0; i < a.pixels.size(); ++i) shared += a.pixels[i] & b.pixels[i] & 1;
    EXPECT_EQ(overlap(mask, mask_of(b)), shared);
  }
}

TEST(Mask, LiesWhereItsWindowIs) {
  const std::vector<float> logits = {-1, 2, 3, 4, 5, -6};
  const auto rows = [&](size_t y) { return std::span(logits).subspan(3 * y, 3); };
  const Mask mask = mask_above(rows, 0, {4, 8, {3, 2}}, {10, 10});
  EXPECT_EQ(mask.runs, (std::vector<uint32_t>{49, 1, 8, 2, 8, 1, 31}));
  const Box box = bounds(mask);
  EXPECT_EQ(std::tuple(box.x, box.y, box.width, box.height), std::tuple(4, 8, 3, 2));
}

TEST(MaskScaler, GivesWhatTwoResizesGive) {
  std::mt19937 random(1);
  const auto size = [&] {
    return Size{1 + static_cast<int>(random() % 90), 1 + static_cast<int>(random() % 30)};
  };
  for (int round = 0; round < 100; ++round) {
    Plane cells(size());
    for (float& cell : cells.values) cell = std::uniform_real_distribution<float>(-1, 1)(random);
    const Size grid = size();
    const Size picture = size();
    const Window pixels{
        picture.width / 3, picture.height / 3, {(picture.width + 1) / 2, (picture.height + 1) / 2}};
    const Plane fine = resize(cells.view(), grid, Interpolation::bilinear);
    Plane expected = resize(fine.view(), picture, pixels, Interpolation::bilinear);
    const MaskScaler scaler({cells.size, grid, {0, 0, grid}, {0, 0, picture}, picture});
    const PlaneRows rows = scaler.enlarge(cells.view(), pixels);
    for (int y = 0; y < pixels.size.height; ++y) {
      const std::span<const float> row = rows(y);
      ASSERT_EQ(std::ssize(row), pixels.size.width);
      for (size_t x = 0; x < row.size(); ++x) ASSERT_NEAR(row[x], expected.row(y)[x], 1e-5);
    }
  }
}

TEST(Mask, OverlappingPolygonsAreJoined) {
  const std::vector<std::vector<double>> squares = {{0, 0, 4, 0, 4, 4, 0, 4},
                                                    {2, 2, 6, 2, 6, 6, 2, 6}};
  EXPECT_EQ(area(mask_of_polygons(squares, {8, 8})), 16 + 16 - 4);
}

TEST(Suppression, ADroppedBoxSuppressesNothing) {
  const std::vector<Object> objects = {{0, 0.7, {4, 0, 10, 10}},
                                       {0, 0.8, {2, 0, 10, 10}},
                                       {0, 0.9, {0, 0, 10, 10}},
                                       {1, 0.6, {0, 0, 10, 10}}};
  EXPECT_EQ(suppress(objects, 0.5, true, 10), (std::vector<size_t>{2, 0, 3}));
  EXPECT_EQ(suppress(objects, 0.5, false, 10), (std::vector<size_t>{2, 0}));
  EXPECT_EQ(suppress(objects, 0.5, true, 1), (std::vector<size_t>{2}));
}

}  // namespace
}  // namespace headroom
