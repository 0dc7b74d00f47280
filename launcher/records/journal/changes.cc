#include "launcher/records/journal/changes.h"

#include <algorithm>
#include <cstdio>

#include "launcher/records/journal/line_diff.h"
#include "launcher/records/journal/notes.h"
#include "launcher/records/journal/repositories.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Status = ChangedFile::Status;

constexpr uint64_t kLargestCompared = 8 << 20;

// Escapes as for a name, but for what is ordinary in source text.
std::string displayable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\n\t\\"), text.size());
    shown.append(escaped(text.substr(0, end))).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shown;
}

std::string octal(mode_t mode) {
  char text[8];
  snprintf(text, sizeof text, "%03o", mode & ALLPERMS);
  return text;
}

const char* type_name(mode_t mode) {
  return S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "directory" : S_ISLNK(mode) ? "symlink" : "special file";
}

// A change whose content has not been read yet.
struct Pair {
  std::string path;
  std::string old_path;
  File before;
  File after;
  bool changed_later = false;
  bool same_content = false;
};

// A file that was saved through a temp file, in a directory that was renamed, is a new file to the journal
// and the same file to a reader.
void follow_directories(const std::vector<Difference>& differences, std::vector<Pair>& pairs) {
  std::map<std::string, std::string, std::less<>> new_names;
  for (const Difference& each : differences) {
    if (each.then.state.is_directory() && !each.source.empty() && each.source != each.path)
      new_names[each.path] = each.source;
  }
  if (new_names.empty()) return;
  std::map<std::string, Pair*> added;
  for (Pair& pair : pairs) {
    if (!pair.before.state.exists() && pair.after.state.is_file()) added[pair.path] = &pair;
  }
  for (Pair& pair : pairs) {
    const auto directory = new_names.find(parent_of(pair.path));
    if (!pair.before.state.is_file() || pair.after.state.exists() || directory == new_names.end()) continue;
    const auto successor = added.find(join_path(directory->second, name_of(pair.path)));
    if (successor == added.end()) continue;
    successor->second->old_path = pair.path;
    successor->second->before = std::exchange(pair.before, {});
  }
  std::erase_if(pairs,
                [](const Pair& pair) { return !pair.before.state.exists() && !pair.after.state.exists(); });
}

std::vector<Pair> pairs_of(const std::vector<Difference>& differences, View& now) {
  std::vector<Pair> pairs;
  for (const Difference& each : differences) {
    const bool renamed = each.then.state.is_leaf() && !each.source.empty() && each.source != each.path;
    if (renamed) {
      pairs.push_back(
          {each.source, each.path, each.then, now.look(each.source), each.changed_later, each.same_content});
    }
    Pair pair{.path = each.path,
              .changed_later = each.changed_later,
              .same_content = !renamed && each.same_content};
    if (!renamed) pair.before = each.then;
    if (!each.moved_away || each.now.state.is_directory()) pair.after = each.now;
    const FileState& before = pair.before.state;
    const FileState& after = pair.after.state;
    if (!before.exists() && !after.exists()) continue;
    FileState untimed = before;
    untimed.modified_ns = after.modified_ns;
    if (!pair.same_content || !same_metadata(untimed, after)) pairs.push_back(std::move(pair));
  }
  follow_directories(differences, pairs);
  std::stable_sort(pairs.begin(), pairs.end(), [](const Pair& a, const Pair& b) { return a.path < b.path; });

  std::set<std::string, std::less<>> parents;
  for (const Pair& pair : pairs) {
    parents.emplace(parent_of(pair.path));
    parents.emplace(parent_of(pair.old_path));
  }
  std::erase_if(pairs, [&](const Pair& pair) {
    const FileState& before = pair.before.state;
    const FileState& after = pair.after.state;
    return before.exists() != after.exists() && (before.is_directory() || after.is_directory()) &&
           parents.contains(pair.path);
  });
  return pairs;
}

class Describer {
 public:
  Describer(const RunRecord& run, const ChangeOptions& options,
            const std::function<void(const ChangedFile&)>& visit)
      : run_(run), options_(options), visit_(visit) {}

  Disk disk;
  ChangeSummary summary;

  std::vector<Pair> chosen(Past& then, View& now) {
    Repositories repositories(now, then, disk);
    std::vector<Pair> pairs = pairs_of(then.differences(), now);
    std::erase_if(pairs, [&](const Pair& pair) {
      const auto covers = [&](const std::string& root) {
        return is_within(pair.path, root) || is_within(pair.old_path, root);
      };
      if (!options_.paths.empty() && std::none_of(options_.paths.begin(), options_.paths.end(), covers))
        return true;
      if (disk.is_hidden(pair.path)) {
        summary.warnings = {"some changes are left out: " + escaped(pair.path) +
                            " is in a directory that cannot be read"};
        return true;
      }
      using Part = Repositories::Part;
      const Part part = options_.git_internals ? Part::kNone : repositories.locate(pair.path).part;
      if (part == Part::kNone || (part == Part::kSettings && !pair.path.ends_with(".sample"))) return false;
      ++summary.git_internals;
      return true;
    });
    return pairs;
  }

