#include "api/values.h"

#include <cmath>
#include <cstring>

#include "api/tensors.h"
#include "media/objects/mask.h"
#include "tasks/pipeline.h"

namespace headroom::api {
namespace {

SharedImage picture_in(headroom::Tensor pixels) {
  const Shape given = pixels.shape;
  if (given.size() == 2) {
    pixels.shape.push_back(1);
    pixels.strides.push_back(1);
  }
  const auto are_channels = [](int64_t count) { return count == 1 || count == 3 || count == 4; };
  if (given.size() == 3 && !are_channels(given[2])) {
    std::ranges::rotate(pixels.shape, pixels.shape.begin() + 1);
    std::ranges::rotate(pixels.strides, pixels.strides.begin() + 1);
  }
  if (pixels.type != DataType::uint8 || pixels.shape.size() != 3 ||
      !are_channels(pixels.shape[2]) || pixels.size() == 0)
    throw InputError(
        "a picture is uint8, and height x width with 1, 3 or 4 channels, but this is {} of {}; "
        "`forward` takes tensors that are preprocessed already",
        name_of(pixels.type), to_string(given));
  const auto channels = static_cast<int>(pixels.shape[2] = std::min<int64_t>(pixels.shape[2], 3));
  headroom::Image image(pixels.shape[1], pixels.shape[0], channels);
  if (pixels.is_contiguous()) {
    std::memcpy(image.pixels.data(), pixels.data, image.pixels.size());
  } else {
    const auto [down, across, through] =
        std::tie(pixels.strides[0], pixels.strides[1], pixels.strides[2]);
    const auto* source = reinterpret_cast<const uint8_t*>(pixels.data);
    for (int y = 0; y < image.height; ++y) {
      uint8_t* row = image.row(y);
      for (int c = 0; c < channels; ++c) {
        const uint8_t* line = source + y * down + c * through;
        for (int64_t x = 0, width = image.width, step = across; x < width; ++x)
          row[x * channels + c] = line[x * step];
      }
    }
  }
  return share(with_channels(std::move(image), 3));
}

std::vector<Object> public_objects(const Objects& found, const Legend& legend) {
  std::vector<Object> objects;
  for (const headroom::Object& one : found) {
    Object& object =
        objects.emplace_back(Object{one.label, legend.class_name(one.label), one.score, one.box.x,
                                    one.box.y, one.box.width, one.box.height});
    for (const auto& [x, y, score] : one.keypoints) object.keypoints.push_back({x, y, score});
    if (!one.mask.runs.empty()) object.mask = public_image(mask_image(one.mask));
    if (one.span) object.span = {one.span->start, one.span->end, one.span->text};
  }
  return objects;
}

struct ToPublic {
  const Legend& legend;

