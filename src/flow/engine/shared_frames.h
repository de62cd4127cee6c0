// SharedFrames is the memory in which workers find frames. It has no name, so it goes with the last
// process.
#pragma once

#include "base/files.h"
#include "media/image/image.h"
#include "media/image/resize.h"
#include "runtime/pool.h"

namespace headroom::flow {

class SharedFrames {
 public:
  SharedFrames();

  int descriptor() const { return file_.get(); }
  // Copies the picture in, and returns its offset. The place is not used again while that is held.
  std::shared_ptr<const int64_t> put(const Image& image);
  static Image get(int descriptor, int64_t offset, Size size);

 private:
  FileDescriptor file_;
  int64_t end_ = 0;
  Pool<int64_t> places_;
};

}  // namespace headroom::flow
