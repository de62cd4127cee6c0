#include "record/activities.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>

namespace headroom {

void consolidate(std::vector<Activity>& activities) {
  std::map<std::string, size_t> places;
  std::vector<Activity> joined;
  for (Activity& activity : activities) {
    const auto [place, is_new] = places.emplace(activity.name, joined.size());
    if (is_new) {
      joined.push_back(std::move(activity));
      continue;
    }
    Activity& all = joined[place->second];
    all.calls += activity.calls;
    all.total_ms += activity.total_ms;
    all.min_ms = std::min(all.min_ms, activity.min_ms);
    all.max_ms = std::max(all.max_ms, activity.max_ms);
    all.median_ms.reset();
  }
  std::ranges::stable_sort(joined, std::greater(), &Activity::total_ms);
  activities = std::move(joined);
}

double total_ms(const std::vector<Activity>& activities) {
  return sum_of(activities, &Activity::total_ms);
}

double total_ms(const std::vector<Layer>& layers) {
  double total = 0;
  for (const Layer& layer : layers) total += layer.typical_ms().value_or(0);
  return total;
}

void fill_in_layers(std::vector<Layer>& layers, const std::vector<Layer>& more) {
  if (layers.empty()) {
    layers = more;
    return;
  }
  std::map<std::string_view, const Layer*> by_name;
  for (const Layer& layer : more) by_name[layer.name] = &layer;
  for (Layer& layer : layers) {
    const auto other = by_name.find(layer.name);
    if (other == by_name.end()) continue;
    for (const auto field : {&Layer::type, &Layer::device, &Layer::precision, &Layer::kernel}) {
      if (!(layer.*field)) layer.*field = other->second->*field;
    }
  }
}

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

}  // namespace headroom
