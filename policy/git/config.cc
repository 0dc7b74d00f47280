#include "policy/git/config.h"

#include <algorithm>
#include <cctype>

#include "policy/git/plain_file.h"
#include "policy/git/wildmatch.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxConfigSize = 16 << 20;
constexpr int kMaxIncludeDepth = 10;
constexpr size_t kMaxIncludes = 256;

char lower(char c) { return static_cast<char>(tolower(static_cast<unsigned char>(c))); }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool is_name_character(char c) { return isalnum(static_cast<unsigned char>(c)) != 0 || c == '-'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  }

  std::optional<std::vector<GitConfigEntry>> parse() {
    std::vector<GitConfigEntry> entries;
    while (!rest_.empty()) {
      const char c = next();
      if (c == '\n' || is_blank(c)) continue;
      if (c == '#' || c == ';') {
        skip_line();
      } else if (c == '[') {
        if (!read_section()) return std::nullopt;
      } else if (isalpha(static_cast<unsigned char>(c)) == 0 || !read_entry(c, entries.emplace_back())) {
        return std::nullopt;
      }
    }
    return entries;
  }

 private:
  // CRLF and the end of the text both read as a newline.
  char next() {
    if (rest_.empty()) return '\n';
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  void skip_line() {
    while (next() != '\n') {
    }
  }

  bool read_section() {
    section_.clear();
    char c = next();
    for (; is_name_character(c) || c == '.'; c = next()) section_ += lower(c);
    if (is_blank(c)) {
      while (is_blank(c)) c = next();
      if (c != '"') return false;
      section_ += '.';
      for (c = next(); c != '"'; c = next()) {
        if (c == '\\') c = next();
        if (c == '\n') return false;
        section_ += c;
      }
      c = next();
    }
    if (c != ']' || section_.empty()) return false;
    section_ += '.';
    return true;
  }

  bool read_entry(char c, GitConfigEntry& entry) {
    entry.key = section_;
    for (; is_name_character(c); c = next()) entry.key += lower(c);
    // git holds the key as a C string, so a NUL in a subsection ends it.
    entry.key.resize(std::min(entry.key.find('\0'), entry.key.size()));
    while (c == ' ' || c == '\t') c = next();
    if (c == '\n') entry.value = "true";
    return c == '\n' || (c == '=' && read_value(entry.value));
  }

  bool read_value(std::string& value) {
    std::string blanks;
    bool quoted = false;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && (c == '#' || c == ';')) {
        skip_line();
        break;
      }
      if (!quoted && is_blank(c)) {
        if (!value.empty()) blanks += c;
        continue;
      }
      value += std::exchange(blanks, "");
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (c = next(); c != '\n') {
        const size_t escape = std::string_view("tbn\\\"").find(c);
        if (escape == std::string_view::npos) return false;
        value += "\t\b\n\\\""[escape];
      }
    }
    value.resize(std::min(value.find('\0'), value.size()));
    return !quoted;
  }

  std::string_view rest_;
  std::string section_;
};

// Whether an includeIf's condition holds; nothing if that can change while the repository stays where it is.
std::optional<bool> holds(std::string_view condition, const std::string& file, const GitLayout& layout) {
  const bool fold_case = condition.starts_with("gitdir/i:");
  if (!fold_case && !condition.starts_with("gitdir:")) return std::nullopt;
  std::string pattern(condition.substr(condition.find(':') + 1));
  if (pattern.starts_with("~/"))
    pattern = join_path(real_path(git_config_path("~/", "/")), pattern.substr(2));
  if (pattern.starts_with("./")) pattern = join_path(parent_of(real_path(file)), pattern.substr(2));
  if (!pattern.starts_with('/')) pattern.insert(0, "**/");
  if (pattern.ends_with('/')) pattern += "**";
  return wildmatch(pattern, layout.git_dir, fold_case);
}

void gather(GitConfig& config, const std::string& file, const GitLayout& layout, int depth, bool doubtful) {
  constexpr std::string_view kIf = "includeif.";
  constexpr std::string_view kPath = ".path";
  for (GitConfigEntry& entry : read_git_config_file(file)) {
    const std::string_view key = entry.key;
    const bool conditional = key.starts_with(kIf) && key.substr(kIf.size()).ends_with(kPath);
    if (!conditional && key != "include.path") {
      entry.doubtful = doubtful;
      config.entries.push_back(std::move(entry));
    } else if (depth < kMaxIncludeDepth && config.included.size() < kMaxIncludes && !entry.value.empty()) {
      const std::string path = git_config_path(entry.value, parent_of(file));
      config.included.push_back(path);
      const std::optional<bool> applies =
          conditional ? holds(key.substr(kIf.size(), key.size() - kIf.size() - kPath.size()), file, layout)
                      : true;
      if (applies.value_or(true)) gather(config, path, layout, depth + 1, doubtful || !applies.has_value());
    }
  }
}

bool means_true(std::string value) {
  std::transform(value.begin(), value.end(), value.begin(), lower);
  return !value.empty() && value != "false" && value != "no" && value != "off" && value != "0";
}

}  // namespace

std::optional<std::vector<GitConfigEntry>> parse_git_config(std::string_view text) {
  return Parser(text).parse();
}

std::vector<GitConfigEntry> read_git_config_file(const std::string& path) {
  const auto text = read_plain_file(path, kMaxConfigSize);
  return parse_git_config(text.value_or("")).value_or(std::vector<GitConfigEntry>());
}

GitConfig::GitConfig(const GitLayout& layout) {
  const auto read = [&](const std::string& file) { gather(*this, file, layout, 0, false); };
  if (!means_true(environment_value("GIT_CONFIG_NOSYSTEM"))) {
    const std::string system = environment_value("GIT_CONFIG_SYSTEM");
    read(system.empty() ? "/etc/gitconfig" : system);
  }
  if (const std::string global = environment_value("GIT_CONFIG_GLOBAL"); !global.empty()) {
    read(global);
  } else {
    read(git_user_file("config"));
    read(git_config_path("~/.gitconfig", "/"));
  }
  read(join_path(layout.common_dir, "config"));
  if (is_true("extensions.worktreeconfig")) read(join_path(layout.git_dir, "config.worktree"));
}

std::optional<std::string> GitConfig::get(std::string_view key) const {
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (entry->key == key && !entry->doubtful) return entry->value;
  }
  return std::nullopt;
}

bool GitConfig::is_true(std::string_view key) const { return means_true(get(key).value_or("")); }

std::string git_config_path(std::string_view value, std::string_view directory) {
  if (value.starts_with("~/")) return join_path(environment_value("HOME"), value.substr(2));
  return value.starts_with('/') ? std::string(value) : join_path(directory, value);
}

std::string git_user_file(std::string_view name) {
  const std::string root = environment_value("XDG_CONFIG_HOME");
  return join_path(root.empty() ? git_config_path("~/.config/git", "/") : join_path(root, "git"), name);
}

}  // namespace berm
