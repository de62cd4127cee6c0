// The GPU's kernels must give what the CPU's code gives, on seeded random outputs. Without a GPU,
// test_gpu_decoding.py runs these tests on the stand-in driver.
#include <random>

#include "hardware/platform/gpu.h"
#include "measure/nan_watch.h"
#include "media/objects/mask.h"
#include "runtime/registry.h"
#include "support/given_outputs.h"
#include "tasks/detection/detection.h"
#include "tasks/pose/pose_head.h"

namespace headroom {
namespace {

class OnGpu : public testing::TestWithParam<DataType> {
 protected:
  void SetUp() override {
    if (!gpu_if_present()) GTEST_SKIP() << "needs a GPU";
    runner.emplace(Model{{main_graph, {.runtime = default_block(*runtime_for("model.onnx"))}}},
                   parse_device("cuda"));
    runner->load_gpu_kernels();
    ASSERT_NE(runner->gpu_kernels(), nullptr) << runner->images().cpu_reason().value_or("");
  }

  GpuQueue& gpu() { return *runner->gpu_kernels(); }
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  }
  Tensor filled(const Shape& shape, const std::function<double(int64_t)>& value) {
    Tensor tensor = Tensor::allocate("y", GetParam(), shape);
    for (int64_t i = 0, count = tensor.size(); i < count; ++i) tensor.set(i, value(i));
    return tensor;
  }
  Tensor noise(const Shape& shape) {
    return filled(shape, [&](int64_t) { return between(-1, 1); });
  }
  Tensors uploaded(const Tensors& tensors) {
    return collect(tensors, [&](const Tensor& tensor) { return gpu().upload(tensor); });
  }

  // Returns how many objects each side found in the last slot.
  size_t expect_same_objects(const TaskType& task, const std::string& settings,
                             const Tensors& outputs, const Placement& placement) {
    const auto decoder = task.make_decoder(parameters_of(task, settings));
    const Tensors on_host = as_floats(outputs);
    const int64_t batch = outputs[0].shape[0];
    decoder->check(on_host, batch, placement.input);
    const Objects expected = decoder->decode(on_host, batch - 1, placement, *runner);
    const Objects found = decoder->decode(uploaded(outputs), batch - 1, placement, *runner);
    EXPECT_EQ(found.size(), expected.size()) << settings;
    for (size_t i = 0; i < std::min(found.size(), expected.size()) && !HasFailure(); ++i) {
      const Object& own = found[i];
      EXPECT_EQ(own.label, expected[i].label);
      EXPECT_NEAR(own.score, expected[i].score, 1e-6);
      EXPECT_NEAR(own.box.x, expected[i].box.x, 0.01);
      EXPECT_NEAR(own.box.bottom(), expected[i].box.bottom(), 0.01);
      EXPECT_EQ(collect(own.keypoints, &Keypoint::y), collect(expected[i].keypoints, &Keypoint::y));
      expect_same_mask(own.mask, expected[i].mask);
    }
    return found.size();
  }

  // A value that lies on the threshold may round to either side.
  static void expect_same_mask(const Mask& found, const Mask& expected) {
    ASSERT_EQ(found.runs.empty(), expected.runs.empty());
    if (found.runs.empty()) return;
    ASSERT_EQ(sum_of<int64_t>(found.runs), int64_t{expected.width} * expected.height);
    EXPECT_EQ(std::count(found.runs.begin() + 1, found.runs.end(), 0), 0);
    EXPECT_LE(area(found) + area(expected) - 2 * overlap(found, expected), 2);
  }

