#include "app/remote/file_transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/remote/inbound_store.h"
#include "base/file_stamp.h"
#include "base/interrupt.h"
#include "base/output_files.h"
#include "base/resource/cache.h"
#include "record/units.h"
#include "record/values.h"
#include "tasks/stored_task.h"

namespace headroom {
namespace {

constexpr size_t max_sent_files = 2'000'000;
constexpr size_t piece_bytes = mebibyte / 4;
constexpr int64_t remembered_from_bytes = 8 * mebibyte;

// Large files are hashed once.
std::string remembered_digest(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) throw file_error("read", file, errno);
  // A write in the same tick of the disk's clock would go unseen.
  if (status.st_size < remembered_from_bytes || status.st_ctim.tv_sec + 2 > std::time(nullptr))
    return sha256_of_file(file);
  const fs::path note =
      cache_folder() / "digests" / sha256(fs::canonical(file).string() + " " + stamp_of(file));
  if (!fs::exists(note)) write_atomically(note, sha256_of_file(file));
  return read_file(note, mebibyte);
}

// A target writes what was asked for, and a model's weights and task beside it.
bool belongs_to(const fs::path& name, const fs::path& wanted) {
  const bool holds_weights = !name.has_parent_path() && name.string().starts_with("weights-") &&
                             name.extension() == ".bin";
  return holds_weights || *name.begin() == wanted ||
         *name.begin() == fs::path(wanted).concat(stored_task_suffix);
}

}  // namespace

fs::path path_in_tree(const fs::path& path) {
  const fs::path normal = fs::absolute(path).lexically_normal();
  return (normal.has_filename() ? normal : normal.parent_path()).relative_path();
}

std::set<fs::path> files_below(const fs::path& folder) {
  std::set<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.insert(entry->path());
    }
    if (files.size() > max_sent_files)
      throw InputError("{} has over {} files to send", folder.string(), max_sent_files);
  }
  return files;
}

const std::string& FileTransfer::digest(const fs::path& file) {
  if (!digests_.contains(file)) digests_[file] = remembered_digest(file);
  return digests_.at(file);
}

void FileTransfer::upload(const fs::path& file, const std::string& hash, uintmax_t total,
                          uintmax_t& done) {
  std::ifstream stream = open_stream(file);
  for (std::string piece(piece_bytes, '\0'); stream;) {
    throw_if_interrupted();
    progress_.update(fmt::format("Sending {} to {}", file.filename().string(), connection_.name()),
                     static_cast<double>(done) / static_cast<double>(total + 1));
    stream.read(piece.data(), std::ssize(piece));
    const auto count = static_cast<size_t>(stream.gcount());
    connection_.tell({{"put", hash}, {"is_last", !stream}},
                     std::string_view(piece).substr(0, count));
    done += count;
  }
}

fs::path FileTransfer::send_tree(const std::set<fs::path>& paths) {
  Json entries = Json::array();
  std::map<std::string, fs::path> by_hash;
  Hash identity;
  for (const fs::path& path : paths) {
    throw_if_interrupted();
    progress_.update("Reading " + path.filename().string(),
                     static_cast<double>(entries.size()) / static_cast<double>(paths.size()));
    const std::string hash = fs::is_directory(path) ? "" : digest(path);
    if (!hash.empty()) by_hash[hash] = path;
    entries.push_back(Json::array({path_in_tree(path), hash.empty() ? Json() : Json(hash)}));
    identity.add(path_in_tree(path).string() + '\0' + hash + '\0');
  }
  const std::string tree = short_hash(identity.finish());
  fs::path root = tree_root(connection_.cache(), tree);
  if (trees_.contains(tree)) return root;

  Json sizes = Json::array();
  for (const auto& [hash, file] : by_hash) {
    sizes.push_back(Json::array({hash, fs::file_size(file)}));
    spared_bytes_ += fs::file_size(file);
  }
  const Texts wanted = connection_.ask("missing", {{"sizes", sizes}});
  uintmax_t total = 0;
  for (const std::string& hash : wanted) total += fs::file_size(by_hash.at(hash));
  uintmax_t done = 0;
  for (const std::string& hash : wanted) upload(by_hash.at(hash), hash, total, done);
  sent_bytes_ += total;
  spared_bytes_ -= total;
  connection_.ask("link", {{"tree", tree}, {"entries", entries}});
  connection_.translate(root, "");
  trees_.insert(tree);
  return root;
}

fs::path FileTransfer::send(const fs::path& path, std::set<fs::path> companions,
                            const std::string& shown) {
  companions.insert(path);
  fs::path there = send_tree(companions) / path_in_tree(path);
  connection_.translate(there, shown);
  return there;
}

fs::path FileTransfer::expect(const std::string& path) {
  const fs::path here = "/" / path_in_tree(path);
  // Found now, and not after the run.
  make_folders(here.parent_path());
  if (access(here.parent_path().c_str(), W_OK) != 0) throw file_error("write", path, errno);
  fs::path there = connection_.workspace() / std::to_string(destinations_.size()) / here.filename();
  if (path.ends_with('/')) there /= "";
  destinations_.push_back(here);
  connection_.translate(there, path);
  return there;
}

void FileTransfer::collect() {
  for (; collected_count_ < destinations_.size(); ++collected_count_) {
    const fs::path& wanted = destinations_[collected_count_];
    const fs::path folder = wanted.parent_path();
    const TemporaryFolder scratch(folder);
    const fs::path part = scratch.path() / "part";
    bool has_told = false;
    connection_.ask(
        "collect", {{"folder", std::to_string(collected_count_)}},
        [&](const Json& message, std::string_view piece) {
          const fs::path name = message.at("file").get<std::string>();
          if (!stays_inside(name) || name.empty() || !belongs_to(name, wanted.filename()))
            throw MachineError("{} sent {}, which nobody asked for", connection_.name(),
                               name.string());
          progress_.update("Fetching " + name.string(), {});
          write_all(open_file(part, O_WRONLY | O_CREAT | O_APPEND).get(), folder / name, piece);
          if (message.at("is_last") != true) return;
          make_folders((folder / name).parent_path());
          const Text kept = move_into_place(part, folder / name);
          if (kept && !std::exchange(has_told, true)) progress_.note(*kept);
        });
  }
}

void FileTransfer::tell_traffic() {
  if (sent_bytes_ + spared_bytes_ == 0) return;
  progress_.note(fmt::format("Sent {} to {}, which had {} already.",
                             format_bytes(std::exchange(sent_bytes_, 0)), connection_.name(),
                             format_bytes(std::exchange(spared_bytes_, 0))));
}

}  // namespace headroom
