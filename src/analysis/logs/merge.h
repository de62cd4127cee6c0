// Parts that complete each other, such as a kernel table and an API table, are of one run. Parts
// that tell the same thing twice are two runs, and are never added up.
#pragma once

#include "analysis/logs/import.h"
#include "analysis/logs/tegrastats.h"

namespace headroom {

// Returns whether the part's reader saw only a title or a header, and no row that it could read.
bool is_empty(const Part& part);

// `files` holds each file's parts. The top level shows the run that is `wanted`, or else the first
// that did something on a GPU.
Record merge_parts(std::vector<std::deque<Part>> files, const TegrastatsReader& tegrastats,
                   Count wanted, Import summary);

// Sets the Record's platform and power modes: as the user names them, or else as far as the logs
// tell. `conf` is an nvpmodel.conf among them.
void identify_board(const Catalog& catalog, const ImportOptions& options,
                    const std::optional<NvpmodelConf>& conf, Record& record);

}  // namespace headroom