  void describe(const Pair& pair, uint64_t command) {
    const FileState& before = pair.before.state;
    const FileState& after = pair.after.state;
    ChangedFile file{.status = !pair.old_path.empty() ? Status::kRenamed
                               : !before.exists()     ? Status::kAdded
                               : !after.exists()      ? Status::kDeleted
                                                      : Status::kModified,
                     .path = pair.path,
                     .old_path = pair.old_path,
                     .old_mode = before.mode,
                     .new_mode = after.mode,
                     .old_size = before.is_file() ? before.size : 0,
                     .new_size = after.is_file() ? after.size : 0,
                     .command = command};
    file.notes = notes_on(file);
    if (before.exists() && after.exists()) note_metadata(before, after, file.notes);
    if (after.is_symlink()) file.notes.push_back("symlink to " + escaped(after.link_text));
    if (pair.changed_later) file.notes.emplace_back("changed again after the run");
    if (!pair.same_content && (before.is_file() || after.is_file())) compare(pair, file);
    visit_(file);
  }

 private:
  static void note_metadata(const FileState& before, const FileState& after,
                            std::vector<std::string>& notes) {
    if (before.type() != after.type()) {
      notes.push_back(std::string("was a ") + type_name(before.mode));
      return;
    }
    if (before.link_text != after.link_text) notes.push_back("was a symlink to " + escaped(before.link_text));
    if (before.mode != after.mode) notes.push_back("mode " + octal(before.mode) + " to " + octal(after.mode));
    if (before.owner != after.owner || before.group != after.group) notes.emplace_back("new owner");
    if (before.attributes && after.attributes && before.attributes != after.attributes) {
      notes.emplace_back("extended attributes changed");
    }
  }

  // Nothing, with the reason in `file`, if it is not to be compared line by line.
  std::optional<std::string> text_of(const File& side, const char* which, ChangedFile& file) {
    auto opened = disk.open(side);
    const bool large = opened && opened->span.size > kLargestCompared;
    if (large) opened->span.size = 8192;
    auto text = opened ? read_span(opened->span) : std::nullopt;
    if (!text) {
      file.notes.push_back(std::string("the ") + which + " content is not available");
    } else if (text->find('\0') != std::string::npos) {
      file.binary = true;
    } else if (large) {
      file.notes.emplace_back("too large to compare");
    } else {
      return text;
    }
    return std::nullopt;
  }

  std::string label(const char* prefix, const std::string& path, const FileState& state) const {
    if (!state.is_file()) return "/dev/null";
    const std::string name = escaped(relative_to(path, run_.workspace));
    // patch(1) ends a name at a space unless a tab follows it.
    return (name.starts_with('/') ? "" : prefix) + name + (name.find(' ') != std::string::npos ? "\t" : "");
  }

  void compare(const Pair& pair, ChangedFile& file) {
    const auto before = text_of(pair.before, "old", file);
    const auto after = before ? text_of(pair.after, "new", file) : std::nullopt;
    if (!before || !after) return;
    const LineDiff diff = diff_lines(*before, *after);
    if (diff.hunks.empty()) return;
    file.added_lines = diff.added;
    file.removed_lines = diff.removed;
    file.patch = "--- " + label("a/", pair.old_path.empty() ? pair.path : pair.old_path, pair.before.state) +
                 "\n+++ " + label("b/", pair.path, pair.after.state) + "\n" +
                 (options_.raw ? diff.hunks : displayable(diff.hunks));
  }

  const RunRecord& run_;
  const ChangeOptions& options_;
  const std::function<void(const ChangedFile&)>& visit_;
};

// Going backwards, `after` is the tree after each stretch of steps that one command took.
void describe_by_command(const Chapter& chapter, Past& after, Describer& describer) {
  std::vector<std::pair<uint64_t, std::vector<Pair>>> stretches;
  for (auto item = chapter.items.rbegin(); item != chapter.items.rend();) {
    const uint64_t command = item->command;
    const auto end = std::find_if(item, chapter.items.rend(),
                                  [&](const Chapter::Item& each) { return each.command != command; });
    Past before(after, describer.disk);
    for (auto each = item; each != end; ++each) before.rewind(chapter, *each);
    stretches.emplace_back(command, describer.chosen(before, after));
    for (; item != end; ++item) after.rewind(chapter, *item);
  }
  for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
    for (const Pair& pair : stretch->second) describer.describe(pair, stretch->first);
  }
}

}  // namespace

const char* name_for(ChangedFile::Status status) {
  constexpr const char* kNames[] = {"added", "deleted", "modified", "renamed"};
  return kNames[static_cast<size_t>(status)];
}

ChangeSummary for_each_change(const RunRecord& run, const ChangeOptions& options,
                              const std::function<void(const ChangedFile&)>& visit) {
  const History history(run, History::Purpose::kRead);
  Describer describer(run, options, visit);
  Past after(describer.disk, describer.disk);
  const auto& chapters = history.chapters();
  for (size_t i = chapters.size(); i-- > 1;) {
    for (auto item = chapters[i].items.rbegin(); item != chapters[i].items.rend(); ++item)
      after.rewind(chapters[i], *item);
  }
  if (chapters.size() > 1) {
    describer.summary.warnings.push_back("this is what the run did; undo " + escaped(chapters[1].run.id) +
                                         " has since taken changes back");
  }
  if (options.by_command) {
    describe_by_command(history.first(), after, describer);
  } else {
    Past before(after, describer.disk);
    before.rewind_to(history.first(), 0);
    for (const Pair& pair : describer.chosen(before, after)) describer.describe(pair, 0);
  }
  return describer.summary;
}

}  // namespace berm
