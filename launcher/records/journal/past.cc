#include "launcher/records/journal/past.h"

#include "launcher/records/journal/past_nodes.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

File old_file(const Chapter& chapter, const Entry& entry) {
  File file{.state = entry.state};
  const Version::Form form = entry.version.form;
  if (form != Version::Form::kNone && form != Version::Form::kLength) {
    file.content = {.source = Content::Source::kKept, .store = &chapter.store, .version = entry.version};
    file.state.size = entry.version.size;
  } else if (file.state.is_file() && file.state.size > 0) {
    file.content.source = Content::Source::kLost;
  }
  return file;
}

bool looks_alike(const FileState& a, const FileState& b) {
  return a.size == b.size && a.modified_ns == b.modified_ns;
}

}  // namespace

Past::Past(const History& history, View& now, Disk& disk, PathPool& paths)
    : history_(history), now_(now), disk_(disk), paths_(paths), root_(std::make_unique<Node>()) {
  root_->own = now_.look("/");
  root_->home = paths_.add("/");
}

Past::~Past() = default;

PackedFile& Past::file_of(Node& node) { return node.shared != 0 ? *shared_[node.shared - 1].file : node.own; }

bool Past::has(Node& node, const Identity& identity) {
  return node.exists() && file_of(node).unpacked().state.identity == identity;
}

bool Past::may_be_linked(const FileState& state) const {
  return state.is_leaf() && (state.links > 1 || history_.was_linked(state.identity));
}

// Gives the node a file that no other node has.
void Past::put(Node& node, const File& file) {
  const bool linked = may_be_linked(file.state);
  if (linked)
    shared_.push_back({std::make_unique<PackedFile>(file), file.state.size, file.state.modified_ns});
  node.own = linked ? File() : file;
  node.shared = linked ? static_cast<uint32_t>(shared_.size()) : 0;
}

Past::Node& Past::child(Node& parent, std::string_view parent_path, std::string_view name) {
  if (!parent.children) parent.children = std::make_unique<Node::Children>();
  if (const auto found = parent.children->find(name); found != parent.children->end()) return found->second;
  const bool is_there = parent.home && parent.is_directory();
  const std::string home = is_there ? join_path(parent.home.text(), name) : "";
  const File file = is_there ? now_.look(home) : File();
  const ShortPath key = paths_.add(file.state.exists() ? home : join_path(parent_path, name));
  Node& node = (*parent.children)[key];
  if (!file.state.exists()) return node;
  node.home = key;
  if (const auto known = by_identity_.find(file.state.identity); known != by_identity_.end()) {
    const Shared& other = shared_[known->second - 1];
    if ((file.state.links > 1 || other.file->unpacked().state.links > 1) && file.state.is_leaf() &&
        other.latest_size == file.state.size && other.latest_modified_ns == file.state.modified_ns) {
      node.shared = known->second;
      return node;
    }
  }
  put(node, file);
  if (node.shared != 0) by_identity_.try_emplace(file.state.identity, node.shared);
  return node;
}

Past::Node& Past::slot(std::string_view path) {
  Node* at = root_.get();
  for (size_t start = 1; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    at = &child(*at, path.substr(0, start), path.substr(start, end - start));
    start = end + 1;
  }
  return *at;
}

// Unlike slot(), it makes no node.
Past::Node* Past::find(std::string_view path) {
  Node* at = root_.get();
  for (size_t start = 1; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    if (!at->children) return nullptr;
    const auto found = at->children->find(path.substr(start, end - start));
    if (found == at->children->end()) return nullptr;
    at = &found->second;
    start = end + 1;
  }
  return at;
}

// Forgets a name that is free both then and now, as that of every temporary file is.
void Past::prune(std::string_view path) {
  Node& parent = slot(parent_of(path));
  const auto at = parent.children->find(name_of(path));
  if (at->second.children || at->second.meddler != Meddler::kNobody) return;
  if (!parent.home || !now_.look(join_path(parent.home.text(), name_of(path))).state.exists())
    parent.children->erase(at);
}

File Past::look(const std::string& path) { return file_of(slot(path)).unpacked(); }

std::vector<std::string> Past::names_in(const std::string& directory) {
  Node& node = slot(directory);
  std::vector<std::string> names;
  if (!node.is_directory()) return names;
  if (node.home) {
    for (const std::string& name : now_.names_in(node.home.text())) child(node, directory, name);
  }
  if (!node.children) return names;
  for (const auto& [key, each] : *node.children) {
    if (each.exists()) names.emplace_back(key.name());
  }
  return names;
}

