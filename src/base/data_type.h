#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace headroom {

// The types are numbered as in ONNX, and as in the plug-in interface.
enum class DataType : int32_t {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

// Names are NumPy's.
std::string_view name_of(DataType type);
std::optional<DataType> data_type_named(std::string_view name);
std::optional<DataType> data_type_numbered(int64_t number);
size_t size_of(DataType type);
bool is_floating(DataType type);

double load_element(DataType type, const std::byte* source);
// Rounds to the nearest value, and clamps to an integer type's range.
void store_element(DataType type, std::byte* target, double value);

}  // namespace headroom
