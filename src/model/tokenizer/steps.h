// These make the steps that tokenizer.json describes. Each refuses a type that it does not know.
#pragma once

#include "base/text.h"
#include "model/tokenizer/piece.h"

namespace headroom::tokenizing {

using Normalizer = std::function<Piece(const Piece&)>;
Normalizer make_normalizer(const Description& step);

// A pre-tokenizer adds the words of a piece to a list.
using PreTokenizer = std::function<void(const Piece&, std::vector<Piece>&)>;
PreTokenizer make_pre_tokenizer(const Description& step);

// A decoder changes the texts of tokens, which are joined after the last decoder.
using TokenDecoder = std::function<void(Texts&)>;
TokenDecoder make_token_decoder(const Description& step);

// Tells whether a Metaspace step puts its mark before a text: "always", "first" or "never".
inline std::string prepend_scheme(const Description& step) {
  return setting<std::string>(step, "prepend_scheme",
                              setting(step, "add_prefix_space", true) ? "always" : "never");
}

}  // namespace headroom::tokenizing
