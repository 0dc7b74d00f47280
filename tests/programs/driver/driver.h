#pragma once

// The driver makes one call for each of its arguments (with "-", for each line of its input) and prints an
// answer for each: "ok", the name of the errno, or what was asked for.
//
//   driver "write a hello" "d=open . rdonly" "unlinkat {d} a" "inline unlinkat cwd a"
//
// A call is words separated by single spaces; \x20 is a space within a word, and '' the empty word.
//   numbers    decimal, 0octal, 0xhex, or the names in arguments.cc joined by '|'; 0 if left out
//   pointers   text; NULL (also if left out); BAD; WILD; BUFFER; SWAPPED; how:FLAGS:MODE:RESOLVE;
//   times:SECONDS NAME=CALL  keeps the result, such as a descriptor, for {NAME}; other descriptors are closed
//   at once {self} {pid} {ppid}   the driver's own path, process and parent A ; B      makes both calls.
//   Several answers are tallied: "EDQUOT*3,ok*20"
//
// The calls are listed by family in files.cc, system_calls.cc, exec.cc, control.cc and interference.cc.

#include <deque>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace driver {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// The words after a call's name, and the memory that pointers to them need.
class Arguments {
 public:
  explicit Arguments(Words words) : words_(std::move(words)) {}

  std::string word();
  long number();
  void* pointer();
  long number_or_pointer();
  std::string rest();  // the remaining words as one

  template <typename T>
  T next() {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<T>(pointer());
    } else {
      return static_cast<T>(number());
    }
  }

  // Whether the call's result is a descriptor.
  bool opens = false;

 private:
  void* keep(const void* bytes, size_t size);

  Words words_;
  size_t position_ = 0;
  std::deque<std::string> memory_;
};

// A call with its arguments ready, so that making it needs no heap. Negative is failure, with errno set.
using Prepared = std::function<long()>;

// One libc function or system call.
using Primitive = std::function<Prepared(Arguments&)>;

// Anything else with an answer. Gets the words up to the next ";".
using Query = std::function<std::string(Arguments&)>;

// Makes the call in the rest of the line in some special way. Variables are not yet substituted there.
using Wrapper = std::function<std::string(Words, Variables&)>;

// A family of calls registers itself with a static one of these.
template <typename Call>
struct Family {
  Family(std::initializer_list<std::pair<const std::string, Call>> calls) { all().insert(calls); }

  static std::map<std::string, Call>& all() {
    static std::map<std::string, Call> calls;
    return calls;
  }
};

// The primitive that converts a word for each of the function's parameters.
template <typename Return, typename... Parameters>
Primitive calls(Return (*function)(Parameters...), bool opens = false) {
  return [=](Arguments& arguments) -> Prepared {
    arguments.opens = opens;
    const std::tuple<Parameters...> values{arguments.next<Parameters>()...};
    return [=] { return static_cast<long>(std::apply(function, values)); };
  };
}

template <typename Function>
Primitive opens(Function function) {
  return calls(function, true);
}

// A primitive call, ready to be made at an awkward moment.
struct ReadyCall {
  ReadyCall(const Words& words, const Variables& variables);

  Arguments arguments;
  Prepared make;
};

std::string evaluate(Words words, Variables& variables);
Words substituted(const Words& words, const Variables& variables);

// Removes the first word, as a number.
long take_number(Words& words, const Variables& variables);

// "ok", or the name of errno if `result` is negative.
std::string answer_for(long result);

// "ok", "exit:N" or "SIGNAME".
std::string answer_for_status(int wait_status);

class Tally {
 public:
  void add(const std::string& answer);  // which may be a tally itself
  std::string text() const;

 private:
  std::map<std::string, long> counts_;
};

// The text that the word SWAPPED points to.
extern char swapped_text[4096];

[[noreturn]] void usage_error(const std::string& message);

}  // namespace driver
