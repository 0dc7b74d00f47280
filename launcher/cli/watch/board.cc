#include "launcher/cli/watch/board.h"

#include <algorithm>

#include "launcher/supervisor/terminal/run_lines.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kEscape = "\x1b";

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

std::string_view first_key(std::string_view keys) {
  size_t length = 1;
  if (keys.starts_with("\x1b[") || keys.starts_with("\x1bO")) {
    length = 2;
    while (length < keys.size() && keys[length++] < '@') {
    }
  }
  return keys.substr(0, length);
}

}  // namespace

const Request* Board::selected() const {
  for (const Request& request : content_.held) {
    if (request.id == selected_) return &request;
  }
  return nullptr;
}

bool Board::update(Content content, uint64_t now) {
  const bool news = std::any_of(content.held.begin(), content.held.end(), [&](const Request& request) {
    return std::none_of(content_.held.begin(), content_.held.end(),
                        [&](const Request& known) { return known.id == request.id; });
  });
  content_ = std::move(content);
  if (selected() != nullptr) return news;
  // What is being typed for a request that has gone must not answer the next one.
  if (step_ != Step::kChoosing) {
    notice_ = "Request " + selected_ + " is no longer waiting. Press Esc.";
    return news;
  }
  selected_ = content_.held.empty() ? "" : content_.held[0].id;
  selected_at_ = now;
  return news;
}

void Board::move(int steps) {
  const std::vector<Request>& held = content_.held;
  if (const Request* request = selected()) {
    selected_ = held[(request - held.data() + held.size() + steps) % held.size()].id;
  }
}

std::optional<Answer> Board::finish(Answer answer) {
  step_ = Step::kChoosing;
  answer.id = selected_;
  answer.via = "berm watch";
  return answer;
}

std::optional<Answer> Board::choose(std::string_view key, uint64_t now) {
  if (key == "q") done_ = true;
  if (key == "j" || key == "\t" || key == "\x1b[B" || key == "\x1bOB") move(1);
  if (key == "k" || key == "\x1b[A" || key == "\x1bOA") move(-1);
  const Request* request = selected();
  if (request == nullptr || now - selected_at_ < kTimeToReadNs) return std::nullopt;
  notice_.clear();
  if (key == "y") return finish({.outcome = Outcome::kApproved});
  if (key == "c") return finish({.outcome = Outcome::kApproved, .scope = Scope::kCommand});
  if (key == "A") return finish({.outcome = Outcome::kApproved, .scope = Scope::kRule});
  if (key == "n") return finish({});
  if (key == "x") return finish({.scope = Scope::kCommand});
  if (key == "m" || key == "i") step_ = key == "m" ? Step::kNote : Step::kInstead;
  if (key == "f" && request->impact.selectable && !request->impact.paths.empty()) step_ = Step::kFiles;
  typed_.clear();
  picked_.clear();
  next_file_ = 0;
  return std::nullopt;
}

std::optional<Answer> Board::type(std::string_view key) {
  if (key == "\n" || key == "\r") {
    return finish(step_ == Step::kNote ? Answer{.note = escaped(typed_)}
                                       : Answer{.instead = escaped(typed_)});
  }
  if (key == "\x7f" || key == "\b") {
    while (!typed_.empty() && continues_character(typed_.back())) typed_.pop_back();
    if (!typed_.empty()) typed_.pop_back();
  } else if (key == "\x15") {
    typed_.clear();
  } else if (static_cast<unsigned char>(key[0]) >= ' ') {
    typed_ += key;
  }
  return std::nullopt;
}

