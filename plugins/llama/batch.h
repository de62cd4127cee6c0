// Hands tokens to llama.cpp, through whichever of its two interfaces for that its header prefers.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "llama/api.h"

namespace headroom::llama {

class Batch {
 public:
  explicit Batch(const Api& api) : api_(api) {}

  struct Entry {
    llama_token token;
    llama_pos position;
    llama_seq_id sequence;
    bool wants_logits;
  };

  // Returns llama.cpp's status, which is 0 if all went well. Every call must name the same context.
  int32_t decode(llama_context* context, std::span<const Entry> entries);

 private:
  const Api& api_;
#ifdef HEADROOM_LLAMA_PROCESS
  std::unique_ptr<llama_batch_ext, void (*)(llama_batch_ext*)> batch_{nullptr,
                                                                      api_.llama_batch_ext_free};
#endif
};

}  // namespace headroom::llama
