#include "policy/image/compiled_image.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "policy/engine/matcher.h"
#include "policy/image/strength.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool has_wildcard(std::string_view name) { return name.find_first_of("*?") != std::string_view::npos; }

// The longest run of plain characters in a pattern, and where it must lie in a name.
std::pair<Anchor, std::string_view> anchor_of(std::string_view pattern) {
  std::pair<Anchor, std::string_view> best{Anchor::kPrefix, {}};
  for (size_t start = 0; start < pattern.size();) {
    const size_t end = std::min(pattern.find_first_of("*?", start), pattern.size());
    const Anchor anchor = start == 0              ? Anchor::kPrefix
                          : end == pattern.size() ? Anchor::kSuffix
                                                  : Anchor::kInner;
    if (end - start > best.second.size()) best = {anchor, pattern.substr(start, end - start)};
    start = end + 1;
  }
  const size_t excess = best.second.size() - std::min(best.second.size(), kMaxAnchorLength);
  best.second = best.second.substr(best.first == Anchor::kSuffix ? excess : 0, kMaxAnchorLength);
  return best;
}

class Builder {
 public:
  explicit Builder(const Policy& policy) : nodes_(kDenyLeafRoot + 1), matches_(1) {
    nodes_[kPathRoot].flags = kNodeLiteral;
    const auto& rules = policy.filesystem.rules;
    const size_t likely_nodes = rules.size() * 3 / 2;
    nodes_.reserve(likely_nodes);
    edges_.reserve(likely_nodes);
    children_.reserve(likely_nodes);
    std::vector<uint32_t> order(rules.size());
    std::iota(order.begin(), order.end(), 0);
    const auto priority = [&](uint32_t index) {
      const PathRule& rule = rules[index];
      return std::tuple(rule.flags & kRuleLocked, rule.origin.layer, -static_cast<int>(rule.path_class),
                        index);
    };
    std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return priority(a) < priority(b); });
    for (const uint32_t index : order) add(policy, index);
    for (const Rule& rule : policy.filesystem.temp) child(kTempRoot, rule.text, true);
  }

  std::vector<uint64_t> finish(const Policy& policy) const {
    std::vector<Edge> table(std::bit_ceil(edges_.size() * 3 + 1));
    for (const auto& [hash, edge] : edges_) {
      uint64_t slot = hash;
      while (table[slot & (table.size() - 1)].child != 0) ++slot;
      table[slot & (table.size() - 1)] = edge;
    }
    std::vector<uint64_t> words((Bookmark::kOffset + sizeof(Bookmark) + policy.workspace.size() + 7) / 8);
    const auto append = [&](const auto& items) {
      const size_t offset = words.size() * 8;
      const size_t size = items.size() * sizeof items[0];
      words.resize(words.size() + (size + 7) / 8);
      if (size > 0) memcpy(reinterpret_cast<char*>(words.data()) + offset, items.data(), size);
      return static_cast<uint32_t>(offset);
    };
    Image image{.limits = policy.limits, .edge_mask = static_cast<uint32_t>(table.size() - 1)};
    image.nodes_offset = append(nodes_);
    image.matches_offset = append(matches_);
    image.text_offset = append(text_);
    image.edges_offset = append(table);
    image.size = static_cast<uint32_t>(words.size() * 8);
    auto* const bytes = reinterpret_cast<char*>(words.data());
    const Bookmark mark(*new (bytes) Image(image), policy.workspace);
    new (bytes + Bookmark::kOffset) Bookmark(mark);
    policy.workspace.copy(bytes + Bookmark::kOffset + sizeof mark, mark.length);
    return words;
  }

 private:
  struct Step {
    std::string_view name;
    bool is_pattern;
  };

  // Parent, whether the name has a wildcard, and the name, which lies in the policy.
  using ChildKey = std::tuple<uint32_t, bool, std::string_view>;
  struct ChildHash {
    size_t operator()(const ChildKey& key) const { return hash_text(std::get<2>(key), std::get<0>(key)); }
  };

  static std::vector<Step> steps_of(const PathRule& rule) {
    std::vector<Step> steps;
    steps.reserve(16);
    for (Step rest : {Step{rule.base, false}, Step{rule.glob, true}}) {
      while (!rest.name.empty()) {
        if (const std::string_view name = take_until(rest.name, '/'); !name.empty())
          steps.push_back({name, rest.is_pattern});
      }
    }
    // A rule covers all beneath what it matches, so a last `**` adds nothing.
    while (!steps.empty() && steps.back().is_pattern && steps.back().name == "**") steps.pop_back();
    return steps;
  }

  static uint16_t flags_above(const Policy& policy, const PathRule& rule) {
    if (spans_directories(rule)) return 0;
    uint16_t flags = 0;
    if (rule.path_class != PathClass::kScratch) flags |= kNodeStricterBelow;
    // A symlink above a preset's grant would aim the next run's.
    if ((!is_changeable(rule.path_class) || rule.origin.preset) && rule.glob.empty())
      flags |= kNodeProtectedBelow;
    if (landlock_hides(policy, rule)) flags |= kNodeSealedDenyBelow;
    return flags;
  }

  void add(const Policy& policy, uint32_t index) {
    const PathRule& rule = policy.filesystem.rules[index];
    const std::vector<Step> steps = steps_of(rule);
    const uint16_t flags = flags_above(policy, rule);
    uint32_t node = kPathRoot;
    for (const Step& step : steps) {
      nodes_[node].flags |= flags;
      if (rule.path_class == PathClass::kLenient && step.is_pattern && &step == &steps.back())
        nodes_[node].flags |= kNodeTakesEntries;
      node = step.is_pattern && step.name == "**" ? any_depth(node) : child(node, step.name, step.is_pattern);
    }
    // A preset's lenient path is followed even if it is a symlink itself.
    if (rule.origin.preset && rule.path_class == PathClass::kLenient && rule.glob.empty())
      nodes_[node].flags |= kNodeProtectedBelow;
    nodes_[node].rank = static_cast<uint32_t>(matches_.size());
    matches_.push_back({rule.path_class, rule.flags, index});
    if (rule.path_class != PathClass::kDeny) return;
    nodes_[node].deny_rank = nodes_[node].rank;
    if (!steps.empty()) child(kDenyLeafRoot, steps.back().name, steps.back().is_pattern);
  }

  uint32_t new_node(uint16_t flags) {
    nodes_.push_back({.flags = flags});
    return static_cast<uint32_t>(nodes_.size() - 1);
  }

  uint32_t any_depth(uint32_t parent) {
    if ((nodes_[parent].flags & kNodeAnyDepth) != 0) return parent;
    if (nodes_[parent].any_depth == 0) {
      const uint32_t node = new_node(kNodeAnyDepth);
      nodes_[parent].any_depth = node;
    }
    return nodes_[parent].any_depth;
  }

  uint32_t child(uint32_t parent, std::string_view name, bool is_pattern) {
    const bool glob = is_pattern && has_wildcard(name);
    const auto [found, added] = children_.try_emplace({parent, glob, name}, 0);
    if (!added) return found->second;
    found->second = new_node(glob ? 0 : nodes_[parent].flags & kNodeLiteral);
    const auto [anchor, key] = glob ? anchor_of(name) : std::pair(Anchor::kWhole, name);
    nodes_[parent].flags |= glob ? kNodeHasGlobs : kNodeHasNames;
    if (!glob) nodes_[parent].name_bits |= name_bit(name);
    if (glob) nodes_[parent].anchor_lengths[static_cast<size_t>(anchor) - 1] |= uint64_t{1} << key.size();
    const uint64_t hash = edge_hash(parent, anchor, hash_text(key, 0));
    edges_.emplace_back(
        hash, Edge{static_cast<uint32_t>(hash >> 32), parent, found->second,
                   static_cast<uint32_t>(text_.size()), static_cast<uint16_t>(name.size()), anchor});
    text_ += name;
    return found->second;
  }

  std::vector<Node> nodes_;
  std::vector<Match> matches_;
  std::vector<std::pair<uint64_t, Edge>> edges_;
  std::unordered_map<ChildKey, uint32_t, ChildHash> children_;
  std::string text_;
};

}  // namespace

CompiledImage::CompiledImage(const Policy& policy) : words_(Builder(policy).finish(policy)) {}

}  // namespace berm
