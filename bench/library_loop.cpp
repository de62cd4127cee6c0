// library_loop MODEL DEVICE: prints the Record of one call to the C++ library, on a tensor of zeros
// in host memory.
#include <iostream>
#include <numeric>

#include "headroom/headroom.h"

int main(int argc, char** argv) try {
  namespace api = headroom::api;
  if (argc != 3) throw std::runtime_error("usage: library_loop MODEL DEVICE");
  const std::string device = argv[2];
  api::Model model({.model = argv[1], .device = device, .settings = {"runtime.threads=1"}});
  const std::vector<int64_t> shape = model.graph_inputs().at(0).shape.value();
  std::vector<float> zeros(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  const std::vector<api::Tensor> inputs = {{.shape = shape, .data = zeros.data()}};
  const api::BenchmarkOptions options{.duration_s = 0.2, .warm_up_s = 0.05, .device = "cpu"};
  std::cout << api::benchmark([&] { model.forward(inputs); }, options).json();
  return 0;
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
