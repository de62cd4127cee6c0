#include "base/resource/digest.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/interrupt.h"

namespace headroom {
namespace {

std::string finish_with_file(Hash hash, const fs::path& path) {
  std::ifstream file = open_stream(path);
  std::array<char, 65536> buffer;
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    hash.add({buffer.data(), static_cast<size_t>(file.gcount())});
    throw_if_interrupted();
  }
  if (file.bad()) throw file_error("read", path, EIO);
  return hash.finish();
}

}  // namespace

Hash::Hash(Kind kind) : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* method = kind == Kind::sha1 ? EVP_sha1() : EVP_sha256();
  ensure(EVP_DigestInit_ex(state_.get(), method, nullptr) == 1, "OpenSSL to have SHA");
}

void Hash::add(std::string_view bytes) {
  EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
}

std::string Hash::finish() {
  std::array<unsigned char, 32> digest{};
  unsigned size = 0;
  EVP_DigestFinal_ex(state_.get(), digest.data(), &size);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

std::string sha256(std::string_view bytes) {
  Hash hash;
  hash.add(bytes);
  return hash.finish();
}

std::string sha256_of_file(const fs::path& path) { return finish_with_file(Hash(), path); }

std::string sha1_of_file(const fs::path& path, std::string_view prefix) {
  Hash hash(Hash::Kind::sha1);
  hash.add(prefix);
  return finish_with_file(std::move(hash), path);
}

std::string short_hash(std::string_view bytes) { return sha256(bytes).substr(0, 24); }

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  // OpenSSL gives a zero for each sign of padding.
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  bytes.resize(std::max(size - padding, 0));
  return bytes;
}

}  // namespace headroom
