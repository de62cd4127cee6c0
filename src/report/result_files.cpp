#include "report/result_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "base/file_stamp.h"
#include "record/serialize.h"
#include "report/page.h"

namespace headroom {
namespace {

std::vector<fs::path> paths_of(const ResultFiles& files) {
  std::vector<fs::path> paths = {files.json,  files.html, files.markdown,
                                 files.trace, files.csv,  files.junit};
  std::erase(paths, fs::path());
  for (const auto& [path, content] : files.others) paths.push_back(path);
  return paths;
}

fs::path folder_of(const fs::path& file) { return fs::absolute(file).parent_path(); }

// Two runs into one folder take turns for as long as the result lives.
FileDescriptor lock_folder_of(const fs::path& file) {
  FileDescriptor folder = open_file(folder_of(file), O_RDONLY);
  flock(folder.get(), LOCK_EX);
  return folder;
}

void set_earlier_aside(const ResultFiles& files, Progress& progress) {
  std::vector<fs::path> paths = paths_of(files);
  if (!files.checkpoint.empty() && stamp_of(files.json) == files.checkpoint)
    std::erase(paths, files.json);
  if (const Text note = keep_earlier(paths)) progress.note(*note);
}

}  // namespace

ResultFiles ResultFiles::in_folder(const fs::path& folder) {
  return {folder / "result.json", folder / "report.html", folder / "report.md"};
}

void ResultFiles::add_trace() {
  if (json.empty()) return;
  trace = json.filename() == "result.json" ? json.parent_path() / "trace.json"
                                           : fs::path(json).replace_extension(".trace.json");
}

void ResultFiles::put_reports_at(const fs::path& path) {
  markdown = path.extension() == ".html" ? fs::path(path).replace_extension(".md") : path;
  html = fs::path(path).replace_extension(".html");
}

fs::path result_file(const fs::path& path) {
  return fs::is_directory(path) ? ResultFiles::in_folder(path).json : path;
}

void check_writable(const ResultFiles& files, const FileSet& inputs,
                    const FileLister& more_inputs) {
  const std::vector<fs::path> paths = paths_of(files);
  refuse_replacing(paths, inputs, more_inputs);
  for (const fs::path& path : paths) {
    if (std::ranges::count(paths, path) > 1)
      throw InputError("two results would both be {}", path.string());
    if (fs::exists(path) && !fs::is_regular_file(path))
      throw InputError("cannot write {}: it is not a plain file", path.string());
    fs::path folder = folder_of(path);
    while (!fs::exists(folder)) folder = folder.parent_path();
    const TemporaryFolder trial(folder);
    write_all(open_file(trial.path() / "trial", O_WRONLY | O_CREAT).get(), path, "trial");
  }
}

void write_checkpoint(const Record& record, ResultFiles& files, Progress& progress) {
  if (files.json.empty()) return;
  make_folders(folder_of(files.json));
  const FileDescriptor lock = lock_folder_of(files.json);
  set_earlier_aside(files, progress);
  write_atomically(files.json, record_text(record));
  files.checkpoint = stamp_of(files.json);
  sync_to_disk(files.json);
}

void write_results(const Record& record, const ResultFiles& files, Progress& progress,
                   std::string_view trace) {
  std::vector<fs::path> paths = paths_of(files);
  std::erase_if(paths, [&](const fs::path& path) {
    return files.others.contains(path) && files.others.at(path).empty();
  });
  if (paths.empty()) return;
  const Page page = make_page(record);
  const auto content_of = [&](const fs::path& path) {
    if (path == files.json) return record_text(record);
    if (path == files.html) return render_html(page);
    if (path == files.markdown) return render_markdown(page);
    if (path == files.csv) return render_csv(record);
    if (files.others.contains(path)) return files.others.at(path);
    return path == files.junit ? render_junit(record) : std::string(trace);
  };
  std::list<TemporaryFolder> drafts;
  for (const fs::path& path : paths) {
    make_folders(folder_of(path));
    const FileDescriptor draft =
        open_file(drafts.emplace_back(folder_of(path)).path() / "draft", O_WRONLY | O_CREAT);
    write_all(draft.get(), path, content_of(path));
    if (fsync(draft.get()) != 0) throw file_error("write", path, errno);
  }
  const FileDescriptor lock = lock_folder_of(paths[0]);
  set_earlier_aside(files, progress);
  auto draft = drafts.begin();
  for (const fs::path& path : paths) fs::rename((draft++)->path() / "draft", path);
}

}  // namespace headroom
