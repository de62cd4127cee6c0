// One file of another tool's output, and what the readers make of it. Every reader sees every line,
// since a post on a forum holds the output of several tools with prose between them.
#pragma once

#include <deque>
#include <map>
#include <stdexcept>

#include "hardware/platform/nvpmodel.h"
#include "record/record.h"

namespace headroom {

struct Line {
  int64_t number = 0;
  std::string text;
  // Some reader understood it, so no other's complaint about it counts.
  bool taken = false;
  // This many lines of the file were joined to make it.
  int64_t piece_count = 1;
  // It fills the width of the longest line, so a terminal may have broken it inside a word.
  bool is_full = false;
  // If some of them were joined with no space, this is the text with a space at every joint.
  std::string spaced = {};
};

// A reader throws this, with the reason, for a row of its tool that it cannot read.
struct BadRow : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A part holds what one run of one tool printed.
struct Part {
  std::string format;
  Text label;
  Record record;
  // The timed inferences ran between these seconds of the board's own calendar.
  Interval timed_at;
  std::optional<NvpmodelConf> modes;
  std::vector<LogMessage> messages;
  std::vector<StreamRate> streams;
};

class Log {
 public:
  static constexpr size_t max_parts = 1000;

  // They are cleaned and trimmed, and none is empty. If prefixes name several processes, the lines
  // of each stand together.
  std::vector<Line> lines;
  // This is the number of a last line that had no end, so that a figure may have lost digits.
  Count cut_line;
  std::deque<Part> parts;

  // Starts a part, and returns a reference to it that stays valid.
  Part& begin(std::string format);
  void complain(const Line& line, std::string reason);

  // Reads a row, or reports why that cannot be done.
  template <typename Read>
  void attempt(Line& line, const Read& read) {
    try {
      read();
      line.taken = true;
    } catch (const BadRow& error) {
      complain(line, error.what());
    }
  }

  bool may_be_cut(const Line& line) const { return line.number == cut_line; }

  // Adds the complaints that stand, in the order of their lines.
  void report(const std::string& file, Import& imported) const;

 private:
  static constexpr size_t max_complaints = 100'000;

  std::map<int64_t, UnreadRow> complaints_;
  int64_t further_complaints_ = 0;
};

// Takes out what terminals and browsers add: colours, entities and odd spaces.
void remove_markup(std::string& text);

}  // namespace headroom
