#include "measure/loaded_libraries.h"

#include <link.h>

#include "base/files.h"

namespace headroom {

void add_loaded_libraries(RuntimeInfo& runtime) {
  // The loader's names are the links that it opened, which an upgrade points elsewhere.
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* context) {
        const fs::path file = library->dlpi_name;
        if (file.has_parent_path())
          static_cast<RuntimeInfo*>(context)->files_read.push_back(fs::absolute(file));
        return 0;
      },
      &runtime);
}

}  // namespace headroom
