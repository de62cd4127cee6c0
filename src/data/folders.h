// These functions find a dataset's files.
#pragma once

#include "data/dataset.h"

namespace headroom {

// Returns whether to go on, as do the functions that call it.
using PathVisitor = std::function<bool(const fs::path&)>;

// Returns whether a file manager or an archiver left this entry behind.
bool is_system_file(const std::string& name);

// Visits the entries in order of name. A huge folder is read several times instead of being held.
bool for_each_sorted(const fs::path& folder, const PathVisitor& visit);
// Visits the files in that order, in the folders below too.
bool for_each_file_under(const fs::path& folder, const PathVisitor& visit);
// Does the same for the pictures alone.
bool for_each_picture(const fs::path& folder, const PathVisitor& visit);
// Returns the files that pass, in that order too.
std::vector<fs::path> files_under(const fs::path& folder, const PathVisitor& is_wanted);

// On a target, a dataset lies in a folder of this name, at the path that it has on the host.
inline constexpr const char* host_root_name = "host-root";
// Returns `folder / name`, where an absolute name starts from that root if the folder lies below
// one.
fs::path path_from(const fs::path& folder, const fs::path& name);

// Returns the first that exists in `folder`, or an empty path.
fs::path first_of(const fs::path& folder, const Texts& names);

// Archives usually hold one folder, with all else inside it. Any other folder is returned as it is.
fs::path inside_only_folder(const fs::path& folder);

// Makes `dataset_root` local, and returns it. An archive is unpacked and entered, and any other
// file stays a file.
fs::path fetch_root_or_file(Parameters& parameters, Progress& progress);

// Returns a dataset of this type in `folder`, with every other parameter at its default.
Block dataset_at(const DatasetType& type, const fs::path& folder);

// Returns a sample that is named by its path from `root`. Its id is that without the extension: a
// number, if it is one.
Sample picture_sample(const fs::path& root, const fs::path& file);

// Returns the trimmed lines of UTF-8 text with any kind of line end. `origin` names the text in
// errors.
Texts lines_of(std::string_view text, const std::string& origin);
// Does the same for a file of up to 256 MiB.
Texts load_lines(const fs::path& file);

// Reads a path from a list that any operating system may have written.
fs::path listed_path(std::string text);

// Returns whether the folder has pictures with label maps, in a layout that is known.
bool holds_label_maps(const fs::path& folder);

// Returns whether the file is a table with a column of pictures and one of labels.
bool is_label_table(const fs::path& file);

// Returns the dataset that reads `folder` through its labels file, if it has one. Refuses a folder
// with several that are equally likely.
std::optional<Block> labelled_by_file(const fs::path& folder);

// Returns the lines without their ends, of whichever system, and without a byte-order mark. Refuses
// what is not UTF-8.
Texts read_text_lines(const fs::path& file, size_t max_bytes);

}  // namespace headroom
