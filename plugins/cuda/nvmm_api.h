// The parts of a Jetson's nvbufsurface.h and of cudaEGL.h that Headroom uses. They are declared
// here, since the first is only on a board and the second needs EGL's headers.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

namespace headroom::nvmm {

enum ColourFormat : int32_t {
  invalid = 0,
  nv12_601 = 6,
  nv12_601_full = 7,
  nv12_709 = 33,
  nv12_709_full = 34,
  nv12_2020 = 36
};

// This is NvBufSurfaceParams, up to its last field that is read.
struct Buffer {
  uint32_t width;
  uint32_t height;
  uint32_t pitch;
  ColourFormat format;
  int32_t layout;
  uint64_t descriptor;
  uint32_t bytes;
  void* data;
  uint32_t plane_count;
  std::array<uint32_t, 4> widths, heights, pitches, offsets, sizes, pixel_bytes;
  std::array<void*, 16> reserved;
  std::array<void*, 4> mapped;
  void* egl_image;
};

// This is NvBufSurface, likewise.
struct Surface {
  uint32_t gpu;
  uint32_t batch_size;
  uint32_t filled_count;
  bool is_contiguous;
  int32_t memory_type;
  Buffer* buffers;
};

// This is CUeglFrame. Its planes are arrays if the surface is in blocks, and otherwise addresses.
struct EglFrame {
  std::array<void*, 3> planes;
  uint32_t width, height, depth, pitch, plane_count, channel_count;
  enum : int32_t { in_arrays, in_rows } type;
  int32_t colour_format;
  int32_t array_format;
};

}  // namespace headroom::nvmm

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int NvBufSurfaceMapEglImage(headroom::nvmm::Surface* surface, int index);
int NvBufSurfaceUnMapEglImage(headroom::nvmm::Surface* surface, int index);
CUresult cuGraphicsEGLRegisterImage(CUgraphicsResource* resource, void* image, unsigned flags);
CUresult cuGraphicsResourceGetMappedEglFrame(headroom::nvmm::EglFrame* frame,
                                             CUgraphicsResource resource, unsigned index,
                                             unsigned level);
}
// NOLINTEND(readability-identifier-naming)
