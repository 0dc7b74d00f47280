#include "launcher/proxy/databases/mysql/session.h"

#include <algorithm>
#include <map>

#include "launcher/proxy/databases/mysql/foresight.h"
#include "launcher/proxy/databases/mysql/parameters.h"

namespace berm::mysql {
namespace {

using From = Sides::From;

// Capabilities.
constexpr uint64_t kIsOracles = 0x1;  // without it, MariaDB's own follow in the reserved bytes
constexpr uint64_t kProtocol41 = 0x200;
constexpr uint64_t kTls = 0x800;
constexpr uint64_t kDeprecateEof = 1 << 24;
// Neither end is told that the other has these: compression of both kinds, optional metadata and query
// attributes. Of MariaDB's own, only extended metadata leaves the framing as it is.
constexpr uint64_t kHidden = 0x20 | 1 << 25 | 1 << 26 | 1 << 27;
constexpr uint64_t kHiddenOfMariadb = ~uint64_t{0x8};

enum Command : uint8_t {
  kQuit = 1,
  kInitDb = 2,
  kQuery = 3,
  kFieldList = 4,
  kDropDb = 6,
  kProcessInfo = 10,
  kChangeUser = 17,
  kBinlogDump = 18,
  kPrepare = 22,
  kExecute = 23,
  kSendLongData = 24,
  kClose = 25,
  kReset = 26,
  kFetch = 28,
  kBinlogDumpGtid = 30,
  kResetConnection = 31
};

uint64_t flags_at(std::string_view packet, size_t offset, size_t bytes) {
  take_bytes(packet, offset);
  return take_little_endian(packet, bytes);
}

void hide_flags(std::string& packet, size_t offset, size_t bytes, uint64_t flags) {
  packet.replace(offset, bytes, little_endian(flags_at(packet, offset, bytes) & ~flags, bytes));
}

class Session {
 public:
  Session(const DatabaseConnection& connection, Made& made)
      : connection_(connection),
        sides_(connection.sides),
        line_(sides_),
        foresight_(line_, connection.judge, made) {}

  void run() {
    if (!shake_hands()) return;
    for (bool is_first = true; await_command(is_first); is_first = false) serve(take_command());
  }

  uint8_t next_sequence() const { return sequence_; }

 private:
  struct Prepared {
    std::string sql;
    Parameters parameters;
  };

  std::string take_packet(Side& side) {
    while (peek(side).empty()) sides_.wait(&side == &sides_.client ? From::kClient : From::kServer);
    std::string packet(peek(side));
    side.take(packet.size());
    sequence_ = static_cast<uint8_t>(packet[3] + 1);
    return packet;
  }

  // False if the connection has been seen through without being read.
  bool shake_hands() {
    std::string greeting = take_packet(sides_.server);
    const size_t offset = greeting.find('\0', 5) + 14;
    const bool is_known =
        payload_of(greeting).starts_with('\x0a') && offset > 14 && greeting.size() >= offset + 18;
    if (is_known) {
      hide_flags(greeting, offset, 2, kHidden);
      hide_flags(greeting, offset + 5, 2, kHidden >> 16);
      if ((flags_at(greeting, offset, 2) & kIsOracles) == 0)
        hide_flags(greeting, offset + 14, 4, kHiddenOfMariadb);
    }
    sides_.client.put(greeting);
    if (payload_of(greeting).starts_with('\xff')) return false;
    if (!is_known) return ask_to_pass_unread(connection_, "how this connection begins"), false;
    const uint64_t offered = flags_at(greeting, offset + 5, 2) << 16;
    for (;;) {
      std::string answer = take_packet(sides_.client);
      const uint64_t wanted = flags_at(answer, 4, 4);
      if ((wanted & kProtocol41) == 0) throw Hangup{"the client's protocol is older than MySQL 4.1"};
      hide_flags(answer, 4, 4, kHidden);
      if ((wanted & kIsOracles) == 0) hide_flags(answer, 32, 4, kHiddenOfMariadb);
      line_.has_eof_packets = (wanted & offered & kDeprecateEof) == 0;
      sides_.server.put(answer);
      if ((wanted & kTls) == 0 || sides_.client.stream.tls() != nullptr) break;
      if (connection_.checks_tls) return ask_to_pass_unread(connection_, kCheckedTls), false;
      connection_.opener.open(sides_, connection_.judge);
    }
    authenticate();
    return true;
  }

  // A command has the sequence number 0, and waits until this is over.
  void authenticate() {
    for (;;) {
      const std::string_view answer = peek(sides_.client);
      if (!answer.empty() && answer[3] != 0) {
        sides_.server.put(take_packet(sides_.client));
      } else if (peek(sides_.server).empty()) {
        sides_.wait(answer.empty() ? From::kEither : From::kServer);
      } else {
        const std::string packet = take_packet(sides_.server);
        sides_.client.put(packet);
        if (payload_of(packet).starts_with('\0')) return line_.note_ok(payload_of(packet));
        if (payload_of(packet).starts_with('\xff')) return;
      }
    }
  }

