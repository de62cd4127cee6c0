// Usage: show_input IMAGE SHAPE TYPE PARAMETERS. Prints the bytes of the input tensor.
#include <unistd.h>

#include "runtime/image_input.h"

int main(int argc, char** argv) {
  using namespace headroom;
  if (argc != 5) return 2;
  const Parameters parameters =
      read_parameters(image_input_parameters(), parse_value(argv[4], "PARAMETERS"), "it");
  const TensorSpec spec{"x", data_type_named(argv[3]).value(), parse_shape(argv[2])};
  const Tensor input = Tensor::allocate(spec.name, spec.type, *spec.shape);
  ImageInput(parameters, spec, spec).write(load_image(argv[1]), input, 0);
  write_all(STDOUT_FILENO, "standard output", input.bytes());
}
