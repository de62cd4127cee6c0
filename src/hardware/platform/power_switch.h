// Changes a Jetson's power mode, which Headroom does only when it is told that it may.
#pragma once

#include "hardware/platform/nvpmodel.h"

namespace headroom {

class PowerSwitch {
 public:
  PowerSwitch() = default;
  PowerSwitch(const PowerSwitch&) = delete;
  PowerSwitch& operator=(const PowerSwitch&) = delete;
  // The destructor restores the mode as well as it can.
  ~PowerSwitch();

  // Sets a mode by its name or its number in nvpmodel.conf. Fails unless the board then says that
  // it is in it.
  void set(const std::string& mode);
  // Restores the mode from before the first `set`, also if a process that was killed made that
  // call.
  void restore();
  // Returns whether some process has set a mode, and not restored the first.
  static bool is_pending();

 private:
  Count first_id_;
};

}  // namespace headroom
