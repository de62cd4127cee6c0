#include "llama/api.h"

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <utility>

#include "llama/layout.h"

namespace headroom::llama {
namespace {

namespace fs = std::filesystem;

struct ErrorLog {
  std::mutex mutex;
  std::string text;
};

// llama.cpp has one logger for the process, which any of its threads may call.
ErrorLog& error_log() {
  static ErrorLog log;
  return log;
}

}  // namespace

void Api::keep_errors(ggml_log_level level, const char* text, void* /*unused*/) {
  if (level != GGML_LOG_LEVEL_ERROR) return;
  const std::scoped_lock lock(error_log().mutex);
  if (error_log().text.size() < 1000) error_log().text += text;
}

std::string library_file(std::string location) {
  if (const char* usual = std::getenv("HEADROOM_LLAMA"); location.empty() && usual != nullptr)
    location = usual;
  if (location.empty()) return "libllama.so";
  return fs::absolute(fs::is_directory(location) ? location + "/libllama.so" : location);
}

Api::Api(const std::string& location) : file(library_file(location)), library(file, cannot_load) {
  if (const char* structure = first_difference(*this))
    refuse(std::string("its ") + structure + " is laid out differently");
  llama_log_set(keep_errors, nullptr);

  // Some builds keep their back ends as modules. llama.cpp's own search for them would take in the
  // working directory.
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(llama_backend_init), &found);
  const fs::path folder = fs::path(found.dli_fname).parent_path();
  for (const fs::path& modules : {folder, folder / "../bin"}) {
    if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) == nullptr)
      ggml_backend_load_all_from_path(modules.c_str());
  }
  if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) == nullptr)
    throw std::runtime_error("llama.cpp has no CPU back end in " + folder.string());
  llama_backend_init();
  take_errors();
}

void Api::refuse(const std::string& difference) const {
  throw std::runtime_error(
      file + " is not the version of llama.cpp that the plug-in was built for: " + difference +
      "; build the plug-in against it, as docs/guides/families/llm.md shows");
}

std::string Api::take_errors() {
  const std::scoped_lock lock(error_log().mutex);
  std::string text = std::exchange(error_log().text, {});
  return text.substr(0, text.find('\n'));
}

}  // namespace headroom::llama
