#pragma once

#include "core/files.h"
#include "core/progress.h"
#include "record/record.h"

namespace headroom {

// Where a Record goes. A path that is empty is not written.
struct ResultFiles {
  fs::path json;
  fs::path html;
  fs::path markdown;
  fs::path trace;
  // Of a suite.
  fs::path csv;
  fs::path junit;

  static ResultFiles in_folder(const fs::path& folder);
  // Beside the Record, if that is written.
  void add_trace();
  // The Markdown and the HTML, from the path of either.
  void put_reports_at(const fs::path& path);
};

// Users may name a result by its folder.
fs::path result_file(const fs::path& path);

// Fails now on what would fail after a long run. It leaves nothing behind.
void check_writable(const ResultFiles& files);

// Earlier files of the same names are kept, as result.1.json and so on, and `progress` is told.
// They are only moved once the new ones are whole on the disk.
void write_results(const Record& record, const ResultFiles& files, Progress& progress,
                   std::string_view trace = {});

}  // namespace headroom
