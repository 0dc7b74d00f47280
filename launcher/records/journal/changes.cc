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
  ShortPath path;
  ShortPath old_path;
  const PackedFile* before = nullptr;  // null if there was no file
  FileMode after;
  Meddler meddler = Meddler::kNobody;
  bool same_content = false;
};

using Pairs = std::deque<Pair>;
using NewNames = std::map<std::string, std::string, std::less<>>;

// A file that was saved through a temp file, in a directory that was renamed, is a new file to the journal
// and the same file to a reader.
void follow_directories(const NewNames& new_names, Pairs& pairs) {
  for (Pair& pair : pairs) {
    if (pair.before == nullptr || !pair.before->is_file() || pair.after.exists()) continue;
    const auto directory = new_names.find(parent_of(pair.path.text()));
    if (directory == new_names.end()) continue;
    const std::string path = join_path(directory->second, pair.path.name());
    const auto successor =
        std::partition_point(pairs.begin(), pairs.end(), [&](const Pair& each) { return each.path < path; });
    if (successor == pairs.end() || successor->path != path || successor->before != nullptr ||
        !successor->after.is_file())
      continue;
    successor->old_path = pair.path;
    successor->before = std::exchange(pair.before, nullptr);
  }
  std::erase_if(pairs, [](const Pair& pair) { return pair.before == nullptr && !pair.after.exists(); });
}

Pairs pairs_of(Past& then, View& now) {
  Pairs pairs;
  NewNames new_names;
  then.for_each_difference([&](const Difference& each) {
    const bool renamed = each.moves();
    if (renamed) {
      pairs.push_back({each.source, each.path, each.then, now.look(each.source.text()).state, each.meddler,
                       each.same_content});
    }
    if (each.then->is_directory() && each.source && each.source != each.path)
      new_names[each.path.text()] = each.source.text();
    Pair pair{.path = each.path, .meddler = each.meddler, .same_content = !renamed && each.same_content};
    if (!renamed && each.then->exists()) pair.before = each.then;
    if (!each.moved_away || each.now.is_directory()) pair.after = each.now;
    if (pair.before == nullptr && !pair.after.exists()) return;
    if (pair.same_content && pair.after.exists()) {
      const FileState after = now.look(each.path.text()).state;
      FileState untimed = each.then->unpacked().state;
      untimed.modified_ns = after.modified_ns;
      if (same_metadata(untimed, after)) return;
    }
    pairs.push_back(pair);
  });
  std::stable_sort(pairs.begin(), pairs.end(), [](const Pair& a, const Pair& b) { return a.path < b.path; });
  if (!new_names.empty()) follow_directories(new_names, pairs);

  std::set<std::string_view> parents;
  for (const Pair& pair : pairs) parents.insert({pair.path.directory(), pair.old_path.directory()});
  std::erase_if(pairs, [&](const Pair& pair) {
    const bool was = pair.before != nullptr;
    return was != pair.after.exists() && (was ? pair.before->is_directory() : pair.after.is_directory()) &&
           parents.contains(pair.path.text() + "/");
  });
  return pairs;
}

class Describer {
 public:
  Describer(const History& history, const ChangeOptions& options,
            const std::function<void(const ChangedFile&)>& visit)
      : history_(history), options_(options), visit_(visit) {}

  Disk disk;
  PathPool paths;
  ChangeSummary summary;

  Pairs chosen(Past& then, View& now) {
    Repositories repositories(now, then, disk);
    Pairs pairs = pairs_of(then, now);
    std::erase_if(pairs, [&](const Pair& pair) {
      const std::string path = pair.path.text();
      const auto covers = [&](const std::string& root) {
        return is_within(path, root) || is_within(pair.old_path.text(), root);
      };
      if (!options_.paths.empty() && std::none_of(options_.paths.begin(), options_.paths.end(), covers))
        return true;
      if (disk.is_hidden(path)) {
        summary.warnings = {"some changes are left out: " + escaped(path) +
                            " is in a directory that cannot be read"};
        return true;
      }
      using Part = Repositories::Part;
      const Part part = options_.git_internals ? Part::kNone : repositories.locate(path).part;
      if (part == Part::kNone || (part == Part::kSettings && !path.ends_with(".sample"))) return false;
      ++summary.git_internals;
      return true;
    });
    return pairs;
  }

  void describe(const Pair& pair, const File& old_side, const File& new_side, uint64_t command) {
    const FileState& before = old_side.state;
    const FileState& after = new_side.state;
    ChangedFile file{.status = pair.old_path      ? Status::kRenamed
                               : !before.exists() ? Status::kAdded
                               : !after.exists()  ? Status::kDeleted
                                                  : Status::kModified,
                     .path = pair.path.text(),
                     .old_path = pair.old_path.text(),
                     .old_mode = before.mode,
                     .new_mode = after.mode,
                     .old_size = before.is_file() ? before.size : 0,
                     .new_size = after.is_file() ? after.size : 0,
                     .command = command};
    file.notes = notes_on(file);
    if (before.exists() && after.exists()) note_metadata(before, after, file.notes);
    if (after.is_symlink()) file.notes.push_back("symlink to " + escaped(after.link_text));
    if (pair.meddler == Meddler::kAfter) file.notes.emplace_back("changed again after the run");
    if (pair.meddler == Meddler::kDuring) file.notes.emplace_back("also changed by someone else");
    if (!pair.same_content && (before.is_file() || after.is_file())) compare(old_side, new_side, file);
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
    const bool large = opened && opened->extent.size > kLargestCompared;
    if (large) opened->extent.size = 8192;
    auto text = opened ? read_extent(opened->extent) : std::nullopt;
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
    const std::string name = escaped(relative_to(path, history_.workspace()));
    // patch(1) ends a name at a space unless a tab follows it.
    return (name.starts_with('/') ? "" : prefix) + name + (name.find(' ') != std::string::npos ? "\t" : "");
  }

