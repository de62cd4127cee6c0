#include "flow/engine/shared_frames.h"

#include <unistd.h>

#include "base/mapping.h"

namespace headroom::flow {

SharedFrames::SharedFrames()
    : file_(make_memory_file(0)), places_([this](size_t bytes) {
        return std::exchange(end_, end_ + static_cast<int64_t>(bytes));
      }) {}

std::shared_ptr<const int64_t> SharedFrames::put(const Image& image) {
  auto place = places_.lend(image.pixels.size());
  if (pwrite(file_.get(), image.pixels.data(), image.pixels.size(), *place) !=
      std::ssize(image.pixels))
    throw MachineError("there is no room for a frame in shared memory");
  return place;
}

Image SharedFrames::get(int descriptor, int64_t offset, Size size) {
  Image image(size.width, size.height, 3);
  ensure(pread(descriptor, image.pixels.data(), image.pixels.size(), offset) ==
             std::ssize(image.pixels),
         "a whole frame in shared memory");
  return image;
}

}  // namespace headroom::flow
