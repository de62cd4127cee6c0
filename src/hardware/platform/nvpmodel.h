// This reads a Jetson's power modes from the board's own nvpmodel files. Users add modes of their
// own, and mode 0 is not always the fastest, so the board is asked before any table.
#pragma once

#include "hardware/platform/system_files.h"

namespace headroom {

struct ConfiguredMode {
  int64_t id = 0;
  std::string name;
  // The keys read "PARAM KEY", as in "GPU MAX_FREQ". A frequency of -1 means no cap.
  std::map<std::string, double> settings;
};

struct NvpmodelConf {
  std::vector<ConfiguredMode> modes;
  Count default_id;

  const ConfiguredMode* find(int64_t id) const;
};

NvpmodelConf parse_nvpmodel_conf(std::string_view text);
NvpmodelConf read_nvpmodel_conf(const SystemFiles& files);
Count current_mode_id(const SystemFiles& files);
// Returns a name such as "mode 2" if the file does not name the mode.
Text current_mode_name(const SystemFiles& files, const NvpmodelConf& conf);

}  // namespace headroom
