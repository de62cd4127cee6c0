#include "api/python/arrays.h"

#include <dlpack/dlpack.h>

#include "api/tensors.h"

namespace headroom::api::python {
namespace {

constexpr const char* dlpack_name = "dltensor";
// Debian's dlpack.h is older than this code.
constexpr uint8_t dlpack_boolean = 6;

// This is NumPy's PyArrayInterface.
struct ArrayInterface {
  static constexpr int aligned = 0x100;
  static constexpr int not_swapped = 0x200;
  static constexpr int writable = 0x400;

  int two = 2;
  int rank = 0;
  char kind = 0;
  int item_size = 0;
  int flags = aligned | not_swapped | writable;
  const int64_t* shape = nullptr;
  const int64_t* byte_strides = nullptr;
  void* data = nullptr;
  PyObject* description = nullptr;
};

struct TypeNames {
  ElementType type;
  char numpy_kind;
  uint8_t dlpack_code;
  uint8_t bits;
};

constexpr std::array<TypeNames, 13> type_names = {{
    {ElementType::float32, 'f', kDLFloat, 32},
    {ElementType::float16, 'f', kDLFloat, 16},
    {ElementType::float64, 'f', kDLFloat, 64},
    {ElementType::bfloat16, 0, kDLBfloat, 16},
    {ElementType::uint8, 'u', kDLUInt, 8},
    {ElementType::uint16, 'u', kDLUInt, 16},
    {ElementType::uint32, 'u', kDLUInt, 32},
    {ElementType::uint64, 'u', kDLUInt, 64},
    {ElementType::int8, 'i', kDLInt, 8},
    {ElementType::int16, 'i', kDLInt, 16},
    {ElementType::int32, 'i', kDLInt, 32},
    {ElementType::int64, 'i', kDLInt, 64},
    {ElementType::boolean, 'b', dlpack_boolean, 8},
}};

template <typename Matches>
const TypeNames& type_where(const Matches& matches) {
  const auto* found = std::ranges::find_if(type_names, matches);
  if (found == type_names.end())
    throw InputError("an array holds booleans, integers, or real floats of 16 to 64 bits");
  return *found;
}

Tensor from_numpy(const ArrayInterface& array) {
  Tensor tensor{.type = type_where([&](const TypeNames& names) {
                          return names.numpy_kind == array.kind &&
                                 names.bits == 8 * array.item_size;
                        }).type,
                .shape = {array.shape, array.shape + array.rank},
                .data = array.data};
  for (int axis = 0; array.byte_strides != nullptr && axis < array.rank; ++axis)
    tensor.strides.push_back(array.byte_strides[axis] / array.item_size);
  return tensor;
}

Tensor from_dlpack(const DLTensor& given, void* stream) {
  Tensor tensor{.type = type_where([&](const TypeNames& names) {
                          return names.dlpack_code == given.dtype.code &&
                                 names.bits == given.dtype.bits && given.dtype.lanes == 1;
                        }).type,
                .shape = {given.shape, given.shape + given.ndim},
                .data = static_cast<std::byte*>(given.data) + given.byte_offset,
                .stream = stream};
  if (given.strides != nullptr) tensor.strides = {given.strides, given.strides + given.ndim};
  const DLDeviceType kind = given.device.device_type;
  if (kind == kDLCUDA || kind == kDLCUDAManaged) {
    tensor.gpu = given.device.device_id;
  } else if (kind != kDLCPU && kind != kDLCUDAHost) {
    throw InputError("a tensor must be on the CPU or on a CUDA device");
  }
  return tensor;
}

// The description that Python reads comes first, so that its address is that of the whole.
template <typename Description>
struct Export {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): its maker sets the device.
  Description description{};
  Tensor tensor;
};

Reference to_numpy(Tensor tensor, const TypeNames& names) {
  auto made = std::make_unique<Export<ArrayInterface>>();
  made->tensor = std::move(tensor);
  for (int64_t& stride : made->tensor.strides) stride *= names.bits / 8;
  made->description = {
      .rank = static_cast<int>(made->tensor.shape.size()),
      .kind = names.numpy_kind,
      .item_size = names.bits / 8,
      .shape = made->tensor.shape.data(),
      .byte_strides = made->tensor.strides.empty() ? nullptr : made->tensor.strides.data(),
      .data = made->tensor.data};
  Reference capsule = own(PyCapsule_New(made.get(), nullptr, [](PyObject* dying) {
    delete static_cast<Export<ArrayInterface>*>(PyCapsule_GetPointer(dying, nullptr));
  }));
  std::ignore = made.release();
  return capsule;
}

Reference to_dlpack(Tensor tensor, const TypeNames& names) {
  auto made = std::make_unique<Export<DLManagedTensor>>();
  Tensor& kept = made->tensor = std::move(tensor);
  made->description = {{kept.data,
                        {kept.gpu ? kDLCUDA : kDLCPU, kept.gpu.value_or(0)},
                        static_cast<int>(kept.shape.size()),
                        {names.dlpack_code, names.bits, 1},
                        kept.shape.data(),
                        kept.strides.empty() ? nullptr : kept.strides.data(),
                        0},
                       made.get(),
                       [](DLManagedTensor* self) {
                         delete static_cast<Export<DLManagedTensor>*>(self->manager_ctx);
                       }};
  // Whoever takes the tensor renames the capsule, and calls the deleter later.
  Reference capsule = own(PyCapsule_New(made.get(), dlpack_name, [](PyObject* dying) {
    if (PyCapsule_IsValid(dying, dlpack_name) != 0)
      delete static_cast<Export<DLManagedTensor>*>(PyCapsule_GetPointer(dying, dlpack_name));
  }));
  std::ignore = made.release();
  return capsule;
}

}  // namespace

Tensor tensor_in(PyObject* capsule, void* stream) {
  const bool is_dlpack = PyCapsule_IsValid(capsule, dlpack_name) != 0;
  const void* content = PyCapsule_GetPointer(capsule, is_dlpack ? dlpack_name : nullptr);
  if (content == nullptr) throw PythonError();
  return is_dlpack ? from_dlpack(static_cast<const DLManagedTensor*>(content)->dl_tensor, stream)
                   : from_numpy(*static_cast<const ArrayInterface*>(content));
}

Reference ArrayMaker::operator()(Tensor tensor) const {
  // NumPy has no such type, and float32 holds each of its values.
  if (takes_dlpack == 0 && tensor.type == ElementType::bfloat16)
    tensor = public_tensor(view_of(tensor).copy_as(DataType::float32));
  const TypeNames& names =
      type_where([&](const TypeNames& one) { return one.type == tensor.type; });
  const Reference capsule = (takes_dlpack != 0 ? to_dlpack : to_numpy)(std::move(tensor), names);
  return own(PyObject_CallFunctionObjArgs(wrap, capsule.get(), nullptr));
}

}  // namespace headroom::api::python
