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

void ChangedFiles::mark(const Target& end, Standing standing, uint64_t seq) {
  if (!is_followed(end)) return;
  if (const auto known = files_.find(key_of(end)); known != files_.end()) {
    known->second.seq = seq;
  } else if (files_.size() < kMaxFiles) {
    const bool is_free = end.match.path_class == PathClass::kLenient && standing == Standing::kMade;
    std::string_view name = is_free ? "" : relative_to(end.path, root_);
    if (name.size() > room_) name = {};
    room_ -= name.size();
    files_.emplace(key_of(end), File{seq, standing, is_free, std::string(name)});
  }
}

bool ChangedFiles::vacate(const Target& end, uint64_t seq) {
  if (!is_followed(end)) return false;
  const auto known = files_.find(key_of(end));
  if (known == files_.end() || known->second.standing == Standing::kOlder) {
    mark(end, Standing::kOlder, seq);
    return true;
  }
  const bool older = known->second.standing == Standing::kNewName;
  room_ += known->second.name.size();
  files_.erase(known);
  return older;
}

void ChangedFiles::add(const Action& action, uint64_t seq) {
  const Target& destination = action.destination;
  switch (action.op) {
    case Op::kCreate:
      if (action.makes != FileKind::kDirectory) mark(action.target, Standing::kMade, seq);
      break;
    case Op::kLink:
      mark(destination, Standing::kMade, seq);
      break;
    case Op::kExchange:
      mark(action.target, Standing::kOlder, seq);
      mark(destination, Standing::kOlder, seq);
      break;
    case Op::kRename: {
      const Standing arriving = vacate(action.target, seq) ? Standing::kNewName : Standing::kMade;
      mark(destination, destination.exists() ? Standing::kOlder : arriving, seq);
      break;
    }
    default:
      if (action.target.kind == FileKind::kDirectory) break;
      if (action.op == Op::kDelete) {
        vacate(action.target, seq);
      } else {
        mark(action.target, Standing::kOlder, seq);
      }
  }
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
