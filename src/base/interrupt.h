// Ctrl-C only raises a flag, so that whatever was measured can still be written.
#pragma once

namespace headroom {

// Catches SIGINT, SIGTERM and SIGHUP once each. A second one ends the process as usual.
void catch_interrupts();
// Returns the signal that was caught, or 0.
int interrupting_signal();
void throw_if_interrupted();

}  // namespace headroom
