#include "tasks/text_generation/expectation_file.h"

#include <fcntl.h>

#include <cmath>

#include "base/resource/digest.h"

namespace headroom {
namespace {

template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename T>
std::string bytes_of_one(const T& value) {
  return std::string(bytes_of(std::span(&value, 1)));
}

}  // namespace

ExpectationWriter::ExpectationWriter(fs::path file, int64_t vocabulary,
                                     std::span<const int32_t> tokens)
    : path_(std::move(file)), file_(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC)) {
  write_all(file_.get(), path_, bytes_of_one(vocabulary) + sha256(bytes_of(tokens)));
}

void ExpectationWriter::add(const Expectation& expectation) {
  if (!std::isfinite(expectation.log_probability) || expectation.likely.empty())
    throw InputError("it gives logits that are not finite");
  std::string bytes =
      bytes_of_one(expectation.log_probability) + bytes_of_one(std::ssize(expectation.likely));
  write_all(file_.get(), path_, bytes.append(bytes_of(std::span(expectation.likely))));
}

ExpectationReader::ExpectationReader(fs::path file, int64_t vocabulary,
                                     std::span<const int32_t> tokens)
    : path_(std::move(file)), file_(open_stream(path_)), vocabulary_(vocabulary) {
  int64_t their_vocabulary = 0;
  read(&their_vocabulary, sizeof their_vocabulary);
  if (their_vocabulary != vocabulary) {
    throw InputError("the model has {} tokens and the reference model {}, so they do not compare",
                     vocabulary, their_vocabulary);
  }
  const std::string hash = sha256(bytes_of(tokens));
  std::string their_hash(hash.size(), '\0');
  read(their_hash.data(), their_hash.size());
  if (their_hash != hash)
    throw InputError("the reference model splits the text into other tokens than the model does");
}

const Expectation& ExpectationReader::next() {
  int64_t count = 0;
  read(&last_.log_probability, sizeof last_.log_probability);
  read(&count, sizeof count);
  if (count < 1 || count > vocabulary_) fail();
  last_.likely.resize(count);
  read(last_.likely.data(), std::span(last_.likely).size_bytes());
  for (const Expectation::Entry& entry : last_.likely) {
    if (entry.token < 0 || entry.token >= vocabulary_) fail();
  }
  return last_;
}

void ExpectationReader::read(void* target, size_t bytes) {
  if (!file_.read(static_cast<char*>(target), static_cast<std::streamsize>(bytes))) fail();
}

void ExpectationReader::fail() const {
  throw MachineError("{} is damaged; remove it, and it is made again", path_.string());
}

}  // namespace headroom
