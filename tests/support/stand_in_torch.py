"""As much of PyTorch as the headroom module uses, with tensors on the stand-in driver's GPU."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_void_p
from types import SimpleNamespace

import numpy as np

driver = ctypes.CDLL("libcuda.so.1")
api = ctypes.pythonapi
api.PyCapsule_New.restype, api.PyCapsule_GetPointer.restype = ctypes.py_object, c_void_p
NAME = c_char_p(b"dltensor")


class Described(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("kind", c_int32), ("device", c_int32), ("rank", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("rest", c_int64 * 3)),
    )


def make(function, *arguments):
    made = c_void_p()
    assert function(byref(made), *arguments) == 0
    return made.value


def copy(target, source, size):
    assert driver.cuMemcpyAsync(*map(c_void_p, (target, source)), c_size_t(size), stream) == 0


driver.cuCtxSetCurrent(c_void_p(make(driver.cuDevicePrimaryCtxRetain, 0)))
stream = c_void_p(make(driver.cuStreamCreate, 1))


class Tensor:
    """Its layout is that of an array on the host. Its values come when its stream has run."""

    is_cuda = True

    def __init__(self, like, address=None, owner=None, device=0):
        self.like, self.address, self.owner, self.device = like, address, owner, device
        if address is None:
            whole = like if like.base is None else like.base
            start = make(driver.cuMemAlloc_v2, c_size_t(whole.nbytes))
            copy(start, whole.ctypes.data, whole.nbytes)
            self.address = start + like.ctypes.data - whole.ctypes.data

    def is_neg(self):
        return False

    def get_device(self):
        return self.device

    def numpy(self):
        values = np.empty_like(self.like)
        copy(values.ctypes.data, self.address, values.nbytes)
        return values


def to_dlpack(tensor):
    like, sizes = tensor.like, c_int64 * tensor.like.ndim
    layout = sizes(*like.shape), sizes(*(stride // like.itemsize for stride in like.strides))
    kind = "iuf".index(like.dtype.kind), 8 * like.itemsize, 1
    tensor.described = Described(tensor.address, 2, tensor.device, like.ndim, *kind, *layout)
    return api.PyCapsule_New(byref(tensor.described), NAME, None)


def from_dlpack(capsule):
    found = Described.from_address(api.PyCapsule_GetPointer(ctypes.py_object(capsule), NAME))
    assert found.kind == 2
    like = np.empty(found.shape[: found.rank], f"{'iuf'[found.code]}{found.bits // 8}")
    return Tensor(like, found.data, capsule)


nn = SimpleNamespace(Module=type("Module", (), {}))
_C = SimpleNamespace(
    _to_dlpack=to_dlpack,
    _from_dlpack=from_dlpack,
    _cuda_getCurrentRawStream=lambda device: stream.value or 0,
)
