// Tracks the boxes in a file for bench/tracker.py, and prints the tracks and the time they took.
#include <fstream>
#include <iostream>

#include "base/clock.h"
#include "base/error.h"
#include "base/ranges.h"
#include "media/objects/tracker.h"

int main(int count, char** arguments) try {
  using namespace headroom;
  if (count != 2) throw InputError("usage: tracker_loop DETECTIONS.json");
  int64_t last_number = 0;
  int64_t spent_ns = 0;
  Tracker tracker({}, last_number);
  Json frames = Json::array();
  for (const Json& boxes : Json::parse(std::ifstream(arguments[1]))) {
    const std::vector<Object> objects = collect(boxes, [](const Json& row) {
      return Object{.score = row[4], .box = {row[0], row[1], row[2], row[3]}};
    });
    const int64_t start_ns = now_ns();
    const std::vector<Object> tracked = tracker.update(objects);
    spent_ns += now_ns() - start_ns;
    frames.emplace_back(collect(tracked, [](const Object& one) {
      return Json{one.box.x, one.box.y, one.box.width, one.box.height, one.track.value_or(0)};
    }));
  }
  std::cout << Json{{"tracks", frames}, {"seconds", to_seconds(spent_ns)}} << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
