#include "base/output_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/mapping.h"
#include "base/ranges.h"

namespace headroom {
namespace {

fs::path numbered(fs::path path, int number) {
  return path.replace_extension(fmt::format(".{}{}", number, path.extension().string()));
}

void rename_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) throw file_error("write", to, error.value());
}

bool has_same_content(const fs::path& a, const fs::path& b) {
  if (!fs::is_regular_file(b) || fs::file_size(a) != fs::file_size(b)) return false;
  return fs::file_size(a) == 0 || Mapping::read_only(a).view() == Mapping::read_only(b).view();
}

}  // namespace

void refuse_replacing(std::vector<fs::path> outputs, const FileSet& inputs,
                      const FileLister& more_inputs) {
  std::error_code absent;
  std::erase_if(outputs, [&](const fs::path& file) { return !fs::is_regular_file(file, absent); });
  const auto refuse = [&](const fs::path& input) {
    for (const fs::path& output : outputs) {
      if (fs::equivalent(output, input, absent))
        throw InputError("that would write over {}, which is an input; name another place",
                         output.string());
    }
  };
  std::ranges::for_each(inputs, refuse);
  if (more_inputs && !outputs.empty()) more_inputs(refuse);
}

std::optional<std::string> keep_earlier(const std::vector<fs::path>& files) {
  int number = 1;
  const auto is_taken = [&](const fs::path& file) {
    return fs::exists(fs::symlink_status(numbered(file, number)));
  };
  while (any_of(files, is_taken)) ++number;
  std::optional<std::string> note;
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(file)) continue;
    rename_file(file, numbered(file, number));
    if (!note)
      note = fmt::format("The earlier {} is kept as {}", file.filename().string(),
                         numbered(file, number).string());
  }
  return note;
}

std::optional<std::string> move_into_place(const fs::path& draft, const fs::path& file) {
  if (has_same_content(draft, file)) {
    fs::remove(draft);
    return {};
  }
  std::optional<std::string> note = keep_earlier({file});
  rename_file(draft, file);
  return note;
}

std::optional<std::string> write_output(const fs::path& file,
                                        const std::function<void(const fs::path& draft)>& write) {
  const fs::path folder = fs::absolute(file).parent_path();
  make_folders(folder);
  const TemporaryFolder scratch(folder);
  write(scratch.path() / file.filename());
  return move_into_place(scratch.path() / file.filename(), file);
}

void sync_to_disk(const fs::path& file) {
  for (const fs::path& path : {file, fs::absolute(file).parent_path()}) {
    if (fsync(open_file(path, O_RDONLY).get()) != 0) throw file_error("write", file, errno);
  }
}

}  // namespace headroom
