#include "flow/viewer/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/error.h"
#include "base/resource/digest.h"
#include "base/text.h"

namespace headroom::viewer {
namespace {

bool is_address(const std::string& text) {
  in6_addr parsed{};
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

bool names_loopback(const std::string& name) {
  return name == "localhost" || name == "::1" || (name.starts_with("127.") && is_address(name));
}

std::string without_port(const std::string& host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  return host.substr(0, host.find(':'));
}

}  // namespace

bool Access::is_loopback() const { return names_loopback(lower(address)); }

bool Access::allows_host(const std::string& host) const {
  const std::string name = lower(without_port(host));
  if (names_loopback(name) || contains(other_hosts, name, lower)) return true;
  const std::string own = lower(machine_name());
  return !is_loopback() &&
         (is_address(name) || name == lower(address) || name == own || name == own + ".local");
}

// The time that it takes tells nothing of the token.
bool Access::is_token(std::string_view given) const {
  const std::string ours = sha256(token.value());
  return CRYPTO_memcmp(ours.data(), sha256(given).data(), ours.size()) == 0;
}

bool is_own_origin(const std::string& origin, const std::string& host) {
  return origin.empty() || lower(origin) == "http://" + lower(host) ||
         lower(origin) == "https://" + lower(host);
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string random_token() {
  std::string bytes(32, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) throw MachineError("cannot make a token");
  return sha256(bytes).substr(0, 32);
}

void check_token(const std::string& token) {
  constexpr size_t shortest = 8;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_.~+/=").find(static_cast<char>(c)) != std::string::npos;
  };
  if (token.size() < shortest || !all_of(token, is_plain))
    throw InputError("a token has {} or more of letters, digits and -_.~+/=", shortest);
}

}  // namespace headroom::viewer
