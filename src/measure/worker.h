#pragma once

namespace headroom {

// The main function of the child process that loads and times a model. See measure/job.h.
[[noreturn]] void run_worker();

}  // namespace headroom
