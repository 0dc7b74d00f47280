// berm-suite CHECKOUT BUILD WORK [WORD]: measures everything in WORK, and rewrites the figures in the
// performance.md there; or, with WORD, only prints the rows whose name contains it.

#include "bench/suite.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

std::string machine() {
  const std::string details = read_file("/proc/cpuinfo").value_or("");
  const size_t field = details.find("model name");
  const size_t start = field == std::string::npos ? field : details.find(": ", field) + 2;
  utsname system{};
  uname(&system);
  const std::string release = system.release;
  return "Measured on " + std::to_string(std::thread::hardware_concurrency()) + " processors (" +
         (start == std::string::npos ? system.machine
                                     : details.substr(start, details.find('\n', start) - start)) +
         "), Linux " + release.substr(0, release.find('-')) + ", as an ordinary user.";
}

void rewrite_page(const std::string& path, const std::string& figures) {
  constexpr std::string_view kBegin = "<!-- figures -->\n";
  std::string page = read_file(path).value_or("");
  const size_t begin = page.find(kBegin);
  const size_t end = page.find("<!-- end of figures -->");
  if (begin == std::string::npos || end == std::string::npos)
    throw Error(path + " has no place marked for the figures");
  replace_file(path, page.replace(begin + kBegin.size(), end - begin - kBegin.size(), figures), 0644);
}

void run_suite(Fixtures fixtures, const std::string& work, const std::string& filter) {
  const std::string jobs = table_of(measure_work(fixtures, filter));
  fputs(jobs.c_str(), stdout);
  fflush(stdout);
  const std::vector<Overhead> overheads = measure_overheads(fixtures, filter);
  const std::vector<Finding> findings = measure_limits(fixtures, filter);
  const std::string tables = tables_of(overheads, findings);
  fputs(tables.c_str(), stdout);
  for (const Finding& finding : findings) {
    // Only a group that failed has no target.
    if (finding.target.empty()) throw Error(finding.what + " was " + finding.measured);
  }
  if (!filter.empty()) return;
  replace_file(work + "/performance.svg", chart_of(overheads), 0644);
  rewrite_page(work + "/performance.md", machine() + "\n\n" + jobs + tables);
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (argc < 4 || geteuid() == 0) throw berm::Error("start it with ./dev bench");
    berm::run_suite({argv[1], argv[2], argv[3]}, argv[3], argc > 4 ? argv[4] : "");
    return 0;
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-suite: %s\n", failure.what());
    return 1;
  }
}
