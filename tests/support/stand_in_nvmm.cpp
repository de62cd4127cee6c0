// Stands in for a Jetson's libnvbufsurface, and for the driver's calls that read its surfaces.
#include <set>

#include "cuda/nvmm_api.h"

using headroom::nvmm::Buffer;
using headroom::nvmm::EglFrame;
using headroom::nvmm::Surface;

namespace {

thread_local std::set<const void*> registered;

}  // namespace

int NvBufSurfaceMapEglImage(Surface* surface, int index) {
  Buffer& buffer = surface->buffers[index];
  if (buffer.egl_image != nullptr) return -1;
  buffer.egl_image = &buffer;
  return 0;
}

int NvBufSurfaceUnMapEglImage(Surface* surface, int index) {
  surface->buffers[index].egl_image = nullptr;
  return 0;
}

// An image that is still registered would be a leak.
CUresult cuGraphicsEGLRegisterImage(CUgraphicsResource* resource, void* image, unsigned /*flags*/) {
  if (image == nullptr || !registered.empty()) return CUDA_ERROR_INVALID_VALUE;
  registered.insert(image);
  *resource = static_cast<CUgraphicsResource>(image);
  return CUDA_SUCCESS;
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource) {
  return registered.erase(resource) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

// An array's handle is its plane's address, and its rows have no padding.
CUresult cuGraphicsResourceGetMappedEglFrame(EglFrame* frame, CUgraphicsResource resource,
                                             unsigned /*index*/, unsigned /*level*/) {
  const auto& buffer = *reinterpret_cast<const Buffer*>(resource);
  auto* first = static_cast<char*>(buffer.data);
  *frame = {.planes = {first, first + buffer.offsets[1]},
            .type = buffer.layout == 0 ? EglFrame::in_rows : EglFrame::in_arrays};
  return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  const bool is_array = copy->srcMemoryType == CU_MEMORYTYPE_ARRAY;
  const CUdeviceptr first =
      is_array ? reinterpret_cast<CUdeviceptr>(copy->srcArray) : copy->srcDevice;
  const size_t pitch = is_array ? copy->WidthInBytes : copy->srcPitch;
  CUresult result = CUDA_SUCCESS;
  for (size_t row = 0; row < copy->Height && result == CUDA_SUCCESS; ++row) {
    result = cuMemcpyAsync(copy->dstDevice + row * copy->dstPitch, first + row * pitch,
                           copy->WidthInBytes, stream);
  }
  return result;
}
