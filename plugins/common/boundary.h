// Turns C++ exceptions into the status codes of the plug-in interface, and back.
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

#include "headroom/plugin.h"

namespace headroom::plugin {

// The user's mistake. Any other exception means that this machine cannot do it.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Work>
int guarded(HeadroomError* error, const Work& work) noexcept {
  const auto fail = [error](int status, const char* message) {
    std::snprintf(error->message, sizeof error->message, "%s", message);
    return status;
  };
  try {
    work();
    return HEADROOM_OK;
  } catch (const BadInput& exception) {
    return fail(HEADROOM_BAD_INPUT, exception.what());
  } catch (const std::exception& exception) {
    return fail(HEADROOM_MACHINE_CANNOT, exception.what());
  } catch (...) {
    return fail(HEADROOM_MACHINE_CANNOT, "the library threw something that is not an exception");
  }
}

inline void copy_on(const HeadroomStream& stream, void* target, const void* source, size_t bytes) {
  HeadroomError error;
  if (stream.copy(stream.handle, target, source, bytes, &error) != HEADROOM_OK) {
    throw std::runtime_error(error.message);
  }
}

inline void wait_for(const HeadroomStream& stream) {
  HeadroomError error;
  if (stream.synchronize(stream.handle, &error) != HEADROOM_OK) {
    throw std::runtime_error(error.message);
  }
}

}  // namespace headroom::plugin
