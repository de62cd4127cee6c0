#include "app/budget/layer_ranking.h"

#include <cmath>

#include "base/ranges.h"
#include "runtime/model.h"

namespace headroom {
namespace {

// One profile is noisy, so a layer must be this much slower, and by this share of the whole time.
constexpr double clearly_slower = 1.25;
constexpr double worth_keeping = 0.01;

const Layer* node_named(const Record& record, const std::string& name) {
  return find_in(record.layers, name, &Layer::name);
}

double whole_ms(const Record& record) { return typical_ms(record.timing.value()).value(); }

// A runtime's profile does not name every layer. Such a one is taken to gain as the model does.
Number gain_of(const std::string& name, const Record& in_float, const Record& quantized) {
  const Layer* before = node_named(in_float, name);
  if (before == nullptr) return {};
  const Layer* after = node_named(quantized, name);
  if (before->median_ms && after != nullptr && after->median_ms)
    return *before->median_ms - *after->median_ms;
  return before->typical_ms().value() * (1 - whole_ms(quantized) / whole_ms(in_float));
}

}  // namespace

Texts slower_layers(const Record& in_float, const Record& quantized) {
  Texts names;
  for (const Layer& after : quantized.layers) {
    const Layer* before = node_named(in_float, after.name);
    if (before != nullptr && before->median_ms && after.precision != before->precision &&
        after.median_ms > std::max(clearly_slower * *before->median_ms,
                                   *before->median_ms + (worth_keeping * whole_ms(quantized))))
      names.push_back(after.name);
  }
  return names;
}

std::vector<RankedLayer> rank_layers(const Record& in_float, const Record& quantized) {
  std::vector<RankedLayer> layers;
  for (const OptimizationStep& step : quantized.optimization) {
    const bool is_main = step.graph == main_graph;
    // Only the main graph is profiled, so the layers of another count as alike.
    const double usual_ms = whole_ms(quantized) / static_cast<double>(step.worst_layers.size() + 1);
    for (const LayerError& layer : step.worst_layers) {
      if (!layer.output_snr_db) continue;
      const Number gain_ms = is_main ? gain_of(layer.name, in_float, quantized) : Number();
      // Even a layer that gains nothing costs a conversion on each side, once it is in float.
      layers.push_back({is_main ? layer.name : step.graph + ":" + layer.name,
                        std::pow(10, -*layer.output_snr_db / 10),
                        std::max(gain_ms.value_or(usual_ms), usual_ms / 4)});
    }
  }
  std::ranges::stable_sort(layers, std::greater(),
                           [](const RankedLayer& one) { return one.noise / one.gain_ms; });
  return layers;
}

size_t count_to_keep(const std::vector<RankedLayer>& layers, double noise_share) {
  const double whole = sum_of(collect(layers, &RankedLayer::noise));
  size_t count = 0;
  for (double left = whole; count < layers.size() && left > noise_share * whole; ++count)
    left -= layers[count].noise;
  return count;
}

}  // namespace headroom
