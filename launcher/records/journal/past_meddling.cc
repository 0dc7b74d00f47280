// How a Past notices that somebody else has changed a file.

#include "launcher/records/journal/database.h"
#include "launcher/records/journal/imprint.h"
#include "launcher/records/journal/past_nodes.h"

namespace berm {

void Past::pass_over(const Item& item) {
  const Entry entry = history_.entry_of(item);
  if (entry.step == Step::kDirectoryTime) return;
  for (const std::string& path : {entry.path, entry.destination}) {
    if (!path.empty()) slot(path).since = Node::Since::kOtherCommand;
  }
}

// Every later step has been rewound, so the node is the file as the next step found it, or as it is now.
void Past::judge_imprint(const Item& item, const Entry& imprint) {
  Node& node = slot(imprint.path);
  const bool holds = imprint.step == Step::kImprint &&
                     ((node.found_as != 0 && node.found_as == outline_of(imprint.state)) ||
                      bears_imprint(imprint, file_of(node).unpacked(), disk_) || is_same_database(imprint));
  const bool by_command = node.since == Node::Since::kOtherCommand;
  node.since =
      std::max(Node::Since{node.since}, holds || by_command ? Node::Since::kNothing : Node::Since::kStranger);
  if (node.since == Node::Since::kNothing && node.meddler == Meddler::kNobody) return;
  if (item.chapter != 0 && node.checked == 0) undone_.try_emplace(imprint.path, outline_of(imprint.state));
  if (!is_back_at(node, imprint)) return;
  node.since = Node::Since::kNothing;
  node.meddler = Meddler::kNobody;
  if (const auto vacated = vacated_meddlers_.find(std::string_view(imprint.path));
      vacated != vacated_meddlers_.end())
    vacated_meddlers_.erase(vacated);
}

// Whether all that came after the imprint has been undone, as when two runs took turns at a file.
bool Past::is_back_at(Node& node, const Entry& imprint) {
  if (!imprint.state.is_leaf() || (node.home && node.home != imprint.path)) return false;
  const File now = now_.look(imprint.path);
  return outline_of(now.state) == outline_of(imprint.state) && bears_imprint(imprint, now, disk_);
}

// The last process to close a database moves its log into it, which changes the files and not the data.
bool Past::is_same_database(const Entry& imprint) {
  if (imprint.database == 0) return false;
  const std::string path = database_of(imprint.path);
  const auto file = disk_.open(look(path));
  const auto log = disk_.open(look(path + "-wal"));
  return file && log && database_digest(file->extent, log->extent) == imprint.database;
}

// Call before a step is rewound on `path`. With no imprint to go by, the file's change time has to do.
void Past::check(const Item& item, const Entry& entry, const std::string& path, Expected expected) {
  Node& node = slot(path);
  const Chapter& chapter = history_.chapter_of(item);
  const FileState state = file_of(node).unpacked().state;
  const Node::Since since = node.since;
  const bool is_newest = node.checked == 0;
  const bool is_chapters_last = node.checked != item.chapter + 1u;
  node.since = Node::Since::kUnknown;
  node.found_as = entry.step == Step::kRename && path == entry.destination ? outline_of(entry.state) : 0;
  node.checked = (item.chapter + 1u) & ((1u << 23) - 1);
  if (!item.certain) expected = Expected::kUnknown;

  bool meddled = since > Node::Since::kNothing;
  if (since == Node::Since::kUnknown && !state.exists()) {
    meddled = is_chapters_last && expected == Expected::kPresent;
  } else if (since == Node::Since::kUnknown && expected == Expected::kAbsent) {
    // Changes that were made side by side may be recorded in either order.
    meddled = is_chapters_last || state.identity != entry.state.identity;
    if (is_newest && item.chapter != 0) undone_.try_emplace(path, outline_of({}));
  } else if (since == Node::Since::kUnknown) {
    meddled = is_chapters_last && !state.is_directory() && state.changed_ns > chapter.ended_ns;
  }
  if (!meddled || node.meddler != Meddler::kNobody) return;
  const bool during = history_.first().live ||
                      (chapter.run.undoes.empty() && chapter.closed &&
                       (!is_chapters_last || (state.exists() && state.changed_ns < chapter.ended_ns)));
  node.meddler = since == Node::Since::kOtherCommand ? Meddler::kCommand
                 : during                            ? Meddler::kDuring
                                                     : Meddler::kAfter;
  if (node.shared != 0) shared_[node.shared - 1].meddler = node.meddler;
}

}  // namespace berm
