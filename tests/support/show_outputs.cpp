// show_outputs MODEL DEVICE FOLDER: runs in.N.I.npy through one session, and writes out.N.I.npy.
#include <iostream>

#include "app/scenario/scenario.h"
#include "data/npy.h"
#include "measure/make_job.h"
#include "optimize/machine.h"
#include "runtime/runner.h"
#include "tasks/original_model.h"

int main(int argc, char** argv) try {
  using namespace headroom;
  ensure(argc == 4, "three arguments");
  Progress silent;
  Machine here(silent);
  const Scenario scenario =
      load_scenario(argv[1], {parse_override(std::string("benchmark.device=") + argv[2])}, here);
  const Job job = make_job(scenario, fetch_original(scenario, silent), silent);
  Runner runner(job.model, parse_device(job.device));
  const auto file = [&](const char* kind, size_t batch, size_t index) {
    return fs::path(argv[3]) / fmt::format("{}.{}.{}.npy", kind, batch, index);
  };
  const std::vector<TensorSpec> declared = runner.graph().inputs();
  for (size_t batch = 0; fs::exists(file("in", batch, 0)); ++batch) {
    Tensors inputs;
    for (size_t i = 0; i < declared.size(); ++i)
      inputs.emplace_back(load_npy(file("in", batch, i))).name = declared[i].name;
    const Tensors outputs = infer(runner.graph().session(), inputs);
    for (size_t i = 0; i < outputs.size(); ++i) save_npy(file("out", batch, i), outputs[i]);
  }
  return 0;
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return static_cast<int>(headroom::as_error(exception).code());
}
