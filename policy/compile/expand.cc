#include "policy/compile/expand.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "policy/compile/complaint.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string home_of(const passwd* account) { return account != nullptr ? account->pw_dir : ""; }

size_t name_length(std::string_view text) {
  const auto ends = [](unsigned char c) { return isalnum(c) == 0 && c != '_'; };
  if (!text.empty() && isdigit(static_cast<unsigned char>(text[0])) != 0) return 0;
  return std::find_if(text.begin(), text.end(), ends) - text.begin();
}

void append(std::string_view text, const Origin& origin, Expansion& result);

// `text` follows a dollar sign. Returns how much of it was used.
size_t append_variable(std::string_view text, const Origin& origin, Expansion& result) {
  const bool braced = text.starts_with('{');
  const std::string name(text.substr(braced ? 1 : 0, name_length(text.substr(braced ? 1 : 0))));
  if (!braced && name.empty()) {
    result.text += '$';
    return text.starts_with('$') ? 1 : 0;
  }
  std::string_view fallback;
  size_t used = name.size();
  if (braced) {
    const size_t close = text.find('}');
    fallback = text.substr(name.size() + 1, close - name.size() - 1);
    if (name.empty() || close == std::string_view::npos ||
        !(fallback.empty() || fallback.starts_with(":-"))) {
      fail_at(origin, "write a variable as $NAME, ${NAME} or ${NAME:-default}, and a dollar sign as $$");
    }
    used = close + 1;
  }
  const std::string value = environment_value(name.c_str());
  if (!value.empty()) {
    result.text += value;
  } else if (fallback.size() > 2) {
    append(fallback.substr(2), origin, result);
  } else {
    result.missing = "$" + name;
  }
  return used;
}

void append(std::string_view text, const Origin& origin, Expansion& result) {
  const std::string_view first = text.substr(0, text.find('/'));
  if (first.starts_with('~') && first.find_first_of("*?$") == std::string_view::npos) {
    const std::string user(first.substr(1));
    const std::string home = user.empty() ? home_directory() : home_of(getpwnam(user.c_str()));
    if (home.empty()) result.missing = first;
    result.text += home;
    text.remove_prefix(first.size());
  }
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '$') {
      text.remove_prefix(append_variable(text, origin, result));
      continue;
    }
    if (c == '*' || c == '?') result.wildcard = std::min(result.wildcard, result.text.size());
    result.text += c;
  }
}

}  // namespace

Expansion expand(std::string_view text, const Origin& origin) {
  Expansion result;
  append(text, origin, result);
  return result;
}

void fail_missing(const Expansion& expansion, std::string_view text, const Origin& origin) {
  const char* cause = expansion.missing.starts_with('~')
                          ? ", which is no known home directory"
                          : ", which is not set; set it, or give a default with ${NAME:-path}";
  fail_at(origin, in_quotes(text) + " needs " + escaped(expansion.missing) + cause);
}

std::string expand_or_fail(std::string_view text, const Origin& origin) {
  Expansion result = expand(text, origin);
  if (!result.missing.empty()) fail_missing(result, text, origin);
  return std::move(result.text);
}

std::string home_directory() {
  const std::string home = environment_value("HOME");
  return home.starts_with('/') ? home : home_of(getpwuid(geteuid()));
}

}  // namespace berm
