#include "base/resource/download.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "base/clock.h"
#include "base/environment.h"
#include "base/interrupt.h"
#include "base/resource/digest.h"
#include "base/resource/hub.h"
#include "base/secrets.h"
#include "base/text.h"

namespace headroom {
namespace {

constexpr long partial_content = 206;
constexpr long range_not_satisfiable = 416;
constexpr int max_attempts = 20;
constexpr int max_refusals = 5;
// The hub counts requests in windows of five minutes.
constexpr double longest_wait_s = 310;

// One GET request, with its redirects.
class Request {
 public:
  std::function<void(std::string_view)> on_body;
  std::function<void(int64_t received, int64_t total)> on_progress;

  explicit Request(const Resource& resource) : resource_(resource) {
    set(CURLOPT_URL, resource.url.c_str());
    set(CURLOPT_USERAGENT, "headroom/" HEADROOM_VERSION);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 120L);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    const bool is_plain = resource.url.starts_with("http:");
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    set(CURLOPT_REDIR_PROTOCOLS_STR, is_plain ? "http,https" : "https");
#else  // JetPack 6
    set(CURLOPT_REDIR_PROTOCOLS, long{CURLPROTO_HTTPS} | (is_plain ? CURLPROTO_HTTP : 0));
#endif
    // libcurl withholds this header when a redirect changes the host, port or scheme.
    if (const auto token = resource.is_on_hub ? hub_token(resource.url) : std::nullopt) {
      add_header("Authorization: Bearer " + *token);
      has_token_ = true;
    }
    if (const auto bundle = certificate_file()) set(CURLOPT_CAINFO, bundle->c_str());
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_WRITEFUNCTION, receive_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_HEADERFUNCTION, receive_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, report_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  void add_header(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), one_line(line).c_str()));
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  // A server that is busy or briefly down is asked again, as late as it says.
  CURLcode perform(Progress& progress) {
    for (int refusals = 0;; ++refusals) {
      const CURLcode result = curl_easy_perform(curl_.get());
      if (failure_) std::rethrow_exception(failure_);
      if (result != CURLE_HTTP_RETURNED_ERROR || !may_pass() || refusals == max_refusals ||
          asked_wait_s_ > longest_wait_s)
        return result;
      const double wait_s = asked_wait_s_.value_or(0.5 * (1 << refusals));
      for (const int64_t start_ns = now_ns(); now_ns() - start_ns < to_ns(wait_s);) {
        progress.update(fmt::format("The server answers {} for {}; asking again after {:.0f} s",
                                    status(), resource_.file_name(), wait_s),
                        to_seconds(now_ns() - start_ns) / wait_s);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        throw_if_interrupted();
      }
    }
  }

  long status() const {
    long code = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  // What identifies this version of the content, for If-Range.
  const std::string& validator() const { return etag_.empty() ? modified_ : etag_; }
  int64_t range_start() const { return range_start_; }

  // The storage that the hub redirects to has tags of its own, which are no checksums.
  std::string hub_checksum() const {
    long redirects = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_COUNT, &redirects);
    if (!resource_.is_on_hub) return "";
    return linked_etag_.empty() && redirects == 0 ? etag_ : linked_etag_;
  }

  [[noreturn]] void fail(CURLcode result) const {
    const long code = status();
    if (result == CURLE_HTTP_RETURNED_ERROR && may_pass()) {
      throw MachineError(
          "cannot download {}: the server answers {}; try again {}", resource_.display, code,
          asked_wait_s_ > 1.0 ? fmt::format("in {:.0f} s", *asked_wait_s_) : "later");
    }
    if (result == CURLE_HTTP_RETURNED_ERROR && code < 500) {
      const char* advice =
          has_token_
              ? "; check the name, and that your token is valid and has access to it"
              : "; check the name. If it is private or gated, run `hf auth login` or set HF_TOKEN";
      throw InputError("cannot download {}: the server answers {}{}", resource_.display, code,
                       code != 404 && resource_.is_on_hub ? advice : "");
    }
    throw Error(
        result == CURLE_URL_MALFORMAT ? ExitCode::bad_input : ExitCode::machine_cannot,
        fmt::format("cannot download {}: {}", resource_.display,
                    detail_[0] != '\0' ? redact(detail_.data()) : curl_easy_strerror(result)));
  }

