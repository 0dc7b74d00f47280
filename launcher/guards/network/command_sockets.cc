#include "launcher/guards/network/command_sockets.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "launcher/guards/network/holders.h"
#include "policy/commands/grammar.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// In these, * also matches slashes.
constexpr std::string_view kDisplaysAndBuses[] = {
    "*/.X11-unix/*", "*/.ICE-unix/*", "*/wayland-?", "/run/user/*/bus", "*/dbus/*", "*/dbus-*", "*/at-spi/*"};
constexpr std::string_view kSound[] = {"*/pulse/native", "*/pipewire-?"};
constexpr std::string_view kCommandServers[] = {
    "*/tmux-*/*",        "/run/screen/*", "*/zellij*/*",       "*/docker*.sock",  "*/podman.sock",
    "*/containerd*",     "*/buildkit*",   "*/crio.sock",       "*/libvirt/*",     "*/lxd/*",
    "*/incus/*",         "/run/snapd*",   "*/systemd/private", "*/vscode-*.sock", "*/emacs*/server",
    "*/nvim.*",          "*/sway-ipc.*",  "*/i3/ipc-socket.*", "*/hypr/*",        "*/wezterm/*",
    "*/Alacritty-*.sock"};

// As the kernel names their processes.
constexpr std::string_view kCommandPrograms[] = {
    "tmux*",       "screen",    "SCREEN",      "zellij",      "docker*",   "podman*",
    "containerd*", "nerdctl",   "emacs*",      "nvim",        "kitty",     "kitten",
    "wezterm*",    "alacritty", "dbus-daemon", "dbus-broker", "systemctl", "systemd-run"};

bool is_any(std::string_view text, std::span<const std::string_view> patterns) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](std::string_view pattern) { return glob_matches(pattern, text); });
}

}  // namespace

bool takes_commands(std::string_view socket) {
  return is_any(socket, kCommandServers) || is_any(socket, kDisplaysAndBuses);
}

bool takes_commands(std::string_view client, const Receivers& listeners) {
  if (is_any(client, kCommandPrograms)) return true;
  if (!listeners || listeners->empty()) return false;
  Relay::about_to_block();
  for (const DirectoryEntry& entry : list_directory("/proc").value_or(std::vector<DirectoryEntry>())) {
    const auto pid = static_cast<pid_t>(strtol(entry.name.c_str(), nullptr, 10));
    const auto process = pid > 0 ? process_info(pid) : std::nullopt;
    if (process && is_any(process->name, kCommandPrograms) &&
        std::any_of(listeners->begin(), listeners->end(),
                    [pid](const SocketId& socket) { return holds_socket(pid, socket); })) {
      return true;
    }
  }
  return false;
}

bool only_asks_tmux(std::span<const std::string> argv) {
  constexpr std::string_view kQueries[] = {"display", "display-message", "show*", "list-*", "ls", "ls?",
                                           "has",     "has-session",     "info"};
  if (argv.empty() || name_of(argv[0]) != "tmux") return false;
  size_t at = 1;
  // These options of tmux's own take a value.
  while (at < argv.size() && argv[at].starts_with('-')) at += is_among(argv[at], "-S|-L|-f|-T") ? 2 : 1;
  return at < argv.size() && is_any(argv[at], kQueries) &&
         std::none_of(argv.begin(), argv.end(), [](const std::string& word) { return word.ends_with(';'); });
}

bool belongs_to_desktop(std::string_view socket) {
  return is_any(socket, kDisplaysAndBuses) || is_any(socket, kSound);
}

}  // namespace berm
