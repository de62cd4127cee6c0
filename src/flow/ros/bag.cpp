#include "flow/ros/bag.h"

#include "base/mapping.h"
#include "base/text.h"

namespace headroom::ros {
namespace {

std::vector<fs::path> bag_files(const fs::path& bag) {
  std::vector<fs::path> files = fs::is_directory(bag) ? entries_of(bag) : std::vector{bag};
  const auto* packed = find_in(files, ".zstd", extension_of);
  const std::string advice =
      packed != nullptr ? fmt::format("; unpack {} with `zstd -d`", packed->filename().string())
                        : "";
  if (fs::is_directory(bag) || packed != nullptr) {
    std::erase_if(files, [](const fs::path& file) {
      return !contains(Texts{".mcap", ".db3"}, extension_of(file)) ||
             file.filename().string().starts_with('.');
    });
  }
  if (files.empty()) throw InputError("{} holds no .mcap or .db3 file{}", bag.string(), advice);
  // They are numbered with no padding.
  std::ranges::stable_sort(files, {}, [](const fs::path& file) { return file.native().size(); });
  return files;
}

}  // namespace

bool read_bag(const fs::path& bag, const BagVisitor& visitor) {
  return all_of(bag_files(bag), [&](const fs::path& file) {
    const Mapping mapping = Mapping::read_only(file);
    try {
      return extension_of(file) == ".db3" ? read_sqlite_bag(file, visitor)
                                          : read_mcap(mapping.view(), visitor);
    } catch (const InputError& error) {
      throw InputError("cannot read {}: {}", file.string(), error.what());
    }
  });
}

}  // namespace headroom::ros
