#include <fmt/format.h>

#include "base/text.h"
#include "record/units.h"
#include "report/page.h"

namespace headroom {
namespace {

constexpr size_t max_listed_entries = 30;

Table table_of_kinds(const std::vector<CacheEntry>& entries) {
  std::map<std::string, std::pair<int64_t, double>> kinds;
  for (const CacheEntry& entry : entries) {
    ++kinds[entry.kind].first;
    kinds[entry.kind].second += entry.size_mb;
  }
  Table table{{"Kind", "Entries", "Size"}, {}};
  for (const auto& [kind, sums] : kinds)
    table.rows.push_back({kind, format_count(sums.first), format_megabytes(sums.second)});
  return table;
}

Table table_of_largest(std::vector<CacheEntry> entries) {
  std::ranges::stable_sort(entries, std::greater(), &CacheEntry::size_mb);
  entries.resize(std::min(entries.size(), max_listed_entries));
  Table table{{"Largest entries", "Holds", "Last used", "Size"}, {}, 3};
  for (const CacheEntry& entry : entries) {
    table.rows.push_back({entry.kind + "/" + entry.name, entry.content.value_or(""),
                          entry.in_use ? "in use" : entry.last_used_at.substr(0, 10),
                          format_megabytes(entry.size_mb)});
  }
  return table;
}

}  // namespace

std::string cache_text(const CacheListing& cache, bool was_pruned) {
  std::string text;
  if (was_pruned) {
    text = cache.removed.empty() ? "Nothing was removed.\n"
                                 : "Removed:\n" + render_text(table_of_kinds(cache.removed)) + '\n';
    if (const auto count = std::ranges::count(cache.entries, true, &CacheEntry::in_use); count > 0)
      text += fmt::format("A running Headroom uses {} of the entries, which stay.\n", count);
  }
  text += fmt::format(
      "{} holds {}, {}.\n", one_line(cache.folder),
      cache.entries.empty() ? "nothing" : format_megabytes(cache.size_mb),
      cache.limit_mb ? "and its limit is " + format_megabytes(cache.limit_mb) : "and has no limit");
  if (was_pruned || cache.entries.empty()) return text;
  return fmt::format("{}\n{}\n{}", text, render_text(table_of_kinds(cache.entries)),
                     render_text(table_of_largest(cache.entries)));
}

}  // namespace headroom
