#pragma once

#include "base/files.h"
#include "model/tokenizer/piece.h"

namespace headroom::tokenizing {

// Returns a tokenizer.json, or what one would say of a BERT's vocab.txt, with the settings of
// tokenizer_config.json applied as transformers does. `config` may be empty.
Description describe_tokenizer(const fs::path& file, const fs::path& config);

}  // namespace headroom::tokenizing
