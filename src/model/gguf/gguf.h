// This reads the header of a GGUF file, which is all that it takes to tell what a language model
// needs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

namespace headroom {

// Values are stored in blocks, which share a scale.
struct GgmlType {
  uint32_t number = 0;
  std::string_view name;
  int64_t block_values = 1;
  int64_t block_bytes = 0;

  int64_t bytes_of(int64_t values) const { return values / block_values * block_bytes; }
};

// Returns the type of a name such as "q8_0", which must be one of ggml's.
const GgmlType& ggml_type_named(std::string_view name);

struct GgufTensor {
  std::string name;
  // The axis that varies fastest comes first.
  std::vector<int64_t> shape;
  GgmlType type;

  int64_t value_count() const;
  int64_t bytes() const { return type.bytes_of(value_count()); }
};

struct Gguf {
  // A list of texts, or a long one such as the vocabulary, is null.
  std::map<std::string, Json> metadata;
  std::vector<GgufTensor> tensors;
  // The header says that the file is this long.
  int64_t file_bytes = 0;

  // Returns nothing if the key is missing, and throws if its value is not a whole number from 0 to
  // 2^31.
  std::optional<int64_t> count(const std::string& key) const;
};

// Gives up to `count` bytes from `offset` on, and fewer only at the file's end.
using ByteSource = std::function<std::string(int64_t offset, size_t count)>;

// `name` stands in errors.
Gguf read_gguf_header(const ByteSource& source, const std::string& name);
// This also refuses a file that is shorter than its header says.
Gguf read_gguf_file(const fs::path& file);

// Returns "NAME-00001-of-00003.gguf" and the others if `file_name` is any of them, and otherwise
// that name alone.
Texts gguf_part_names(const std::string& file_name);
// Returns all the parts' tensors under the first one's metadata. `read` takes a part's name.
Gguf read_gguf_parts(const std::string& file_name,
                     const std::function<Gguf(const std::string&)>& read);
Gguf read_gguf_model(const fs::path& file);

}  // namespace headroom
