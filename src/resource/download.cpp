#include "resource/download.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <exception>
#include <functional>
#include <memory>

#include "core/environment.h"
#include "core/interrupt.h"
#include "core/secrets.h"
#include "core/text.h"

namespace headroom {
namespace {

constexpr long partial_content = 206;
constexpr long range_not_satisfiable = 416;
constexpr int max_attempts = 20;

// One GET request, with its redirects.
// A libcurl that has moved, as in a package, looks for certificates where it was built.
std::optional<std::string> certificate_file() {
  if (auto chosen = environment("SSL_CERT_FILE")) return chosen;
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (fs::exists(file)) return file;
  }
  return {};
}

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
    if (!resource.bearer_token.empty())
      add_header("Authorization: Bearer " + resource.bearer_token);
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

  CURLcode perform() {
    const CURLcode result = curl_easy_perform(curl_.get());
    if (failure_) std::rethrow_exception(failure_);
    return result;
  }

  long status() const {
    long code = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  // What identifies this version of the content, for If-Range.
  const std::string& validator() const { return etag_.empty() ? modified_ : etag_; }
  int64_t range_start() const { return range_start_; }

  [[noreturn]] void fail(CURLcode result) const {
    const long code = status();
    if (result == CURLE_HTTP_RETURNED_ERROR && code < 500 && code != 408 && code != 429) {
      const bool hub_refusal = code != 404 && resource_.display.starts_with("hf:");
      throw InputError("cannot download {}: the server answers {}{}", resource_.display, code,
                       hub_refusal ? "; check the name, or set HF_TOKEN if it is private" : "");
    }
    throw Error(
        result == CURLE_URL_MALFORMAT ? ExitCode::bad_input : ExitCode::machine_cannot,
        fmt::format("cannot download {}: {}", resource_.display,
                    detail_[0] != '\0' ? redact(detail_.data()) : curl_easy_strerror(result)));
  }

 private:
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
    if (name.starts_with("http/")) self->etag_ = self->modified_ = "";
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
  std::string modified_;
  int64_t range_start_ = -1;
};

}  // namespace

void download(const Resource& resource, const fs::path& part, Progress& progress) {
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

    const CURLcode result = request.perform();
    if (result == CURLE_OK) {
      start();
      break;
    }
    const bool stale = had > 0 && request.status() == range_not_satisfiable;
    if (stale) fs::resize_file(part, 0);
    const bool advanced = std::cmp_greater(fs::file_size(part), had);
    if (!(stale || advanced) || attempt == max_attempts) request.fail(result);
  }
  if (fsync(file.get()) != 0) throw file_error("write", part, errno);
  fs::remove(validator_file);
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
    const CURLcode result = request.perform();
    if (result != CURLE_OK && request.status() != range_not_satisfiable) request.fail(result);
  } catch (const Enough&) {
    return bytes;
  }
  return bytes;
}

std::string download_text(const Resource& resource) {
  std::string text;
  Request request(resource);
  request.on_body = [&](std::string_view bytes) {
    text += bytes;
    if (text.size() > 64 * mebibyte)
      throw InputError("{} answers with over 64 MiB", resource.display);
  };
  if (const CURLcode result = request.perform(); result != CURLE_OK) request.fail(result);
  return text;
}

}  // namespace headroom
