#pragma once

// What hardened_programs lets a caller do as it builds a sandbox of its own.

#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/trap.h"

namespace berm {

// Whether the path is a process's uid_map, gid_map or setgroups.
bool is_namespace_setting(std::string_view path);

// Opens such a file for the caller. Returns its descriptor there, or -errno.
long open_namespace_setting(Trap& trap, const Pinned& file, int flags);

// Turns the ids of a chown from those of the caller's user namespace into the broker's. False if one has none
// there.
bool translate_owner(const Trap& trap, FileCall& call);

// Whether a trapped chroot names a directory in which no path leads anywhere.
bool names_empty_root(Trap& trap);

}  // namespace berm
