#include "base/resource/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <memory>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"

namespace headroom {
namespace {

constexpr int64_t max_entries = 5'000'000;
// Real datasets are mostly images, which do not shrink; raw frames and masks shrink a hundredfold.
constexpr uintmax_t max_expansion = 500;
constexpr uintmax_t always_allowed_bytes = 1024 * mebibyte;

// libarchive gives names in the encoding of the thread's locale, and no name at all if that cannot
// spell it. While this object lives, the encoding is UTF-8.
class Utf8Names {
 public:
  Utf8Names() : own_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), earlier_(uselocale(own_)) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    uselocale(earlier_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t earlier_;
};

// Windows writes a zip's names in a DOS code page. This is 850, Western Europe's, which shares its
// accents with 437. conda-forge's libarchive cannot convert it.
std::string from_dos_name(std::string_view name) {
  constexpr std::u16string_view upper_half =
      u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒ"
      u"áíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐"
      u"└┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀"
      u"ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u00ad±‗¾¶§÷¸°¨·¹³²■\u00a0";
  static_assert(upper_half.size() == 128);
  std::u16string letters;
  for (const unsigned char byte : name) letters += byte < 128 ? byte : upper_half[byte - 128];
  return fs::path(letters);
}

class Extraction {
 public:
  Extraction(fs::path archive, fs::path folder)
      : archive_(std::move(archive)), folder_(std::move(folder)), size_(fs::file_size(archive_)) {
    // Not all of them: some start other programs, and LZO is under the GPL.
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                               archive_read_support_filter_xz, archive_read_support_filter_zstd,
                               archive_read_support_filter_lz4})
      support(reader_.get());
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_zip(reader_.get());
    check(archive_read_open_filename(reader_.get(), archive_.c_str(), 65536));
  }

  void run(Progress& progress) {
    archive_entry* entry = nullptr;
    for (int64_t count = 0;
         check(archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      if (++count > max_entries) refuse(fmt::format("it has over {} entries", max_entries));
      extract(entry);
      const auto done = static_cast<double>(archive_filter_bytes(reader_.get(), -1));
      progress.update("Unpacking " + archive_.filename().string(),
                      done / static_cast<double>(size_));
    }
    // Links are made last, so that no file is written through one.
    for (const auto& [link, target] : links_) {
      // A link in the place of a folder would have led that folder's entries elsewhere.
      if (fs::exists(link) || !resolves_inside(link.parent_path() / "entry", folder_)) leaves(link);
      fs::create_symlink(target, link);
    }
    for (const auto& [link, target] : links_) {
      if (!fs::exists(link) || !resolves_inside(link, folder_)) leaves(link);
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError("cannot unpack {}: {}", archive_.string(), reason);
  }

  [[noreturn]] void leaves(const fs::path& entry) const {
    refuse(fmt::format("its entry '{}' reaches outside its folder", entry.filename().string()));
  }

  int64_t check(int64_t result) const {
    const char* reason = archive_error_string(reader_.get());
    if (result < 0 && result != ARCHIVE_WARN) refuse(reason != nullptr ? reason : "it is damaged");
    return result;
  }

  fs::path place(const char* name) const {
    if (name == nullptr) refuse("an entry's name cannot be read");
    if (!stays_inside(name)) refuse(fmt::format("its entry '{}' reaches outside its folder", name));
    const bool is_zip = archive_format(reader_.get()) == ARCHIVE_FORMAT_ZIP;
    return folder_ / (is_zip && !is_utf8(name) ? from_dos_name(name) : name);
  }

  void extract(archive_entry* entry) {
    const fs::path path = place(archive_entry_pathname(entry));
    const auto type = archive_entry_filetype(entry);
    make_folders(type == AE_IFDIR ? path : path.parent_path());
    if (const char* original = archive_entry_hardlink(entry)) {
      fs::create_hard_link(place(original), path);
    } else if (const char* target = archive_entry_symlink(entry)) {
      links_.emplace_back(path, target);
    } else if (type == AE_IFREG) {
      copy_data(path);
    } else if (type != AE_IFDIR) {
      refuse(fmt::format("its entry '{}' is a device or a pipe", archive_entry_pathname(entry)));
    }
  }

  void copy_data(const fs::path& path) {
    const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
    std::array<char, 65536> buffer;
    while (const int64_t count = archive_read_data(reader_.get(), buffer.data(), buffer.size())) {
      if (count < 0) check(ARCHIVE_FATAL);
      written_ += count;
      if (written_ > std::max(always_allowed_bytes, size_ * max_expansion)) {
        refuse(fmt::format("it unpacks to over {} times its size", max_expansion));
      }
      write_all(file.get(), path, {buffer.data(), static_cast<size_t>(count)});
      throw_if_interrupted();
    }
  }

  fs::path archive_;
  fs::path folder_;
  uintmax_t size_;
  uintmax_t written_ = 0;
  std::vector<std::pair<fs::path, fs::path>> links_;
  std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(),
                                                                 archive_read_free};
};

}  // namespace

std::string make_archive(const std::map<fs::path, std::string>& files) {
  std::string bytes;
  const auto append = [](archive* /*writer*/, void* target, const void* data, size_t size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_write_add_filter_gzip(writer.get());
  archive_write_set_format_gnutar(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  bool written = archive_write_open(writer.get(), &bytes, nullptr, append, nullptr) == ARCHIVE_OK;
  for (const auto& [path, content] : files) {
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), std::ssize(content));
    written =
        written && archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK &&
        archive_write_data(writer.get(), content.data(), content.size()) == std::ssize(content);
  }
  ensure(written && archive_write_close(writer.get()) == ARCHIVE_OK,
         "libarchive to write to memory");
  return bytes;
}

bool has_archive_extension(const std::string& name) {
  constexpr std::array extensions = {".zip",    ".tar",     ".tgz",    ".tar.gz",
                                     ".tar.xz", ".tar.bz2", ".tar.zst"};
  return any_of(extensions, [&](const char* end) { return lower(name).ends_with(end); });
}

void extract_archive(const fs::path& archive, const fs::path& folder, Progress& progress) {
  const Utf8Names names;
  Extraction(archive, folder).run(progress);
}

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
