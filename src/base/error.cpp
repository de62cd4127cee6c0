#include "base/error.h"

#include <filesystem>
#include <new>

#include "base/files.h"

namespace headroom {

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const fs::filesystem_error*>(&exception)) {
    return file_error("use", error->path1(), error->code().value());
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    return MachineError("out of memory");
  }
  if (dynamic_cast<const std::system_error*>(&exception) != nullptr) {
    return MachineError("{}", exception.what());
  }
  return {ExitCode::bug, fmt::format("a bug in Headroom: {}", exception.what())};
}

}  // namespace headroom
