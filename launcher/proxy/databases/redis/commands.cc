#include "launcher/proxy/databases/redis/commands.h"

#include <openssl/sha.h>

#include <algorithm>
#include <map>

#include "policy/support/encodings.h"

namespace berm::redis {
namespace {

using TouchKind = Touch::Kind;

// The keys are at `first`, and with a `step` from there to the end.
struct Keys {
  TouchKind kind;
  size_t first;
  size_t step;
};

const std::multimap<std::string_view, Keys>& key_table() {
  static const auto kTable = [] {
    std::multimap<std::string_view, Keys> table;
    const auto add = [&table](Keys keys, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) table.emplace(name, keys);
    };
    add({TouchKind::kDeletes, 1, 1}, {"del", "unlink"});
    add({TouchKind::kDeletes, 1, 0}, {"getdel", "move", "rename", "renamenx"});
    add({TouchKind::kOverwrites, 1, 0},
        {"set",         "setex",           "psetex",           "getset",         "restore",
         "expire",      "pexpire",         "expireat",         "pexpireat",      "ltrim",
         "xtrim",       "zremrangebyrank", "zremrangebyscore", "zremrangebylex", "sdiffstore",
         "sinterstore", "sunionstore",     "zdiffstore",       "zinterstore",    "zunionstore",
         "zrangestore", "geosearchstore"});
    add({TouchKind::kOverwrites, 1, 2}, {"mset"});
    add({TouchKind::kOverwrites, 2, 0}, {"rename", "copy", "bitop"});
    add({TouchKind::kMakes, 1, 0},
        {"setnx", "append", "setrange", "setbit",  "bitfield", "incr",    "incrby",       "incrbyfloat",
         "decr",  "decrby", "hset",     "hsetnx",  "hmset",    "hincrby", "hincrbyfloat", "lpush",
         "rpush", "sadd",   "zadd",     "zincrby", "xadd",     "geoadd",  "pfadd",        "pfmerge"});
    add({TouchKind::kMakes, 1, 2}, {"msetnx"});
    add({TouchKind::kMakes, 2, 0}, {"rpoplpush", "brpoplpush", "lmove", "blmove", "smove", "renamenx"});
    return table;
  }();
  return kTable;
}

bool has_option(const Command& command, size_t from, std::string_view option) {
  return command.size() > from &&
         std::any_of(command.begin() + static_cast<ptrdiff_t>(from), command.end(),
                     [&](const std::string& word) { return lower_case(word) == option; });
}

}  // namespace

std::vector<Touch> touches_of(std::string_view name, const Command& command) {
  std::vector<Touch> touches;
  const auto [first, last] = key_table().equal_range(name);
  for (auto entry = first; entry != last; ++entry) {
    const Keys& keys = entry->second;
    const TouchKind kind = name == "set" && has_option(command, 3, "nx") ? TouchKind::kMakes : keys.kind;
    for (size_t at = keys.first; at < command.size(); at += keys.step == 0 ? command.size() : keys.step)
      touches.push_back({kind, command[at]});
  }
  return touches;
}

std::string unforeseen_in(std::string_view name, const Command& command) {
  if (name == "fcall") return "what a stored function does";
  const bool may_wipe =
      ((name == "replicaof" || name == "slaveof") && !has_option(command, 1, "one")) ||
      (name == "shutdown" && has_option(command, 1, "nosave")) ||
      (name == "debug" && (has_option(command, 1, "reload") || has_option(command, 1, "loadaof"))) ||
      (name == "cluster" && has_option(command, 1, "reset")) ||
      (name == "migrate" && !has_option(command, 6, "copy")) || name == "swapdb";
  return may_wipe ? "what " + std::string(name) + " would lose" : "";
}

Script read_script(std::string_view source) {
  std::string text = replaced(lower_case(std::string(source)), "'", "\"");
  std::erase_if(text, [](unsigned char c) { return c <= ' '; });
  const auto has = [&text](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return text.find(word) != std::string::npos; });
  };
  const bool deletes = has({"\"del\"", "\"unlink\""});
  if (has({"flushall", "flushdb", "swapdb", "call(argv", "call(unpack", "call(keys"}) ||
      (deletes && has({"call(\"keys\"", "call(\"scan\"", "call(\"select\""})))
    return Script::kUnreadable;
  return deletes ? Script::kDeletes : Script::kMakes;
}

std::string digest_of(std::string_view source) {
  unsigned char digest[SHA_DIGEST_LENGTH];
  SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), digest);
  std::string text;
  for (const unsigned char byte : digest)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

}  // namespace berm::redis
