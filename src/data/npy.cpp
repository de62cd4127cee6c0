#include "data/npy.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/mapping.h"
#include "base/text.h"

namespace headroom {
namespace {

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
std::string_view header_value(std::string_view header, std::string_view key, char open,
                              char close) {
  const size_t at = header.find(fmt::format("'{}':", key));
  const std::string_view rest =
      at == std::string_view::npos ? "" : trim(header.substr(at + key.size() + 3));
  if (!rest.starts_with(open)) throw InputError("it is not a plain array of numbers");
  return rest.substr(1, rest.find(close, 1) - 1);
}

DataType read_type(std::string_view descriptor) {
  const std::map<char, std::string> kinds = {{'f', "float"}, {'i', "int"}, {'u', "uint"}};
  if (descriptor == "|b1") return DataType::boolean;
  if (descriptor.size() == 3 && kinds.contains(descriptor[1])) {
    const auto name = kinds.at(descriptor[1]) + std::to_string((descriptor[2] - '0') * 8);
    if (const auto type = data_type_named(name)) return *type;
  }
  throw InputError("its type '{}' is not one of numbers", descriptor);
}

Shape read_shape(std::string_view tuple) {
  Shape shape;
  for (const std::string& part : split(tuple, ',')) {
    if (!trim(part).empty()) shape.push_back(parse_integer(part).value_or(-1));
  }
  return shape;
}

Tensor parse(std::string_view bytes) {
  if (bytes.starts_with("PK"))
    throw InputError("it is an .npz archive; save each array with numpy.save");
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY"))
    throw InputError("it is not a .npy file");
  const size_t length_size = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, bytes.data() + 8, length_size);
  bytes.remove_prefix(8 + length_size);
  if (length > bytes.size()) throw InputError("it is cut short");
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);

  const std::string_view descriptor = header_value(header, "descr", '\'', '\'');
  const DataType type = read_type(descriptor);
  const Shape shape = read_shape(header_value(header, "shape", '(', ')'));
  if (bytes.size() < element_count(shape) * size_of(type)) throw InputError("it is cut short");

  Tensor tensor = Tensor::allocate("", type, shape);
  std::copy_n(reinterpret_cast<const std::byte*>(bytes.data()), tensor.byte_size(), tensor.data);
  if (descriptor.starts_with('>')) {
    for (size_t at = 0, end = tensor.byte_size(); at < end; at += size_of(type)) {
      std::reverse(tensor.data + at, tensor.data + at + size_of(type));
    }
  }
  if (!contains(header, "'fortran_order': True")) return tensor;
  tensor.strides = contiguous_strides({shape.rbegin(), shape.rend()});
  std::ranges::reverse(tensor.strides);
  return tensor.copy_as(type);
}

}  // namespace

Tensor load_npy(const fs::path& path) {
  const Mapping file = Mapping::read_only(path);
  try {
    return parse(file.view());
  } catch (const InputError& error) {
    throw InputError("cannot use {} as an input: {}", path.string(), error.what());
  }
}

void save_npy(const fs::path& path, const Tensor& tensor) {
  if (tensor.type == DataType::bfloat16) return save_npy(path, tensor.copy_as(DataType::float32));
  std::string shape;
  for (const int64_t size : tensor.shape) shape += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({})}}\n",
                                   size_of(tensor.type) == 1 ? '|' : '<', name_of(tensor.type)[0],
                                   size_of(tensor.type), shape);
  header.insert(0, {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, static_cast<char>(header.size() % 256),
                    static_cast<char>(header.size() / 256)});
  const FileDescriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(file.get(), path, header);
  write_all(file.get(), path, tensor.bytes());
}

}  // namespace headroom
