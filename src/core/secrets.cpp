#include "core/secrets.h"

#include <algorithm>
#include <array>

#include "core/environment.h"
#include "core/text.h"

namespace headroom {
namespace {

constexpr std::string_view mask = "***";
constexpr auto npos = std::string::npos;
constexpr std::array<std::string_view, 5> secret_words = {"token", "password", "secret", "api_key",
                                                          "access_key"};

size_t find_or_end(const std::string& text, const char* characters, size_t from) {
  return std::min(text.find_first_of(characters, from), text.size());
}

void mask_urls(std::string& text) {
  for (size_t at = text.find("://"); at != npos; at = text.find("://", at)) {
    // These schemes use '@' and ':' for revisions and owners, and carry no credentials.
    const std::string_view before(text.data(), at);
    const bool has_credentials = !before.ends_with("hf") && !before.ends_with("file");
    at += 3;
    if (!has_credentials) continue;
    // A password typed without escapes may hold '/', '?' or '#': then it ends at the last '@'.
    const size_t host_end = find_or_end(text, "/ \n", at);
    const size_t colon = text.find(':', at);
    const bool loose_password =
        colon < host_end && !parse_integer(text.substr(colon + 1, host_end - colon - 1)) &&
        text.find('@', at) > host_end && !text.substr(0, at).ends_with("gh://");
    const size_t sign = text.rfind('@', loose_password ? find_or_end(text, " \n", at) : host_end);
    if (sign != npos && sign >= at) text.replace(at, sign - at, mask);

    const size_t end = find_or_end(text, "# \n'\"", at);
    if (const size_t query = text.find('?', at); query < end) {
      text.replace(query + 1, end - query - 1, mask);
    }
  }
}

void mask_assignments(std::string& text) {
  for (const std::string_view word : secret_words) {
    const std::string key = std::string(word) + "=";
    for (size_t at = lower(text).find(key); at != npos; at = lower(text).find(key, at)) {
      at += key.size();
      text.replace(at, find_or_end(text, " \n,;&'\"", at) - at, mask);
    }
  }
}

bool names_secret(const std::string& key) {
  return std::ranges::any_of(secret_words, [&](auto word) { return lower(key).ends_with(word); });
}

}  // namespace

std::string redact(std::string_view text) {
  std::string result(text);
  mask_urls(result);
  mask_assignments(result);
  if (const auto token = environment("HF_TOKEN"); token && token->size() > mask.size()) {
    for (size_t at = result.find(*token); at != npos; at = result.find(*token, at + mask.size())) {
      result.replace(at, token->size(), mask);
    }
  }
  return result;
}

Json redact_json(const Json& value) {
  if (value.is_string()) return redact(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  Json result = value;
  for (const auto& item : result.items()) {
    const bool secret = item.value().is_string() && names_secret(item.key());
    item.value() = secret ? Json(mask) : redact_json(item.value());
  }
  return result;
}

}  // namespace headroom