  // A pipeline's tensor may lie in a buffer that it uses again.
  Value operator()(headroom::Tensor& tensor) const {
    return public_tensor(tensor.copy_as(tensor.type));
  }
  Value operator()(SharedImage& image) const { return public_image(*image.pixels); }
  Value operator()(std::string& text) const { return std::move(text); }
  Value operator()(Objects& objects) const { return public_objects(objects, legend); }
  Value operator()(headroom::Audio& audio) const {
    return Audio{std::move(audio.samples), audio.sample_rate};
  }
  Value operator()(Plane& plane) const {
    auto map =
        headroom::Tensor::allocate("", DataType::float32, {plane.size.height, plane.size.width});
    std::memcpy(map.data, plane.values.data(), map.byte_size());
    return public_tensor(std::move(map));
  }
};

template <typename T>
void take_field(Values& others, const char* name, T& field) {
  const auto found = others.find(name);
  if (found != others.end() && std::holds_alternative<T>(found->second))
    field = std::get<T>(std::move(others.extract(found).mapped()));
}

}  // namespace

Image public_image(const headroom::Image& image) {
  return {image.width, image.height, image.channels, {image.pixels.begin(), image.pixels.end()}};
}

ValueInfo public_info(const ValueSpec& spec) {
  const auto kind = [&] {
    switch (spec.kind) {
      case headroom::ValueKind::image: return ValueKind::image;
      case headroom::ValueKind::text: return ValueKind::text;
      case headroom::ValueKind::objects: return ValueKind::objects;
      case headroom::ValueKind::audio: return ValueKind::audio;
      default: return ValueKind::tensor;
    }
  };
  return {spec.name, kind(), spec.is_optional};
}

Result public_result(headroom::Values outputs, const Legend& legend) {
  Result result;
  if (const auto* features = outputs.get_if<headroom::Tensor>(features_value)) {
    const headroom::Tensor floats = features->copy_as(DataType::float32);
    result.features.assign(floats_of(floats), floats_of(floats) + floats.size());
    result.features_shape = floats.shape;
    outputs.erase(features_value);
  }
  if (const auto* depth = outputs.get_if<Plane>(depth_value)) {
    result.depth.assign(depth->values.begin(), depth->values.end());
    result.depth_width = depth->size.width;
    result.depth_height = depth->size.height;
    outputs.erase(depth_value);
  }
  for (auto& [name, value] : outputs)
    result.others.emplace(name, std::visit(ToPublic{legend}, value));
  take_field(result.others, objects_value, result.objects);
  take_field(result.others, text_value, result.text);
  take_field(result.others, image_value, result.image);
  take_field(result.others, audio_value, result.audio);
  return result;
}

SharedImage own_value(const Image& given) {
  if (given.width < 1 || given.height < 1 || (given.channels != 1 && given.channels != 3))
    throw InputError("an image has a size, and 1 or 3 channels");
  headroom::Image image(given.width, given.height, given.channels);
  if (given.pixels.size() != image.pixels.size())
    throw InputError("an image of {}x{}x{} has {} bytes, not {}", given.width, given.height,
                     given.channels, image.pixels.size(), given.pixels.size());
  std::ranges::copy(given.pixels, image.pixels.begin());
  return share(with_channels(std::move(image), 3));
}

headroom::Audio own_value(const Audio& given) {
  if (given.sample_rate < least_sample_rate || given.sample_rate > most_sample_rate)
    throw InputError("a sample rate is from {} to {} Hz, and not {}", least_sample_rate,
                     most_sample_rate, given.sample_rate);
  if (given.samples.empty()) throw InputError("the audio has no samples");
  if (!all_finite(given.samples)) throw InputError("the audio holds NaN or infinity");
  // Decoders and filters overshoot a little, but integers that were only cast lie far beyond.
  constexpr float loudest = 16;
  if (any_of(given.samples, [](float sample) { return std::abs(sample) > loudest; }))
    throw InputError(
        "audio goes from -1 to 1, and this goes past {}; divide 16-bit samples by 32768", loudest);
  return {given.samples, given.sample_rate};
}

Objects own_value(const std::vector<Object>& given) {
  return collect(given, [](const Object& one) {
    return headroom::Object{one.label, one.score, {one.x, one.y, one.width, one.height}};
  });
}

headroom::Value own_value(const Value& given, headroom::ValueKind wanted, Runner& runner) {
  if (const auto* image = std::get_if<Image>(&given)) return own_value(*image);
  if (const auto* audio = std::get_if<Audio>(&given)) return own_value(*audio);
  if (const auto* objects = std::get_if<std::vector<Object>>(&given)) return own_value(*objects);
  if (const auto* text = std::get_if<std::string>(&given)) return *text;
  const auto& tensor = std::get<Tensor>(given);
  await_tensor(tensor, runner);
  const headroom::Tensor view = on_host(view_of(tensor), runner);
  if (wanted == headroom::ValueKind::image) return picture_in(view);
  return view.copy_as(view.type);
}

}  // namespace headroom::api
