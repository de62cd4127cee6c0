#include "runtime/image_input.h"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <map>

#include "media/image/levels.h"
#include "media/image/opencv_resize.h"

namespace headroom {
namespace {

constexpr int usual_side = 224;

struct Normalization {
  double pixel_max;
  std::vector<double> mean;
  std::vector<double> std;
  bool bgr = false;
};

Normalization named_normalization(const std::string& name) {
  const std::map<std::string, Normalization> all = {
      {"torch", {1, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}},
      {"tf", {1, {0.5}, {0.5}}},
      {"caffe", {255, {103.939, 116.779, 123.68}, {1}, true}},
      {"unit", {1, {0}, {1}}},
      {"none", {255, {0}, {1}}}};
  return all.at(name);
}

bool is_channel_count(int64_t size) { return size == 1 || size == 3; }

template <size_t width>
void look_up(const uint8_t* pixel, size_t channels, int count, const std::byte* table,
             std::byte* target, size_t step) {
  for (int x = 0; x < count; ++x, pixel += channels, target += step * width)
    std::memcpy(target, table + *pixel * width, width);
}

// As torchvision and timm round: down for the sizes.
Size scaled_for_crop(Size image, Size input, double fraction) {
  const auto width = static_cast<int64_t>(input.width / fraction);
  const auto height = static_cast<int64_t>(input.height / fraction);
  const bool width_binds = image.width * height <= image.height * width;
  const int64_t other =
      width_binds ? width * image.height / image.width : height * image.width / image.height;
  if (other > 1'000'000)
    throw InputError("a picture of {}x{} is too narrow to crop", image.width, image.height);
  return {static_cast<int>(width_binds ? width : other),
          static_cast<int>(width_binds ? other : height)};
}

Size scaled_for_centre(const std::string& mode, Size image, Size input, double fraction) {
  if (mode == "crop") return scaled_for_crop(image, input, fraction);
  const Size room = scaled_for_crop(input, input, fraction);
  if (mode == "squash") return room;
  const double ratio = std::max(static_cast<double>(image.width) / room.width,
                                static_cast<double>(image.height) / room.height);
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::nearbyint(side / ratio)));
  };
  return {scaled(image.width), scaled(image.height)};
}

// Of the whole resized picture: where it lies in the input, and where in that picture.
std::pair<Window, Window> visible_part(Window whole, Size input) {
  const Window kept = {
      std::max(0, whole.left),
      std::max(0, whole.top),
      {std::min(whole.size.width, input.width), std::min(whole.size.height, input.height)}};
  return {kept, {kept.left - whole.left, kept.top - whole.top, kept.size}};
}

}  // namespace

bool takes_centre(const std::string& mode) {
  return mode == "crop" || mode == "squash" || mode == "border";
}

ImageInput::ImageInput(const Parameters& parameters, const TensorSpec& input,
                       const TensorSpec& declared, Size timed) {
  settle_geometry(parameters, input);
  settle_resizing(parameters, declared);
  if (varies_ && input.shape.value()[2] < 0) size_ = own_size(timed);
  settle_values(parameters, input);
}

void ImageInput::settle_geometry(const Parameters& parameters, const TensorSpec& input) {
  const Shape fixed = input.shape.value_or(Shape(4, dynamic_axis));
  const Shape known = likely_shape(input).value_or(fixed);
  if (known.size() != 4) {
    throw InputError("the input '{}' is {}, not a batch of images", input.name, to_string(known));
  }
  channels_first_ = is_channel_count(known[1]) != is_channel_count(known[3])
                        ? is_channel_count(known[1])
                        : parameters.find<std::string>("layout") != "NHWC";
  const size_t channel_axis = channels_first_ ? 1 : 3;
  const size_t height_axis = channels_first_ ? 2 : 1;

  const auto side = [&](size_t axis, std::optional<int64_t> wanted, int usual,
                        const char* parameter) {
    if (wanted && fixed[axis] >= 0 && fixed[axis] != *wanted) {
      throw InputError(
          "the model takes {}, which the preset's {} does not fit; set model_wrapper.{}",
          to_string(fixed), parameter, parameter);
    }
    const int64_t size = wanted.value_or(known[axis] >= 0 ? known[axis] : usual);
    if (size < 1 || size > max_input_side)
      throw InputError("the input '{}' is {}, not a batch of images", input.name, to_string(known));
    return static_cast<int>(size);
  };
  const auto size = parameters.find<Shape>("input_size");
  if (size && size->size() > 2)
    throw InputError("input_size is a height and a width, not {}", to_string(*size));
  size_.height = side(height_axis, size ? std::optional(size->front()) : std::nullopt, usual_side,
                      "input_size");
  size_.width = side(height_axis + 1, size ? std::optional(size->back()) : std::nullopt, usual_side,
                     "input_size");
  channels_ = side(channel_axis, parameters.find<int64_t>("channels"), 3, "channels");
  if (!is_channel_count(channels_)) {
    throw InputError("the input '{}' has {} channels, and images have 1 or 3", input.name,
                     channels_);
  }
}

