// The files that a flow's sinks write are kept apart from its inputs, and safe from a power cut.
#pragma once

#include "app/flow/flow_file.h"
#include "base/output_files.h"

namespace headroom::flow {

// Lists the local files that the flow's nodes read. It refers to `file`.
FileLister files_read_by(const FlowFile& file);

// Refuses a file that the node could not write, and returns its files. Sinks open theirs only at
// the first frame, so that a flow that cannot start spoils none.
std::vector<fs::path> check_output_files(const NodePlan& node);

// Refuses a sink that would write over an input, the flow's own file, or another sink's file.
void refuse_shared_files(const std::string& flow_path, const FlowFile& file);

// Keeps a running flow's files safe from a power cut. It has their content written to the disk, and
// keeps a partial Record beside each video, as NAME.partial.json, for as long as it lives.
class Checkpoints {
 public:
  Checkpoints(const Plan& plan, Progress& progress);
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;
  ~Checkpoints();

  void sync_files() const;
  // The Record is written ever less often as the flow goes on, to spare a board's flash memory.
  bool is_record_due() const;
  void write(const Record& partial);

 private:
  Progress& progress_;
  std::vector<fs::path> files_;
  std::vector<fs::path> series_;
  std::vector<fs::path> records_;
  Count first_ns_;
  int64_t next_ns_ = 0;
};

}  // namespace headroom::flow
