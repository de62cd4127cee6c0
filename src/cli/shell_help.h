// What packages install beside the command, made from its flags.
#pragma once

#include <string>

namespace headroom {

std::string man_page();
// Returns the completion script for bash, zsh or fish.
std::string completions_for(const std::string& shell);

}  // namespace headroom
