#include "launcher/gate/changed_files.h"

#include <algorithm>

#include "policy/support/paths.h"

namespace berm {
namespace {

bool is_followed(const Target& end) {
  return is_counted(end.match.path_class) && end.kind != FileKind::kAnonymous;
}

size_t key_of(const Target& end) { return std::hash<std::string_view>()(end.path); }

}  // namespace

void ChangedFiles::mark(const Target& end, Standing standing, When when) {
  if (!is_followed(end)) return;
  if (const auto known = files_.find(key_of(end)); known != files_.end()) {
    known->second.seq = when.seq;
  } else if (files_.size() < kMaxFiles) {
    const bool is_free = end.match.path_class == PathClass::kLenient && standing == Standing::kMade;
    std::string_view name = is_free ? "" : relative_to(end.path, root_);
    if (name.size() > room_) name = {};
    room_ -= name.size();
    files_.emplace(key_of(end), File{when, when.seq, standing, is_free, std::string(name)});
  }
}

bool ChangedFiles::vacate(const Target& end, When when) {
  if (!is_followed(end)) return false;
  const auto known = files_.find(key_of(end));
  if (known == files_.end() || known->second.standing == Standing::kOlder) {
    mark(end, Standing::kOlder, when);
    return true;
  }
  const bool older = known->second.standing == Standing::kNewName;
  room_ += known->second.name.size();
  files_.erase(known);
  return older;
}

void ChangedFiles::add(const Action& action, uint64_t seq) {
  const When when{seq, action.command};
  const Target& destination = action.destination;
  switch (action.op) {
    case Op::kCreate:
      if (action.makes != FileKind::kDirectory) mark(action.target, Standing::kMade, when);
      break;
    case Op::kLink:
      mark(destination, Standing::kMade, when);
      break;
    case Op::kExchange:
      mark(action.target, Standing::kOlder, when);
      mark(destination, Standing::kOlder, when);
      break;
    case Op::kRename: {
      const Standing arriving = vacate(action.target, when) ? Standing::kNewName : Standing::kMade;
      mark(destination, destination.exists() ? Standing::kOlder : arriving, when);
      break;
    }
    default:
      if (action.target.kind == FileKind::kDirectory) break;
      if (action.op == Op::kDelete) {
        vacate(action.target, when);
      } else {
        mark(action.target, Standing::kOlder, when);
      }
  }
}

void ChangedFiles::forget(const Undone& undone) {
  std::erase_if(files_, [&](const auto& each) {
    const File& file = each.second;
    if (!undone.covers(file.first.seq, file.first.command)) return false;
    room_ += file.name.size();
    return true;
  });
}

uint64_t ChangedFiles::count(uint64_t after) const {
  return std::count_if(files_.begin(), files_.end(), [after](const auto& each) {
    const File& file = each.second;
    return (after == 0 || file.seq > after) && file.standing != Standing::kNewName && !file.is_free;
  });
}

std::vector<std::string_view> ChangedFiles::names(uint64_t after) const {
  std::vector<std::string_view> names;
  for (const auto& [key, file] : files_) {
    if ((after == 0 || file.seq > after) && !file.name.empty()) names.push_back(file.name);
  }
  return names;
}

}  // namespace berm
