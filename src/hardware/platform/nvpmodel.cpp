#include "hardware/platform/nvpmodel.h"

#include "base/text.h"

namespace headroom {
namespace {

std::string attribute(const Texts& header, const std::string& name) {
  for (const std::string& word : header) {
    if (word.starts_with(name + "=")) return word.substr(name.size() + 1);
  }
  return "";
}

}  // namespace

const ConfiguredMode* NvpmodelConf::find(int64_t id) const {
  return find_in(modes, id, &ConfiguredMode::id);
}

NvpmodelConf parse_nvpmodel_conf(std::string_view text) {
  NvpmodelConf conf;
  bool in_mode = false;
  for (const std::string& raw : split(without_bom(text), '\n')) {
    const std::string line(trim(std::string_view(raw).substr(0, raw.find('#'))));
    if (line.starts_with('<')) {
      const auto header = words(line.substr(1, line.find('>') - 1));
      const Count id = parse_integer(attribute(header, "ID"));
      in_mode = id && header[0] == "POWER_MODEL";
      if (in_mode) conf.modes.push_back({*id, attribute(header, "NAME"), {}});
      if (const Count usual = parse_integer(attribute(header, "DEFAULT"))) conf.default_id = usual;
    } else if (const auto parts = words(line); in_mode && parts.size() == 3) {
      if (const Number value = parse_number(parts[2])) {
        conf.modes.back().settings[parts[0] + " " + parts[1]] = *value;
      }
    }
  }
  return conf;
}

NvpmodelConf read_nvpmodel_conf(const SystemFiles& files) {
  return parse_nvpmodel_conf(files.text("/etc/nvpmodel.conf").value_or(""));
}

Count current_mode_id(const SystemFiles& files) {
  const Number id = number_field(files.text("/var/lib/nvpmodel/status"), "pmode");
  return id && *id >= 0 && *id < 1e6 ? Count(static_cast<int64_t>(*id)) : Count();
}

Text current_mode_name(const SystemFiles& files, const NvpmodelConf& conf) {
  const Count id = current_mode_id(files);
  if (!id) return {};
  const ConfiguredMode* mode = conf.find(*id);
  return mode != nullptr ? mode->name : fmt::format("mode {}", *id);
}

}  // namespace headroom
