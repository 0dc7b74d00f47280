#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "launcher/supervisor/terminal/chooser.h"
#include "launcher/supervisor/terminal/controls.h"

namespace berm::terminal {

// The pages behind the panel's key: budgets and turns, and from there a diff, rewind and stop.
class Menu {
 public:
  Menu(Controls& controls, std::string key_name) : controls_(controls), key_name_(std::move(key_name)) {}

  void open();
  void close() { page_ = Page::kClosed; }
  bool is_open() const { return page_ != Page::kClosed; }
  bool is_at_home() const { return page_ == Page::kHome; }

  void await_work() const;

  // Takes up work that has finished.
  void update();
  void press(Key key, uint64_t now);
  // Null unless a choice is on show.
  Chooser* chooser() { return page_ == Page::kText && chooser_ ? &*chooser_ : nullptr; }
  Lines lines(Size size, uint64_t now);

 private:
  enum class Page : uint8_t { kClosed, kHome, kText };
  using Text = std::vector<std::string>;

  void go_home();
  void take_listing();
  size_t picked() const;  // an index of turns_, or its size
  void press_at_home(Key key);
  void press_in_text(Key key, uint64_t now);
  void show(std::string title);
  void work(std::string title, std::function<Text()> job);
  void offer(std::string yes, std::function<void()> action);
  void offer_rewind(uint64_t turn);
  Lines home_lines(Size size) const;
  Lines text_lines(Size size, uint64_t now);

  Controls& controls_;
  const std::string key_name_;
  Page page_ = Page::kClosed;

  std::future<std::vector<Controls::Turn>> listing_;
  std::vector<Controls::Turn> turns_;
  std::string problem_;           // with listing them
  std::optional<uint64_t> turn_;  // the one that is picked

  std::string title_;
  Text text_;
  size_t first_line_ = 0;
  size_t page_rows_ = 1;
  std::optional<Chooser> chooser_;
  std::function<void()> on_yes_;
  // A rewind may wait for a change that waits for a question, so it cannot be on the thread that asks.
  std::future<Text> job_;
};

}  // namespace berm::terminal