void ImageInput::settle_resizing(const Parameters& parameters, const TensorSpec& declared) {
  mode_ = parameters.get<std::string>("resize_mode");
  const bool is_open = declared.shape && declared.shape->at(2) < 0 &&
                       declared.shape->at(channels_first_ ? 3 : 1) < 0;
  const bool scales = mode_.ends_with("_side");
  varies_ = (scales || mode_ == "native") && is_open && !parameters.has("input_size");
  if (scales && varies_ && !parameters.has("short_side"))
    throw InputError("resize_mode {} needs model_wrapper.short_side", mode_);
  short_side_ = parameters.find<int>("short_side").value_or(0);
  long_side_ = parameters.find<int>("long_side").value_or(0);
  multiple_ = parameters.find<int>("size_multiple").value_or(1);
  pad_level_ = parameters.find<int>("pad_level");
  crop_rounds_down_ = parameters.get<std::string>("crop_offset") == "down";
  crop_fraction_ = parameters.get<double>("crop_fraction");
  filter_ = parameters.get<std::string>("interpolation");
}

void ImageInput::settle_values(const Parameters& parameters, const TensorSpec& input) {
  const Normalization usual = named_normalization(parameters.get<std::string>("normalization"));
  pixel_max_ = usual.pixel_max;
  mean_ = parameters.find<std::vector<double>>("mean").value_or(usual.mean);
  std_ = parameters.find<std::vector<double>>("std").value_or(usual.std);
  bgr_ = parameters.has("channel_order") ? parameters.get<std::string>("channel_order") == "BGR"
                                         : usual.bgr;
  for (const auto& values : {mean_, std_}) {
    if (values.size() != 1 && std::ssize(values) != channels_) {
      throw InputError(
          "the model has {} channel(s), and its mean or std has {} values; set model_wrapper.mean "
          "and std",
          channels_, values.size());
    }
  }
  if (pixel_max_ == 1 && std::ranges::max(mean_) > 1) {
    throw InputError(
        "a mean of {} needs pixels from 0 to 255: set model_wrapper.normalization to none",
        std::ranges::max(mean_));
  }
  if (filter_ == opencv_float && (input.type != DataType::float32 || !channels_first_))
    filter_ = opencv_linear;
  table_ = Tensor::allocate("", input.type, {channels_, 256});
  for (int channel = 0; channel < channels_; ++channel) {
    for (int level = 0; level < 256; ++level) {
      const double value =
          (level * pixel_max_ / 255 - mean_[channel % mean_.size()]) / std_[channel % std_.size()];
      table_.set(channel * 256 + level, value);
      if (!is_floating(input.type) && table_.get(channel * 256 + level) != value) {
        throw InputError(
            "the input '{}' is {}, which cannot hold normalized pixels; set "
            "model_wrapper.normalization to none",
            input.name, name_of(input.type));
      }
    }
  }
}

Shape ImageInput::shape() const {
  if (channels_first_) return {dynamic_axis, channels_, size_.height, size_.width};
  return {dynamic_axis, size_.height, size_.width, channels_};
}

Size ImageInput::size_of_input(const Tensor& input) const {
  const size_t height_axis = channels_first_ ? 2 : 1;
  return {static_cast<int>(input.shape[height_axis + 1]),
          static_cast<int>(input.shape[height_axis])};
}

// Rounded as transformers' DETR does, and to a multiple as its DPT does.
Size ImageInput::own_size(Size image) const {
  const auto checked = [&](double side) {
    if (side > max_input_side)
      throw InputError("a picture of {}x{} would be fed at over {} pixels a side", image.width,
                       image.height, max_input_side);
    return std::max(multiple_, static_cast<int>(side));
  };
  if (mode_ == "native") {
    const auto padded = [&](double side) {
      return checked(std::ceil(side / multiple_) * multiple_);
    };
    return {padded(image.width), padded(image.height)};
  }
  const double shorter = std::min(image.width, image.height);
  const double longer = std::max(image.width, image.height);
  const bool long_binds = long_side_ > 0 && longer / shorter * short_side_ > long_side_;
  const bool longer_is_nearer = mode_ == "nearer_side" && std::abs(1 - short_side_ / longer) <
                                                              std::abs(1 - short_side_ / shorter);
  const double wanted = long_binds         ? long_side_ * shorter / longer
                        : longer_is_nearer ? short_side_ * shorter / longer
                                           : short_side_;
  const auto scaled = [&](int side) {
    const double exact = wanted * side / shorter;
    if (multiple_ > 1) return checked(std::nearbyint(exact / multiple_) * multiple_);
    return checked(side == shorter ? std::nearbyint(wanted) : exact);
  };
  return {scaled(image.width), scaled(image.height)};
}

