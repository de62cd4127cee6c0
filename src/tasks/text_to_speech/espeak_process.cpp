// This is the process in which espeak-ng runs.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tasks/text_to_speech/espeak.h"

namespace headroom {
namespace {

template <typename Part>
Part elf_part(const std::string& file, size_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(Part))
    throw InputError("model_wrapper.espeak does not name a shared library");
  Part part;
  std::memcpy(&part, file.data() + offset, sizeof part);
  return part;
}

// Piper links espeak-ng into a Python module. None of the module's own functions is called here, so
// a copy in which Python's symbols are optional loads with no Python. Returns whether it had any.
bool make_python_optional(std::string& file) {
  const auto header = elf_part<Elf64_Ehdr>(file, 0);
  const auto section = [&](size_t index) {
    return elf_part<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  bool has_any = false;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const size_t names = section(table.sh_link).sh_offset;
    for (size_t at = table.sh_offset; at < table.sh_offset + table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = elf_part<Elf64_Sym>(file, at);
      const auto name = std::string_view(file).substr(names + symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF || !(name.starts_with("Py") || name.starts_with("_Py")))
        continue;
      file[at + offsetof(Elf64_Sym, st_info)] = ELF64_ST_INFO(STB_WEAK, STT_NOTYPE);
      has_any = true;
    }
  }
  return has_any;
}

void* open_espeak(fs::path library) {
  std::string file = read_file(library, 64 * mebibyte);
  const FileDescriptor copy(memfd_create("espeak-ng", MFD_CLOEXEC));
  if (make_python_optional(file)) {
    write_all(copy.get(), library, file);
    library = fmt::format("/proc/self/fd/{}", copy.get());
  }
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw MachineError("cannot load espeak-ng: {}", dlerror());
  return handle;
}

class LoadedEspeak {
 public:
  LoadedEspeak(const fs::path& library, const std::string& voice)
      : handle_(open_espeak(library)),
        next_clause_(function<NextClause>("espeak_TextToPhonemesWithTerminator")) {
    constexpr int synchronous = 2;
    constexpr int never_exit = 0x8000;
    // espeak-ng cuts a long path short.
    fs::current_path(library.parent_path());
    const char* data = fs::exists("espeak-ng-data") ? "." : nullptr;
    if (function<int(int, int, const char*, int)>("espeak_Initialize")(synchronous, 0, data,
                                                                       never_exit) <= 0)
      throw MachineError("{} finds no espeak-ng-data", library.string());
    if (function<int(const char*)>("espeak_SetVoiceByName")(voice.c_str()) != 0)
      throw InputError("espeak-ng has no voice '{}', which the model's .onnx.json names", voice);
  }

  Json clauses_of(const std::string& text) const {
    constexpr int any_encoding = 0;
    constexpr int ipa = 2;
    // A terminator holds the length of a pause, an intonation and whether a sentence ends.
    constexpr unsigned sentence_bit = 0x80000;
    const std::map<unsigned, std::string> marks = {{0x80028, "."}, {0x82028, "?"}, {0x8302d, "!"},
                                                   {0x41014, ","}, {0x4001e, ":"}, {0x4101e, ";"}};
    Json clauses = Json::array();
    for (const void* rest = text.c_str(); rest != nullptr;) {
      unsigned terminator = 0;
      const char* phonemes = next_clause_(&rest, any_encoding, ipa, &terminator);
      const std::string* mark = find_value(marks, terminator & 0xfffffU);
      clauses.push_back({{"phonemes", phonemes != nullptr ? phonemes : ""},
                         {"mark", mark != nullptr ? *mark : ""},
                         {"ends_sentence", (terminator & sentence_bit) != 0}});
    }
    return clauses;
  }

 private:
  using NextClause = const char*(const void**, int, int, unsigned*);

  template <typename Function>
  Function* function(const char* name) const {
    void* found = dlsym(handle_, name);
    if (found == nullptr)
      throw MachineError("this espeak-ng lacks {}; leave model_wrapper.espeak unset", name);
    return reinterpret_cast<Function*>(found);
  }

  void* handle_;
  NextClause* next_clause_;
};

}  // namespace

// It ends when the other side closes the socket.
int serve_espeak(const fs::path& library, const std::string& voice) {
  ignore_interrupts();
  Channel channel{FileDescriptor(STDIN_FILENO)};
  std::optional<LoadedEspeak> espeak;
  while (const std::optional<Json> text = channel.receive()) {
    try {
      if (!espeak) espeak.emplace(library, voice);
      channel.send(espeak->clauses_of(*text));
    } catch (const std::exception& exception) {
      channel.send(pack_error(as_error(exception)));
    }
  }
  return 0;
}

}  // namespace headroom
