// Seeded pictures of discs on a gradient, for timing a task where there is no dataset.
#include <cmath>
#include <random>

#include "data/dataset.h"
#include "media/image/drawing.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

constexpr Size size = {640, 480};
constexpr int disc_count = 3;

struct Disc {
  double x;
  double y;
  double radius;
};

// Each has a column of its own, so that none hides another, and they drift as in a video.
Disc disc_of(int64_t frame, int index) {
  const double column = static_cast<double>(size.width) / disc_count;
  const double phase = 0.15 * static_cast<double>(frame) + 2 * index;
  return {column * (index + 0.5) + 12 * std::cos(phase), size.height / 2.0 + 110 * std::sin(phase),
          55.0 + 15 * index};
}

Image draw(int64_t frame) {
  Image image(size.width, size.height, 3);
  std::mt19937 random(static_cast<uint32_t>(frame));
  for (size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = 40 + 120 * i / image.pixels.size() + 12 * (i % 3) + random() % 8;
  for (int index = 0; index < disc_count; ++index) {
    const auto [x, y, radius] = disc_of(frame, index);
    draw_dot(image, x, y, radius, palette(index));
  }
  return image;
}

Truth truth_of(int64_t frame) {
  Truth truth{.categories = std::make_shared<Categories>(Categories{{1, "disc"}}),
              .has_masks = true};
  for (int index = 0; index < disc_count; ++index) {
    Image alone(size.width, size.height, 3);
    const auto [x, y, radius] = disc_of(frame, index);
    draw_dot(alone, x, y, radius, {255, 255, 255});
    const Mask mask = mask_of(alone);
    truth.objects.push_back({{1, 1, bounds(mask), mask}, static_cast<double>(area(mask))});
  }
  return truth;
}

void read_shapes(const Parameters& parameters, const SampleVisitor& visit) {
  for (int64_t frame = 0; frame < parameters.get<int64_t>("num_samples"); ++frame) {
    if (!visit({.name = fmt::format("discs-{}", frame),
                .image_id = frame,
                .decode = [frame] { return draw(frame); },
                .truth = [frame](Size) { return truth_of(frame); }}))
      return;
  }
}

}  // namespace

DatasetType shapes_dataset() {
  const ParameterSpecs own = {
      {"num_samples", ValueType::integer, "How many pictures to make up.", 4, between(1, 1e6)}};
  return {
      {shapes_dataset_name, "Made-up pictures that time a task's stages, with no quality figure.",
       own + selection_parameters(1)},
      read_shapes,
      {},
      Content::pictures,
      true};
}

}  // namespace headroom
