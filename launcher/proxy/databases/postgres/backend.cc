#include "launcher/proxy/databases/postgres/backend.h"

#include <algorithm>
#include <random>
#include <utility>

namespace berm::postgres {
namespace {

bool is_answered_by_ready(char type) { return type == 'S' || type == 'Q' || type == 'F'; }

// Whether `reply` is the last that the server sends for a message.
bool completes(char reply, char sent) {
  switch (sent) {
    case 'P':
      return reply == '1';
    case 'B':
      return reply == '2';
    case 'C':
      return reply == '3';
    case 'D':
      return reply == 'T' || reply == 'n';
    case 'E':
      return reply == 'C' || reply == 'I' || reply == 's';
    default:
      return reply == 'Z';
  }
}

}  // namespace

Backend::Backend(Sides& sides) : sides_(sides), own_name_("berm_" + std::to_string(std::random_device()())) {}

void Backend::send(std::string_view message, Sending sending) {
  sides_.server.put(message);
  if (message[0] == 'H') return;
  is_at_ready_ = is_answered_by_ready(message[0]);
  readies_due_ += is_at_ready_ ? 1 : 0;
  expected_.push_back({message[0], std::move(sending), nullptr});
}

void Backend::execute(Reader reader, const std::string& statement, OnRows on_rows,
                      const std::function<void()>& undo) {
  // A portal that failed lasts as long as its transaction.
  const std::string close = framed('C', 'P' + terminated(own_name_));
  send(close, {.reader = reader});
  send(framed('B', terminated(own_name_) + terminated(statement) + std::string(6, '\0')),
       {.reader = reader, .undo = undo});
  send(framed('E', terminated(own_name_) + big_endian(0, 4)), {.reader = reader});
  expected_.back().on_rows = std::move(on_rows);
  send(close, {.reader = reader});
}

void Backend::run(Reader reader, std::string_view sql, OnRows on_rows) {
  const std::string close = framed('C', 'S' + terminated(own_name_));
  send(close, {.reader = reader});
  send(framed('P', terminated(own_name_) + terminated(sql) + big_endian(0, 2)), {.reader = reader});
  execute(reader, own_name_, std::move(on_rows), nullptr);
  send(close, {.reader = reader});
}

void Backend::run_often(std::string_view sql, OnRows on_rows) {
  if (!keeps_prepared) return run(Reader::kOnBehalf, sql, std::move(on_rows));
  const std::string name = own_name_ + "_kept";
  if (!std::exchange(is_prepared, true)) {
    send(framed('C', 'S' + terminated(name)), {.reader = Reader::kOnBehalf});
    send(framed('P', terminated(name) + terminated(sql) + big_endian(0, 2)), {.reader = Reader::kOnBehalf});
  }
  execute(Reader::kOnBehalf, name, std::move(on_rows), [this] { is_prepared = false; });
}

std::optional<Backend::Rows> Backend::query(Reader reader, std::string_view sql) {
  std::optional<Rows> result;
  run(reader, sql, [&result](const Rows& rows) { result = rows; });
  sync();
  settle();
  return result;
}

void Backend::settle() {
  if (!expected_.empty() && !is_at_ready_) sides_.server.put(framed('H', ""));
  wait_until([this] { return expected_.empty(); });
}

void Backend::await_ready() {
  wait_until([this] { return readies_due_ == 0; });
}

void Backend::wait_until(const std::function<bool()>& done) {
  while (!done()) {
    if (copying_) pass_copy_data();
    sides_.wait(copying_ ? Sides::From::kEither : Sides::From::kServer);
    receive();
  }
}

// The server ignores Sync and Flush during COPY, and clients send them. Any other message ends the session.
void Backend::pass_copy_data() {
  while (copying_) {
    const std::string_view message = peek(sides_.client);
    if (message.empty()) return;
    sides_.client.take(message.size());
    if (message[0] == 'S' || message[0] == 'H') continue;
    copying_ = message[0] == 'd';
    if (!copying_ && message[0] != 'c' && message[0] != 'f')
      throw Hangup{"only data can be sent during COPY"};
    sides_.server.put(message);
    if (!copying_) sides_.server.put(framed('H', ""));
  }
}

bool Backend::pass_last_ready() {
  const auto is_clients = [](const Expected& each) { return each.sending.reader == Reader::kClient; };
  if (expected_.empty() || holds_tags_ || !is_at_ready_ || !std::ranges::all_of(expected_, is_clients))
    return false;
  expected_.back().sending.passes_ready = true;
  return true;
}

void Backend::receive() {
  for (std::string_view message; !(message = peek(sides_.server, UINT32_MAX)).empty();) {
    sides_.server.take(message.size());
    handle(message);
  }
}

void Backend::note_parameter(std::string_view message) {
  constexpr std::string_view kUnsafe[] = {"SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "GB18030", "UHC", "JOHAB"};
  std::string_view rest = body_of(message);
  const std::string_view name = take_terminated(rest), value = take_terminated(rest);
  if (name == "server_version") dialect.is_newer = leading_number(value) > parser_version();
  if (name == "standard_conforming_strings") escapes_in_strings_ = value != "on";
  if (name == "client_encoding") has_unsafe_encoding_ = std::ranges::count(kUnsafe, value) != 0;
  dialect.backslash_differs = escapes_in_strings_ || has_unsafe_encoding_;
}

void Backend::handle(std::string_view message) {
  const char type = message[0];
  if (type == 'S') note_parameter(message);
  if (type == 'S' || type == 'A' || expected_.empty()) return sides_.client.put(message);
  if (type == 'E') return handle_error(message);
  Expected& first = expected_.front();
  const Reader reader = first.sending.reader;
  if (type == 'N') {
    const bool is_of_wrapping = is_wrapping && field_of(message, 'C') == "25001";
    if (reader != Reader::kBerm && !is_of_wrapping) to_client(message);
    return;
  }
  if (first.sending.is_digested && (type == 'D' || type == 'C' || type == 'd' || type == 's'))
    digest = digest * 1099511628211U + std::hash<std::string_view>()(message);
  if (type == 'G') copying_ = true;
  if (type == 'Z') {
    std::string_view body = body_of(message);
    status_ = take_bytes(body, 1)[0];
    if (first.sending.passes_ready) to_client(message);
  } else if (reader == Reader::kClient) {
    to_client(message);
  } else if (type == 'D' && first.on_rows) {
    rows_.push_back(columns_of(message));
  }
  if (!completes(type, first.type)) return;
  readies_due_ -= type == 'Z' ? 1 : 0;
  const OnRows on_rows = std::move(first.on_rows);
  expected_.pop_front();
  if (on_rows) on_rows(std::exchange(rows_, {}));
}

void Backend::handle_error(std::string_view message) {
  ++errors;
  copying_ = false;
  rows_.clear();
  const Reader reader = expected_.front().sending.reader;
  const std::string_view code = field_of(message, 'C');
  const bool is_clients = reader != Reader::kBerm && !failed_;
  if (is_clients) failed_by_itself_ = reader == Reader::kClient;
  if (reader == Reader::kOnBehalf && is_clients) held_tag_.clear();
  if (is_clients && is_wrapping && (code == "2D000" || code == "25001")) {
    withheld = message;
  } else if (is_clients || field_of(message, 'V') == "FATAL") {
    to_client(message);
  }
  // After an error in the extended protocol, the server skips all until a Sync.
  if (!is_answered_by_ready(expected_.front().type)) {
    const auto next_sync = std::ranges::find(expected_, 'S', &Expected::type);
    for (auto skipped = std::make_reverse_iterator(next_sync); skipped != expected_.rend(); ++skipped) {
      readies_due_ -= is_answered_by_ready(skipped->type) ? 1 : 0;
      if (skipped->sending.undo) skipped->sending.undo();
    }
    expected_.erase(expected_.begin(), next_sync);
    if (expected_.empty()) sync();
  }
  failed_ = failed_ || (is_clients && !expected_.front().sending.passes_ready);
}

void Backend::to_client(std::string_view message) {
  release_tag();
  if (holds_tags_ && message[0] == 'C') {
    held_tag_ = message;
  } else {
    sides_.client.put(message);
  }
}

void Backend::release_tag() {
  sides_.client.put(held_tag_);
  held_tag_.clear();
}

void Backend::fail(const std::string& error) {
  held_tag_.clear();
  sides_.client.put(error);
  failed_ = true;
  failed_by_itself_ = false;
}

void Backend::announce_ready() {
  to_client(framed('Z', {&status_, 1}));
  holds_tags_ = failed_ = false;
}

}  // namespace berm::postgres
