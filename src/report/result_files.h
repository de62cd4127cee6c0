#pragma once

#include "base/output_files.h"
#include "base/progress.h"
#include "record/record.h"

namespace headroom {

// These are the files that a Record is written to. A path that is empty is not written.
struct ResultFiles {
  fs::path json;
  fs::path html;
  fs::path markdown;
  fs::path trace;
  // Only a suite has these two.
  fs::path csv;
  fs::path junit;
  // These are further files, with their content. One with no content is not written, though an
  // earlier file of its name is set aside with the result that it belongs to.
  std::map<fs::path, std::string> others;
  // This is the stamp of the partial Record that `write_checkpoint` last left at `json`.
  std::string checkpoint;

  static ResultFiles in_folder(const fs::path& folder);
  // Names a trace beside the Record, if that is written.
  void add_trace();
  // Names both the Markdown and the HTML, from the path of either.
  void put_reports_at(const fs::path& path);
};

// Returns the Record's file, given either that file or its folder.
fs::path result_file(const fs::path& path);

// Fails now on what would fail after a long run, and on a file that is one of the command's inputs.
// It leaves nothing behind.
void check_writable(const ResultFiles& files, const FileSet& inputs,
                    const FileLister& more_inputs = {});

// Writes the Record of a run that is still going on, in place of that run's last one.
void write_checkpoint(const Record& record, ResultFiles& files, Progress& progress);

// Earlier files of the same names are kept, as result.1.json and so on, and `progress` is told.
// They are only moved once the new ones are whole on the disk.
void write_results(const Record& record, const ResultFiles& files, Progress& progress,
                   std::string_view trace = {});

}  // namespace headroom
