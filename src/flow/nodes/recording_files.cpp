#include "flow/nodes/recording_files.h"

#include <fcntl.h>
#include <unistd.h>

namespace headroom::flow {
namespace {

constexpr double files_in_budget = 10;

fs::path file_in_series(const fs::path& path, int64_t number) {
  return path.parent_path() /
         fmt::format("{}-{:06}{}", path.stem().string(), number, path.extension().string());
}

int64_t number_in_series(const fs::path& file) {
  const std::string stem = file.stem();
  return parse_integer(stem.substr(stem.rfind('-') + 1)).value_or(0);
}

}  // namespace

NodeType with_recording_files(NodeType sink) {
  sink.parameters.emplace_back("disk_budget", ValueType::number,
                               "Write numbered files, as in run-000001.mcap, and delete the oldest "
                               "so that all stay within this many MB.",
                               between(1, 1e9));
  sink.outlasts_failures = true;
  return sink;
}

std::vector<fs::path> series_of(const fs::path& path) {
  std::vector<fs::path> files;
  for (const fs::path& entry : entries_of(fs::absolute(path).parent_path())) {
    const fs::path own = file_in_series(path, number_in_series(entry));
    if (own.filename() == entry.filename() && fs::is_regular_file(entry)) files.push_back(own);
  }
  std::ranges::sort(files, {}, number_in_series);
  return files;
}

Number RecordingFiles::budget_bytes() const {
  const Number megabytes = setup_.parameters.find<double>("disk_budget");
  return megabytes ? *megabytes * 1e6 : Number();
}

const fs::path& RecordingFiles::begin() {
  std::error_code absent;
  // A disk that stays full must not gather empty files.
  if (fs::file_size(current_, absent) == 0) fs::remove(current_, absent);
  const Number budget = budget_bytes();
  if (!budget) {
    setup_.keep_earlier(path_);
    return current_ = path_;
  }
  const std::vector<fs::path> files = series_of(path_);
  // The new file may pass its share by the last piece that is written to it.
  double room = *budget * (1 - 2 / files_in_budget);
  for (const fs::path& file : std::views::reverse(files)) {
    room -= static_cast<double>(fs::file_size(file, absent));
    if (room < 0 && file != files.back()) fs::remove(file, absent);
  }
  return current_ = file_in_series(path_, files.empty() ? 1 : number_in_series(files.back()) + 1);
}

bool RecordingFiles::is_full(uintmax_t bytes) const {
  return static_cast<double>(bytes) >= budget_bytes().value_or(INFINITY) / files_in_budget;
}

void RecordingFiles::report(FlowNode& node) const {
  if (current_.empty()) return;
  for (const fs::path& file : budget_bytes() ? series_of(path_) : std::vector{path_})
    node.files.push_back(file);
}

AppendedFile::AppendedFile(fs::path path)
    : path_(std::move(path)), file_(open_file(path_, O_WRONLY | O_CREAT | O_APPEND)) {}

void AppendedFile::append(std::string_view piece) {
  const off_t end = lseek(file_.get(), 0, SEEK_END);
  try {
    write_all(file_.get(), path_, piece);
  } catch (const Error&) {
    // A pipe or a device cannot be cut.
    std::ignore = ftruncate(file_.get(), end);
    throw;
  }
  size_ += piece.size();
}

}  // namespace headroom::flow
