#pragma once

#include <vector>

#include "probe/formats.h"

namespace headroom::plugin {

// One instruction, and the product that its loop in kernels/loops.cu computes.
struct Loop {
  enum class Kind { fma, mma, wgmma };

  Kind kind;
  const Format* format;
  bool sparse;
  int m;
  int n;
  // Of a row of A as it is stored, and of a row of B, which a sparse A makes twice as long.
  int a_words;
  int b_words;
  int threads;        // In a block; there is one block on each SM.
  int group_threads;  // That share one product.
  int unroll;         // Products in an iteration.

  int k() const { return b_words * 32 / format->bits; }
  // "fma", "mma.sync", "mma.sp", "wgmma" or "wgmma.sp".
  std::string name() const;
  // As in "m16n8k32".
  std::string shape() const;
};

// Those that a GPU has for a precision, the fastest first. Versions are as in 87 and 12020.
std::vector<Loop> loops_for(const Format& format, bool sparse, int capability, int cuda_version);

std::string loop_source(const Loop& loop, int cuda_version);
std::string idle_loop_source();

}  // namespace headroom::plugin
