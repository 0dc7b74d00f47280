#include "launcher/guards/hooks/known_hooks.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>

#include "launcher/guards/hooks/hook_places.h"
#include "policy/commands/grammar.h"
#include "policy/git/config.h"
#include "policy/git/objects.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr size_t kLargestHook = 1 << 20;
constexpr size_t kSha1 = 20;
constexpr size_t kSha256 = 32;

bool strip(std::string_view& text, std::string_view first, std::string_view last = "") {
  if (text.size() < first.size() + last.size() || !text.starts_with(first) || !text.ends_with(last))
    return false;
  text = text.substr(first.size(), text.size() - first.size() - last.size());
  return true;
}

// Its versions differ in the message for when it is not installed.
bool is_of_lfs(std::string_view name, std::string_view text) {
  const std::string last = "\"; exit 2; }\ngit lfs " + std::string(name) + " \"$@\"\n";
  return strip(text, "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ", last) &&
         (strip(text, "echo >&2 \"") || strip(text, R"(printf >&2 "\n%s\n\n" ")")) &&
         text.find_first_of("\"$`\n") == std::string_view::npos && !text.ends_with('\\');
}

bool is_of_husky(const std::string& path, const std::string& text) {
  const std::string_view name = name_of(path);
  if (is_hook_name(name)) {
    return text == "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"" ||
           text == "#!/usr/bin/env sh\n. \"${0%/*}/h\"";
  }
  if (!is_among(name, "h|husky.sh")) return false;
  constexpr std::string_view kReleased =
      "c1641b48a19909e308e8f203af9e945932a7a28dedc22d87f1ac070337cfdadb|"  // 8.0.3
      "548990e1c11285694096184993d907b258d41235461a7ca2551e3b53ff9d3a38|"  // 9.0.11
      "70200b200ca709b0622784f93839a5b2872333a917a09afddefd7dc2d8cdc680|"  // 9.1.7
      "21122903fca7209a13c991e5be68780636e28f1b8f0ae7ea07ed0065dfe37268";  // and its husky.sh
  if (is_among(hex_of(digest_of(kSha256, "", text)), kReleased)) return true;
  // Another version. Where there are hooks for husky to run, they already run what is in node_modules.
  const std::string root(parent_of(parent_of(path)));
  const std::string package = join_path(parent_of(root), "node_modules/husky/");
  return has_hooks(root) && (read_plain_file(package + "husky", kLargestHook) == text ||
                             read_plain_file(package + "husky.sh", kLargestHook) == text);
}

bool add_scripts(const std::string& directory, std::vector<std::string>& scripts, size_t& left) {
  const auto entries = list_directory(directory);
  if (!entries) return errno == ENOENT;
  for (const DirectoryEntry& entry : *entries) {
    const std::string path = join_path(directory, entry.name);
    if (left-- == 0 || (entry.type == DT_DIR && !add_scripts(path, scripts, left))) return false;
    if (entry.type != DT_DIR && !is_inert(entry.name)) scripts.push_back(path);
  }
  return true;
}

}  // namespace

std::optional<HookFile> read_hook(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return std::nullopt;
  const auto content =
      S_ISLNK(status.st_mode) ? read_link(path) : read_plain_file(path, kLargestHook, O_NOFOLLOW);
  if (!content && errno == ENOENT) return std::nullopt;
  return HookFile{content, status.st_mode};
}

bool is_stock_hook(const std::string& path, const HookFile& file) {
  if (!S_ISREG(file.mode) || !file.content) return false;
  return file.content->empty() || is_of_lfs(name_of(path), *file.content) ||
         (name_of(parent_of(path)) == "_" && is_of_husky(path, *file.content));
}

bool was_in_git(const std::string& path, const HookFile& file, uint64_t time_ns) {
  const auto layout = file.content ? find_git_layout(std::string(parent_of(path))) : std::nullopt;
  if (!layout) return false;
  const size_t hash_size = GitConfig(*layout).get("extensions.objectformat") == "sha256" ? kSha256 : kSha1;
  return ObjectStore(layout->common_dir, time_ns).contains(blob_id(hash_size, *file.content));
}

bool has_hooks(const std::string& directory) {
  return std::ranges::any_of(list_directory(directory).value_or(std::vector<DirectoryEntry>()),
                             [](const DirectoryEntry& entry) { return is_hook_name(entry.name); });
}

std::optional<std::vector<std::string>> scripts_in(const std::string& root) {
  std::vector<std::string> scripts;
  size_t left = 200;
  return add_scripts(root, scripts, left) ? std::optional(scripts) : std::nullopt;
}

}  // namespace berm
