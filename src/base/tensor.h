#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/data_type.h"
#include "base/text.h"

namespace headroom {

struct Device {
  enum class Kind { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;  // The index is CUDA's, after CUDA_VISIBLE_DEVICES.

  bool is_cuda() const { return kind == Kind::cuda; }
  bool operator==(const Device&) const = default;
};

// Reads "cpu", "cuda" or "cuda:N".
Device parse_device(std::string_view text);
std::string to_string(Device device);

using Shape = std::vector<int64_t>;
inline constexpr int64_t dynamic_axis = -1;

// Reads "1x3x224x224" or "1,3,224,224".
Shape parse_shape(std::string_view text);
std::string to_string(const Shape& shape);
// Refuses shapes past what any device could hold, which would overflow further on.
int64_t element_count(const Shape& shape);
Shape contiguous_strides(const Shape& shape);

// This is what a graph declares of an input or output.
struct TensorSpec {
  std::string name;
  DataType type = DataType::float32;
  std::optional<Shape> shape = {};  // This is empty if not even the rank is known.
  Texts axis_names = {};            // A fixed axis has the name "".
  // The model is known to take this shape, though it may take others.
  std::optional<Shape> example_shape = {};
};

// A tensor is a view of elements on some device. Copies share the elements.
struct Tensor {
  std::string name;
  DataType type = DataType::float32;
  Shape shape;
  Shape strides;  // Strides count elements.
  Device device;
  std::byte* data = nullptr;
  std::shared_ptr<void> owner;  // This keeps `data` alive.

  // Returns a zero-filled, contiguous tensor in host memory.
  static Tensor allocate(std::string name, DataType type, Shape shape);

  int64_t size() const { return element_count(shape); }
  size_t byte_size() const { return size() * size_of(type); }
  bool is_contiguous() const;

  // These need a contiguous tensor in host memory.
  double get(int64_t index) const { return load_element(type, data + index * size_of(type)); }
  void set(int64_t index, double value) const {
    store_element(type, data + index * size_of(type), value);
  }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(data), byte_size()}; }

  // Returns a contiguous copy of a host tensor with any strides.
  Tensor copy_as(DataType new_type) const;
};

// Returns the declared shape, with open axes as in the example. An engine has both.
std::optional<Shape> likely_shape(const TensorSpec& spec);

}  // namespace headroom
