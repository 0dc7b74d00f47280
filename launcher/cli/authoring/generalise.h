#pragma once

// From the particular paths, hosts and counts of one run to rules that will also fit the next.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace berm {

// The widest directory around a real path that it is reasonable to grant: the workspace, or one program's
// own directory. Empty if the path lies directly in a place that many share, such as the home directory.
std::string own_directory(std::string_view path, std::string_view workspace);

// The deepest directory that is or holds each of these.
std::string common_directory(const std::set<std::string>& directories);

// Folds a file and its longer-named companions (tool.json.lock, tool.json.tmp.81) into it and "tool.json.*".
std::set<std::string> fold_companions(const std::set<std::string>& rules);

// "host:port" to host rules: without the web's ports, and three hosts of one domain as "*.domain".
std::set<std::string> host_rules_for(const std::set<std::string>& targets);

// A round number about a quarter over `count`.
uint64_t with_headroom(uint64_t count);

}  // namespace berm
