#include "app/remote/inbound_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/folders.h"
#include "record/units.h"

namespace headroom {

fs::path tree_root(const fs::path& cache, const std::string& tree) {
  return cache / "received/trees" / tree / host_root_name;
}

Texts InboundStore::missing(const Json& sizes) const {
  Texts hashes;
  uintmax_t needed = 0;
  for (const Json& entry : sizes) {
    // A power cut may leave a file short.
    if (std::error_code absent; fs::file_size(content(entry.at(0)), absent) == entry.at(1))
      continue;
    hashes.push_back(entry.at(0));
    needed += entry.at(1).get<uintmax_t>();
  }
  make_folders(content(""));
  if (const uintmax_t room = fs::space(content("")).available; room < needed) {
    throw MachineError("the files take {}, and {} has {} free", format_bytes(needed),
                       cache_.string(), format_bytes(room));
  }
  return hashes;
}

void InboundStore::append(const std::string& hash, std::string_view piece, bool is_last) {
  if (!scratch_) scratch_.emplace(cache_ / "received");
  const fs::path part = scratch_->path() / "part";
  if (!part_) part_ = open_file(part, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(part_.get(), content(hash), piece);
  hash_.add(piece);
  if (!is_last) return;
  // Trees share it, so nothing may write to it.
  fchmod(part_.get(), 0444);
  part_ = FileDescriptor();
  if (std::exchange(hash_, {}).finish() != hash)
    throw MachineError("a file changed while it was sent");
  fs::rename(part, content(hash));
}

void InboundStore::put(const std::string& hash, std::string_view piece, bool is_last) {
  try {
    if (!failure_) append(hash, piece, is_last);
  } catch (const std::exception& exception) {
    failure_ = as_error(exception);
    part_ = FileDescriptor();
    hash_ = {};
  }
}

void InboundStore::link(const std::string& tree, const Json& entries) {
  const bool has_received = scratch_.has_value();
  scratch_.reset();
  if (const auto failure = std::exchange(failure_, {})) throw Error(*failure);
  const fs::path root = tree_root(cache_, tree);
  make_folders(root);
  for (const Json& entry : entries) {
    const fs::path path = root / fs::path(entry.at(0).get<std::string>()).relative_path();
    make_folders(entry.at(1).is_null() ? path : path.parent_path());
    if (entry.at(1).is_null()) continue;
    const fs::path source = content(entry.at(1));
    std::error_code failed;
    if (fs::file_size(path, failed) == fs::file_size(source)) continue;
    if (!failed) fs::remove(path);
    // ONNX Runtime refuses weights behind a symbolic link. Some disks have no hard ones.
    fs::create_hard_link(source, path, failed);
    if (failed && failed != std::errc::file_exists) fs::copy_file(source, path);
  }
  // Otherwise the kernel would write them out during the measurement.
  if (has_received) syncfs(open_file(root, O_RDONLY).get());
}

}  // namespace headroom
