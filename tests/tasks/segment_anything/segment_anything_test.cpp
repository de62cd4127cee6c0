#include "media/objects/mask.h"
#include "support/given_outputs.h"
#include "tasks/segment_anything/sam.h"
#include "tasks/segment_anything/sam_prompt.h"

namespace headroom {
namespace {

// The object fills these whole columns of a picture of 10 x 10 pixels.
Object columns(uint32_t first, uint32_t count) {
  Object object{1, 1, {static_cast<double>(first), 0, static_cast<double>(count), 10}};
  object.mask = {10, 10, {10 * first, 10 * count, 100 - 10 * (first + count)}};
  return object;
}

LoadedSample with_masks(const Objects& objects) {
  Truth truth{.categories = std::make_shared<const Categories>(Categories{{1, "thing"}}),
              .has_masks = true};
  for (const Object& object : objects) truth.objects.push_back({object});
  LoadedSample loaded = blank_picture(10, 10);
  loaded.sample.truth = [truth](Size) { return truth; };
  return loaded;
}

std::unique_ptr<Scorer> mask_scorer(const std::string& parameters) {
  const TaskType task = sam_task();
  return task.make_scorer(
      {parameters_of(task, parameters), {.kind = ResultKind::masks, .has_classes = false}});
}

TEST(SamPrompt, ReadsABoxByItsCornersAndPointsOnEitherSide) {
  const Prompt prompt = parse_prompt("Box 10, 20, 200, 300 point 50 60.5 NOT 15 25");
  const Box box = prompt.box.value();
  EXPECT_EQ(std::tuple(box.x, box.y, box.width, box.height), std::tuple(10, 20, 190, 280));
  EXPECT_THAT(prompt.points,
              ElementsAre(testing::FieldsAre(50, 60.5, true), testing::FieldsAre(15, 25, false)));
  EXPECT_FALSE(prompt.is_ambiguous());
  EXPECT_TRUE(parse_prompt("point 1 2").is_ambiguous());
}

TEST(SamPrompt, ARefusalNamesItsCause) {
  for (const auto& [text, cause] : {std::pair("point 5", "lacks a number"),
                                    {"not 1 2", "marks nothing"},
                                    {"box 9 9 1 1", "ends before it starts"},
                                    {"box 0 0 1 1 box 0 0 2 2", "two boxes"},
                                    {"dot 1 2", "'dot' where a word belongs"}})
    EXPECT_THAT(refusal([text = text] { parse_prompt(text); }), HasSubstr(cause));
}

TEST(SamPrompt, OnlyABoxMayTouchTheFarEdge) {
  const auto refusal_of = [](const char* text) {
    return refusal([&] { check_prompt_fits(parse_prompt(text), {20, 10}, "a.png"); });
  };
  EXPECT_EQ(refusal_of("box 0 0 20 10 point 19 9"), "");
  EXPECT_THAT(refusal_of("point 20 5"), HasSubstr("outside a.png"));
  EXPECT_THAT(refusal_of("box 0 0 20 11"), HasSubstr("outside a.png"));
}

// The middle of the five columns is three pixels from the outside, from its third row on.
TEST(SamPrompt, AnAnnotationIsMarkedFurthestFromItsEdge) {
  EXPECT_THAT(deepest_point(columns(2, 5).mask), testing::FieldsAre(4, 2, true));
}

TEST(SamScore, IsAMeanOverObjectsAndNotOverPictures) {
  const auto scorer = mask_scorer("{}");
  scorer->add(with_masks({columns(0, 4), columns(5, 2)}),
              {objects_value, Objects{columns(0, 2), columns(5, 2)}});
  scorer->add_non_finite(with_masks({columns(0, 4)}));
  const auto quality = report_of(*scorer).quality;
  EXPECT_DOUBLE_EQ(metric_of(quality, "mean_iou").value, (0.5 + 1 + 0) / 3);
  EXPECT_EQ(quality.value().count, 2);
}

TEST(SamScore, InASceneEachObjectTakesTheMaskThatFitsBest) {
  const auto scorer = mask_scorer("{mode: scene}");
  scorer->add(with_masks({columns(0, 4)}),
              {objects_value, Objects{columns(6, 2), columns(0, 3), columns(0, 8)}});
  EXPECT_DOUBLE_EQ(metric_of(report_of(*scorer).quality, "mean_iou").value, 0.75);
}

TEST(SamScore, TheUsersOwnPromptsHaveNone) {
  const auto scorer = mask_scorer("{prompts: [point 1 1]}");
  scorer->add(with_masks({columns(0, 4)}), {objects_value, Objects{columns(0, 4)}});
  const TaskResults results = report_of(*scorer);
  EXPECT_FALSE(results.quality);
  EXPECT_THAT(results.outputs.value().unscored_reason, Optional(HasSubstr("your own")));
}

// The model finds two squares that each fill their box, at the top left and the bottom right.
TEST(FastSam, APromptSelectsAmongAllThatWasFound) {
  constexpr int64_t anchors = 84;
  const Tensor found = floats({1, 6, anchors}, {});
  for (const auto& [anchor, centre] : {std::pair(0, 16.0), {1, 48.0}}) {
    const std::array values = {centre, centre, 24.0, 24.0, 0.9, 1.0};
    for (int64_t row = 0; row < 6; ++row) found.set(row * anchors + anchor, values.at(row));
  }
  const auto selected = [&](const std::string& prompt) {
    const TaskType task = fast_sam_task();
    const Values outputs =
        answer(*task.make_pipeline(
                   parameters_of(task, "{resize_mode: stretch, prompts: [" + prompt + "]}")),
               floats({1, 3, 64, 64}, {}), {found, floats({1, 1, 16, 16}, std::vector(256, 9.0))},
               blank_picture(64, 64));
    return outputs.get<Objects>(objects_value).at(0).mask;
  };
  const auto covered = [&](const std::string& prompt) {
    const Box extent = bounds(selected(prompt));
    return std::pair(overlap(extent, {4, 4, 24, 24}), overlap(extent, {36, 36, 24, 24}));
  };
  EXPECT_EQ(covered("box 0 0 30 30"), std::pair(576.0, 0.0));
  EXPECT_EQ(covered("point 50 50"), std::pair(0.0, 576.0));
  EXPECT_EQ(area(selected("point 60 2")), 0);
}

}  // namespace
}  // namespace headroom
