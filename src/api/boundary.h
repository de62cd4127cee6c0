#pragma once

#include "base/error.h"
#include "base/sudo.h"
#include "headroom/headroom.h"

namespace headroom::api {

// Only the public error's type is known outside the library.
template <typename Work>
auto with_public_errors(const Work& work) {
  const FilesOfSudoUser ownership;
  try {
    return work();
  } catch (const std::exception& exception) {
    const headroom::Error error = as_error(exception);
    throw Error(static_cast<int>(error.code()), error.what());
  }
}

}  // namespace headroom::api