// For a step whose outcome never came. Where it cannot be told, rewinding does no harm either way.
bool Past::happened(const Entry& entry) {
  const Identity& identity = entry.state.identity;
  switch (entry.step) {
    case Step::kCreate:
    case Step::kArrive:
      return !entry.state.exists() || has(slot(entry.path), identity);
    case Step::kCopy:
      return slot(entry.path).exists();
    case Step::kDelete:
      return !has(slot(entry.path), identity);
    case Step::kRename:
      return has(slot(entry.destination), identity) ||
             (entry.state.exists() && !slot(entry.path).exists() && slot(entry.destination).exists());
    case Step::kExchange:
      return has(slot(entry.destination), identity);
    default:
      return true;
  }
}

void Past::vacate(Node& node) {
  if (node.home) vacated_.push_back(node.home);
  if (node.home && node.meddler != Meddler::kNobody) vacated_meddlers_[node.home] = node.meddler;
  node.home = {};
  put(node, {});
  node.timed = false;
}

void Past::undo_write(Node& node, const Item& item, const Entry& entry) {
  File old = old_file(history_.chapter_of(item), entry);
  if (!file_of(node).is_file()) return undo_delete(node, std::move(old));
  const File later = file_of(node).unpacked();
  if (entry.version.form == Version::Form::kLength && later.state.size >= old.state.size) {
    old.content = later.content;
    old.content.is_start = true;
    old.content.start_digest = entry.version.digest;
  }
  if (node.shared == 0 && may_be_linked(old.state)) {
    put(node, old);
    shared_.back().latest_size = later.state.size;
    shared_.back().latest_modified_ns = later.state.modified_ns;
  }
  file_of(node) = old;
  if (node.shared != 0) by_identity_[old.state.identity] = node.shared;
}

void Past::undo_metadata(Node& node, File old) {
  File file = file_of(node).unpacked();
  FileState& state = file.state;
  if (state.type() != old.state.type() || state.link_text != old.state.link_text)
    return undo_delete(node, std::move(old));
  // An old time on content that was written later would hide that from build tools.
  if (state.size == old.state.size || !state.is_file()) state.modified_ns = old.state.modified_ns;
  state.mode = old.state.mode;
  state.owner = old.state.owner;
  state.group = old.state.group;
  state.changed_ns = old.state.changed_ns;
  if (old.state.attributes) state.attributes = std::move(old.state.attributes);
  file_of(node) = file;
  node.timed |= state.is_directory();
}

void Past::undo_delete(Node& node, File old) {
  // What somebody has since put in a new directory of that name stays there.
  if (!old.state.is_directory() || !node.is_directory()) vacate(node);
  node.timed = old.state.is_directory();
  const auto known = by_identity_.find(old.state.identity);
  if (known != by_identity_.end() && old.state.is_leaf() && old.state.links > 1) {
    PackedFile& packed = *shared_[known->second - 1].file;
    const File other = packed.unpacked();
    if (other.state.type() == old.state.type() && looks_alike(other.state, old.state)) {
      // If a write slipped in between the linking and the deletion, it has spoilt the one and made another.
      const bool has_better = other.content.source == Content::Source::kKept && other.state.links > 1 &&
                              other.state.changed_ns >= old.state.changed_ns &&
                              old.content.version.form == Version::Form::kLinked;
      if (has_better || old.content.source == Content::Source::kLost) old.content = other.content;
      packed = old;
      node.shared = known->second;
      return;
    }
    // Parted from its other names, it would keep what the run had written through them.
    node.meddler = std::max(Meddler{node.meddler}, shared_[known->second - 1].meddler);
  }
  put(node, old);
  if (node.shared != 0) by_identity_[old.state.identity] = node.shared;
}

void Past::undo_link(Node& node, const Entry& entry) {
  // Looking the old name up joins it to whatever was done through the new one.
  if (Node& source = slot(entry.path); has(source, entry.state.identity)) {
    File file = file_of(source).unpacked();
    file.state.links = entry.state.links;
    file.state.changed_ns = entry.state.changed_ns;
    file_of(source) = file;
  }
  vacate(node);
}

void Past::undo_create(const Item& item, const Entry& entry) {
  Node& node = slot(entry.path);
  check(item, entry, entry.path, Expected::kPresent);
  const bool in_place = node.home == entry.path;
  vacate(node);
  if (!in_place) prune(entry.path);
}

void Past::block(Node& node) {
  node.meddler = std::max(Meddler{node.meddler}, Meddler::kNewcomer);
  if (!node.children) return;
  for (auto& [name, each] : *node.children) block(each);
}

