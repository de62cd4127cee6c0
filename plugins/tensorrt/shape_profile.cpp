#include "tensorrt/shape_profile.h"

#include <charconv>
#include <map>
#include <optional>

#include "tensorrt/tensors.h"

namespace headroom::plugin {
namespace {

using nvinfer1::OptProfileSelector;

// In the order of OptProfileSelector.
constexpr std::array<const char*, 3> limit_names = {"min_shapes", "opt_shapes", "max_shapes"};
using GivenLimits = std::array<std::optional<Shape>, 3>;
using Limits = std::array<Shape, 3>;

Shape parse_sizes(const std::string& text, const std::string& parameter) {
  Shape sizes;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of("x,", start), text.size());
    int32_t size = 0;
    const auto [stop, error] = std::from_chars(text.data() + start, text.data() + end, size);
    if (error != std::errc() || stop != text.data() + end)
      throw BadInput(parameter + ": '" + text + "' is not a shape such as 1x3x224x224");
    sizes.push_back(size);
    start = end + 1;
  }
  return sizes;
}

std::string input_named(const Json& inputs, const std::string& key, const std::string& parameter) {
  std::string names;
  for (const Json& input : inputs) {
    if (input.at("name") == key) return key;
    names += (names.empty() ? "" : ", ") + input.at("name").get<std::string>();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (key == std::to_string(i)) return inputs[i].at("name");
  }
  throw BadInput(parameter + ": the model has no input '" + key + "'; it has: " + names);
}

std::map<std::string, GivenLimits> given_limits(const Json& request) {
  std::map<std::string, GivenLimits> given;
  for (size_t limit = 0; limit < limit_names.size(); ++limit) {
    const std::string parameter = limit_names[limit];
    for (const auto& [key, text] : request.at("parameters").at(parameter).items()) {
      const std::string name = input_named(request.at("inputs"), key, parameter);
      if (given[name][limit]) throw BadInput(parameter + " names the input '" + name + "' twice");
      given[name][limit] =
          parse_sizes(text.is_string() ? text.get<std::string>() : text.dump(), parameter);
    }
  }
  return given;
}

// What is not given is `usual`, as far as the limits that are given allow.
Limits complete(const GivenLimits& given, const Shape& usual, const std::string& input) {
  const auto& [min, opt, max] = given;
  Limits limits = {usual, usual, usual};
  for (size_t i = 0; i < usual.size(); ++i) {
    int64_t best = min ? std::max(usual[i], min->at(i)) : usual[i];
    if (max) best = std::min(best, max->at(i));
    if (opt) best = opt->at(i);
    limits[0][i] = min ? min->at(i) : std::min(usual[i], best);
    limits[1][i] = best;
    limits[2][i] = max ? max->at(i) : std::max(usual[i], best);
  }
  if (!at_most(limits[0], limits[1]) || !at_most(limits[1], limits[2])) {
    throw BadInput("min_shapes, opt_shapes and max_shapes must not decrease, but for '" + input +
                   "' they are " + to_string(limits[0]) + ", " + to_string(limits[1]) + " and " +
                   to_string(limits[2]));
  }
  return limits;
}

Limits shape_limits(const nvinfer1::ITensor& input, const GivenLimits& given, const Shape& fed) {
  const Shape declared = to_shape(input.getDimensions());
  const auto fits = [](int64_t fixed, int64_t size) {
    return fixed < 0 ? size >= 0 : size == fixed;
  };
  const auto check_fit = [&](const Shape& shape, const std::string& origin) {
    if (std::ranges::equal(declared, shape, fits)) return;
    throw BadInput(origin + " is " + to_string(shape) + ", but the input '" + input.getName() +
                   "' takes " + to_string(declared));
  };
  check_fit(fed, "the shape to feed");
  for (size_t limit = 0; limit < given.size(); ++limit) {
    if (given[limit]) check_fit(*given[limit], limit_names[limit]);
  }
  return complete(given, fed, input.getName());
}

// For a shape tensor the limits are on its values, as in trtexec. The request does not know those.
Limits value_limits(const nvinfer1::ITensor& input, const GivenLimits& given) {
  const size_t count = element_count(to_shape(input.getDimensions()));
  const auto& [min, opt, max] = given;
  const std::optional<Shape>& usual = opt ? opt : min ? min : max;
  const auto misfits = [&](const auto& values) { return values && values->size() != count; };
  if (!usual || std::ranges::any_of(given, misfits)) {
    throw BadInput(std::string("the input '") + input.getName() + "' holds sizes, so TensorRT " +
                   "must know its " + std::to_string(count) + " value(s): give them in " +
                   "opt_shapes, and their range in min_shapes and max_shapes");
  }
  return complete(given, *usual, input.getName());
}

