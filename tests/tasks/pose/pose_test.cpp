#include <cmath>

#include "support/gtest.h"
#include "tasks/pose/pose_head.h"
#include "tasks/pose/pose_ranking.h"
#include "tasks/pose/rtmo_head.h"

namespace headroom {
namespace {

using testing::ElementsAre;

constexpr Size crop_size = {48, 64};

Tensor pose_output(const Shape& shape, const std::vector<double>& values = {},
                   const char* name = "") {
  Tensor tensor = Tensor::allocate(name, DataType::float32, shape);
  for (int64_t i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
  return tensor;
}

// Its pixels are twice the input's, from 100, 200 on.
PoseCrop doubling() { return {{100, 200, 96, 128}, 1, crop_size}; }

Plane bell_map(double x, double y) {
  Plane map({48, 64});
  for (int row = 0; row < 64; ++row) {
    for (int column = 0; column < 48; ++column) {
      const double distance = std::hypot(column - x, row - y);
      map.row(row)[column] = static_cast<float>(0.9 * std::exp(-distance * distance / 8));
    }
  }
  return map;
}

Tensor heatmaps(const std::vector<Plane>& maps) {
  std::vector<double> values;
  for (const Plane& map : maps) values.insert(values.end(), map.values.begin(), map.values.end());
  return pose_output({1, std::ssize(maps), 64, 48}, values);
}

MATCHER_P2(is_at, x, y, "") {
  *result_listener << "at " << arg.x << ", " << arg.y;
  return std::abs(arg.x - x) < 0.01 && std::abs(arg.y - y) < 0.01;
}

TEST(Warp, BlendsNeighboursAndTheOutside) {
  Image image(2, 1, 1);
  image.pixels = {100, 200};
  EXPECT_THAT(warp(image, {7, 1}, {-1, 0.5}, {0, 1}, 20).pixels,
              ElementsAre(20, 60, 100, 150, 200, 110, 20));
  EXPECT_THAT(warp(image, {1, 3}, {0, 1}, {-0.25, 0.75}, 20).pixels, ElementsAre(80, 60, 20));
  for (const double far : {-1e30, 1e30}) {
    EXPECT_THAT(warp(image, {2, 1}, {far, 1}, {0, 1}, 7).pixels, ElementsAre(7, 7));
  }
}

TEST(PoseCrop, GrowsTheBoxToTheInputsProportions) {
  const PoseCrop wide({10, 20, 120, 40}, 1.25, crop_size);
  EXPECT_DOUBLE_EQ(wide.image_x(0), -5);
  EXPECT_DOUBLE_EQ(wide.image_y(1), 140);
  const PoseCrop tall({10, 20, 10, 160}, 1.25, crop_size);
  EXPECT_DOUBLE_EQ(tall.image_x(1), 90);
  EXPECT_DOUBLE_EQ(tall.area(), 150 * 200);
  for (const double width : {0.0, -1.0, 1e-9, 1e300, std::nan("")}) {
    EXPECT_FALSE(PoseCrop::can_take({10, 20, width, 5})) << width;
  }
}

TEST(PoseCrop, WithUdpEndsOnTheBoxsEdge) {
  Image ramp(200, 200, 1);
  for (size_t i = 0; i < ramp.pixels.size(); ++i) ramp.pixels[i] = i % 200;
  const PoseCrop crop({10, 10, 96, 128}, 1, crop_size);
  EXPECT_EQ(warp(ramp, crop_size, crop.sampling(false, 0)).row(5)[47], 104);
  EXPECT_EQ(warp(ramp, crop_size, crop.sampling(true, 0)).row(5)[47], 106);
  EXPECT_EQ(warp(ramp, crop_size, crop.sampling(true, 0)).row(5)[0], 10);
}

TEST(HeatmapPeak, IsRefinedAsAsked) {
  const Plane map = bell_map(20.4, 30.8);
  EXPECT_THAT(find_peak(map.view(), PeakRefinement::quarter, 11), is_at(20.25, 30.75));
  EXPECT_THAT(find_peak(map.view(), PeakRefinement::dark, 11), is_at(20.4, 30.8));
  EXPECT_THAT(find_peak(map.view(), PeakRefinement::udp, 17), is_at(20.4, 30.8));
  EXPECT_EQ(find_peak(map.view(), PeakRefinement::dark, 11).score, map.view().row(31)[20]);
}

TEST(HeatmapPeak, StaysPutAtTheEdgeAndOnAnEmptyMap) {
  EXPECT_THAT(find_peak(bell_map(1.2, 62.9).view(), PeakRefinement::quarter, 11), is_at(1, 63));
  EXPECT_THAT(find_peak(bell_map(1.2, 30.3).view(), PeakRefinement::dark, 11), is_at(1, 30));
  EXPECT_THAT(find_peak(Plane(crop_size).view(), PeakRefinement::udp, 11), is_at(-1, -1));
}

std::vector<Keypoint> points_of(const PoseHead& head, const std::vector<Tensor>& outputs,
                                size_t slot, const PoseCrop& crop) {
  return head.decode(outputs, std::vector(slot + 1, crop)).at(slot);
}

TEST(PoseHead, ReadsSimccInEitherOrderAndScoresByTheLesserPeak) {
  const Tensor x = pose_output({2, 1, 96});
  const Tensor y = pose_output({2, 1, 128});
  x.set(96 + 31, 0.75);
  y.set(128 + 100, 0.5);
  for (const auto& outputs : {std::vector{x, y}, std::vector{y, x}}) {
    const Keypoint point =
        points_of(PoseHead(outputs, 2, crop_size, {}), outputs, 1, doubling()).at(0);
    EXPECT_THAT(point, is_at(131, 300));
    EXPECT_EQ(point.score, 0.5);
  }
}

TEST(PoseHead, TellsSquareSimccByName) {
  const std::vector outputs = {pose_output({1, 1, 4}, {0, 0, 0, 1}, "simcc_y"),
                               pose_output({1, 1, 4}, {0, 1, 0, 0}, "simcc_x")};
  const PoseCrop crop({0, 0, 8, 8}, 1, {2, 2});
  EXPECT_THAT(points_of(PoseHead(outputs, 1, {2, 2}, {}), outputs, 0, crop).at(0), is_at(2, 6));
}

TEST(PoseHead, ScalesUdpHeatmapsByTheirSpans) {
  const std::vector outputs = {heatmaps({bell_map(23.5, 21)})};
  const PoseHead head(outputs, 1, crop_size, {.refinement = PeakRefinement::udp});
  EXPECT_THAT(points_of(head, outputs, 0, doubling()).at(0), is_at(148, 200 + 128.0 / 3));
}

TEST(PoseHead, SwapsAndShiftsMirroredHeatmaps) {
  const std::vector outputs = {heatmaps({Plane(crop_size), Plane(crop_size)})};
  const std::vector mirrored = {heatmaps({bell_map(10, 20), bell_map(40, 30)})};
  const PoseHead head(outputs, 1, crop_size, {.refinement = PeakRefinement::dark});
  head.merge_mirrored(outputs, mirrored, std::vector<size_t>{1, 0});
  const std::vector<Keypoint> points = points_of(head, outputs, 0, doubling());
  EXPECT_THAT(points, ElementsAre(is_at(100 + 2 * 8, 260), is_at(100 + 2 * 38, 240)));
  EXPECT_NEAR(points[0].score, 0.45, 1e-6);
}

TEST(PoseHead, GivesNoScoreToAnOverflow) {
  const std::vector outputs = {heatmaps({bell_map(10, 20)})};
  outputs[0].set(500, INFINITY);
  EXPECT_EQ(points_of(PoseHead(outputs, 1, crop_size, {}), outputs, 0, doubling()).at(0).score, 0);
}

TEST(PoseHead, RefusesOtherOutputs) {
  const std::vector<std::vector<Tensor>> all = {
      {},
      {pose_output({1, 1000})},
      {pose_output({1, 17, 48, 64})},
      {pose_output({2, 17, 64, 48})},
      {pose_output({1, 17, 96}), pose_output({1, 16, 128})},
      {pose_output({1, 17, 96}), pose_output({1, 17, 96})}};
  for (const auto& outputs : all) EXPECT_THROW(PoseHead(outputs, 1, crop_size, {}), InputError);
}

Pose pose_at(double x, double box_score, double first_score, double second_score) {
  return {{.score = box_score, .keypoints = {{x, 0, first_score}, {x, 9, second_score}, {0, 0, 1}}},
          10'000};
}

TEST(RankPoses, RescoresByConfidentKeypointsAndDropsTwins) {
  // The similarity is exp(-d * d / 800), which is 0.9 at a distance of 9.18.
  const std::vector<Object> ranked =
      rank_poses({pose_at(9.1, 0.9, 0.4, 0.6), pose_at(0, 0.8, 0.75, 0.2),
                  pose_at(-9.3, 0.5, 0.5, 0.5), pose_at(99, 1, 0.1, 0.1)},
                 std::vector{0.1, 0.1}, 0.9);
  ASSERT_EQ(ranked.size(), 3);
  EXPECT_DOUBLE_EQ(ranked[0].score, 0.6);
  EXPECT_DOUBLE_EQ(ranked[1].score, 0.25);
  EXPECT_EQ(ranked[2].score, 0);
}

TEST(RtmoHead, FiltersSuppressesAndMapsBack) {
  const Tensor boxes = pose_output({1, 4, 5}, {-8, 4,  20, 30, 0.5, 30, 40, 40, 60, 0.75,  //
                                               30, 41, 40, 60, 0.6, 0,  50, 9,  60, 0.05});
  const Tensor points = pose_output({1, 4, 1, 3}, {5, 6, 0.25, 35, 45, 0.5});
  for (const auto& outputs : {std::vector{boxes, points}, std::vector{points, boxes}}) {
    const auto people = RtmoHead(outputs, 1, crop_size, {}).decode(outputs, 0, doubling());
    ASSERT_EQ(people.size(), 2);
    EXPECT_THAT(people[0].keypoints, ElementsAre(is_at(170, 290)));
    EXPECT_THAT(people[1].box, is_at(100, 208));
    EXPECT_DOUBLE_EQ(people[1].box.width, 40);
    EXPECT_EQ(people[1].keypoints[0].score, 0.25);
  }
  EXPECT_THROW(RtmoHead(std::vector{boxes, pose_output({1, 3, 1, 3})}, 1, crop_size, {}),
               InputError);
}

}  // namespace
}  // namespace headroom
