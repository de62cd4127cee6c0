// Prints the terms of the cost model for each kernel of a graph, for bench/prediction.py to fit.
#include <iostream>

#include "analysis/estimate/kernels.h"
#include "base/json.h"
#include "hardware/platform/peaks.h"
#include "model/onnx/onnx.h"
#include "model/onnx/onnx_model.h"

int main(int count, char** arguments) try {
  using namespace headroom;
  if (count != 4) throw InputError("usage: kernel_terms MODEL PLATFORM PRECISION");
  std::map<std::string, StaticTensor> inputs;
  for (const TensorSpec& input : read_onnx(arguments[1]).inputs)
    inputs[input.name] = {static_cast<int64_t>(input.type), input.shape};
  const GraphWork work = count_work(load_onnx_structure(arguments[1]), inputs, arguments[3]);
  Json terms = Json::array();
  for (const Kernel& kernel : plan_kernels(work, with_peaks(Catalog().named(arguments[2]))))
    terms.push_back({{kernel.arithmetic_ms, kernel.depthwise_ms, kernel.narrow_ms,
                      kernel.tensors_ms, kernel.weights_ms},
                     kernel.sources});
  std::cout << terms << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
