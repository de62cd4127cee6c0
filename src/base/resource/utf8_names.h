#pragma once

#include <clocale>

namespace headroom {

// libarchive gives names in the encoding of the thread's locale, and no name at all if that cannot
// spell it. While this object lives, the encoding is UTF-8.
class Utf8Names {
 public:
  Utf8Names() : own_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), earlier_(uselocale(own_)) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    uselocale(earlier_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t earlier_;
};

}  // namespace headroom
