#include "flow/engine/packing.h"

#include "support/gtest.h"

namespace headroom::flow {
namespace {

Json as_sent(const Json& message) { return Json::from_cbor(Json::to_cbor(message)); }

TEST(Packing, KeepsAValueOfEachKind) {
  Tensor tensor = Tensor::allocate("ids", DataType::int64, {2});
  tensor.set(0, 101);
  tensor.set(1, -7);
  Plane plane(Size{2, 1});
  plane.values = {0.5F, 3};
  Image image(1, 2, 1);
  image.pixels = {7, 9};
  Values values("text", std::string("naïve\0!", 8));
  values["tensor"] = tensor;
  values["plane"] = plane;
  values["image"] = share(image);
  values["objects"] = Objects{{3, 0.25, {1, 2, 3, 4}, {2, 2, {1, 3}}, {{5, 6, 0.5}}}};

  const Values found = unpack_values(as_sent(pack(values)));
  EXPECT_EQ(found.get<std::string>("text"), values.get<std::string>("text"));
  EXPECT_EQ(found.get<Tensor>("tensor").type, DataType::int64);
  EXPECT_EQ(found.get<Tensor>("tensor").get(1), -7);
  EXPECT_EQ(found.get<Plane>("plane").size, plane.size);
  EXPECT_EQ(found.get<Plane>("plane").values, plane.values);
  EXPECT_EQ(found.get<SharedImage>("image").size(), (Size{1, 2}));
  EXPECT_EQ(found.get<SharedImage>("image").pixels->pixels, image.pixels);
  const Object& object = found.get<Objects>("objects").at(0);
  EXPECT_EQ(object.label, 3);
  EXPECT_EQ(object.box.bottom(), 6);
  EXPECT_EQ(object.mask.runs, (std::vector<uint32_t>{1, 3}));
  EXPECT_EQ(object.keypoints.at(0).y, 6);
}

TEST(Packing, KeepsWhetherASampleHasATruth) {
  Sample sample{.name = "a", .image_id = 12};
  EXPECT_FALSE(unpack_sample(as_sent(pack(sample, {}))).truth);

  Truth truth{.objects = {{{.label = 2}, 30, true}},
              .categories = std::make_shared<const Categories>(Categories{{2, "cat"}}),
              .keypoint_count = 17};
  sample.truth = [&](Size) { return truth; };
  const Sample found = unpack_sample(as_sent(pack(sample, truth)));
  EXPECT_EQ(image_id_of(found), 12);
  const Truth marks = found.truth({});
  EXPECT_EQ(marks.categories->at(marks.objects.at(0).label), "cat");
  EXPECT_TRUE(marks.objects[0].crowd);
  EXPECT_EQ(marks.keypoint_count, 17U);
}

}  // namespace
}  // namespace headroom::flow
