// Every file that a user asks for is written through these, so that none replaces an input or an
// earlier result.
#pragma once

#include <functional>

#include "base/files.h"

namespace headroom {

using FileSet = std::set<fs::path>;
using FileVisitor = std::function<void(const fs::path&)>;
// Shows files one by one, and some more than once. A dataset has too many to hold in a set.
using FileLister = std::function<void(const FileVisitor&)>;

// Refuses an output that is one of the inputs under any name. It calls `more_inputs` only if an
// output exists already, since listing a dataset takes time.
void refuse_replacing(std::vector<fs::path> outputs, const FileSet& inputs,
                      const FileLister& more_inputs = {});

// Renames the files that exist to NAME.1.EXT, or to the first number that is free for all of them.
// Returns a sentence for the user, or nothing if there was no file.
std::optional<std::string> keep_earlier(const std::vector<fs::path>& files);

// Moves a finished draft to `file`, which is on the same disk. An earlier file with other content
// is kept, as `keep_earlier` keeps it.
std::optional<std::string> move_into_place(const fs::path& draft, const fs::path& file);

// Does the same for a draft that `write` makes at the path that it is given. Makes missing folders.
std::optional<std::string> write_output(const fs::path& file,
                                        const std::function<void(const fs::path& draft)>& write);

// Returns once the file's content and its name would outlast a power cut.
void sync_to_disk(const fs::path& file);

}  // namespace headroom
