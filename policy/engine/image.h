#pragma once

// The layout of a compiled policy: one read-only block with no pointers in it, which every process of a
// run maps. It lives no longer than the run, and only the build that wrote it reads it.

#include <cstdint>
#include <cstring>
#include <string_view>

#include "policy/engine/action.h"
#include "policy/engine/limits.h"

namespace berm {

enum NodeFlag : uint16_t {
  kNodeAnyDepth = 1,  // a `**`: stays active at every level
  kNodeLiteral = 2,   // reached by literal names only
  kNodeHasNames = 4,  // has literal edges
  kNodeHasGlobs = 8,  // has edges with wildcards
  // What lies strictly beneath, by a rule with no `**`.
  kNodeSealedDenyBelow = 16,  // a deny outside the workspace
  kNodeStricterBelow = 32,    // any class but scratch
  kNodeProtectedBelow = 64,   // a literal deny or read_only
  kNodeTakesEntries = 128,    // a pattern makes some of its entries lenient
};

// How an edge is found. A name with wildcards is indexed by its longest run of plain characters.
enum class Anchor : uint8_t { kWhole, kPrefix, kSuffix, kInner };
inline constexpr size_t kMaxAnchorLength = 63;

// A state of the matcher. Ranks number the rules from 1 so that the higher one wins a tie; 0 is none.
struct Node {
  uint32_t rank = 0;
  uint32_t deny_rank = 0;
  uint32_t any_depth = 0;  // the `**` child, or 0
  uint16_t flags = 0;
  uint64_t name_bits = 0;           // name_bit() of each literal edge, which rules most names out unhashed
  uint64_t anchor_lengths[3] = {};  // by Anchor from kPrefix on: bit N says that an anchor has length N
};

struct Edge {
  uint32_t check = 0;  // the high half of the hash
  uint32_t parent = 0;
  uint32_t child = 0;  // 0 marks a free slot
  uint32_t text = 0;   // offset of the name or pattern
  uint16_t length = 0;
  Anchor anchor = Anchor::kWhole;
};

inline constexpr uint32_t kPathRoot = 0;
inline constexpr uint32_t kTempRoot = 1;      // its edges are filesystem.temp
inline constexpr uint32_t kDenyLeafRoot = 2;  // its edges are the last names of the deny rules

struct Image {
  Limits limits;
  uint32_t size = 0;
  uint32_t nodes_offset = 0;
  uint32_t edges_offset = 0;
  uint32_t edge_mask = 0;
  uint32_t matches_offset = 0;  // a Match for each rank
  uint32_t text_offset = 0;

  template <typename T>
  const T* at(uint32_t offset) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(this) + offset);
  }
  const Node& node(uint32_t index) const { return at<Node>(nodes_offset)[index]; }
  const Edge& edge(uint64_t slot) const { return at<Edge>(edges_offset)[slot & edge_mask]; }
  const Match& match(uint32_t rank) const { return at<Match>(matches_offset)[rank]; }
  std::string_view text(const Edge& edge) const { return {at<char>(text_offset + edge.text), edge.length}; }
};

}  // namespace berm
