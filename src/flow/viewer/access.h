// Who may see the viewer. A page on another site can make a browser call any address, loopback too.
#pragma once

#include <string>
#include <vector>

#include "record/values.h"

namespace headroom::viewer {

struct Access {
  // Where it listens.
  std::string address;
  std::vector<std::string> other_hosts;
  Text token;

  bool is_loopback() const;
  // Of the Host header. A name that someone else's DNS can point here is refused.
  bool allows_host(const std::string& host) const;
  bool is_token(std::string_view given) const;
};

// `origin` is empty if the request has no such header.
bool is_own_origin(const std::string& origin, const std::string& host);

std::string machine_name();
std::string random_token();
// Refuses one that is short, or that a cookie could not carry.
void check_token(const std::string& token);

}  // namespace headroom::viewer
