// Access decides who may see the viewer. A page on another site can make a browser call any
// address, loopback too.
#pragma once

#include <string>
#include <vector>

#include "record/values.h"

namespace headroom::viewer {

struct Access {
  // The viewer listens on this address.
  std::string address;
  Texts other_hosts;
  Text token;

  bool is_loopback() const;
  // Returns whether a request with this Host header is served. A name that someone else's DNS can
  // point here is not.
  bool allows_host(const std::string& host) const;
  bool is_token(std::string_view given) const;
};

// `origin` is empty if the request has no such header.
bool is_own_origin(const std::string& origin, const std::string& host);

std::string machine_name();
std::string random_token();
// Refuses a token that is short, or that a cookie could not carry.
void check_token(const std::string& token);

}  // namespace headroom::viewer
