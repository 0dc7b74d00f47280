#pragma once

// The messages of PostgreSQL's protocol, version 3: a type, a length that counts itself, and a body.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/proxy/databases/side.h"

namespace berm::postgres {

// The next whole message, not yet taken; or "". Throws Hangup for one that is longer than `longest`.
std::string_view peek(const Side& side, size_t longest = kLongestDatabaseMessage);

inline std::string_view body_of(std::string_view message) { return message.substr(5); }

std::string big_endian(size_t value, size_t bytes);
std::string framed(char type, std::string_view body);
inline std::string terminated(std::string_view text) { return std::string(text) + '\0'; }

std::string error_message(std::string_view severity, std::string_view code, std::string_view text);
// Of an error or a notice; "" if it has none.
std::string_view field_of(std::string_view message, char field);

// The columns of a DataRow in text, with "" for a null.
using Row = std::vector<std::string>;
Row columns_of(std::string_view message);

}  // namespace berm::postgres