  std::mt19937 random{1};
  std::optional<Runner> runner;
  // The padding of this letterbox ends inside a prototype's cell.
  const Placement letterbox{{150, 70}, {128, 128}, {0, 34, {128, 60}}};
};

TEST_P(OnGpu, YoloGivesTheSameBoxesMasksAndKeypoints) {
  constexpr int64_t anchors = 336;
  const auto table = [&](int64_t classes, int64_t extras) {
    const int64_t fields = 4 + classes + extras;
    return filled({2, fields, anchors}, [&](int64_t i) {
      const int64_t field = i / anchors % fields;
      if (field < 4) return field < 2 ? between(0, 128) : between(10, 90);
      return field < 4 + classes ? between(0, 1) : between(-1, 1);
    });
  };
  const TaskType task = yolo_task();
  EXPECT_EQ(expect_same_objects(task, "{score_threshold: 1}", {table(3, 0)}, letterbox), 0);
  EXPECT_GT(expect_same_objects(task, "{iou_threshold: 0.3}", {table(3, 0)}, letterbox), 20);
  EXPECT_EQ(expect_same_objects(task, "{top_k: 7}", {table(3, 0)}, letterbox), 7);
  // These are more than the kernel sorts in shared memory, and more than it first has room for.
  EXPECT_GT(
      expect_same_objects(task, "{multi_label: true, top_k: 5000}", {table(12, 0)}, letterbox),
      1024);
  EXPECT_GT(expect_same_objects(task, "{keypoint_shape: [2, 3]}", {table(1, 6)}, letterbox), 20);
  for (const Shape& planes : {Shape{2, 5, 32, 32}, Shape{2, 32, 32, 5}})
    EXPECT_GT(expect_same_objects(task, "{top_k: 40}", {table(3, 5), noise(planes)}, letterbox),
              10);
}

TEST_P(OnGpu, YolactGivesTheSameMasks) {
  constexpr int64_t priors = 150;
  double left = 1;
  const Tensor scores = filled({2, priors, 3}, [&](int64_t i) {
    const double score = i % 3 == 2 ? left : left * between(0, 1);
    left = i % 3 == 2 ? 1 : left - score;
    return score;
  });
  const Tensors outputs = {noise({2, priors, 4}), scores, noise({2, priors, 6}),
                           filled({priors, 4}, [&](int64_t) { return between(0.1, 0.9); }),
                           noise({2, 17, 17, 6})};
  const Placement stretched{{101, 64}, {66, 66}, {0, 0, {66, 66}}};
  for (const char* settings : {"{}", "{fast_nms: true}"})
    EXPECT_GT(expect_same_objects(yolact_task(), settings, outputs, stretched), 20);
}

TEST_P(OnGpu, DarknetGivesTheSameBoxes) {
  const auto grid = [&](int64_t side) {
    return filled({2, 24, side, side}, [&](int64_t) { return between(-3, 1); });
  };
  EXPECT_GT(expect_same_objects(darknet_task(), "{}", {grid(2), grid(8), grid(4)}, letterbox), 20);
}

TEST_P(OnGpu, ALaterPictureIsPinnedAndAnIntegratedGpuReadsItInPlace) {
  const auto make = [] {
    Image image(700, GetParam() == DataType::float32 ? 500 : 2000, 3);
    image.pixels.back() = 7;
    return LazyImage(std::move(image));
  };
  const auto first = make();
  gpu().upload(first);
  const auto later = make();
  ASSERT_TRUE(is_pinned_frame(later->pixels.data()));
  const GpuQueue::Buffer there = gpu().upload(later);
  EXPECT_EQ(static_cast<void*>(*there) == later->pixels.data(),
            find_gpu(runner->stream().device()).integrated != 0);
  const Tensor last{"",  DataType::uint8,           {1},
                    {1}, runner->stream().device(), *there + later->pixels.size() - 1};
  EXPECT_EQ(gpu().download(last).get(0), 7);
}

TEST_P(OnGpu, RunsGoOnFromColumnToColumn) {
  for (const int height : {1, 31, 32, 33, 300}) {
    const Size picture{height == 32 ? 1100 : 9, height};
    const Window whole{0, 0, picture};
    const Tensor planes = filled({3, picture.height, picture.width}, [&](int64_t i) {
      const int64_t plane = i / picture.width / picture.height;
      return plane == 0 ? between(-1, 1) : plane == 1 ? 1 : -1;
    });
    std::vector<MaskRequest> requests;
    for (const int64_t plane : {0, 1, 2, 0, 0, 0}) {
      for (const Window part :
           {whole, Window{2, 0, {3, height}},
            Window{picture.width - 2, height / 2, {2, height - height / 2}}, Window{}})
        requests.push_back({.first_plane = plane, .pixels = part});
    }
    const MaskGeometry same{picture, picture, whole, whole, picture};
    const auto expected = runner->masks().draw({as_floats({&planes, 1})[0], false, same}, requests);
    const auto found = runner->masks().draw({gpu().upload(planes), false, same}, requests);
    EXPECT_EQ(collect(found, &Mask::runs), collect(expected, &Mask::runs)) << height;
    EXPECT_THAT(found[4].runs, ElementsAre(0, picture.width * height));
  }
}

TEST_P(OnGpu, TheSameMasksAreStable) {
  // Each plane is steeper than the last, so fewer of its pixels lie within the margin.
  const Tensor planes =
      filled({8, 16, 16}, [&](int64_t i) { return between(-1, 1) * (2 << i / 256); });
  const MaskGeometry padded{{16, 16}, {64, 64}, {0, 0, {64, 36}}, {0, 0, {160, 90}}, {160, 90}};
  std::vector<MaskRequest> requests(8);
  for (int i = 0; i < 8; ++i) requests[i].first_plane = i;
  const auto expected =
      runner->masks().draw({as_floats({&planes, 1})[0], false, padded}, requests, {1, 0.8});
  const auto found =
      runner->masks().draw({gpu().upload(planes), false, padded}, requests, {1, 0.8});
  EXPECT_THAT(expected.front().runs, IsEmpty());
  EXPECT_GT(area(expected.back()), 0);
  for (size_t i = 0; i < expected.size(); ++i) expect_same_mask(found.at(i), expected[i]);
}

TEST_P(OnGpu, PoseHeadsGiveTheSameKeypoints) {
  const Size input{48, 64};
  const std::vector crops(2, PoseCrop({10, 20, 30, 40}, 1.25, input));
  // Few levels make equal peaks, of which the first must win.
  const auto steps = [&](int64_t) { return std::round(between(-3, 9)); };
  for (const Tensors& outputs : {Tensors{filled({3, 4, 96}, steps), filled({3, 4, 128}, steps)},
                                 Tensors{noise({3, 4, 16, 12})}}) {
    const PoseHead head(as_floats(outputs), 3, input, {});
    const auto expected = head.decode(as_floats(outputs), crops);
    const auto found = head.decode(uploaded(outputs), crops, &gpu());
    for (const auto field : {&Keypoint::x, &Keypoint::y, &Keypoint::score})
      EXPECT_EQ(collect(found.at(1), field), collect(expected.at(1), field));
  }
}

TEST_P(OnGpu, APartOfAMapComesBackAsAPlane) {
  for (const int64_t side : {8, 200}) {
    const Tensor map = noise({side, side});
    Tensor part = gpu().upload(map);
    part.data += (side + 2) * size_of(map.type);
    part.shape = {side - 1, side - 3};
    Plane plane = gpu().fetch_plane(part);
    ASSERT_EQ(plane.size, (Size{static_cast<int>(side - 3), static_cast<int>(side - 1)}));
    EXPECT_EQ(is_pinned_frame(plane.values.data()), side == 200);
    EXPECT_EQ(plane.values.front(), map.get(side + 2));
    EXPECT_EQ(plane.values.back(), map.get(side * side - 2));
  }
}

TEST_P(OnGpu, NanIsFoundInItsOwnRow) {
  NanWatch watch(*runner);
  const auto look = [&](int64_t at, double value) {
    const Tensor rows = noise({3, 5000});
    rows.set(at, value);
    watch.begin_batch(3, 3, false);
    watch.look(runner->graph(), uploaded({noise({7}), rows}));
    runner->end_batch();
    return std::vector{watch.saw_nan(0), watch.saw_nan(1), watch.saw_nan(2),
                       watch.saw_all_finite()};
  };
  EXPECT_THAT(look(9999, NAN), ElementsAre(false, true, false, false));
  EXPECT_THAT(look(0, INFINITY), ElementsAre(false, false, false, false));
  EXPECT_THAT(look(0, 0), ElementsAre(false, false, false, true));
}

INSTANTIATE_TEST_SUITE_P(Types, OnGpu, testing::Values(DataType::float32, DataType::float16),
                         [](const auto& type) { return std::string(name_of(type.param)); });

}  // namespace
}  // namespace headroom
