#pragma once

// Events for people. All that these return is escaped.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launcher/base/events/event.h"
#include "launcher/gate/changed_files.h"

namespace berm {

// What the event is about: a command line, a host, or paths from the workspace.
std::string subject_of(const Event& event, std::string_view workspace);

// "14:03:59", in local time.
std::string time_of_day(uint64_t unix_ns);

// "850 ms", "12 s", "3 min", "2 h 10 min".
std::string rough_duration(uint64_t nanoseconds);

// The `exit_code` among the details of an event.
std::optional<int> exit_code_of(const Event& event);

// What a `rewind` or `rollback` event took back, if it left nothing out.
std::optional<Undone> undone_by(const Event& event);

// The kind of change, if the event is one that was made to the file system.
std::optional<Op> change_in(const Event& event);

// How a line of `berm log` starts: the event's number and time.
std::string event_prefix(const Event& event);

// A line of `berm log`.
std::string event_line(const Event& event, std::string_view workspace, bool colour);

// Whether it was refused, or would have been without --observe.
constexpr bool is_denial(Outcome verdict) { return is_refusal(verdict) || verdict == Outcome::kWouldDeny; }

}  // namespace berm
