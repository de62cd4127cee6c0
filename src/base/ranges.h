// These helpers stand in for what C++23 adds to ranges. A projection may be a pointer to a member.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

namespace headroom {

using std::ranges::all_of, std::ranges::any_of, std::ranges::count_if, std::ranges::none_of;

// Returns the first element that passes, or null.
template <typename Projection = std::identity>
auto* find_where(std::ranges::borrowed_range auto&& range, auto test, Projection of = {}) {
  const auto found = std::ranges::find_if(range, test, of);
  return found != std::ranges::end(range) ? &*found : nullptr;
}

// Returns the first element whose projection equals `value`, or null.
template <typename Projection = std::identity>
auto* find_in(std::ranges::borrowed_range auto&& range, const auto& value, Projection of = {}) {
  const auto found = std::ranges::find(range, value, of);
  return found != std::ranges::end(range) ? &*found : nullptr;
}

// Returns the position of that element, or the size of the range if there is none.
template <typename Projection = std::identity>
ptrdiff_t index_in(const auto& range, const auto& value, Projection of = {}) {
  return std::ranges::find(range, value, of) - std::ranges::begin(range);
}

template <std::ranges::range Range, typename Projection = std::identity>
  requires(!std::convertible_to<Range, std::string_view>)
bool contains(const Range& range, const auto& value, Projection of = {}) {
  return std::ranges::find(range, value, of) != std::ranges::end(range);
}

// Returns the value that a map has for `key`, or null.
auto* find_value(auto& map, const auto& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

// Adds `more` at the end. The elements of a temporary are moved.
template <std::ranges::range Range>
void append(auto& items, Range&& more) {
  if constexpr (std::ranges::borrowed_range<Range>)
    items.insert(items.end(), std::ranges::begin(more), std::ranges::end(more));
  else
    std::ranges::move(more, std::back_inserter(items));
}

// Returns the projections of all elements, in order.
auto collect(std::ranges::range auto&& range, auto of) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(of, *std::ranges::begin(range)))>> items;
  if constexpr (requires { std::size(range); }) items.reserve(std::size(range));
  for (auto&& item : range) items.push_back(std::invoke(of, item));
  return items;
}

// Returns copies of the elements that pass.
auto filtered(const std::ranges::range auto& range, auto test) {
  std::vector<std::ranges::range_value_t<decltype(range)>> items;
  std::ranges::copy_if(range, std::back_inserter(items), test);
  return items;
}

template <typename Sum = double, typename Projection = std::identity>
Sum sum_of(const auto& range, Projection of = {}) {
  Sum sum = 0;
  for (const auto& item : range) sum += static_cast<Sum>(std::invoke(of, item));
  return sum;
}

}  // namespace headroom
