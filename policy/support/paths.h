#pragma once

// Paths as text. All take absolute paths with no trailing slash, "." or "..".

#include <string>
#include <string_view>

namespace berm {

inline std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

// The parent of "/" is "/".
inline std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : path.substr(0, slash == 0 ? 1 : slash);
}

inline std::string_view name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Whether `path` is `root` or lies beneath it.
inline bool is_within(std::string_view path, std::string_view root) {
  return path.starts_with(root) && (path.size() == root.size() || root == "/" || path[root.size()] == '/');
}

// `path` from `root` ("." for the root itself), or unchanged if it lies elsewhere.
inline std::string_view relative_to(std::string_view path, std::string_view root) {
  if (!is_within(path, root)) return path;
  if (path.size() == root.size()) return ".";
  return path.substr(root == "/" ? 1 : root.size() + 1);
}

}  // namespace berm
