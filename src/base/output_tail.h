#pragma once

#include "base/child_process.h"

namespace headroom {

// Appends what is waiting in a non-blocking pipe. Returns false once the other end is closed.
bool drain(const FileDescriptor& pipe, std::string& text);

// This keeps the end of what a child prints, which may tell why it died.
class OutputTail {
 public:
  OutputTail();

  int write_end() const { return pipe_.write_end.get(); }
  // The caller may poll this descriptor.
  int read_end() const { return pipe_.read_end.get(); }
  // The caller must call this now and then, or the child blocks.
  void read();
  std::string last_output() const { return headroom::last_output(text_); }

 private:
  Pipe pipe_ = make_pipe();
  std::string text_;
};

}  // namespace headroom
