#include "launcher/proxy/databases/redis/session.h"

#include <algorithm>
#include <span>
#include <utility>

#include "launcher/proxy/databases/redis/scout.h"
#include "policy/support/encodings.h"

namespace berm::redis {
namespace {

using Refusal = std::optional<std::string>;

const std::string& unknown_digest() {
  static const std::string kDigest(40, '0');
  return kDigest;
}

std::string name_of(const Command& command) { return lower_case(command[0]); }

bool changes_context(const Command& command) {
  const std::string name = name_of(command);
  return name == "select" || name == "auth" || name == "hello" || name == "reset" || name == "discard";
}

class Session {
 public:
  Session(const DatabaseConnection& connection, Keyspaces& keyspaces)
      : connection_(connection),
        sides_(connection.sides),
        judge_(connection.judge),
        keyspaces_(keyspaces),
        scout_(connection) {}

  void run() {
    constexpr char kTlsHandshake = 0x16;
    while (sides_.client.unread().empty() && sides_.server.unread().empty())
      sides_.wait(Sides::From::kEither);
    if (sides_.client.unread().starts_with(kTlsHandshake)) {
      if (connection_.checks_tls) return ask_to_pass_unread(connection_, kCheckedTls);
      connection_.opener.open(sides_, judge_);
    }
    for (;; sides_.wait(Sides::From::kEither)) {
      sides_.client.put(sides_.server.unread());
      sides_.server.take(sides_.server.unread().size());
      std::vector<Command> batch;
      while (std::optional<Command> command = take_command(sides_.client)) {
        if (command->empty()) continue;
        batch.push_back(std::move(*command));
        if (changes_context(batch.back())) serve(std::exchange(batch, {}));
      }
      serve(std::move(batch));
    }
  }

 private:
  // Null until the client has logged in, before which the server refuses it by itself.
  Keyspace* keyspace() {
    if (keyspace_ != nullptr) return keyspace_;
    const std::string info = scout_.ask(0, {{"INFO"}})[0];
    return keyspace_ = info.starts_with("-NOAUTH") ? nullptr : &keyspaces_.of(info);
  }

  bool is_guarded(int64_t database) {
    if (keyspace() == nullptr || !keyspace_->may_have_old_keys(database)) return false;
    const auto [entry, is_new] = free_.try_emplace(database);
    if (is_new) entry->second = judge_.is_free(std::to_string(database));
    return !entry->second;
  }

  std::optional<Script> script_of(const std::string& name, const Command& command) {
    if ((name != "eval" && name != "evalsha") || command.size() < 3 || keyspace() == nullptr)
      return std::nullopt;
    return name == "eval" ? read_script(command[1]) : keyspace_->script(lower_case(command[1]));
  }

  std::vector<Touch> touches(const std::string& name, const Command& command) {
    const std::optional<Script> script = script_of(name, command);
    if (!script) return touches_of(name, command);
    std::vector<Touch> all;
    const auto keys = std::clamp<int64_t>(leading_number(command[2]), 0, std::ssize(command) - 3);
    for (const std::string& key : std::span(command).subspan(3, keys))
      all.push_back({script == Script::kMakes ? Touch::Kind::kMakes : Touch::Kind::kDeletes, key});
    return all;
  }

  // One round trip for a whole pipeline.
  void look_up(const std::vector<Command>& batch) {
    std::vector<Command> questions;
    for (const Command& command : batch) {
      for (const Touch& touch : touches(name_of(command), command)) {
        if (!is_guarded(database_)) return;
        if (!keyspace_->is_old(database_, touch.key)) questions.push_back({"EXISTS", std::string(touch.key)});
      }
    }
    if (questions.empty()) return;
    const std::vector<std::string> replies = scout_.ask(database_, questions);
    for (size_t at = 0; at < replies.size(); ++at)
      keyspace_->set_old(database_, questions[at][1], replies[at] != "0");
  }

  Refusal admit_keys(const std::vector<Touch>& all) {
    if (all.empty() || !is_guarded(database_)) return std::nullopt;
    Losses losses{{.kind = Loss::Kind::kDelete, .rows = 0}, {.kind = Loss::Kind::kUpdate, .rows = 0}};
    std::set<std::string_view> lost;
    for (const Touch& touch : all) {
      if (touch.kind != Touch::Kind::kMakes && keyspace_->is_old(database_, touch.key).value_or(true) &&
          lost.insert(touch.key).second)
        ++losses[touch.kind == Touch::Kind::kDeletes ? 0 : 1].rows;
    }
    std::erase_if(losses, [](const Loss& loss) { return loss.rows == 0; });
    if (Refusal refusal = judge_.admit(std::to_string(database_), losses)) return refusal;
    for (const std::string_view key : lost) keyspace_->set_old(database_, key, false);
    return std::nullopt;
  }