 private:
  bool may_pass() const {
    const long code = status();
    return code == 408 || code == 429 || (code >= 500 && code != 501 && code != 505);
  }

  // Retry-After holds seconds or a date. The hub's RateLimit header reads "api";r=0;t=55.
  void read_wait(const std::string& name, const std::string& value) {
    if (name == "retry-after") {
      const std::time_t date = curl_getdate(value.c_str(), nullptr);
      asked_wait_s_ = parse_number(value);
      if (!asked_wait_s_ && date > 0) asked_wait_s_ = std::difftime(date, std::time(nullptr));
    } else if (name == "ratelimit" && status() == 429 && !asked_wait_s_ && contains(value, ";t=")) {
      asked_wait_s_ = parse_number(split(value.substr(value.find(";t=") + 3), ';')[0]);
    }
    if (asked_wait_s_) asked_wait_s_ = std::max(*asked_wait_s_, 0.0);
  }

  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  // Exceptions must not cross libcurl's C frames.
  template <typename Work>
  bool attempt(const Work& work) {
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  static size_t receive_body(char* data, size_t /*one*/, size_t size, Request* self) {
    return self->attempt([&] { self->on_body({data, size}); }) ? size : 0;
  }

  static size_t receive_header(char* data, size_t /*one*/, size_t size, Request* self) {
    const std::string_view line(data, size);
    const size_t colon = line.find(':');
    const std::string name = lower(line.substr(0, colon));
    const std::string value(trim(line.substr(colon + 1)));
    if (name.starts_with("http/")) {
      self->etag_ = self->modified_ = "";
      self->asked_wait_s_.reset();
    }
    self->read_wait(name, value);
    if (name == "x-linked-etag") self->linked_etag_ = value;
    if (name == "etag" && !value.starts_with("W/")) self->etag_ = value;
    if (name == "last-modified") self->modified_ = value;
    if (name == "content-range" && value.starts_with("bytes ")) {
      self->range_start_ = parse_integer(split(value.substr(6), '-')[0]).value_or(-1);
    }
    return size;
  }

  static int report_progress(Request* self, curl_off_t total, curl_off_t received,
                             curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    const bool go_on = self->attempt([&] {
      throw_if_interrupted();
      if (self->on_progress) self->on_progress(received, total);
    });
    return go_on ? 0 : 1;
  }

  const Resource& resource_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::exception_ptr failure_;
  std::string etag_;
  std::string linked_etag_;
  std::string modified_;
  int64_t range_start_ = -1;
  std::optional<double> asked_wait_s_;
  bool has_token_ = false;
};

// Completes `part`, and returns the checksum that the hub gave for it, or "".
std::string transfer(const Resource& resource, const fs::path& part, Progress& progress) {
  const fs::path validator_file = part.string() + "-validator";
  const FileDescriptor file = open_file(part, O_WRONLY | O_CREAT | O_APPEND);
  for (int attempt = 1;; ++attempt) {
    const std::string validator =
        fs::exists(validator_file) ? read_file(validator_file, mebibyte) : "";
    // Joining two versions of a file would go unnoticed without a validator or a checksum.
    if (validator.empty() && resource.sha256.empty()) fs::resize_file(part, 0);
    const auto had = static_cast<int64_t>(fs::file_size(part));
    int64_t offset = had;

    Request request(resource);
    if (had > 0) request.add_header(fmt::format("Range: bytes={}-", had));
    if (had > 0 && !validator.empty()) request.add_header("If-Range: " + validator);
    bool started = false;
    const auto start = [&] {
      if (std::exchange(started, true)) return;
      if (request.status() != partial_content) {
        fs::resize_file(part, offset = 0);
        write_atomically(validator_file, request.validator());
      } else if (request.range_start() != had ||
                 (!validator.empty() && request.validator() != validator)) {
        fs::resize_file(part, 0);
        throw MachineError("cannot download {}: it changed on the server; try again",
                           resource.display);
      }
    };
    request.on_body = [&](std::string_view bytes) {
      start();
      write_all(file.get(), part, bytes);
    };
    request.on_progress = [&](int64_t received, int64_t total) {
      const auto done = static_cast<double>(offset + received);
      progress.update(
          fmt::format("Downloading {} ({:.1f} MB)", resource.file_name(), done / 1e6),
          total > 0 ? std::optional(done / static_cast<double>(offset + total)) : std::nullopt);
    };

    const CURLcode result = request.perform(progress);
    if (result == CURLE_OK) {
      start();
      if (fsync(file.get()) != 0) throw file_error("write", part, errno);
      fs::remove(validator_file);
      return request.hub_checksum();
    }
    const bool stale = had > 0 && request.status() == range_not_satisfiable;
    if (stale) fs::resize_file(part, 0);
    const bool advanced = std::cmp_greater(fs::file_size(part), had);
    if (!(stale || advanced) || attempt == max_attempts) request.fail(result);
  }
}

// Servers and proxies send these with the status 200, in place of the file that was asked for.
std::optional<std::string> placeholder_in(const fs::path& part, const std::string& name) {
  std::string start(256, '\0');
  open_stream(part).read(start.data(), std::ssize(start));
  start = lower(trim(without_bom(start)));
  const fs::path extension = fs::path(lower(name)).extension();
  if (extension != ".html" && extension != ".htm" && extension != ".md" &&
      (start.starts_with("<!doctype html") || start.starts_with("<html") ||
       start.starts_with("<head>")))
    return "a web page, such as one to log in on";
  if (start.starts_with("version https://git-lfs.")) return "a Git LFS pointer";
  return {};
}

std::optional<Error> fault_of(const Resource& resource, const fs::path& part,
                              const std::string& hub_checksum) {
  if (!resource.sha256.empty()) return checksum_fault(resource, part);
  const std::optional<bool> matches = matches_hub_checksum(part, hub_checksum);
  if (matches == true) return {};
  if (const auto what = placeholder_in(part, resource.file_name()))
    return InputError("cannot download {}: the server sends {}, and not the file", resource.display,
                      *what);
  if (!matches) return {};
  return MachineError("cannot download {}: what arrives does not have the hub's checksum, {}",
                      resource.display, hub_checksum);
}

}  // namespace

