// Tensors cross to and from Python as capsules, with no copy. NumPy's are of its own array
// interface, since its DLPack before 2.1 takes no read-only array and gives no writable one. All
// others are DLPack's.
#pragma once

#include "api/python/interpreter.h"
#include "headroom/headroom.h"

namespace headroom::api::python {

// Returns a view that lasts as long as the capsule. A tensor on a GPU is ready on `stream`.
Tensor tensor_in(PyObject* capsule, void* stream);

// Says how the caller wants its arrays.
struct ArrayMaker {
  // This Python function makes an array of a capsule.
  PyObject* wrap = nullptr;
  int takes_dlpack = 0;

  Reference operator()(Tensor tensor) const;
};

}  // namespace headroom::api::python
