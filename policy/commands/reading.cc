#include "policy/commands/reading.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "policy/commands/grammar.h"
#include "policy/support/fd.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

struct Carrier {
  std::string_view with_value;  // options that take the next word
  std::string_view with_code;   // letters of options after which no file is run
  bool is_shell = false;
  bool has_applets = false;
};

constexpr Carrier kShell{"-o|+o|-O|+O|--rcfile|--init-file", "cs", true};
constexpr Carrier kNode{"-r|--require|--import|--loader|-C|--conditions", "ep"};
constexpr Carrier kPython{"-W|-X", "c"};
constexpr Carrier kScript{"-I|-r|-d", "eE"};
constexpr Carrier kCorepack;  // runs a package manager in its own process
constexpr Carrier kApplets{.has_applets = true};
constexpr Carrier kLoader{
    "--library-path|--preload|--audit|--argv0|--inhibit-rpath|--glibc-hwcaps-prepend|--glibc-hwcaps-mask"};

const Carrier* carrier_named(std::string_view name) {
  static const std::unordered_map<std::string_view, const Carrier*> kCarriers = {
      {"sh", &kShell},          {"bash", &kShell},       {"rbash", &kShell},     {"dash", &kShell},
      {"ash", &kShell},         {"hush", &kShell},       {"zsh", &kShell},       {"ksh", &kShell},
      {"mksh", &kShell},        {"yash", &kShell},       {"posh", &kShell},      {"csh", &kShell},
      {"tcsh", &kShell},        {"fish", &kShell},       {"nu", &kShell},        {"elvish", &kShell},
      {"xonsh", &kShell},       {"pwsh", &kShell},       {"node", &kNode},       {"nodejs", &kNode},
      {"bun", &kNode},          {"python", &kPython},    {"pypy", &kPython},     {"ruby", &kScript},
      {"perl", &kScript},       {"php", &kScript},       {"busybox", &kApplets}, {"toybox", &kApplets},
      {"coreutils", &kApplets}, {"corepack", &kCorepack}};
  if (name.starts_with("ld") && name.find(".so") != std::string_view::npos) return &kLoader;
  const auto found = kCarriers.find(plain_name(name));
  return found == kCarriers.end() ? nullptr : found->second;
}

// Where in `argv` the program that an interpreter or the loader runs is named.
std::optional<Reading> carried_by(const Carrier& carrier, std::span<const std::string> argv) {
  bool certain = true;
  for (size_t at = 1; at < argv.size(); ++at) {
    const std::string_view word = argv[at];
    if (is_among(word, carrier.with_value)) {
      ++at;
      certain = false;
    } else if (!word.starts_with('-')) {
      const std::string_view name = &carrier == &kCorepack ? word.substr(0, word.find('@')) : word;
      return Reading{name, name, argv.subspan(at), false, certain};
    } else if (&carrier == &kPython && word.starts_with("-m") && word.size() > 2) {
      return Reading{word.substr(2), word.substr(2), argv.subspan(at), false, certain};
    } else if (word.starts_with("--")) {
      if (word.starts_with("--eval") || word.starts_with("--print")) break;
      certain = false;
    } else if (word == "-" || word.find_first_of(carrier.with_code) != std::string_view::npos) {
      break;
    }
  }
  return std::nullopt;
}

std::optional<Reading> applet_of(const Reading& reading) {
  if (reading.argv.empty()) return std::nullopt;
  std::span<const std::string> argv = reading.argv;
  if (carrier_named(name_of(argv[0])) == &kApplets) argv = argv.subspan(1);
  if (argv.empty()) return std::nullopt;
  const std::string_view name = name_of(argv[0]);
  return Reading{name, name, argv};
}

}  // namespace

std::string_view plain_name(std::string_view name) {
  if (const size_t dot = name.rfind('.');
      dot != std::string_view::npos && dot > 0 && is_among(name.substr(dot + 1), "js|cjs|mjs")) {
    name = name.substr(0, dot);
    if (name.ends_with("-cli")) name.remove_suffix(4);
  }
  // A version is dropped only where it is known to be one: `base64` and `base32` are not one program.
  const size_t last = name.find_last_not_of("0123456789.-");
  if (last == std::string_view::npos || last + 1 == name.size()) return name;
  const std::string_view stem = name.substr(0, last + 1);
  return is_among(stem, "python|pypy|pip|perl|ruby|gem|php|node|yarn|zsh|ksh|bash") ? stem : name;
}

bool is_carrier(std::string_view name) { return carrier_named(name) != nullptr; }

bool is_shell(std::string_view name) {
  const Carrier* carrier = carrier_named(name);
  return carrier != nullptr && carrier->is_shell;
}

std::vector<Reading> readings_of(const Invocation& invocation) {
  constexpr size_t kMaxReadings = 8;
  std::vector<Reading> readings = {{invocation.path,
                                    invocation.real_path.empty() ? invocation.path : invocation.real_path,
                                    invocation.argv}};
  while (readings.size() < kMaxReadings) {
    Reading& outer = readings.back();
    const Carrier* carrier = carrier_named(name_of(outer.real_path));
    if (carrier == nullptr) carrier = carrier_named(name_of(outer.path));
    if (carrier == nullptr) break;
    std::optional<Reading> inner = carrier->has_applets ? applet_of(outer) : carried_by(*carrier, outer.argv);
    if (!inner) break;
    outer.carrier = true;
    inner->certain &= outer.certain;
    readings.push_back(*inner);
  }
  return readings;
}

bool continues_command(std::span<const std::string> next, std::span<const std::string> first) {
  if (first.empty() || next.size() < first.size()) return false;
  next = next.last(first.size());
  return plain_name(name_of(next[0])) == plain_name(name_of(first[0])) &&
         std::equal(first.begin() + 1, first.end(), next.begin() + 1);
}

std::vector<std::string> interpreter_of(const std::string& real_path) {
  const Fd file(open(real_path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  char start[256];  // as much as the kernel reads
  const ssize_t length = file ? pread(file.get(), start, sizeof start, 0) : 0;
  std::string_view line(start, std::max<ssize_t>(length, 0));
  if (!line.starts_with("#!")) return {};
  line = line.substr(2, line.find('\n') - 2);

  std::vector<std::string> words;
  constexpr std::string_view kBlank = " \t";
  while (words.size() < 2 && line.find_first_not_of(kBlank) != std::string_view::npos) {
    line.remove_prefix(line.find_first_not_of(kBlank));
    const size_t end = words.empty() ? line.find_first_of(kBlank) : line.find_last_not_of(kBlank) + 1;
    words.emplace_back(line.substr(0, end));
    line.remove_prefix(words.back().size());
  }
  return words;
}

}  // namespace berm
