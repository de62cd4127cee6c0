// Reads other tools' output, telling each by its content, and makes one Record of it all.
#pragma once

#include "analysis/logs/prefixes.h"
#include "analysis/logs/tegrastats.h"
#include "base/files.h"
#include "hardware/platform/catalog.h"

namespace headroom {

struct ImportOptions {
  Text platform;
  Text mode;
  // This numbers the run that the top level shows, from 1.
  Count run;
};

// Splits text into cleaned lines. tegrastats' go to its reader at once, and are not kept.
class LineSplitter {
 public:
  LineSplitter(Log& log, TegrastatsReader& tegrastats) : log_(log), tegrastats_(tegrastats) {}

  void feed(std::string_view bytes);
  // Ends the input, and returns whether any line was tegrastats'.
  bool finish();

 private:
  void end_line(bool may_be_cut);
  void keep(Line line);
  void end_sample();
  void tidy_lines();

  Log& log_;
  TegrastatsReader& tegrastats_;
  PrefixRemover prefixes_;
  std::string line_;
  // This line of tegrastats waits to see whether the next one continues it.
  Line sample_;
  bool ended_in_space_ = false;
  int64_t number_ = 0;
  size_t kept_bytes_ = 0;
  bool after_return_ = false;
  bool had_samples_ = false;
};

class Importer {
 public:
  // These fail, with the list of formats, if nothing in the file can be read.
  void read_file(const fs::path& path);
  void read_stream(int fd, const std::string& name);

  Record finish(const Catalog& catalog, const ImportOptions& options);

 private:
  void read_nsys_report(const fs::path& path);

  Import summary_;
  TegrastatsReader tegrastats_;
  // Each file has its own list of parts.
  std::vector<std::deque<Part>> parts_;
};

}  // namespace headroom