bool set_values(nvinfer1::IOptimizationProfile& profile, const char* input,
                OptProfileSelector which, const Shape& values) {
  const auto count = static_cast<int32_t>(values.size());
#if NV_TENSORRT_MAJOR == 10
  const std::vector<int32_t> narrow(values.begin(), values.end());
  return profile.setShapeValues(input, which, narrow.data(), count);
#else
  return profile.setShapeValuesV2(input, which, values.data(), count);
#endif
}

const Json& requested_input(const Json& request, const nvinfer1::ITensor& input) {
  const std::string name = input.getName();
  for (const Json& fed : request.at("inputs")) {
    if (fed.at("name") != name) continue;
    // The parser narrows float64, and the engine would not take what the original does.
    const char* type = element_type(input.getType(), name).name;
    // A pipeline makes a resident input in whichever type the engine takes.
    if (fed.at("type") == type || fed.value("is_resident", false)) return fed;
    throw std::runtime_error("TensorRT would turn the input '" + name + "' from " +
                             fed.at("type").get<std::string>() + " into " + type +
                             "; export the model with that type");
  }
  throw std::runtime_error("TensorRT sees an input '" + name + "' that Headroom does not");
}

// Maps each input that is open or holds sizes to its limits.
using Profile = std::map<const nvinfer1::ITensor*, Limits>;

void add_profile(nvinfer1::IBuilder& builder, nvinfer1::IBuilderConfig& config,
                 const Profile& limits_of) {
  nvinfer1::IOptimizationProfile* profile = builder.createOptimizationProfile();
  check(profile != nullptr, "TensorRT cannot make an optimization profile");
  constexpr const char* refusal = "TensorRT refuses the range of shapes";
  for (const auto& [input, limits] : limits_of) {
    for (size_t limit = 0; limit < limits.size(); ++limit) {
      const auto which = static_cast<OptProfileSelector>(limit);
      check<BadInput>(input->isShapeTensor()
                          ? set_values(*profile, input->getName(), which, limits[limit])
                          : profile->setDimensions(input->getName(), which, to_dims(limits[limit])),
                      refusal);
    }
  }
  check<BadInput>(config.addOptimizationProfile(profile) >= 0, refusal);
}

std::string describe_input(const nvinfer1::ITensor& input, const std::vector<Profile>& profiles) {
  std::vector<Limits> told;
  std::string text;
  for (const Profile& profile : profiles) {
    const Limits& limits = profile.at(&input);
    if (std::ranges::count(told, limits) > 0) continue;
    const auto& [min, opt, max] = told.emplace_back(limits);
    text += (text.empty() ? "" : ", or ") + to_string(min);
    if (min != max) text += " to " + to_string(max) + ", tuned for " + to_string(opt);
  }
  const bool is_fixed = told.size() == 1 && told[0].front() == told[0].back();
  return std::string("The engine takes '") + input.getName() +
         (input.isShapeTensor() ? "' holding " : "' as ") + text + (is_fixed ? " only." : ".");
}

}  // namespace

std::vector<std::string> add_profiles(nvinfer1::IBuilder& builder, nvinfer1::IBuilderConfig& config,
                                      const nvinfer1::INetworkDefinition& network,
                                      const Json& request) {
  std::map<std::string, GivenLimits> given = given_limits(request);
  const Json exact = request.value("exact_shapes", Json::array());
  std::vector<Profile> profiles(exact.size() + 1);
  std::vector<const nvinfer1::ITensor*> open;
  for (int i = 0; i < network.getNbInputs(); ++i) {
    const nvinfer1::ITensor& input = *network.getInput(i);
    const Json& fed = requested_input(request, input);
    const GivenLimits& own = given[input.getName()];
    const bool holds_sizes = input.isShapeTensor();
    const Limits range =
        holds_sizes ? value_limits(input, own) : shape_limits(input, own, fed.at("shape"));
    if (!holds_sizes && !has_open_axis(to_shape(input.getDimensions()))) continue;
    open.push_back(&input);
    profiles.back()[&input] = range;
    const size_t position = &fed - &request.at("inputs").front();
    for (size_t at = 0; at < exact.size(); ++at)
      profiles[at][&input] = holds_sizes ? range : shape_limits(input, {}, exact[at].at(position));
  }
  for (auto at = profiles.begin(); at != profiles.end() && !open.empty(); ++at) {
    if (std::find(profiles.begin(), at, *at) == at) add_profile(builder, config, *at);
  }
  std::vector<std::string> notes;
  notes.reserve(open.size());
  for (const nvinfer1::ITensor* input : open) notes.push_back(describe_input(*input, profiles));
  return notes;
}

}  // namespace headroom::plugin
