#include "base/resource/zip_entry.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "base/error.h"
#include "base/resource/utf8_names.h"

namespace headroom {

std::optional<std::string> read_zip_entry(const fs::path& file, std::string_view ending,
                                          size_t max_bytes) {
  const Utf8Names names;
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), 65536) != ARCHIVE_OK) return {};
  for (archive_entry* entry = nullptr;;) {
    const int result = archive_read_next_header(reader.get(), &entry);
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return {};
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || !std::string_view(name).ends_with(ending)) continue;
    std::string content(max_bytes + 1, '\0');
    const auto size = archive_read_data(reader.get(), content.data(), content.size());
    if (size < 0) throw InputError("{} in {} is damaged", ending, file.string());
    if (static_cast<size_t>(size) > max_bytes)
      throw InputError("{} in {} has over {} bytes", ending, file.string(), max_bytes);
    content.resize(size);
    return content;
  }
}

}  // namespace headroom
