#include "launcher/records/journal/past.h"

#include "launcher/records/journal/past_nodes.h"
#include "launcher/records/journal/seal.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

File old_file(const Chapter& chapter, const Entry& entry) {
  File file{.state = entry.state};
  if (entry.version.form != Version::Form::kNone) {
    file.content = {Content::Source::kKept, join_path(chapter.store, std::to_string(entry.version.file)),
                    entry.version};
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

Past::Past(View& now, Disk& disk) : now_(now), disk_(disk), root_(std::make_unique<Node>()) {
  root_->object = make_object(now_.look("/"));
  root_->home = "/";
}

Past::~Past() = default;

std::shared_ptr<Past::Object> Past::make_object(File file) {
  const uint64_t size = file.state.size;
  const int64_t modified_ns = file.state.modified_ns;
  return std::make_shared<Object>(Object{std::move(file), size, modified_ns});
}

std::unique_ptr<Past::Node>& Past::child(Node& parent, std::string_view name) {
  if (const auto found = parent.children.find(name); found != parent.children.end()) return found->second;
  std::unique_ptr<Node>& node = parent.children[std::string(name)] = std::make_unique<Node>();
  if (parent.home.empty() || !parent.is_directory()) return node;
  std::string home = join_path(parent.home, name);
  File file = now_.look(home);
  if (!file.state.exists()) return node;
  node->home = std::move(home);
  if (file.state.is_directory()) {
    node->object = make_object(std::move(file));
    return node;
  }
  std::shared_ptr<Object>& known = objects_[file.state.identity];
  const bool is_another_name = known && (file.state.links > 1 || known->state.links > 1) &&
                               known->latest_size == file.state.size &&
                               known->latest_modified_ns == file.state.modified_ns;
  node->object = is_another_name ? known : make_object(std::move(file));
  if (!known) known = node->object;
  return node;
}

std::unique_ptr<Past::Node>& Past::slot(std::string_view path) {
  std::unique_ptr<Node>* at = &root_;
  for (size_t start = 1; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    at = &child(**at, path.substr(start, end - start));
    start = end + 1;
  }
  return *at;
}

File Past::look(const std::string& path) {
  const Node& node = *slot(path);
  return node.object ? static_cast<File>(*node.object) : File();
}

std::vector<std::string> Past::names_in(const std::string& directory) {
  Node& node = *slot(directory);
  std::vector<std::string> names;
  if (!node.is_directory()) return names;
  if (!node.home.empty()) {
    for (const std::string& name : now_.names_in(node.home)) child(node, name);
  }
  for (const auto& [name, each] : node.children) {
    if (each->object) names.push_back(name);
  }
  return names;
}

// Goes by content, not by inode or change time: a later run that was undone leaves equal files in new inodes.
bool Past::holds(const Entry& seal, const File& file) {
  const FileState& left = seal.state;
  if (left.mode != file.state.mode) return false;
  if (!left.is_file()) return left.link_text == file.state.link_text;
  if (seal.digest != 0 && file.state.size <= digest_limit(seal.path)) {
    if (const auto content = disk_.read(file)) return seal_digest(seal.path, *content) == seal.digest;
  }
  return left.size == file.state.size && (left.size == 0 || looks_alike(left, file.state));
}

void Past::check_against(const Chapter& chapter) {
  checking_ = &chapter;
  for (const size_t offset : chapter.seals) {
    const Entry seal = chapter.entry_at(offset);
    Node& node = *slot(seal.path);
    node.sealed = &chapter;
    node.seal_holds = node.object ? holds(seal, *node.object) : !seal.state.exists();
  }
}

// Only the chapter's last step on a node, which is the first to be rewound, says how the chapter left it.
void Past::check(Node& node, Expected expected) {
  if (node.checked == checking_) return;
  node.checked = checking_;
  if (node.sealed == checking_) {
    node.changed_later |= !node.seal_holds;
  } else if (!node.object) {
    node.changed_later |= expected == Expected::kPresent;
  } else {
    node.changed_later |= expected == Expected::kAbsent ||
                          (!node.is_directory() && node.object->state.changed_ns > checking_->ended_ns);
  }
}

// For a step whose outcome never came. Where it cannot be told, rewinding does no harm either way.
bool Past::happened(const Entry& entry) {
  const Identity& identity = entry.state.identity;
  switch (entry.step) {
    case Step::kCreate:
      return !entry.state.exists() || slot(entry.path)->has(identity);
    case Step::kDelete:
      return !slot(entry.path)->has(identity);
    case Step::kRename:
      return slot(entry.destination)->has(identity) ||
             (entry.state.exists() && !slot(entry.path)->object && slot(entry.destination)->object);
    case Step::kExchange:
      return slot(entry.destination)->has(identity);
    default:
      return true;
  }
}

void Past::vacate(Node& node) {
  if (!node.home.empty()) vacated_[node.home] = node.changed_later;
  node.home.clear();
  node.object = nullptr;
  node.timed = false;
}

void Past::undo_write(Node& node, File old) {
  if (!node.object || !node.object->state.is_file()) return undo_delete(node, std::move(old));
  objects_[old.state.identity] = node.object;
  static_cast<File&>(*node.object) = std::move(old);
}

void Past::undo_metadata(Node& node, File old) {
  if (!node.object || node.object->state.type() != old.state.type() ||
      node.object->state.link_text != old.state.link_text) {
    return undo_delete(node, std::move(old));
  }
  FileState& state = node.object->state;
  // An old time on content that was written later would hide that from build tools.
  if (state.size == old.state.size || !state.is_file()) state.modified_ns = old.state.modified_ns;
  state.mode = old.state.mode;
  state.owner = old.state.owner;
  state.group = old.state.group;
  state.changed_ns = old.state.changed_ns;
  if (old.state.attributes) state.attributes = std::move(old.state.attributes);
  node.timed |= state.is_directory();
}

void Past::undo_delete(Node& node, File old) {
  if (old.state.is_directory()) {
    // What somebody has since put in a new directory of that name stays there.
    if (!node.is_directory()) vacate(node);
    node.object = make_object(std::move(old));
    node.timed = true;
    return;
  }
  vacate(node);
  std::shared_ptr<Object>& known = objects_[old.state.identity];
  const bool alike = known && known->state.type() == old.state.type() && looks_alike(known->state, old.state);
  // If a write slipped in between the linking and the deletion, it has spoilt the one and made another.
  const bool has_better = alike && known->content.source == Content::Source::kKept &&
                          known->state.changed_ns >= old.state.changed_ns && known->state.links > 1;
  if (alike && old.content.source == Content::Source::kLost && old.state.links > 1)
    old.content = known->content;
  if (has_better && old.content.version.form == Version::Form::kLinked) old.content = known->content;
  if (alike && old.state.links > 1) {
    static_cast<File&>(*known) = std::move(old);
  } else {
    known = make_object(std::move(old));
  }
  node.object = known;
}

void Past::undo_rename(const Entry& entry, bool certain) {
  // Such a rename can only have failed.
  if (is_within(entry.path, entry.destination) || is_within(entry.destination, entry.path)) return;
  std::unique_ptr<Node>& to = slot(entry.destination);
  std::unique_ptr<Node>& from = slot(entry.path);
  const bool exchange = entry.step == Step::kExchange;
  check(*to, certain ? Expected::kPresent : Expected::kUnknown);
  check(*from, !certain ? Expected::kUnknown : exchange ? Expected::kPresent : Expected::kAbsent);
  if (!to->object && entry.state.exists()) {
    File gone{.state = entry.state};
    if (gone.state.is_file() && gone.state.size > 0) gone.content.source = Content::Source::kLost;
    to->object = make_object(std::move(gone));
  }
  // Renaming moves the change time, by which an earlier chapter may judge the file.
  if (to->has(entry.state.identity)) to->object->state.changed_ns = entry.state.changed_ns;
  std::swap(from, to);
  if (exchange) return;
  const bool changed_later = from->changed_later;
  if (!to->is_directory() || !from->is_directory()) {
    from->changed_later |= to->changed_later;
    vacate(*to);
  }
  to = std::make_unique<Node>();
  to->checked = checking_;
  to->changed_later = changed_later;
}

void Past::rewind(const Chapter& chapter, const Chapter::Item& item) {
  const Entry entry = chapter.entry_at(item.offset);
  if (!item.certain && !happened(entry)) return;
  if (entry.step == Step::kRename || entry.step == Step::kExchange) return undo_rename(entry, item.certain);
  Node& node = *slot(entry.step == Step::kLink ? entry.destination : entry.path);
  if (entry.step == Step::kDirectoryTime) {
    if (node.is_directory()) node.object->state.modified_ns = entry.state.modified_ns;
    node.timed = node.is_directory();
    return;
  }
  check(node, !item.certain                 ? Expected::kUnknown
              : entry.step == Step::kDelete ? Expected::kAbsent
                                            : Expected::kPresent);
  switch (entry.step) {
    case Step::kLink:
      // Looking the old name up joins it to whatever was done through the new one.
      if (Node& source = *slot(entry.path); source.has(entry.state.identity)) {
        source.object->state.links = entry.state.links;
        source.object->state.changed_ns = entry.state.changed_ns;
      }
      [[fallthrough]];
    case Step::kCreate:
      return vacate(node);
    case Step::kWrite:
      return undo_write(node, old_file(chapter, entry));
    case Step::kMetadata:
      return undo_metadata(node, old_file(chapter, entry));
    case Step::kDelete:
      return undo_delete(node, old_file(chapter, entry));
    default:
      return;
  }
}

void Past::rewind_to(const Chapter& chapter, uint64_t seq) {
  check_against(chapter);
  for (auto item = chapter.items.rbegin(); item != chapter.items.rend(); ++item) {
    if (item->seq >= seq) rewind(chapter, *item);
  }
}

}  // namespace berm