// Python rounds halves to even, as nearbyint does.
Window ImageInput::place(Size image, Size input) const {
  if (takes_centre(mode_)) {
    const Size scaled = scaled_for_centre(mode_, image, input, crop_fraction_);
    const auto offset = [&](int spare) {
      return crop_rounds_down_ || spare < 0 ? -spare / 2
                                            : -static_cast<int>(std::nearbyint(spare / 2.0));
    };
    return {offset(scaled.width - input.width), offset(scaled.height - input.height), scaled};
  }
  Size size = input;
  if (mode_ == "letterbox" || mode_ == "pad") {
    const double scale = std::min(static_cast<double>(input.width) / image.width,
                                  static_cast<double>(input.height) / image.height);
    const auto scaled = [&](int side) {
      return std::max(1, static_cast<int>(mode_ == "pad" ? std::round(side * scale)
                                                         : std::nearbyint(side * scale)));
    };
    size = {scaled(image.width), scaled(image.height)};
  } else if (mode_ == "native") {
    // A picture that the input's size does not suit is stretched.
    const Size own = own_size(image);
    if (own.width == input.width && own.height == input.height) size = image;
  }
  if (mode_ == "pad") return {0, 0, size};
  return {(input.width - size.width) / 2, (input.height - size.height) / 2, size};
}

Shape ImageInput::shape_for(Size image) const {
  const auto [width, height] = varies_ ? own_size(image) : size_;
  return channels_first_ ? Shape{1, channels_, height, width} : Shape{1, height, width, channels_};
}

Placement ImageInput::placement(Size image, const Tensor& input) const {
  const Size size = size_of_input(input);
  return {image, size, place(image, size)};
}

InputRecipe ImageInput::recipe(const Placement& placement) const {
  const auto [kept, part] = visible_part(placement.window, placement.input);
  InputRecipe made = recipe();
  made.resampling = filter_.starts_with("opencv")
                        ? plan_opencv_resize(placement.image, placement.window.size, part, filter_)
                        : plan_resize(placement.image, placement.window.size, part, filter_);
  made.kept = kept;
  return made;
}

InputRecipe ImageInput::recipe() const {
  InputRecipe made{{}, {0, 0, size_}, channels_first_};
  for (int channel = 0; channel < 3; ++channel) {
    const double deviation = std_[channel % std_.size()];
    made.channels.at(channel) = {
        bgr_ ? 2 - channel : channel, static_cast<float>(pixel_max_ / 255 / deviation),
        static_cast<float>(-mean_[channel % mean_.size()] / deviation),
        pad_level_ ? static_cast<float>(table_.get(channel * 256 + *pad_level_)) : 0};
  }
  return made;
}

void ImageInput::write(const Image& image, const Tensor& input, int64_t slot) const {
  if (image.channels > channels_) return write(with_channels(image, 1), input, slot);
  const Size size = size_of_input(input);
  const Window whole = place({image.width, image.height}, size);
  const auto [kept, part] = visible_part(whole, size);
  pad(kept, input, slot);
  const auto is_the_image = [&](Size one) {
    return one.width == image.width && one.height == image.height;
  };
  if (is_the_image(whole.size) && is_the_image(kept.size)) {
    copy(image, kept.left, kept.top, input, slot);
  } else if (filter_ == opencv_float) {
    const InputRecipe how = recipe({{image.width, image.height}, size, whole});
    resample_unrounded(image, how.resampling, [&](int y, const float* levels) {
      for (int channel = 0; channel < channels_; ++channel) {
        std::byte* row = address(input, slot, channel, how.kept.top + y, how.kept.left);
        scale_channel(levels + source_channel(image, channel), how.kept.size.width,
                      image.channels == 3,
                      {reinterpret_cast<float*>(row), how.channels.at(channel).scale,
                       how.channels.at(channel).offset});
      }
    });
  } else if (filter_ == opencv_linear || filter_ == opencv_cubic) {
    copy(resize_as_opencv(image, whole.size, part, filter_ == opencv_cubic), kept.left, kept.top,
         input, slot);
  } else {
    copy(resize(image, whole.size, part, filter_), kept.left, kept.top, input, slot);
  }
}

void ImageInput::write_pixels(const Image& image, const Tensor& input, int64_t slot) const {
  const auto [width, height] = size_of_input(input);
  ensure(image.width == width && image.height == height, "a picture of the input's size");
  if (image.channels > channels_) return copy(with_channels(image, 1), 0, 0, input, slot);
  copy(image, 0, 0, input, slot);
}

