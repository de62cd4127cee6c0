// Counts the substitutions, deletions and insertions that lead from one text to another.
#pragma once

#include "record/quality.h"

namespace headroom {

int64_t edit_distance(const Texts& truth, const Texts& predicted);
int64_t edit_distance(const std::u32string& truth, const std::u32string& predicted);

// Returns one of the alignments with the fewest edits. Equal words form runs, and each edit has an
// entry of its own. Texts that are thousands of edits apart give one entry that holds both whole.
std::vector<AlignedWords> align_words(const Texts& truth, const Texts& predicted);

}  // namespace headroom
