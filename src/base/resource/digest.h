#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

struct evp_md_ctx_st;

namespace headroom {

// This computes the digest of bytes that come in pieces.
class Hash {
 public:
  enum class Kind { sha256, sha1 };

  Hash() : Hash(Kind::sha256) {}
  explicit Hash(Kind kind);
  void add(std::string_view bytes);
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

// These return the digest in lower-case hexadecimal.
std::string sha256(std::string_view bytes);
std::string sha256_of_file(const fs::path& path);
// Hashes `prefix` and then the file. SHA-1 is only for checking what others have named by it.
std::string sha1_of_file(const fs::path& path, std::string_view prefix);
// Returns enough of the SHA-256 to name an entry of the cache.
std::string short_hash(std::string_view bytes);

std::string base64(std::string_view bytes);
// Returns no bytes for a text that is not in Base64.
std::string from_base64(std::string_view text);

}  // namespace headroom