// Scratch changes unseen, so only what is at the origin today says whether the original is still there.
void Past::undo_arrival(const Item& item, const Entry& entry) {
  Node& node = slot(entry.path);
  Node& origin = slot(entry.destination);
  const bool is_copy = entry.step == Step::kCopy;
  if ((entry.state.exists() && has(origin, entry.state.identity)) ||
      (entry.step == Step::kCreate && (origin.home || !node.exists())) ||
      (is_copy && node.exists() && file_of(node).type() != entry.state.type())) {
    if (entry.step == Step::kArrive) node.children.reset();
    return undo_create(item, entry);
  }
  const bool is_taken = bool{origin.home};
  if (entry.step == Step::kArrive || !node.is_directory()) {
    Entry back = entry;
    std::swap(back.path, back.destination);
    check(item, entry, entry.path, Expected::kPresent);
    const Meddler meddler = node.meddler;
    // Scratch has no imprints to be judged by.
    origin.since = node.since = Node::Since::kNothing;
    undo_rename(item, back);
    origin.meddler = node.meddler = meddler;
    if (is_copy && file_of(origin).type() == entry.state.type()) undo_metadata(origin, {entry.state});
  } else {
    // What it held has gone back already, one by one.
    check(item, entry, entry.path, Expected::kPresent);
    if (is_copy || !origin.exists()) put(origin, {is_copy ? entry.state : node.own.unpacked().state});
    origin.timed = true;
    vacate(node);
  }
  if (is_taken) {
    block(origin);
    block(node);
  }
  for (std::string_view above = parent_of(entry.destination); !slot(above).exists();
       above = parent_of(above)) {
    FileState directory = file_of(slot(parent_of(entry.path))).unpacked().state;
    directory.mode = S_IFDIR | S_IRWXU;
    put(slot(above), {directory});
  }
}

void Past::undo_rename(const Item& item, const Entry& entry) {
  // Such a rename can only have failed.
  if (is_within(entry.path, entry.destination) || is_within(entry.destination, entry.path)) return;
  const bool exchange = entry.step == Step::kExchange;
  check(item, entry, entry.destination, Expected::kPresent);
  check(item, entry, entry.path, exchange ? Expected::kPresent : Expected::kAbsent);
  Node& to = slot(entry.destination);
  Node& from = slot(entry.path);
  if (!to.exists() && entry.state.exists()) put(to, old_file(history_.chapter_of(item), entry));
  // Renaming moves the change time, by which an earlier chapter may judge the file.
  if (File file = file_of(to).unpacked(); to.exists() && file.state.identity == entry.state.identity) {
    file.state.changed_ns = entry.state.changed_ns;
    file_of(to) = file;
  }
  std::swap(from, to);
  if (exchange) return;
  const Meddler meddler = from.meddler;
  if (!to.is_directory() || !from.is_directory()) {
    from.meddler = std::max(meddler, Meddler{to.meddler});
    vacate(to);
  }
  to = Node{.checked = from.checked, .meddler = meddler};
}

void Past::rewind(const Item& item) {
  const Entry entry = history_.entry_of(item);
  if (item.is_imprint) return judge_imprint(item, entry);
  if (!item.certain && !happened(entry)) return;
  if (entry.step == Step::kRename || entry.step == Step::kExchange) return undo_rename(item, entry);
  if (entry.step == Step::kCreate && (entry.destination.empty() || !returns_own_work_))
    return undo_create(item, entry);
  if (entry.step == Step::kCreate || entry.step == Step::kArrive || entry.step == Step::kCopy)
    return undo_arrival(item, entry);
  const std::string& path = entry.step == Step::kLink ? entry.destination : entry.path;
  Node& node = slot(path);
  if (entry.step == Step::kDirectoryTime) {
    node.timed = node.is_directory();
    if (!node.timed) return;
    File directory = node.own.unpacked();
    directory.state.modified_ns = entry.state.modified_ns;
    node.own = directory;
    return;
  }
  check(item, entry, path, entry.step == Step::kDelete ? Expected::kAbsent : Expected::kPresent);
  switch (entry.step) {
    case Step::kLink:
      return undo_link(node, entry);
    case Step::kWrite:
      return undo_write(node, item, entry);
    case Step::kMetadata:
      return undo_metadata(node, old_file(history_.chapter_of(item), entry));
    case Step::kDelete:
      return undo_delete(node, old_file(history_.chapter_of(item), entry));
    default:
      return;
  }
}

}  // namespace berm
