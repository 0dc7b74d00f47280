#include "launcher/proxy/databases/mysql/parameters.h"

#include <bit>
#include <charconv>
#include <cstdio>
#include <utility>

#include "launcher/proxy/databases/mysql/line.h"
#include "launcher/proxy/databases/mysql/tokens.h"
#include "policy/support/encodings.h"

namespace berm::mysql {
namespace {

enum FieldType : uint8_t {
  kDecimal = 0,
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kNull = 6,
  kTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kTime = 11,
  kDateTime = 12,
  kYear = 13,
  kNewDecimal = 246,
  kTinyBlob = 249,
  kBlob = 252
};

std::string integer_literal(std::string_view& values, size_t bytes, bool is_unsigned) {
  const uint64_t value = take_little_endian(values, bytes);
  const size_t spare = 64 - 8 * bytes;
  return is_unsigned ? std::to_string(value) : std::to_string(static_cast<int64_t>(value << spare) >> spare);
}

std::string real_literal(double value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value, std::chars_format::scientific).ptr};
}

// Fields that are left off the end are 0.
std::string moment_literal(std::string_view& values, bool is_time) {
  std::string padded(take_bytes(values, take_little_endian(values, 1)));
  padded.resize(12, '\0');
  std::string_view rest = padded;
  const auto field = [&rest](size_t bytes) { return std::to_string(take_little_endian(rest, bytes)); };
  std::string text = "'";
  if (is_time) {
    text += field(1) == "0" ? "" : "-";
    text += field(4) + " ";
  } else {
    text += field(2) + "-";
    text += field(1) + "-";
    text += field(1) + " ";
  }
  for (const char* after : {":", ":", "."}) text += field(1) + after;
  const std::string micros = field(4);
  return text + std::string(6 - std::min<size_t>(micros.size(), 6), '0') + micros + "'";
}

std::string take_literal(std::string_view& values, uint8_t type, bool is_unsigned, bool backslash_escapes) {
  switch (type) {
    case kNull:
      return "NULL";
    case kTiny:
      return integer_literal(values, 1, is_unsigned);
    case kShort:
    case kYear:
      return integer_literal(values, 2, is_unsigned);
    case kLong:
    case kInt24:
      return integer_literal(values, 4, is_unsigned);
    case kLongLong:
      return integer_literal(values, 8, is_unsigned);
    case kFloat:
      return real_literal(std::bit_cast<float>(static_cast<uint32_t>(take_little_endian(values, 4))));
    case kDouble:
      return real_literal(std::bit_cast<double>(take_little_endian(values, 8)));
    case kTimestamp:
    case kDate:
    case kDateTime:
    case kTime:
      return moment_literal(values, type == kTime);
    default:
      break;
  }
  std::string text(take_bytes(values, take_length(values)));
  if (type >= kTinyBlob && type <= kBlob) return replaced(string_literal(text), "_utf8mb4", "_binary");
  if (backslash_escapes) text = replaced(std::move(text), "\\", "\\\\");
  return "'" + replaced(std::move(text), "'", "''") + "'";
}

}  // namespace

std::vector<std::string> Parameters::literals(std::string_view payload, bool backslash_escapes) {
  const std::set<size_t> apart = std::exchange(sent_apart, {});
  std::vector<std::string> all;
  if (count == 0) return all;
  take_bytes(payload, 10);  // the command, the statement, flags and a count of 1
  const std::string_view nulls = take_bytes(payload, (count + 7) / 8);
  if (take_little_endian(payload, 1) != 0) types = take_bytes(payload, 2 * count);
  for (size_t at = 0; at < count; ++at) {
    if (apart.contains(at) || types.empty()) {
      all.emplace_back("?");
    } else if (((nulls[at / 8] >> (at % 8)) & 1) != 0) {
      all.emplace_back("NULL");
    } else {
      all.push_back(take_literal(payload, static_cast<uint8_t>(types[2 * at]),
                                 (types[2 * at + 1] & 0x80) != 0, backslash_escapes) +
                    " ");
    }
  }
  return all;
}

}  // namespace berm::mysql
