#include "tasks/segment_anything/sam_exemplar.h"

#include <cmath>
#include <numeric>

#include "base/stats/descriptive.h"
#include "media/objects/mask.h"

namespace headroom {
namespace {

// A cell of the embedding, and the pixel under its centre.
struct EmbeddingCell {
  int64_t index = 0;
  int x = 0;
  int y = 0;
};

// Those that are not padding, row by row. Of a picture that is thinner than a cell, the nearest.
std::vector<EmbeddingCell> cells_in_picture(const Shape& grid, const Placement& placement) {
  const auto along = [](int64_t cells, int input, int start, int length, int pixels) {
    std::vector<std::pair<int64_t, int>> places;
    for (int64_t cell = 0; cell < cells; ++cell) {
      const double centre = (static_cast<double>(cell) + 0.5) * input / static_cast<double>(cells);
      const double share = (centre - start) / length;
      if (share >= 0 && share < 1) places.emplace_back(cell, static_cast<int>(share * pixels));
    }
    if (places.empty()) places.emplace_back(start * cells / input, pixels / 2);
    return places;
  };
  const auto& [image, input, window] = placement;
  const auto columns = along(grid[3], input.width, window.left, window.size.width, image.width);
  const auto rows = along(grid[2], input.height, window.top, window.size.height, image.height);
  std::vector<EmbeddingCell> cells;
  for (const auto& [row, y] : rows) {
    for (const auto& [column, x] : columns) cells.push_back({row * grid[3] + column, x, y});
  }
  return cells;
}

std::vector<EmbeddingCell> cells_under(const Mask& mask, const std::vector<EmbeddingCell>& cells) {
  std::vector<EmbeddingCell> under;
  const Image pixels = mask_image(mask);
  std::ranges::copy_if(cells, std::back_inserter(under),
                       [&](const EmbeddingCell& cell) { return pixels.row(cell.y)[cell.x] != 0; });
  if (!under.empty()) return under;
  const PromptPoint point = deepest_point(mask);
  return {std::ranges::min(cells, {}, [&](const EmbeddingCell& cell) {
    return std::hypot(cell.x - point.x, cell.y - point.y);
  })};
}

// Returns the cosine between each cell and the target.
std::vector<float> cosines_to_target(const Tensor& given, const std::vector<float>& target,
                                     Runner& runner) {
  const int64_t cells = given.shape[2] * given.shape[3];
  if (is_on_gpu(given)) {
    GpuQueue& gpu = *runner.gpu_kernels();
    const GpuQueue::Buffer on_gpu = gpu.upload(target.data(), target.size() * sizeof(float));
    auto* cosines = gpu.mapped<float>(cells);
    gpu.launch(HeadroomCosines{table_of(given, 0, 1, cells), static_cast<int>(cells),
                               static_cast<int>(target.size()),
                               reinterpret_cast<const float*>(*on_gpu), cosines},
               grid_for(cells));
    gpu.wait();
    return {cosines, cosines + cells};
  }
  const Tensor embedding = runner.fetch({given}).at(0);
  std::vector<float> products(cells);
  std::vector<float> squares(cells);
  const float* values = floats_of(embedding);
  for (const float weight : target) {
    for (int64_t cell = 0; cell < cells; ++cell) {
      products[cell] += weight * values[cell];
      squares[cell] += values[cell] * values[cell];
    }
    values += cells;
  }
  const float own = std::inner_product(target.begin(), target.end(), target.begin(), 0.0F);
  for (int64_t cell = 0; cell < cells; ++cell) {
    products[cell] = squares[cell] * own > 0 ? products[cell] / std::sqrt(squares[cell] * own) : 0;
  }
  return products;
}

// Standardized over the picture, and squeezed into 0 to 1. Padding gets 0.
std::vector<float> attention_bias(const std::vector<float>& similarity,
                                  const std::vector<EmbeddingCell>& cells) {
  std::vector<double> values;
  values.reserve(cells.size());
  for (const EmbeddingCell& cell : cells) values.push_back(similarity[cell.index]);
  const double centre = mean(values);
  const double spread = std::max(standard_deviation(values), 1e-9);
  std::vector<float> bias(similarity.size());
  for (const EmbeddingCell& cell : cells) {
    const double standard = (similarity[cell.index] - centre) / spread;
    bias[cell.index] = static_cast<float>(1 / (1 + std::exp(-standard)));
  }
  return bias;
}

}  // namespace

Exemplar::Exemplar(SamDecoder& decoder, const Mask& mask, int64_t label) : label_(label) {
  const Tensor embedding = decoder.runner().fetch({decoder.embedding()}).at(0);
  const Shape& grid = embedding.shape;
  const std::vector<EmbeddingCell> under =
      cells_under(mask, cells_in_picture(grid, decoder.placement()));
  for (int64_t channel = 0; channel < grid[1]; ++channel) {
    const float* values = floats_of(embedding) + channel * grid[2] * grid[3];
    double sum = 0;
    for (const EmbeddingCell& cell : under) sum += values[cell.index];
    target_.push_back(static_cast<float>(sum / static_cast<double>(under.size())));
  }
}

std::pair<Object, Prompt> Exemplar::find(SamDecoder& decoder) const {
  const Tensor& embedding = decoder.embedding();
  const std::vector<EmbeddingCell> cells = cells_in_picture(embedding.shape, decoder.placement());
  const std::vector<float> similarity = cosines_to_target(embedding, target_, decoder.runner());
  const auto likeness = [&](const EmbeddingCell& cell) { return similarity[cell.index]; };
  const auto point_at = [](const EmbeddingCell& cell, bool inside) {
    return PromptPoint{static_cast<double>(cell.x), static_cast<double>(cell.y), inside};
  };
  Prompt prompt{.points = {point_at(std::ranges::max(cells, {}, likeness), true),
                           point_at(std::ranges::min(cells, {}, likeness), false)},
                .label = label_};
  const std::vector<float> bias = attention_bias(similarity, cells);
  decoder.runner().clock().lap("matching");

  Object object;
  Tensor logits;
  const auto ask = [&](const DecoderHints& hints, bool first) {
    decoder.decode({&prompt, 1}, hints, [&](const DecoderRun& run) {
      const int64_t row =
          first ? decoder.choose(run, 0) : static_cast<int64_t>(run.answers[0].best_alternative());
      logits = row_of(run.masks, row);
      if (!first || !decoder.takes("mask_input")) object = decoder.objects(run, {&row, 1}).at(0);
    });
  };
  ask({.similarity = bias, .target = target_}, true);
  if (!decoder.takes("mask_input")) return {object, prompt};

  // Two rounds of refinement: with the mask so far, and then with its box as well.
  ask({.mask = logits}, false);
  if (area(object.mask) > 0) {
    prompt.box = Box{object.box.x, object.box.y, object.box.width - 1, object.box.height - 1};
    ask({.mask = logits}, false);
    prompt.box.reset();
  }
  return {object, prompt};
}

}  // namespace headroom
