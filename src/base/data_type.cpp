#include "base/data_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/float16.h"
#include "base/ranges.h"

namespace headroom {
namespace {

template <typename T>
T load_as(const std::byte* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <typename T>
void store_as(std::byte* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

template <typename T>
double load(const std::byte* source) {
  return static_cast<double>(load_as<T>(source));
}

template <typename T>
void store(std::byte* target, double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<double>(Limits::max())) return store_as(target, Limits::max());
    value = std::isnan(value) ? 0 : std::max<double>(std::nearbyint(value), Limits::min());
  }
  store_as(target, static_cast<T>(value));
}

double load_float16(const std::byte* source) { return from_float16(load_as<uint16_t>(source)); }

void store_float16(std::byte* target, double value) {
  store_as(target, to_float16(static_cast<float>(value)));
}

double load_bfloat16(const std::byte* source) {
  return std::bit_cast<float>(uint32_t{load_as<uint16_t>(source)} << 16U);
}

void store_bfloat16(std::byte* target, double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  store_as(target,
           static_cast<uint16_t>(std::isnan(value) ? 0x7fc0U : shift_rounding_to_even(bits, 16)));
}

void store_boolean(std::byte* target, double value) {
  store_as<uint8_t>(target, value != 0 ? 1 : 0);
}

struct Traits {
  DataType type;
  std::string_view name;
  size_t size;
  double (*load)(const std::byte*);
  void (*store)(std::byte*, double);
};

constexpr std::array<Traits, 13> all_traits = {{
    {DataType::float32, "float32", 4, load<float>, store<float>},
    {DataType::float16, "float16", 2, load_float16, store_float16},
    {DataType::bfloat16, "bfloat16", 2, load_bfloat16, store_bfloat16},
    {DataType::float64, "float64", 8, load<double>, store<double>},
    {DataType::uint8, "uint8", 1, load<uint8_t>, store<uint8_t>},
    {DataType::int8, "int8", 1, load<int8_t>, store<int8_t>},
    {DataType::uint16, "uint16", 2, load<uint16_t>, store<uint16_t>},
    {DataType::int16, "int16", 2, load<int16_t>, store<int16_t>},
    {DataType::uint32, "uint32", 4, load<uint32_t>, store<uint32_t>},
    {DataType::int32, "int32", 4, load<int32_t>, store<int32_t>},
    {DataType::uint64, "uint64", 8, load<uint64_t>, store<uint64_t>},
    {DataType::int64, "int64", 8, load<int64_t>, store<int64_t>},
    {DataType::boolean, "bool", 1, load<uint8_t>, store_boolean},
}};

const Traits& traits_of(DataType type) {
  const auto* found = find_in(all_traits, type, &Traits::type);
  ensure(found != nullptr, "a known data type");
  return *found;
}

}  // namespace

std::string_view name_of(DataType type) { return traits_of(type).name; }
size_t size_of(DataType type) { return traits_of(type).size; }
bool is_floating(DataType type) { return name_of(type).find("float") != std::string_view::npos; }

std::optional<DataType> data_type_named(std::string_view name) {
  const auto* found = find_in(all_traits, name, &Traits::name);
  if (found == nullptr) return {};
  return found->type;
}

std::optional<DataType> data_type_numbered(int64_t number) {
  for (const Traits& traits : all_traits) {
    if (static_cast<int64_t>(traits.type) == number) return traits.type;
  }
  return {};
}

double load_element(DataType type, const std::byte* source) { return traits_of(type).load(source); }

void store_element(DataType type, std::byte* target, double value) {
  traits_of(type).store(target, value);
}

}  // namespace headroom