  void compare(const File& old_side, const File& new_side, ChangedFile& file) {
    const auto before = text_of(old_side, "old", file);
    const auto after = before ? text_of(new_side, "new", file) : std::nullopt;
    if (!before || !after) return;
    const LineDiff diff = diff_lines(*before, *after);
    if (diff.hunks.empty()) return;
    file.added_lines = diff.added;
    file.removed_lines = diff.removed;
    file.patch = "--- " + label("a/", file.old_path.empty() ? file.path : file.old_path, old_side.state) +
                 "\n+++ " + label("b/", file.path, new_side.state) + "\n" +
                 (options_.raw ? diff.hunks : displayable(diff.hunks));
  }

  const History& history_;
  const ChangeOptions& options_;
  const std::function<void(const ChangedFile&)>& visit_;
};

File old_side_of(const Pair& pair) { return pair.before != nullptr ? pair.before->unpacked() : File(); }
File new_side_of(const Pair& pair, View& now) {
  return pair.after.exists() ? now.look(pair.path.text()) : File();
}

// Rewinds the items with these indices, as far as they are from event `from` on.
void rewind(Past& past, const History& history, size_t first, size_t end, uint64_t from) {
  while (end-- > first) {
    if (history.items()[end].seq >= from) past.rewind(history.items()[end]);
  }
}

// Going backwards, `after` is the tree after each stretch of steps that one command took.
void describe_by_command(const History& history, size_t end, uint64_t from, Past& after,
                         Describer& describer) {
  struct Found {
    Pair pair;
    PackedFile before;
    PackedFile after;
    uint64_t command;
  };
  constexpr uint64_t kUndo = UINT64_MAX;
  std::deque<Found> found;
  while (end > 0) {
    size_t first = end;
    std::optional<uint64_t> command;
    // An imprint goes with the step before it.
    for (size_t index = end; index-- > 0;) {
      const Item& item = history.items()[index];
      if (item.is_imprint || item.seq < from) continue;
      const uint64_t its = item.chapter == 0 ? history.entry_of(item).command : kUndo;
      if (command.value_or(its) != its) break;
      command = its;
      first = index;
    }
    if (!command) break;
    if (command != kUndo) {
      Past before(history, after, describer.disk, describer.paths);
      rewind(before, history, first, end, from);
      for (Pairs pairs = describer.chosen(before, after); !pairs.empty(); pairs.pop_back()) {
        const Pair& pair = pairs.back();
        found.push_front(
            {pair, PackedFile(old_side_of(pair)), PackedFile(new_side_of(pair, after)), *command});
      }
    }
    rewind(after, history, first, end, from);
    end = first;
  }
  for (const Found& each : found)
    describer.describe(each.pair, each.before.unpacked(), each.after.unpacked(), each.command);
}

}  // namespace

const char* name_for(ChangedFile::Status status) {
  constexpr const char* kNames[] = {"added", "deleted", "modified", "renamed"};
  return kNames[static_cast<size_t>(status)];
}

ChangeSummary for_each_change(const RunRecord& run, const ChangeOptions& options,
                              const std::function<void(const ChangedFile&)>& visit) {
  const History history(run, History::Purpose::kRead);
  Describer describer(history, options, visit);
  const std::deque<Item>& items = history.items();
  const size_t end = options.undoable ? items.size() : history.end_of_own(options.until);
  Past after(history, describer.disk, describer.disk, describer.paths);
  rewind(after, history, end, items.size(), 0);
  const auto undo =
      std::find_if(items.begin() + static_cast<ptrdiff_t>(end), items.end(), [&](const Item& item) {
        return !history.is_own(item) &&
               (options.until == 0 || history.chapter_of(item).run.scope.to < options.until);
      });
  if (undo != items.end()) {
    describer.summary.warnings.push_back("this is what the run did; undo " +
                                         escaped(history.chapter_of(*undo).run.id) +
                                         " has since taken changes back");
  }
  if (options.by_command) {
    describe_by_command(history, end, options.from, after, describer);
  } else {
    View& now = end == items.size() ? static_cast<View&>(describer.disk) : after;
    Past before(history, now, describer.disk, describer.paths);
    rewind(before, history, 0, end, options.from);
    for (const Pair& pair : describer.chosen(before, now))
      describer.describe(pair, old_side_of(pair), new_side_of(pair, now), 0);
  }
  for (LostPath& loss : history.gone({options.from, options.until, std::nullopt, options.paths})) {
    visit({.status = Status::kDeleted,
           .path = std::move(loss.path),
           .old_mode = loss.directory ? mode_t{S_IFDIR} : mode_t{S_IFREG},
           .command = options.by_command ? loss.command : 0,
           .notes = {std::move(loss.reason)}});
  }
  return describer.summary;
}

}  // namespace berm
