// A terminal, a pager or a mail program breaks long lines at its width. This joins them again.
#pragma once

#include "analysis/logs/log.h"
#include "analysis/logs/prefixes.h"

namespace headroom {

// The lines must still have their prefixes and their white space. Nothing is joined unless the
// longest rows end at one width, and are followed by text that starts no row.
void join_wrapped_lines(std::vector<Line>& lines, PrefixRemover& prefixes);

}  // namespace headroom
