// The Hugging Face hub adds two things to plain HTTP: a token, and a checksum for each file.
#pragma once

#include <optional>

#include "base/files.h"

namespace headroom {

// Returns HF_TOKEN, or else the token that `hf auth login` stored. The stored one is returned only
// if `url` is encrypted or on this machine, since its owner did not choose to send it there.
std::optional<std::string> hub_token(const std::string& url);

// The hub names a large file by its SHA-256, and a small one by its id in Git. A tag that is
// neither tells nothing, and gives no answer.
std::optional<bool> matches_hub_checksum(const fs::path& file, std::string_view entity_tag);

}  // namespace headroom
