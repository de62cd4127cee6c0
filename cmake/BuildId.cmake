# Writes OUTPUT, a C++ file that defines build_id() from the files that LIST names. Run with `cmake -P`.

file(STRINGS "${LIST}" files)
set(hashes "")
foreach(file IN LISTS files)
  file(SHA256 "${file}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 id "${hashes}")
string(SUBSTRING ${id} 0 16 id)
file(WRITE "${OUTPUT}" "#include <string_view>

namespace headroom {
std::string_view build_id() { return \"${id}\"; }
}
")
