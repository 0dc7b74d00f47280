#include "policy/engine/matcher.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace berm {
namespace {

// Names are short, and a call to memcmp or memchr would cost more than the work.
bool same_bytes(const char* a, const char* b, size_t size) {
  if (size < 8) return std::equal(a, a + size, b, [](char x, char y) { return x == y; });
  for (size_t at = 0; at + 8 < size; at += 8) {
    if (load_word<uint64_t>(a + at) != load_word<uint64_t>(b + at)) return false;
  }
  return load_word<uint64_t>(a + size - 8) == load_word<uint64_t>(b + size - 8);
}

const char* find_slash(const char* at, const char* end) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (; end - at >= 8; at += 8) {
    const uint64_t word = load_word<uint64_t>(at) ^ (kOnes * '/');
    if (const uint64_t zeros = (word - kOnes) & ~word & (kOnes << 7); zeros != 0)
      return at + std::countr_zero(zeros) / 8;
  }
  while (at < end && *at != '/') ++at;
  return at;
}

template <typename Visit>
void follow_edges(const Image& image, uint32_t parent, Anchor anchor, uint64_t text_hash,
                  std::string_view name, Visit& visit) {
  const uint64_t hash = edge_hash(parent, anchor, text_hash);
  for (uint64_t slot = hash; image.edge(slot).child != 0; ++slot) {
    const Edge& edge = image.edge(slot);
    if (edge.check != hash >> 32 || edge.parent != parent || edge.anchor != anchor) continue;
    if (anchor == Anchor::kWhole
            ? edge.length == name.size() && same_bytes(image.text(edge).data(), name.data(), name.size())
            : glob_matches(image.text(edge), name)) {
      visit(edge.child);
    }
  }
}

template <typename Visit>
void follow_globs(const Image& image, uint32_t parent, std::string_view name, Visit& visit) {
  for (const Anchor anchor : {Anchor::kPrefix, Anchor::kSuffix, Anchor::kInner}) {
    uint64_t lengths = image.node(parent).anchor_lengths[static_cast<size_t>(anchor) - 1];
    for (; lengths != 0; lengths &= lengths - 1) {
      const size_t length = std::countr_zero(lengths);
      if (length > name.size()) break;
      const size_t first = anchor == Anchor::kSuffix ? name.size() - length : 0;
      const size_t last = anchor == Anchor::kPrefix ? 0 : name.size() - length;
      for (size_t at = first; at <= last; ++at) {
        follow_edges(image, parent, anchor, hash_text({name.data() + at, length}, 0), name, visit);
      }
    }
  }
}

// Calls `visit` with each child of `parent` that `name` leads to.
template <typename Visit>
void follow(const Image& image, uint32_t parent, std::string_view name, Visit visit) {
  const Node& node = image.node(parent);
  if ((node.name_bits & name_bit(name)) != 0)
    follow_edges(image, parent, Anchor::kWhole, hash_text(name, 0), name, visit);
  if ((node.flags & kNodeHasGlobs) != 0) follow_globs(image, parent, name, visit);
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view name) {
  size_t p = 0;
  size_t n = 0;
  size_t after_star = 0;
  size_t star_end = 0;
  while (n < name.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_end = n;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == name[n])) {
      ++p;
      ++n;
    } else if (after_star != 0) {
      p = after_star;
      n = ++star_end;
    } else {
      return false;
    }
  }
  while (p < pattern.size() && pattern[p] == '*') ++p;
  return p == pattern.size();
}

Cursor::Cursor(const Image& image) : image_(&image) { start(); }

Cursor::Cursor(const Image& image, std::string_view path) : image_(&image) {
  const Bookmark& mark = *image.at<Bookmark>(Bookmark::kOffset);
  const size_t length = mark.length;
  if (length != 0 && path.size() >= length && (path.size() == length || path[length] == '/') &&
      same_bytes(path.data(), image.at<char>(Bookmark::kOffset + sizeof mark), length)) {
    *this = mark.cursor;
    image_ = &image;
    path.remove_prefix(length);
  } else {
    start();
  }
  walk(path);
}

