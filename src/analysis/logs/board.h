#pragma once

#include "analysis/logs/import.h"

namespace headroom {

// Sets the Record's platform and power modes: as the user names them, or else as far as the logs
// tell. `conf` is an nvpmodel.conf among them.
void identify_board(const Catalog& catalog, const ImportOptions& options,
                    const std::optional<NvpmodelConf>& conf, Record& record);

}  // namespace headroom
