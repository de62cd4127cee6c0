# Writes OUTPUT, a C++ file that holds FILES (relative to ROOT), and JSON_FILES (relative to
# JSON_ROOT) as if they lay in include/. Run with `cmake -P`.

set(entries "")
macro(embed name file)
  file(READ "${file}" content)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"sv},\n")
endmacro()
foreach(name IN LISTS FILES)
  embed("${name}" "${ROOT}/${name}")
endforeach()
foreach(name IN LISTS JSON_FILES)
  embed("include/${name}" "${JSON_ROOT}/${name}")
endforeach()

file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"

std::span<const headroom::EmbeddedFile> headroom::embedded_files() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
