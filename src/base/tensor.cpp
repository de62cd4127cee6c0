#include "base/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace headroom {
namespace {

constexpr int64_t max_elements = int64_t{1} << 36;
constexpr size_t max_rank = 32;

// The compiler makes one move of each element, since it knows their size.
template <size_t Width>
void gather_row(const std::byte* source, int64_t stride, int64_t count, std::byte* target) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(target + i * Width, source + i * stride * int64_t{Width}, Width);
}

void copy_row(DataType from, const std::byte* source, int64_t stride, int64_t count, DataType to,
              std::byte* target) {
  const auto width = static_cast<int64_t>(size_of(from));
  if (from == to) {
    const auto gather = width == 1   ? gather_row<1>
                        : width == 2 ? gather_row<2>
                        : width == 4 ? gather_row<4>
                                     : gather_row<8>;
    return gather(source, stride, count, target);
  }
  const size_t target_width = size_of(to);
  for (int64_t i = 0; i < count; ++i)
    store_element(to, target + i * target_width, load_element(from, source + i * stride * width));
}

}  // namespace

Device parse_device(std::string_view text) {
  const std::string name = lower(trim(text));
  if (name == "cpu") return {};
  if (name == "cuda") return {Device::Kind::cuda, 0};
  if (name.starts_with("cuda:")) {
    if (const auto index = parse_integer(name.substr(5)); index && *index >= 0 && *index < 1024) {
      return {Device::Kind::cuda, static_cast<int>(*index)};
    }
  }
  throw InputError("the device must be cpu, cuda or cuda:N, not '{}'", text);
}

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu";
}

Shape parse_shape(std::string_view text) {
  std::string spaced = lower(text);
  std::ranges::replace_if(spaced, [](char c) { return contains("x,[]()", {&c, 1}); }, ' ');
  Shape shape;
  for (const std::string& word : words(spaced)) shape.push_back(parse_integer(word).value_or(0));
  if (shape.empty() || std::ranges::min(shape) < 1) {
    throw InputError("'{}' is not a shape; write positive sizes, as in 1x3x224x224", text);
  }
  element_count(shape);
  return shape;
}

std::string to_string(const Shape& shape) {
  Texts sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return shape.empty() ? "scalar" : join(sizes, "x");
}

int64_t element_count(const Shape& shape) {
  if (shape.size() > max_rank) throw InputError("a tensor has at most {} axes", max_rank);
  int64_t count = 1;
  for (const int64_t size : shape) {
    // An empty axis must not hide the others, whose strides would still overflow.
    if (size < 0 || __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) ||
        count > max_elements) {
      throw InputError("the shape {} is past the limit of 2^36 elements", to_string(shape));
    }
  }
  return contains(shape, 0) ? 0 : count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::optional<Shape> likely_shape(const TensorSpec& spec) {
  if (!spec.shape || !spec.example_shape || spec.shape->size() != spec.example_shape->size())
    return spec.shape ? spec.shape : spec.example_shape;
  Shape shape = *spec.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = spec.example_shape->at(axis);
  }
  return shape;
}

Tensor Tensor::allocate(std::string name, DataType type, Shape shape) {
  auto storage = std::make_shared<std::vector<std::byte>>(element_count(shape) * size_of(type));
  Shape strides = contiguous_strides(shape);
  return {std::move(name), type,   std::move(shape), std::move(strides), {},
          storage->data(), storage};
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

Tensor Tensor::copy_as(DataType new_type) const {
  ensure(!device.is_cuda(), "a tensor in host memory");
  Tensor copy = allocate(name, new_type, shape);
  if (new_type == type && is_contiguous()) {
    std::copy_n(data, byte_size(), copy.data);
    return copy;
  }
  const int64_t length = shape.empty() ? 1 : shape.back();
  for (int64_t index = 0, count = size(); index < count; index += length) {
    int64_t offset = 0;
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
      offset += index / copy.strides[axis] % shape[axis] * strides[axis];
    copy_row(type, data + offset * static_cast<int64_t>(size_of(type)),
             shape.empty() ? 1 : strides.back(), length, new_type,
             copy.data + index * size_of(new_type));
  }
  return copy;
}

}  // namespace headroom
