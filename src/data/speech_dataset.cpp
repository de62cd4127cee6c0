// Recordings with or without transcripts, in whichever layout `dataset_root` turns out to have.
#include "data/folders.h"
#include "data/speech_lists.h"

namespace headroom {
namespace {

constexpr size_t max_transcript_bytes = 16 * mebibyte;

// Holds the lines "NAME WORDS" of the *.trans.txt files in one of LibriSpeech's folders.
class Chapter {
 public:
  explicit Chapter(const fs::path& folder) {
    std::set<std::string> stems;
    std::vector<fs::path> listings;
    for_each_sorted(folder.empty() ? "." : folder, [&](const fs::path& file) {
      if (has_audio_extension(file)) stems.insert(file.stem());
      if (lower(file.filename().string()).ends_with(".trans.txt")) listings.push_back(file);
      return true;
    });
    for (const fs::path& listing : listings) read(listing, stems);
  }

  // Returns the recording's line, or else the text of a file beside it that has its name.
  std::optional<std::string> transcript_of(const fs::path& recording) const {
    if (const std::string* line = find_value(lines_, recording.stem().string())) return *line;
    if (!lines_.empty())
      throw InputError("{} has no line in the .trans.txt beside it", recording.string());
    for (const char* extension : {".normalized.txt", ".txt", ".lab"}) {
      const fs::path file = fs::path(recording).replace_extension(extension);
      if (fs::is_regular_file(file))
        return std::string(trim(join(read_text_lines(file, max_transcript_bytes), " ")));
    }
    return {};
  }

  // Refuses a line whose recording is missing, since the score would be of another set.
  void check_whole() const {
    if (!orphan_.empty()) throw InputError("{}", orphan_);
  }

 private:
  void read(const fs::path& listing, const std::set<std::string>& stems) {
    int64_t number = 0;
    for (const std::string& written : read_text_lines(listing, max_transcript_bytes)) {
      ++number;
      const std::string_view line = trim(without_bom(written));
      if (line.empty()) continue;
      const std::string name(line.substr(0, line.find_first_of(" \t")));
      if (!lines_.emplace(name, trim(line.substr(name.size()))).second)
        throw InputError("{}:{}: {} has a line already", listing.string(), number, name);
      if (!stems.contains(name) && orphan_.empty())
        orphan_ =
            fmt::format("{}:{}: there is no recording named {}", listing.string(), number, name);
    }
  }

  std::map<std::string, std::string> lines_;
  std::string orphan_;
};

Sample recording_sample(const fs::path& name, const fs::path& file, const Chapter& chapter) {
  return {.name = name,
          .file = file,
          .recording = AudioRange(),
          .transcript = chapter.transcript_of(file)};
}

void read_recording_folder(const fs::path& root, const SampleVisitor& visit) {
  fs::path folder;
  std::optional<Chapter> chapter;
  for_each_file_under(root, [&](const fs::path& file) {
    const bool is_audio = has_audio_extension(file);
    if (!is_audio && !lower(file.filename().string()).ends_with(".trans.txt")) return true;
    if (std::exchange(folder, file.parent_path()) != file.parent_path())
      chapter.emplace(folder).check_whole();
    return !is_audio ||
           visit(recording_sample(file.lexically_relative(root), file, chapter.value()));
  });
}

void read_speech(const Parameters& parameters, const SampleVisitor& visit) {
  const fs::path root = parameters.get<std::string>("dataset_root");
  bool is_empty = true;
  const SampleVisitor counted = [&](const Sample& sample) {
    is_empty = false;
    return visit(sample);
  };
  if (fs::is_directory(root)) {
    read_recording_folder(root, counted);
  } else if (has_audio_extension(root)) {
    counted(recording_sample(root.filename(), root, Chapter(root.parent_path())));
  } else {
    read_recording_list(root, parameters, counted);
  }
  if (is_empty) throw InputError("{} has no WAV, FLAC, MP3, Ogg or Opus file", root.string());
}

// Returns the file that lists the folder's recordings, or an empty path if none does.
fs::path list_in(const fs::path& folder, const Parameters& parameters) {
  std::vector<fs::path> lists;
  for_each_sorted(folder, [&](const fs::path& file) {
    if (fs::is_regular_file(file) && lists_recordings(file, parameters)) lists.push_back(file);
    return true;
  });
  if (lists.size() < 2) return lists.empty() ? fs::path() : lists[0];
  const auto tests =
      filtered(lists, [](const fs::path& list) { return lower(list.stem().string()) == "test"; });
  if (tests.size() == 1) return tests[0];
  throw InputError(
      "{} has several lists of recordings: {}; name the one to use", folder.string(),
      join(collect(lists, [](const fs::path& list) { return list.filename().string(); })));
}

void prepare_speech(Parameters& parameters, Progress& progress) {
  // Common Voice's archive has its lists two folders down.
  for (fs::path folder = fetch_root_or_file(parameters, progress); fs::is_directory(folder);) {
    if (const fs::path list = list_in(folder, parameters); !list.empty()) {
      progress.note(fmt::format("Reading the recordings that {} lists.", list.string()));
      return parameters.set("dataset_root", list);
    }
    const fs::path inner = inside_only_folder(folder);
    if (inner == folder) return;
    folder = inner;
  }
}

}  // namespace

DatasetType speech_dataset() {
  const ParameterSpecs own = {
      root_parameter("An audio file, a folder or an archive of them, a table such as Common "
                     "Voice's, or a NeMo manifest."),
      {"audio_column", ValueType::text,
       "The heading or key of the paths, if it is not a usual one such as path or audio_filepath."},
      {"text_column", ValueType::text,
       "The heading or key of the transcripts, if it is not a usual one such as text or "
       "sentence."}};
  DatasetType type{
      {std::string(Content::speech.usual_dataset),
       "Recordings of speech, with or without transcripts.", own + selection_parameters(1)},
      read_speech,
      prepare_speech,
      Content::speech};
  type.values = {{audio_value, ValueKind::audio}};
  return type;
}

}  // namespace headroom
