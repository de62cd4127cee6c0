#pragma once

#include "base/json.h"

namespace headroom {

// Returns the GGUF metadata of a SentencePiece tokenizer with so many tokens, which a server needs
// even for random weights. It reads any text, and writes only ASCII. A model with too few tokens
// for that gets none.
std::map<std::string, Json> made_up_vocabulary(int64_t token_count);

}  // namespace headroom