void Cursor::start() {
  activate(kPathRoot);
  settle();
}

[[gnu::flatten]] void Cursor::walk(std::string_view path) {
  const char* at = path.data();
  const char* const end = at + path.size();
  while (at < end && (count_ != 0 || (match_.flags & kRuleMayMakeDirectory) != 0)) {
    const char* const stop = find_slash(at, end);
    if (stop - at > 1 || (stop != at && *at != '.')) descend({at, static_cast<size_t>(stop - at)});
    at = stop + 1;
  }
}

void Cursor::activate(uint32_t index) {
  do {
    for (uint32_t i = 0; i < count_; ++i) {
      if (active_[i] == index) return;
    }
    if (count_ == kMaxActive) {
      overflowed_ = true;
      return;
    }
    active_[count_++] = index;
    index = image_->node(index).any_depth;
  } while (index != 0);
}

void Cursor::descend(std::string_view name) {
  match_.flags &=
      static_cast<uint8_t>(~kRuleMayMakeDirectory);  // it holds for one name, not for those beneath
  uint32_t reached[kMaxActive];
  uint32_t found = 0;
  const uint32_t count = std::exchange(count_, 0);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t index = active_[i];
    if ((image_->node(index).flags & kNodeAnyDepth) != 0) active_[count_++] = index;
    follow(*image_, index, name, [&](uint32_t child) {
      // An inner anchor leads to its child once for each place where it occurs in the name.
      if (std::find(reached, reached + found, child) != reached + found) return;
      overflowed_ |= found == kMaxActive;
      if (!overflowed_) reached[found++] = child;
    });
  }
  // No rule ends at a `**`, so only a node that was just reached can change the match.
  if (found == 0) return;
  for (uint32_t i = 0; i < found; ++i) activate(reached[i]);
  settle();
}

// Takes the best of the rules that end at this depth, if any does.
void Cursor::settle() {
  if (overflowed_) {
    match_ = Match{};
    count_ = 0;
    return;
  }
  const bool denied = match_.path_class == PathClass::kDeny && match_.rule != kNoRule;
  uint32_t rank = 0;
  for (uint32_t i = 0; i < count_; ++i) {
    const Node& node = image_->node(active_[i]);
    rank = std::max(rank, denied && (node.flags & kNodeLiteral) == 0 ? node.deny_rank : node.rank);
  }
  if (rank == 0) return;
  const Match& found = image_->match(rank);
  const bool locks = (found.flags & kRuleLocked) != 0;
  // Locking a file must not make a hidden one readable.
  if (locks && denied && found.path_class != PathClass::kDeny) {
    match_.flags |= kRuleLocked;
  } else if ((found.flags & kRuleUnlessTracked) == 0 || match_.path_class != found.path_class ||
             (match_.flags & kRuleUnlessTracked) != 0) {
    // Otherwise it is a guess at what is already certain.
    match_ = found;
  }
  if (locks) count_ = 0;
}

bool Cursor::has(NodeFlag flag) const {
  return std::any_of(active_, active_ + count_,
                     [&](uint32_t index) { return (image_->node(index).flags & flag) != 0; });
}

bool Cursor::same_beneath(const Cursor& other) const {
  const auto covered = [](const Cursor& a, const Cursor& b) {
    return std::all_of(a.active_, a.active_ + a.count_, [&](uint32_t index) {
      return (a.image_->node(index).flags & (kNodeHasNames | kNodeHasGlobs)) == 0 ||
             std::find(b.active_, b.active_ + b.count_, index) != b.active_ + b.count_;
    });
  };
  return match_.path_class == other.match_.path_class && covered(*this, other) && covered(other, *this);
}

Match match_path(const Image& image, std::string_view path) { return Cursor(image, path).match(); }

bool name_matches(const Image& image, uint32_t root, std::string_view name) {
  bool found = false;
  follow(image, root, name, [&](uint32_t) { found = true; });
  return found;
}

}  // namespace berm
