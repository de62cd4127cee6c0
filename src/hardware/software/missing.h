// `doctor` and the other commands learn of missing software from the same checks, so they name the
// same piece and the same fix.
#pragma once

#include "base/error.h"
#include "record/device_state.h"

namespace headroom {

class MissingSoftware : public MachineError {
 public:
  explicit MissingSoftware(SoftwareProblem problem)
      : MachineError("{}. To fix it: {}", problem.problem, problem.fix),
        problem_(std::make_shared<SoftwareProblem>(std::move(problem))) {}

  const SoftwareProblem& problem() const { return *problem_; }

 private:
  // An exception must be copied without throwing.
  std::shared_ptr<const SoftwareProblem> problem_;
};

}  // namespace headroom