std::optional<Answer> Board::pick(std::string_view key) {
  const std::vector<std::string>& paths = selected()->impact.paths;
  const std::vector<std::string>& fixed = selected()->impact.fixed;
  notice_.clear();
  if (key == "n" && std::count(fixed.begin(), fixed.end(), paths[next_file_]) != 0) {
    notice_ = "It holds scratch files, which berm cannot keep back. Press Esc, then n, to reject it all.";
  } else if (key == "y" || key == "n") {
    if (key == "y") picked_.push_back(paths[next_file_]);
    ++next_file_;
  }
  if (next_file_ < paths.size()) return std::nullopt;
  return finish(picked_.empty() ? Answer{} : Answer{.outcome = Outcome::kApproved, .only = picked_});
}

std::optional<Answer> Board::press(std::string_view keys, uint64_t now) {
  // Keys that come after an answer are dropped: nobody has seen the next request yet.
  for (std::optional<Answer> answer; !keys.empty();) {
    const std::string_view key = first_key(keys);
    keys.remove_prefix(key.size());
    if (step_ == Step::kChoosing) {
      answer = choose(key, now);
    } else if (key == kEscape) {
      step_ = Step::kChoosing;
      notice_.clear();
    } else if (selected() != nullptr) {
      answer = step_ == Step::kFiles ? pick(key) : type(key);
    }
    if (answer) return answer;
  }
  return std::nullopt;
}

std::vector<Line> Board::footer() const {
  std::vector<Line> lines;
  if (!notice_.empty()) lines.push_back({notice_, Style::kStrong});
  const Request* request = selected();
  if (request == nullptr) {
    lines.push_back({step_ == Step::kChoosing ? "q quit" : "Esc back", Style::kBar});
  } else if (step_ == Step::kFiles) {
    const std::vector<std::string>& paths = request->impact.paths;
    lines.push_back({"Delete " + paths[next_file_] + "? (" + std::to_string(next_file_ + 1) + " of " +
                         std::to_string(paths.size()) + ")",
                     Style::kAlert});
    lines.push_back({"y delete   n keep   Esc back", Style::kBar});
  } else if (step_ != Step::kChoosing) {
    lines.push_back(
        {(step_ == Step::kNote ? "Note: " : "Run instead: ") + escaped(typed_) + "_", Style::kAlert});
    lines.push_back({"Enter reject with this   Esc back", Style::kBar});
  } else {
    lines.push_back({std::string("approve: y once   c this command   A this rule from now on") +
                         (request->impact.selectable ? "   f file by file" : ""),
                     Style::kBar});
    lines.push_back(
        {"reject:  n once   x this command   m with a note   i instead...   q quit", Style::kBar});
  }
  return lines;
}

std::vector<Line> Board::request_panel(size_t rows, size_t columns) const {
  const Request* request = selected();
  if (request == nullptr) return {{"Nothing is waiting for approval.", Style::kFaint}};
  const size_t count = content_.held.size();
  const std::string position =
      std::to_string(request - content_.held.data() + 1) + " of " + std::to_string(count);
  return fitted_request(count == 1 ? "Held" : "Held: " + position + " (j next, k previous)", *request,
                        {rows, columns});
}

std::vector<Line> Board::lines(Size size) const {
  std::vector<Line> bottom;
  for (const Line& line : footer()) fold(line, size.columns, bottom);
  const size_t room = size.rows - std::min(size.rows, bottom.size());
  const auto left = [&](const std::vector<Line>& used) { return room - std::min(room, used.size()); };

  std::vector<Line> lines = content_.runs;
  lines.resize(std::min(lines.size(), std::max<size_t>(room / 4, 1)));
  lines.emplace_back();
  for (Line& line : request_panel(left(lines), size.columns)) lines.push_back(std::move(line));
  if (left(lines) > 2 && !content_.recent.empty()) {
    lines.emplace_back();
    lines.push_back({"Recent", Style::kStrong});
    const auto shown = static_cast<ptrdiff_t>(std::min(left(lines), content_.recent.size()));
    lines.insert(lines.end(), content_.recent.end() - shown, content_.recent.end());
  }
  return fill_screen(std::move(lines), bottom, size);
}

}  // namespace berm