// A libcurl that has moved, as in a package, looks for certificates where it was built.
std::optional<std::string> certificate_file() {
  if (auto chosen = environment("SSL_CERT_FILE")) return chosen;
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (fs::exists(file)) return file;
  }
  return {};
}

std::optional<Error> checksum_fault(const Resource& resource, const fs::path& file) {
  if (resource.sha256.empty()) return {};
  const std::string found = sha256_of_file(file);
  if (found == resource.sha256) return {};
  return InputError("{} has the SHA-256 {}, not the {} that was asked for", resource.display, found,
                    resource.sha256);
}

void download(const Resource& resource, const fs::path& part, Progress& progress) {
  const bool resumes = fs::exists(part) && fs::file_size(part) > 0;
  for (bool is_first = true;; is_first = false) {
    const auto fault = fault_of(resource, part, transfer(resource, part, progress));
    if (!fault) return;
    fs::remove(part);
    // The part that was already here may be what is wrong, and damage on the way rarely repeats.
    if (!is_first || (!resumes && fault->code() != ExitCode::machine_cannot)) throw Error(*fault);
  }
}

std::string download_range(const Resource& resource, int64_t offset, size_t count) {
  struct Enough {};
  std::string bytes;
  int64_t received = 0;
  Request request(resource);
  request.add_header(fmt::format("Range: bytes={}-{}", offset, offset + count - 1));
  request.on_body = [&](std::string_view piece) {
    // A server may send the whole file instead.
    const int64_t start = request.status() == partial_content ? request.range_start() : 0;
    if (start < 0 || start > offset)
      throw MachineError("cannot download {}: the server sends another part", resource.display);
    const int64_t unwanted = std::clamp<int64_t>(offset - start - received, 0, std::ssize(piece));
    received += std::ssize(piece);
    bytes += piece.substr(unwanted, count - bytes.size());
    if (bytes.size() == count) throw Enough();
  };
  try {
    Progress silent;
    const CURLcode result = request.perform(silent);
    if (result != CURLE_OK && request.status() != range_not_satisfiable) request.fail(result);
  } catch (const Enough&) {
    return bytes;
  }
  return bytes;
}

std::string download_text(const Resource& resource, Progress& progress) {
  std::string text;
  Request request(resource);
  request.on_body = [&](std::string_view bytes) {
    text += bytes;
    if (text.size() > 64 * mebibyte)
      throw InputError("{} answers with over 64 MiB", resource.display);
  };
  if (const CURLcode result = request.perform(progress); result != CURLE_OK) request.fail(result);
  return text;
}

}  // namespace headroom
