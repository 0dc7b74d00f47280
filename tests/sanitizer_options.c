// Linked into a sanitized berm; see cmake/Sanitize.cmake.

#ifndef BERM_REPORTS
#define BERM_REPORTS "."
#endif

#define OPTIONS(function, text)                                                                         \
  __attribute__((visibility("default"), no_sanitize("address", "thread"))) const char* function(void) { \
    return text;                                                                                        \
  }

// LeakSanitizer uses ptrace, which it cannot inside a run. The unit tests and the fuzzer look for leaks.
// A forked helper exits with copies of threads that it never had, which TSan takes for leaks.
// NOLINTBEGIN(bugprone-reserved-identifier)
OPTIONS(__asan_default_options, "detect_leaks=0:log_path='" BERM_REPORTS "/asan'")
OPTIONS(__ubsan_default_options, "print_stacktrace=1:log_path='" BERM_REPORTS "/ubsan'")
OPTIONS(__tsan_default_options, "report_thread_leaks=0:atexit_sleep_ms=0:log_path='" BERM_REPORTS "/tsan'")
// NOLINTEND(bugprone-reserved-identifier)
