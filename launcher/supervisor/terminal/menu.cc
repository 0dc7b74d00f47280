#include "launcher/supervisor/terminal/menu.h"

#include <algorithm>
#include <utility>

#include "launcher/supervisor/terminal/run_lines.h"

namespace berm::terminal {
namespace {

bool goes_back(Key key) { return key == kKeyEscape || key == 'q' || key == '\x03'; }

template <typename T>
bool is_ready(const std::future<T>& job) {
  return job.valid() && job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

Style style_in_diff(const std::string& line) {
  if (line.starts_with("+++") || line.starts_with("---")) return Style::kStrong;
  if (line.starts_with('+')) return Style::kAdded;
  return line.starts_with('-') ? Style::kRefused : Style::kPlain;
}

}  // namespace

void Menu::open() {
  // Work that was left running is still on show.
  if (job_.valid()) {
    page_ = Page::kText;
  } else {
    turn_.reset();
    go_home();
  }
}

void Menu::go_home() {
  page_ = Page::kHome;
  if (listing_.valid()) return;
  turns_.clear();
  problem_.clear();
  listing_ = std::async(std::launch::async, [this] { return controls_.turns(); });
}

void Menu::await_work() const {
  if (job_.valid()) job_.wait();
  if (listing_.valid()) listing_.wait();
}

void Menu::take_listing() {
  try {
    turns_ = listing_.get();
  } catch (const std::exception& failure) {
    problem_ = failure.what();
  }
  if (turns_.empty() || picked() < turns_.size()) return;
  const auto changed = std::ranges::find(turns_, true, &Controls::Turn::has_changes);
  turn_ = (changed != turns_.end() ? *changed : turns_[0]).number;
}

void Menu::update() {
  if (is_ready(listing_)) take_listing();
  if (!is_ready(job_)) return;
  try {
    text_ = job_.get();
  } catch (const std::exception& failure) {
    text_ = {failure.what()};
    chooser_.reset();
  }
}

size_t Menu::picked() const {
  return std::ranges::find_if(turns_, [this](const Controls::Turn& turn) { return turn.number == turn_; }) -
         turns_.begin();
}

void Menu::show(std::string title) {
  page_ = Page::kText;
  title_ = std::move(title);
  text_.clear();
  first_line_ = 0;
  chooser_.reset();
}

void Menu::work(std::string title, std::function<Text()> job) {
  show(std::move(title));
  job_ = std::async(std::launch::async, std::move(job));
}

void Menu::offer(std::string yes, std::function<void()> action) {
  chooser_.emplace(std::vector<Chooser::Option>{{'n', "No"}, {'y', std::move(yes)}});
  on_yes_ = std::move(action);
}

void Menu::offer_rewind(uint64_t turn) {
  const std::string place = "to before turn " + std::to_string(turn);
  work("Rewind " + place + "?", [this, turn] { return controls_.rewind(turn, true); });
  offer("Yes, rewind", [this, turn, place] {
    work("Rewind " + place, [this, turn] { return controls_.rewind(turn, false); });
  });
}

void Menu::press_at_home(Key key) {
  if (goes_back(key)) close();
  if (key == 's') {
    show("Stop the run?");
    text_ = {"This ends the program and all that it started. Its changes stay until `berm undo`."};
    offer("Yes, stop it", [this] {
      controls_.stop();
      close();
    });
  }
  const size_t at = picked();
  if (at == turns_.size()) return;
  const uint64_t turn = turns_[at].number;
  if ((key == kKeyUp || key == 'k') && at > 0) turn_ = turns_[at - 1].number;
  if ((key == kKeyDown || key == 'j') && at + 1 < turns_.size()) turn_ = turns_[at + 1].number;
  if (key == 'd')
    work("What turn " + std::to_string(turn) + " changed", [this, turn] { return controls_.diff(turn); });
  if (key == 'r') offer_rewind(turn);
}

void Menu::press_in_text(Key key, uint64_t now) {
  const bool scrolls_by_line = !chooser_;
  if (job_.valid()) {
    if (goes_back(key)) close();
  } else if (key == kKeyPageDown || key == ' ') {
    first_line_ += page_rows_;
  } else if (key == kKeyPageUp) {
    first_line_ -= std::min(first_line_, page_rows_);
  } else if (scrolls_by_line) {
    if (key == kKeyDown || key == 'j') ++first_line_;
    if (key == kKeyUp || key == 'k') first_line_ -= std::min<size_t>(first_line_, 1);
    if (goes_back(key) || key == kKeyEnter) page_ = Page::kHome;
  } else if (const std::optional<Key> chosen = chooser_->press(key, now)) {
    page_ = Page::kHome;
    if (*chosen == 'y') std::exchange(on_yes_, nullptr)();
  }
  if (page_ == Page::kHome) go_home();
}

void Menu::press(Key key, uint64_t now) {
  if (page_ == Page::kHome) {
    press_at_home(key);
  } else if (page_ == Page::kText) {
    press_in_text(key, now);
  }
}

Lines Menu::home_lines(Size size) const {
  Lines bottom;
  const std::string for_turn = turns_.empty() ? "" : "d diff   r rewind   ";
  fold({for_turn + "s stop the run   Esc back   " + key_name_ + " send that key", Style::kBar}, size.columns,
       bottom);
  const Controls::Overview overview = controls_.overview();
  Lines top;
  fold({overview.title, Style::kStrong}, size.columns, top);
  top.emplace_back();
  for (const Gauge& gauge : overview.budgets) top.push_back({gauge_text(gauge)});
  if (!overview.spend.empty()) fold({overview.spend}, size.columns, top);
  top.emplace_back();
  if (!problem_.empty()) {
    fold({problem_, Style::kRefused}, size.columns, top);
  } else if (!listing_.valid()) {
    top.push_back({turns_.empty() ? "No turn has changed anything yet." : "Turns", Style::kStrong});
  }
  const size_t room = std::max<size_t>(size.rows - std::min(size.rows, top.size() + bottom.size()), 1);
  const size_t at = picked(), first = at / room * room;
  for (size_t index = first; index < std::min(turns_.size(), first + room); ++index)
    top.push_back(
        {(index == at ? "> " : "  ") + turns_[index].text, index == at ? Style::kAlert : Style::kPlain});
  return fill_screen(std::move(top), bottom, size);
}

Lines Menu::text_lines(Size size, uint64_t now) {
  if (job_.valid()) return fill_screen({{title_, Style::kStrong}}, {{"Working...", Style::kBar}}, size);
  const Lines bottom =
      chooser_ ? chooser_->lines(now) : Lines{{"Arrows and Space scroll   Esc back", Style::kBar}};
  const size_t room = std::max<size_t>(size.rows - std::min(size.rows, bottom.size() + 2), 1);
  first_line_ = std::min(first_line_, text_.size() - std::min<size_t>(text_.size(), 1));
  Lines top = {{title_, Style::kStrong}};
  size_t next = first_line_;
  for (; next < text_.size() && top.size() <= room; ++next)
    fold({text_[next], style_in_diff(text_[next])}, size.columns, top);
  page_rows_ = next < text_.size() ? next - first_line_ : room;
  if (next < text_.size()) {
    top.resize(room + 1);
    top.push_back({"(" + std::to_string(text_.size() - next) + " more; Space shows them)", Style::kFaint});
  }
  return fill_screen(std::move(top), bottom, size);
}

Lines Menu::lines(Size size, uint64_t now) {
  return page_ == Page::kHome ? home_lines(size) : text_lines(size, now);
}

}  // namespace berm::terminal