  Refusal admit_flush(bool of_all) {
    if (keyspace() == nullptr) return std::nullopt;
    const std::string info = scout_.ask(0, {{"INFO", "keyspace"}})[0];
    std::map<int64_t, int64_t> sizes = keys_by_database(info);
    if (info.starts_with('-')) sizes[database_] = Loss::kUnknown;
    std::erase_if(sizes, [&](const auto& each) {
      return (!of_all && each.first != database_) || !is_guarded(each.first);
    });
    for (const auto& [database, keys] : sizes) {
      if (Refusal refusal =
              judge_.hold(std::to_string(database), {{.kind = Loss::Kind::kFlush, .rows = keys}}))
        return refusal;
    }
    // Inside MULTI it may yet be discarded.
    for (const auto& [database, keys] : sizes) {
      if (!in_multi_) keyspace_->flushed(database);
    }
    return std::nullopt;
  }

  // A script that berm has not seen is one that the server does not have, as after a restart. Clients then
  // send its text.
  void track_scripts(const std::string& name, Command& command) {
    if ((!name.starts_with("eval") && name != "script") || command.size() < 3 || keyspace() == nullptr)
      return;
    const std::string action = name == "script" ? lower_case(command[1]) : name;
    if (action == "eval" || action == "load") {
      const std::string& source = command[action == "eval" ? 1 : 2];
      keyspace_->remember(digest_of(source), read_script(source));
    }
    if (action != "evalsha" && action != "exists") return;
    for (std::string& digest :
         action == "exists" ? std::span(command).subspan(2) : std::span(command).subspan(1, 1)) {
      if (!keyspace_->script(lower_case(digest)) && is_guarded(database_)) digest = unknown_digest();
    }
  }

  void track_context(const std::string& name, const Command& command) {
    if (name == "auth") scout_.log_in({command.begin() + 1, command.end()});
    for (size_t at = 2; name == "hello" && at + 2 < command.size(); ++at) {
      if (lower_case(command[at]) == "auth") scout_.log_in({command[at + 1], command[at + 2]});
    }
    if (name == "select" && command.size() == 2) {
      const int64_t wanted = leading_number(command[1]);
      const std::string reply =
          std::to_string(wanted) == command[1] ? scout_.ask(wanted, {{"PING"}})[0] : "-ERR";
      if (!reply.starts_with("-ERR") && !reply.starts_with("-NOAUTH")) database_ = wanted;
    }
    if (name == "multi" && !in_multi_) before_multi_ = database_;
    if (in_multi_ && (name == "discard" || (name == "exec" && is_aborted_))) database_ = before_multi_;
    if (name == "reset") database_ = 0;
    in_multi_ = name == "multi" || (in_multi_ && name != "exec" && name != "discard" && name != "reset");
    is_aborted_ = is_aborted_ && in_multi_;
  }

  Refusal admit(const std::string& name, const Command& command) {
    if (name == "flushdb" || name == "flushall") return admit_flush(name == "flushall");
    const std::string unforeseen = script_of(name, command) == Script::kUnreadable
                                       ? "what this script would lose"
                                       : unforeseen_in(name, command);
    if (unforeseen.empty()) return admit_keys(touches(name, command));
    if (keyspace() == nullptr || !keyspace_->has_old_keys()) return std::nullopt;
    return judge_.hold(std::to_string(database_), {Loss::unreadable(unforeseen)});
  }

  void serve(std::vector<Command> batch) {
    look_up(batch);
    for (Command& command : batch) {
      const std::string name = name_of(command);
      track_scripts(name, command);
      if (const Refusal refusal = admit(name, command)) {
        // Only an unknown command fails a whole MULTI, but the server quotes little of one.
        is_aborted_ = in_multi_;
        sides_.server.put(encoded(
            in_multi_ ? Command{*refusal}
                      : Command{"EVAL", "return redis.error_reply(ARGV[1])", "0", "NOPERM " + *refusal}));
        continue;
      }
      track_context(name, command);
      sides_.server.put(encoded(command));
    }
  }

  const DatabaseConnection& connection_;
  Sides& sides_;
  Judge& judge_;
  Keyspaces& keyspaces_;
  Scout scout_;
  Keyspace* keyspace_ = nullptr;
  std::map<int64_t, bool> free_;
  int64_t database_ = 0;
  int64_t before_multi_ = 0;
  bool in_multi_ = false;
  bool is_aborted_ = false;
};

}  // namespace

void relay(const DatabaseConnection& connection, Keyspaces& keyspaces) {
  try {
    Session(connection, keyspaces).run();
  } catch (const Hangup& hangup) {
    if (!hangup.reason.empty()) connection.sides.client.put("-ERR " + hangup.sentence() + "\r\n");
  }
}

}  // namespace berm::redis
