#include "llama/batch.h"

namespace headroom::llama {

#ifdef HEADROOM_LLAMA_PROCESS

int32_t Batch::decode(llama_context* context, std::span<const Entry> entries) {
  constexpr int32_t invalid_batch = -1;
  if (!batch_) batch_.reset(api_.llama_batch_ext_init(context));
  api_.llama_batch_ext_clear(batch_.get());
  for (const Entry& entry : entries) {
    const int32_t index = api_.llama_batch_ext_add_token(batch_.get(), entry.sequence, entry.token);
    if (index < 0 || !api_.llama_batch_ext_set_pos(batch_.get(), index, &entry.position) ||
        !api_.llama_batch_ext_set_output_logits(batch_.get(), index, entry.wants_logits))
      return invalid_batch;
  }
  return api_.llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch_.get());
}

#else

int32_t Batch::decode(llama_context* context, std::span<const Entry> entries) {
  const size_t count = entries.size();
  std::vector<llama_token> tokens(count);
  std::vector<llama_pos> positions(count);
  std::vector<int32_t> sequence_counts(count, 1);
  std::vector<llama_seq_id> sequences(count);
  std::vector<llama_seq_id*> sequence_lists(count);
  std::vector<int8_t> is_wanted(count);
  for (size_t i = 0; i < count; ++i) {
    tokens[i] = entries[i].token;
    positions[i] = entries[i].position;
    sequence_lists[i] = &(sequences[i] = entries[i].sequence);
    is_wanted[i] = static_cast<int8_t>(entries[i].wants_logits);
  }
  llama_batch batch = api_.llama_batch_get_one(tokens.data(), static_cast<int32_t>(count));
  batch.pos = positions.data();
  batch.n_seq_id = sequence_counts.data();
  batch.seq_id = sequence_lists.data();
  batch.logits = is_wanted.data();
  return api_.llama_decode(context, batch);
}

#endif

}  // namespace headroom::llama
