#include "flow/ros/names.h"

#include "base/error.h"
#include "base/text.h"

namespace headroom::ros {
namespace {

// What DDS allows, less the longest prefix and suffix that ROS adds.
constexpr size_t max_name_length = 245;

bool is_token(const std::string& token) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0])) == 0 &&
         all_of(token, is_allowed);
}

[[noreturn]] void refuse_name(const std::string& name) {
  throw InputError(
      "'{}' is not a ROS name, whose parts have letters, digits and '_', and start with no digit",
      name);
}

std::string expand(const Names& names, const std::string& name) {
  std::string space = names.space.starts_with('/') ? names.space : "/" + names.space;
  if (!space.ends_with('/')) space += '/';
  std::string whole = name.starts_with('/')    ? name
                      : name.starts_with("~/") ? space + names.node + name.substr(1)
                                               : space + name;
  if (whole.size() > max_name_length || whole.ends_with('/') ||
      !all_of(split(whole.substr(1), '/'), is_token))
    refuse_name(whole);
  return whole;
}

}  // namespace

void Names::check() const {
  if (!is_token(node)) refuse_name(node);
  resolve(node);
  for (const auto& [from, to] : remaps) expand(*this, to);
}

std::string Names::resolve(const std::string& name) const {
  std::string whole = expand(*this, name);
  for (const auto& [from, to] : remaps) {
    if (expand(*this, from) == whole) return expand(*this, to);
  }
  return whole;
}

HEADROOM_JSON_FIELDS(Names, node, space, remaps)

std::string dds_type(const std::string& type) {
  const Texts parts = split(type, '/');
  return fmt::format("{}::{}::dds_::{}_", parts.at(0), parts.at(1), parts.at(2));
}

}  // namespace headroom::ros