std::byte* ImageInput::address(const Tensor& input, int64_t slot, int channel, int y, int x) const {
  const auto [width, height] = size_of_input(input);
  const int64_t index = channels_first_ ? ((slot * channels_ + channel) * height + y) * width + x
                                        : ((slot * height + y) * width + x) * channels_ + channel;
  return input.data + index * size_of(input.type);
}

int ImageInput::source_channel(const Image& image, int channel) const {
  return (bgr_ ? channels_ - 1 - channel : channel) % image.channels;
}

void ImageInput::copy(const Image& image, int left, int top, const Tensor& input,
                      int64_t slot) const {
  if (input.type == DataType::float32 && channels_first_ && image.channels == 3 && channels_ == 3) {
    std::array<LevelRow, 3> rows;
    for (int channel = 0; channel < 3; ++channel) {
      const double deviation = std_[channel % std_.size()];
      rows.at(source_channel(image, channel)) = {
          reinterpret_cast<float*>(address(input, slot, channel, top, left)),
          static_cast<float>(pixel_max_ / 255 / deviation),
          static_cast<float>(-mean_[channel % mean_.size()] / deviation)};
    }
    for (int y = 0; y < image.height; ++y) {
      spread_levels(image.row(y), image.width, rows);
      for (LevelRow& row : rows) row.values += input.shape[3];
    }
    return;
  }
  const size_t width = size_of(input.type);
  const auto copy_row =
      std::array{look_up<1>, look_up<2>, look_up<4>, look_up<8>}[std::countr_zero(width)];
  for (int y = 0; y < image.height; ++y) {
    for (int channel = 0; channel < channels_; ++channel) {
      copy_row(image.row(y) + source_channel(image, channel), image.channels, image.width,
               table_.data + width * 256 * channel, address(input, slot, channel, top + y, left),
               channels_first_ ? 1 : channels_);
    }
  }
}

void ImageInput::pad(Window kept, const Tensor& input, int64_t slot) const {
  const Size size = size_of_input(input);
  if (kept.size.width == size.width && kept.size.height == size.height) return;
  // One row of padding, in the input's layout, from which each part is copied.
  const Tensor row = Tensor::allocate(
      "", input.type,
      channels_first_ ? Shape{1, channels_, 1, size.width} : Shape{1, 1, size.width, channels_});
  if (pad_level_) {
    Image plain(size.width, 1, 1);
    std::ranges::fill(plain.pixels, *pad_level_);
    copy(plain, 0, 0, row, 0);
  }
  for (int channel = 0; channel < (channels_first_ ? channels_ : 1); ++channel) {
    const auto fill = [&](int y, int from, int to) {
      std::copy(address(row, 0, channel, 0, from), address(row, 0, channel, 0, to),
                address(input, slot, channel, y, from));
    };
    for (int y = 0; y < size.height; ++y) {
      const bool beside = y >= kept.top && y < kept.top + kept.size.height;
      fill(y, 0, beside ? kept.left : size.width);
      if (beside) fill(y, kept.left + kept.size.width, size.width);
    }
  }
}

std::string ImageInput::describe() const {
  std::string geometry = fmt::format("{}x{}, stretched", size_.width, size_.height);
  const std::string padding = pad_level_ ? fmt::format("level {}", *pad_level_) : "the mean";
  if (takes_centre(mode_)) {
    const char* whole = mode_ == "crop"     ? "the shorter side"
                        : mode_ == "squash" ? "the stretched picture"
                                            : "the longer side";
    geometry =
        fmt::format("{}x{}, centre crop of {} of {}{}", size_.width, size_.height, crop_fraction_,
                    whole, crop_rounds_down_ ? " (offset rounded down)" : "");
  } else if (mode_ == "letterbox" || mode_ == "pad") {
    geometry = fmt::format("{}x{}, fitted {} and padded with {}", size_.width, size_.height,
                           mode_ == "pad" ? "at the top left" : "in the centre", padding);
  } else if (varies_) {
    geometry = fmt::format(
        "{}{}{} (timed at {}x{})",
        mode_ == "native"
            ? "each picture's own size"
            : fmt::format("{} side {}", mode_ == "short_side" ? "shorter" : "nearer", short_side_),
        long_side_ > 0 ? fmt::format(", longer at most {}", long_side_) : "",
        multiple_ > 1 ? fmt::format(", in steps of {}", multiple_) : "", size_.width, size_.height);
  }
  const char* colours = bgr_ ? "BGR" : "RGB";
  return fmt::format("{}, {}; {} from 0 to {}, mean {}, std {}; {}", geometry, filter_,
                     channels_ == 1 ? "grey" : colours, pixel_max_, fmt::join(mean_, " "),
                     fmt::join(std_, " "), channels_first_ ? "NCHW" : "NHWC");
}

}  // namespace headroom
