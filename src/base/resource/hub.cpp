#include "base/resource/hub.h"

#include <curl/curl.h>

#include "base/environment.h"
#include "base/resource/digest.h"
#include "base/resource/uri.h"
#include "base/text.h"

namespace headroom {
namespace {

std::optional<fs::path> token_file() {
  if (const auto file = environment("HF_TOKEN_PATH")) return expand_home(*file);
  if (const auto folder = environment("HF_HOME")) return expand_home(*folder) / "token";
  const auto own_cache = user_folder("XDG_CACHE_HOME", ".cache");
  if (!own_cache) return {};
  return own_cache->parent_path() / "huggingface/token";
}

bool is_private_channel(const std::string& url) {
  if (url.starts_with("https://")) return true;
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  if (curl_url_get(parsed.get(), CURLUPART_HOST, &text, 0) != CURLUE_OK) return false;
  const std::string host = std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
  return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

}  // namespace

std::optional<std::string> hub_token(const std::string& url) {
  std::string token(trim(environment("HF_TOKEN").value_or("")));
  const std::string refusal = lower(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN").value_or(""));
  const bool is_refused =
      refusal == "1" || refusal == "on" || refusal == "yes" || refusal == "true";
  const auto file = token_file();
  if (std::error_code unreadable; token.empty() && !is_refused && file &&
                                  fs::is_regular_file(*file, unreadable) && is_private_channel(url))
    token = trim(without_bom(read_file(*file, mebibyte)));
  return token.empty() ? std::nullopt : std::optional(token);
}

std::optional<bool> matches_hub_checksum(const fs::path& file, std::string_view entity_tag) {
  std::string digest = lower(entity_tag.starts_with("W/") ? entity_tag.substr(2) : entity_tag);
  std::erase(digest, '"');
  if (digest.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  if (digest.size() == 64) return sha256_of_file(file) == digest;
  if (digest.size() != 40) return {};
  // Git hashes a header before the content. Mirrors such as Artifactory hash the content alone.
  return sha1_of_file(file, fmt::format("blob {}", fs::file_size(file)) + '\0') == digest ||
         sha1_of_file(file, "") == digest;
}

}  // namespace headroom
