#include "base/resource/uri.h"

#include <curl/curl.h>

#include <memory>

#include "base/environment.h"
#include "base/secrets.h"
#include "base/text.h"

namespace headroom {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string escape(const std::string& text) {
  return CurlText(curl_easy_escape(nullptr, text.c_str(), 0), curl_free).get();
}

std::string unescape(const std::string& text) {
  return CurlText(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free).get();
}

std::string escape_path(const std::string& path) {
  Texts parts = split(path, '/');
  for (std::string& part : parts) part = escape(part);
  return join(parts, "/");
}

std::string base_url(const char* variable, const char* usual) {
  std::string base = environment(variable).value_or(usual);
  while (base.ends_with('/')) base.pop_back();
  return base;
}

// hf://[datasets/]OWNER/NAME[@REVISION][/PATH]
void read_hub(const std::string& rest, Resource& resource) {
  Texts parts = split(rest, '/');
  std::erase(parts, "");
  const bool is_dataset = !parts.empty() && parts[0] == "datasets";
  if (is_dataset) parts.erase(parts.begin());
  if (parts.empty() || (parts.size() < 2 && !is_dataset) || !stays_inside(join(parts, "/"))) {
    throw InputError("{} should read hf://OWNER/NAME[@REVISION][/FILE]", resource.display);
  }
  const auto file = parts.begin() + std::min<ptrdiff_t>(2, std::ssize(parts));
  const Texts name = split(join({parts.begin(), file}, "/"), '@');
  const std::string repository = escape_path(name[0]);
  const std::string revision = name.size() > 1 ? escape(unescape(name[1])) : "main";
  const std::string endpoint = base_url("HF_ENDPOINT", "https://huggingface.co");
  const std::string files_url = fmt::format("{}/{}{}/resolve/{}/", endpoint,
                                            is_dataset ? "datasets/" : "", repository, revision);

  resource.url = files_url + escape_path(join({file, parts.end()}, "/"));
  resource.is_on_hub = true;
  if (file == parts.end()) {
    resource.listing_url = fmt::format("{}/api/{}/{}/revision/{}", endpoint,
                                       is_dataset ? "datasets" : "models", repository, revision);
  }
}

// gh://OWNER:REPOSITORY/PATH[;branch=BRANCH]
void read_github(const std::string& rest, Resource& resource) {
  constexpr std::string_view option = ";branch=";
  const size_t branch = rest.find(option);
  const std::string file = rest.substr(0, branch);
  const size_t colon = file.find(':');
  const size_t slash = file.find('/');
  if (slash == std::string::npos || colon > slash) {
    throw InputError("{} should read gh://OWNER:REPOSITORY/FILE;branch=BRANCH", resource.display);
  }
  resource.url = fmt::format(
      "{}/{}/{}/{}/{}", base_url("HEADROOM_GITHUB_MIRROR", "https://raw.githubusercontent.com"),
      escape(file.substr(0, colon)), escape(file.substr(colon + 1, slash - colon - 1)),
      branch == std::string::npos ? "HEAD" : escape_path(rest.substr(branch + option.size())),
      escape_path(file.substr(slash + 1)));
}

void read_kenning(const std::string& rest, Resource& resource) {
  if (!rest.starts_with('/') || !stays_inside(rest.substr(1))) {
    throw InputError("{} should read kenning:///PATH, with three slashes", resource.display);
  }
  const std::string mirror = base_url("HEADROOM_KENNING_MIRROR", "https://dl.antmicro.com/kenning");
  const Resource base = parse_resource(mirror.starts_with("kenning:") ? "" : mirror);
  if (base.is_remote()) {
    resource.url = base.url + escape_path(rest);
  } else {
    resource.path = base.path / rest.substr(1);
  }
}

}  // namespace

fs::path expand_home(const std::string& path) {
  const auto home = user_home();
  return home && path.starts_with("~/") ? *home + path.substr(1) : path;
}

std::string Resource::file_name() const {
  if (!is_remote()) return path.filename();
  const std::string without_query = url.substr(0, url.find('?'));
  const std::string name = unescape(without_query.substr(without_query.rfind('/') + 1));
  return stays_inside(name) && !contains(name, "/") && name != "." ? name : "download";
}

Resource Resource::beside(const std::string& relative) const {
  Resource other{.is_on_hub = is_on_hub};
  if (!is_remote()) {
    other.path = path.parent_path() / relative;
    other.display = other.path;
    return other;
  }
  // The query stays: it may be what grants access to the folder.
  const size_t query = std::min(url.find('?'), url.size());
  other.url = url.substr(0, url.rfind('/', query) + 1) + escape_path(relative) + url.substr(query);
  other.display = redact(other.url);
  return other;
}

Resource parse_resource(const std::string& text) {
  constexpr std::string_view checksum_mark = "#sha256=";
  const size_t mark = text.rfind(checksum_mark);
  const std::string location = text.substr(0, mark);
  Resource resource{.display = redact(location)};
  if (mark != std::string::npos) {
    resource.sha256 = lower(text.substr(mark + checksum_mark.size()));
    if (resource.sha256.size() != 64 ||
        resource.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw InputError("the checksum of {} must be 64 hexadecimal digits", resource.display);
    }
  }

  const size_t separator = location.find("://");
  if (separator == std::string::npos) {
    resource.path = expand_home(location);
    return resource;
  }
  const std::string scheme = lower(location.substr(0, separator));
  const std::string rest = location.substr(separator + 3);
  if (scheme == "file") {
    resource.path = unescape(rest.starts_with("localhost/") ? rest.substr(9) : rest);
  } else if (scheme == "http" || scheme == "https") {
    resource.url = scheme + "://" + join(split(rest.substr(0, rest.find('#')), ' '), "%20");
  } else if (scheme == "hf") {
    read_hub(rest, resource);
  } else if (scheme == "gh") {
    read_github(rest, resource);
  } else if (scheme == "kenning") {
    read_kenning(rest, resource);
  } else {
    throw InputError("{} has an unknown scheme; use file://, https://, hf://, gh:// or kenning:///",
                     resource.display);
  }
  return resource;
}

}  // namespace headroom
