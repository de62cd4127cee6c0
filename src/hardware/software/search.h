// Looks for programs, headers and libraries, on this machine or in a copy of another's files.
#pragma once

#include <map>

#include "base/text.h"
#include "hardware/platform/system_files.h"

namespace headroom {

// These name where an SDK is, as TORCH_ROOT does.
using SdkVariables = std::map<std::string, std::string>;

class SoftwareSearch {
 public:
  explicit SoftwareSearch(SystemFiles files = SystemFiles(), SdkVariables variables = {});

  const SystemFiles& files() const { return files_; }
  // Tells whether this is the running machine, whose programs can be asked.
  bool is_live() const { return files_.root() == "/"; }
  bool is_jetson() const { return is_jetson_; }
  const SdkVariables& variables() const { return variables_; }
  // Returns the given variable, or else that of the running machine's environment.
  Text variable(const std::string& name) const;

  // Returns the first of these folders that holds `file`. Both may be shell patterns, and of
  // several matches the last in sorted order wins, which is as a rule the newest.
  std::optional<fs::path> folder_with(const std::string& file,
                                      const std::vector<fs::path>& folders) const;
  // Returns the folders in which the dynamic loader looks.
  std::vector<fs::path> loader_folders() const;
  std::optional<fs::path> program(const std::string& name) const;
  // Returns what a program of the running machine prints, or nothing if it fails.
  Text output_of(const Texts& command) const;

 private:
  SystemFiles files_;
  SdkVariables variables_;
  bool is_jetson_;
};

}  // namespace headroom
