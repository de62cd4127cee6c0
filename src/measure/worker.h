#pragma once

namespace headroom {

// This is the main function of the child process that loads and times a model. See measure/job.h.
[[noreturn]] void run_worker();

}  // namespace headroom
