#include "api/engine_range.h"

#include <bit>

#include "optimize/optimizers.h"
#include "optimize/runtime_choice.h"

namespace headroom::api {
namespace {

constexpr std::array range_parameters = {std::pair("min_shapes", &ShapeRange::least),
                                         std::pair("opt_shapes", &ShapeRange::usual),
                                         std::pair("max_shapes", &ShapeRange::most)};

bool states_shapes(const Block& optimizer) {
  return any_of(range_parameters, [&](const auto& parameter) {
    return !optimizer.parameters.find_if_declared<Json>(parameter.first).value_or(Json()).empty();
  });
}

}  // namespace

std::optional<EngineRange> EngineRange::of(const Optimization& optimization) {
  const GraphState& state = optimization.main().state();
  if (!builds_for_shapes(state.setup.runtime) || state.steps.empty() ||
      any_of(state.setup.optimizers, states_shapes) ||
      state.setup.benchmark.parameters.get<Json>("batch").size() > 1)
    return {};
  EngineRange range;
  for (const Shape& shape : state.shapes) range.ranges_.push_back({shape, shape, shape});
  return range;
}

bool EngineRange::covers(const Tensors& inputs) const {
  return std::ranges::equal(inputs, ranges_, [](const auto& input, const ShapeRange& range) {
    // No engine takes another number of axes or an empty one, and this one will say so.
    return input.shape.size() != range.least.size() || input.size() == 0 ||
           (std::ranges::equal(range.least, input.shape, std::less_equal()) &&
            std::ranges::equal(input.shape, range.most, std::less_equal()));
  });
}

EngineRange EngineRange::widened(const Tensors& inputs, bool generous) const {
  EngineRange wider = *this;
  for (size_t i = 0; i < inputs.size(); ++i) {
    auto& [least, usual, most] = wider.ranges_.at(i);
    if (inputs[i].shape.size() != usual.size()) continue;
    usual = inputs[i].shape;
    for (size_t axis = 0; axis < usual.size(); ++axis) {
      const auto size = static_cast<uint64_t>(usual[axis]);
      if (usual[axis] < least[axis])
        least[axis] = static_cast<int64_t>(generous ? std::bit_floor(size) : size);
      if (usual[axis] > most[axis])
        most[axis] = static_cast<int64_t>(generous ? std::bit_ceil(size) : size);
    }
  }
  return wider;
}

void EngineRange::apply_to(Scenario& scenario) const {
  const auto apply = [&](std::vector<Block>& optimizers, const Block& runtime) {
    if (!builds_for_shapes(runtime)) return;
    if (optimizers.empty() || optimizers.back().type != tensorrt_compiler_name)
      optimizers.push_back(default_block(type_of(optimizer_types(), {tensorrt_compiler_name, {}})));
    for (const auto& [name, bound] : range_parameters) {
      Json shapes = Json::object();
      for (size_t i = 0; i < ranges_.size(); ++i) {
        if (!ranges_[i].usual.empty()) shapes[std::to_string(i)] = to_string(ranges_[i].*bound);
      }
      optimizers.back().parameters.set(name, shapes);
    }
    // The user's file keeps the engine that the scenario itself gives.
    optimizers.back().parameters.set("compiled_model_path", nullptr);
  };
  apply(scenario.optimizers, scenario.runtime);
  for (Fallback& fallback : scenario.fallbacks) apply(fallback.optimizers, fallback.runtime);
}

}  // namespace headroom::api