  bool await_command(bool is_first) {
    while (peek(sides_.client).empty()) {
      // Such as the error with which it ends an idle session.
      sides_.client.put(sides_.server.unread());
      sides_.server.take(sides_.server.unread().size());
      if (sides_.client.stream.has_ended()) {
        // MariaDB's newer clients check the certificate against the password, once they have logged in.
        if (is_first && sides_.client.stream.tls() != nullptr) connection_.judge.unopened(false);
        return false;
      }
      sides_.wait(From::kEither);
    }
    return true;
  }

  std::string take_command() {
    std::string command;
    for (size_t length = kFullPacket; length == kFullPacket;) {
      const std::string packet = take_packet(sides_.client);
      length = payload_of(packet).size();
      command += payload_of(packet);
      if (command.size() > kLongestDatabaseMessage) throw Hangup{"a message is longer than 64 MB"};
    }
    if (command.empty()) throw Hangup{"a message is malformed"};
    return command;
  }

  void refuse(const std::string& reason) { sides_.client.put(framed(error_payload(reason), sequence_)); }

  void run_statements(const std::string& command, std::vector<Statement> statements) {
    if (const auto refusal = foresight_.admit(statements)) return refuse(*refusal);
    sides_.server.put(framed(command));
    foresight_.ran(statements, line_.pass_results());
  }

  Prepared* prepared_for(std::string& command) {
    // MariaDB takes -1 for the latest, which may by now be one of berm's.
    if (flags_at(command, 1, 4) == UINT32_MAX) command.replace(1, 4, little_endian(latest_, 4));
    const auto found = prepared_.find(flags_at(command, 1, 4));
    return found == prepared_.end() ? nullptr : &found->second;
  }

  void prepare(std::string_view sql) {
    const Line::Reply reply = line_.pass_prepared();
    latest_ = reply.statement;
    const std::vector<Statement> statements = statements_in(sql, line_.backslash_escapes());
    const bool matters =
        std::ranges::any_of(statements, [](const Statement& each) { return !each.effects.empty(); });
    if (reply.error == 0 && matters) prepared_[latest_] = {std::string(sql), {.count = reply.parameters}};
  }

  void serve(std::string command) {
    const auto code = static_cast<uint8_t>(command[0]);
    const bool escapes = line_.backslash_escapes();
    Prepared* const prepared = code >= kExecute && code <= kReset ? prepared_for(command) : nullptr;
    const std::string_view rest = std::string_view(command).substr(1);
    if (code == kQuery) return run_statements(command, statements_in(rest, escapes));
    if (code == kExecute && prepared != nullptr) {
      const std::vector<std::string> literals = prepared->parameters.literals(command, escapes);
      return run_statements(command, statements_in(prepared->sql, escapes, literals));
    }
    if (code == kDropDb || code > kResetConnection)
      return refuse("berm: refused a command that it cannot read.");
    sides_.server.put(framed(command));
    switch (code) {
      case kQuit:
        throw Hangup{};
      case kPrepare:
        return prepare(rest);
      case kExecute:
      case kProcessInfo:
        return void(line_.pass_results());
      case kFieldList:
      case kFetch:
        return void(line_.pass_rows());
      case kSendLongData:
        if (prepared != nullptr) prepared->parameters.sent_apart.insert(flags_at(command, 5, 2));
        return;
      case kClose:
        return void(prepared_.erase(flags_at(command, 1, 4)));
      case kBinlogDump:
      case kBinlogDumpGtid:
        while (line_.pass_packet()) {
        }
        return;
      case kChangeUser:
        authenticate();
        break;
      default:
        line_.pass_packet();
    }
    if (code == kReset && prepared != nullptr) prepared->parameters.sent_apart.clear();
    if (code == kInitDb || code == kChangeUser || code == kResetConnection)
      foresight_.lose_bearings(code != kInitDb);
  }

  const DatabaseConnection& connection_;
  Sides& sides_;
  Line line_;
  Foresight foresight_;
  uint8_t sequence_ = 0;
  std::map<uint64_t, Prepared> prepared_;  // those that have effects
  uint64_t latest_ = 0;
};

}  // namespace

void relay(const DatabaseConnection& connection, Made& made) {
  Session session(connection, made);
  try {
    session.run();
  } catch (const Hangup& hangup) {
    if (!hangup.reason.empty())
      connection.sides.client.put(framed(error_payload(hangup.sentence()), session.next_sequence()));
  }
}

}  // namespace berm::mysql
