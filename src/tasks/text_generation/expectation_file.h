// One process writes a reference model's predictions, and another reads them. So the two models
// never share a memory, and several quantizations are held against one pass of the reference.
#pragma once

#include <fstream>

#include "base/files.h"
#include "tasks/text_generation/perplexity.h"

namespace headroom {

class ExpectationWriter {
 public:
  // `tokens` are all of the text that will be read.
  ExpectationWriter(fs::path file, int64_t vocabulary, std::span<const int32_t> tokens);
  void add(const Expectation& expectation);

 private:
  fs::path path_;
  FileDescriptor file_;
};

class ExpectationReader {
 public:
  // Refuses a reference whose tokens are others.
  ExpectationReader(fs::path file, int64_t vocabulary, std::span<const int32_t> tokens);
  const Expectation& next();

 private:
  void read(void* target, size_t bytes);
  [[noreturn]] void fail() const;

  fs::path path_;
  std::ifstream file_;
  int64_t vocabulary_;
  Expectation last_;
};

}  // namespace headroom
