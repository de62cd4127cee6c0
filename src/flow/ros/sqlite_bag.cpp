#include <map>
#include <memory>

#include "base/system_library.h"
#include "base/text.h"
#include "flow/ros/bag.h"

namespace headroom::ros {
namespace {

// SQLite's interface never changes, so its few functions are declared here and need no header.
struct Sqlite {
  static constexpr int read_only_uri = 0x41;
  static constexpr int has_row = 100;
  static constexpr int is_done = 101;

  template <typename Function>
  Function* named(const char* name) const {
    return library.function<Function>(name);
  }

  SystemLibrary library{"libsqlite3.so.0", "libsqlite3-0", "a bag in SQLite"};
  int (*open)(const char*, void**, int,
              const char*) = named<int(const char*, void**, int, const char*)>("sqlite3_open_v2");
  int (*close)(void*) = named<int(void*)>("sqlite3_close");
  const char* (*message)(void*) = named<const char*(void*)>("sqlite3_errmsg");
  int (*prepare)(void*, const char*, int, void**, const char**) =
      named<int(void*, const char*, int, void**, const char**)>("sqlite3_prepare_v2");
  int (*step)(void*) = named<int(void*)>("sqlite3_step");
  int (*finalize)(void*) = named<int(void*)>("sqlite3_finalize");
  int64_t (*integer)(void*, int) = named<int64_t(void*, int)>("sqlite3_column_int64");
  const char* (*blob)(void*, int) = named<const char*(void*, int)>("sqlite3_column_blob");
  int (*bytes)(void*, int) = named<int(void*, int)>("sqlite3_column_bytes");
};

using SqliteHandle = std::unique_ptr<void, int (*)(void*)>;

// A recorder that was killed leaves its last messages in a log beside the file. Without one, the
// file is opened so that nothing is written into its folder.
std::string sqlite_uri(const fs::path& file) {
  std::string path = fs::absolute(file);
  const bool has_log = fs::exists(path + "-wal");
  for (const char special : {'%', '?', '#'})
    path = replace_all(path, {&special, 1}, fmt::format("%{:02X}", static_cast<int>(special)));
  return "file://" + path + (has_log ? "" : "?immutable=1");
}

}  // namespace

bool read_sqlite_bag(const fs::path& file, const BagVisitor& visitor) {
  static const Sqlite sqlite;
  void* opened = nullptr;
  const int status = sqlite.open(sqlite_uri(file).c_str(), &opened, Sqlite::read_only_uri, nullptr);
  const SqliteHandle database(opened, sqlite.close);
  const auto query = [&](const char* sql) {
    void* statement = nullptr;
    if (status != 0 || sqlite.prepare(opened, sql, -1, &statement, nullptr) != 0)
      throw InputError("it is no bag in SQLite: {}", sqlite.message(opened));
    return SqliteHandle(statement, sqlite.finalize);
  };
  const auto column = [](const SqliteHandle& row, int index) {
    const char* first = sqlite.blob(row.get(), index);
    return std::string_view(first, sqlite.bytes(row.get(), index));
  };
  // This lets a file that is cut short give what it has. Nothing can be written.
  sqlite.step(query("PRAGMA writable_schema = ON").get());
  // A view could compute for ever.
  if (sqlite.step(query("SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIEW%'").get()) ==
      Sqlite::has_row)
    throw InputError("it is no bag in SQLite: it has a view");
  std::map<int64_t, BagTopic> topics;
  for (const auto row = query("SELECT id, name, type, serialization_format FROM topics");
       sqlite.step(row.get()) == Sqlite::has_row;) {
    topics[sqlite.integer(row.get(), 0)] = {
        std::string(column(row, 1)), std::string(column(row, 3) == "cdr" ? column(row, 2) : "")};
  }
  // The order of the rows is that of their arrival, and needs no index that a damaged file may
  // lack.
  const auto row = query("SELECT topic_id, timestamp, data FROM messages ORDER BY id");
  int step = 0;
  while ((step = sqlite.step(row.get())) == Sqlite::has_row) {
    const BagTopic* topic = find_value(topics, sqlite.integer(row.get(), 0));
    if (topic == nullptr) {
      visitor.damage("a message is of no known topic");
    } else if (!visitor.message({*topic, sqlite.integer(row.get(), 1), column(row, 2)})) {
      return false;
    }
  }
  if (step != Sqlite::is_done) visitor.damage(sqlite.message(opened));
  return true;
}

}  // namespace headroom::ros
