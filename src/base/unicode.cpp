#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace headroom {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

std::string folded(std::string_view name) {
  if (all_of(name, [](unsigned char byte) { return byte < 0x80; })) return lower(name);
  utf8proc_uint8_t* mapped = nullptr;
  const auto options =
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  const auto size = utf8proc_map(bytes_of(name), std::ssize(name), &mapped,
                                 static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
  return size < 0 ? lower(name) : std::string(mapped, mapped + size);
}

std::string_view trim_spaces(std::string_view text) {
  size_t first = text.size();
  size_t end = text.size();
  for (size_t at = 0; at < text.size();) {
    utf8proc_int32_t letter = 0;
    const auto size = utf8proc_iterate(bytes_of(text) + at, std::ssize(text) - at, &letter);
    const size_t next = at + std::max<ptrdiff_t>(size, 1);
    if (utf8proc_category(letter) != UTF8PROC_CATEGORY_ZS && !trim(text.substr(at, 1)).empty()) {
      first = std::min(first, at);
      end = next;
    }
    at = next;
  }
  return text.substr(first, end - first);
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(bytes_of(text), std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

}  // namespace headroom
