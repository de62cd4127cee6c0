# Writes OUTPUT, a C++ file that holds FILES (relative to ROOT). Run with `cmake -P`.

set(entries "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" content)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"core/embedded.h\"

std::span<const headroom::EmbeddedFile> headroom::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
