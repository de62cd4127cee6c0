// Usage: compile_kernels LIBNVRTC CAPABILITY. Compiles each of Headroom's kernels, and names it.
#include <cstdio>

#include "common/compiler.h"
#include "kernel_source.h"
#include "probe/loop_source.h"
#include "probe/memory_source.h"

int main(int argc, char** argv) {
  using namespace headroom::plugin;
  if (argc != 3) return 2;
  const Compiler compiler(Library(argv[1], "no NVRTC"));
  const int capability = std::stoi(argv[2]);
  const auto compile = [&](const std::string& name, const std::string& source) {
    std::printf("%s %zu\n", name.c_str(), compiler.compile(source, capability).size());
  };
  compile("memory", memory_kernels_source());
  compile("pipelines", pipeline_kernels_source);
  compile("idle", idle_loop_source());
  for (const std::string precision : {"fp32", "tf32", "fp16", "bf16", "fp8", "int8"}) {
    for (const bool sparse : {false, true}) {
      for (const Loop& loop :
           loops_for(format_named(precision), sparse, capability, compiler.version())) {
        compile(loop.name() + ":" + precision, loop_source(loop, compiler.version()));
      }
    }
  }
}
