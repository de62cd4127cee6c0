#include "base/output_tail.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace headroom {

bool drain(const FileDescriptor& pipe, std::string& text) {
  std::array<char, 65536> buffer;
  const size_t enough = text.size() + 16 * mebibyte;
  ssize_t count = 0;
  while (text.size() < enough && (count = read(pipe.get(), buffer.data(), buffer.size())) > 0) {
    text.append(buffer.data(), count);
  }
  return count != 0;
}

OutputTail::OutputTail() { fcntl(read_end(), F_SETFL, O_NONBLOCK); }

void OutputTail::read() {
  constexpr size_t kept_bytes = 4096;
  drain(pipe_.read_end, text_);
  text_.erase(0, text_.size() - std::min(text_.size(), kept_bytes));
}

}  // namespace headroom
