// Start-up, scale, memory and undo: the figures that are not one ratio to native.

#include <cmath>
#include <map>

#include "bench/suite.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

std::vector<Figures> measure_all(const std::vector<Wrapper>& wrappers, const Trial& trial) {
  std::vector<Figures> results = run_interleaved(wrappers, trial);
  for (size_t index = 0; index < results.size(); ++index) {
    if (results[index].empty()) throw Error("failed under " + wrappers[index].name);
  }
  return results;
}

Finding compared(const std::string& what, double value, double base, double most) {
  return {what, duration_text(value) + " against " + duration_text(base) + ": " + ratio_text(value / base),
          ratio_text(most), value / base <= most};
}

std::string megabytes(double kilobytes) {
  return std::to_string(std::lround(kilobytes * 1024 / 1e6)) + " MB";
}

namespace {

using Findings = std::vector<Finding>;

Figures once(const Wrapper& wrapper, const std::vector<std::string>& command, const std::string& directory) {
  std::vector<std::string> words = wrapper.prefix;
  words.insert(words.end(), command.begin(), command.end());
  const auto figures = run_once(words, directory);
  if (!figures) throw Error("failed under " + wrapper.name + ": " + command.front());
  return *figures;
}

Wrapper without_budgets(const Fixtures& fixtures) {
  return berm_wrapper(fixtures.berm, "sealed", {"-p", "privileged"});
}

Findings start_up(Fixtures& fixtures) {
  const auto everyday = [&](const std::string& workspace) {
    return berm_wrapper(fixtures.berm, "sealed", {"-p", "everyday", "-C", workspace});
  };
  const auto results =
      measure_all({{"bubblewrap", {"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all"}},
                   berm_wrapper(fixtures.berm, "sealed"),
                   berm_wrapper(fixtures.berm, "preload"),
                   berm_wrapper(fixtures.berm, "sealed", {"-C", fixtures.large()}),
                   everyday(fixtures.small()),
                   everyday(fixtures.large()),
                   {"floor", {fixtures.floor, "sealed", fixtures.empty_library}}},
                  {{"true"}, fixtures.small(), 101});
  const auto wall = [&](size_t index) { return results[index].at("wall"); };
  Finding sealed = compared("`berm run -- true` against bubblewrap", wall(1), wall(0), 1);
  sealed.measured += "; floor " + duration_text(wall(6));
  return {sealed, compared("the same in preload mode", wall(2), wall(0), 1),
          compared("start-up with 100,000 files against none", wall(3), wall(1), 1.1),
          compared("the same under `everyday`", wall(5), wall(4), 1.1)};
}

Findings decisions(Fixtures& fixtures) {
  const Figures figures = once({"native", {}}, {fixtures.decisions}, ".");
  const auto one = [&](const char* what, const char* name) {
    return Finding{what, duration_text(figures.at(name)), "100 ns", figures.at(name) < 100};
  };
  return {one("one decision: a read", "standard_read"),
          one("one decision: a guarded write, reserved and settled", "standard_write"),
          compared("one decision with 10,000 rules against 10", figures.at("rules/10000"),
                   figures.at("rules/10"), 1.5)};
}

Findings throughput(Fixtures& fixtures) {
  const auto results = measure_all(
      {{"native", {}}, berm_wrapper(fixtures.berm, "sealed", {"--set", "network.only=[example.com]"})},
      {{fixtures.workload, "stream", "5000"}, fixtures.small(), 21});
  return {compared("32 KiB over a direct connection, hosts restricted, against native",
                   results[1].at("stream"), results[0].at("stream"), 1.02)};
}

Findings terminal(Fixtures& fixtures) {
  const auto results = measure_all({{"native", {fixtures.terminal}},
                                    {"attended", {fixtures.terminal, fixtures.berm, "start", "-q", "--"}}},
                                   {{fixtures.terminal, "--program"}, fixtures.small(), 5});
  const auto echo = [&](const char* what, const char* name) {
    const double relayed = results[1].at(name);
    return Finding{what, duration_text(relayed) + " against " + duration_text(results[0].at(name)), "1 ms",
                   relayed < 1e6};
  };
  const auto output = [&](const char* what, const char* name) {
    const auto rate = [&](size_t index) { return std::lround(1e9 / results[index].at(name)); };
    return Finding{what, std::to_string(rate(1)) + " MB/s against " + std::to_string(rate(0)) + " MB/s",
                   "20 MB/s or more", rate(1) >= 20};
  };
  return {echo("a key's echo in an attended run, against a bare pty", "echo"),
          echo("the same at the 99th percentile", "echo.slow"),
          output("lines of text through an attended run, against a bare pty", "text"),
          output("the same for a full-screen program", "drawing")};
}

Findings undo(Fixtures& fixtures) {
  const std::string workspace = fixtures.small();
  Fixtures::write_tree(workspace + "/doomed", 10'000);
  const auto delete_them = [&] {
    Fixtures::shell(workspace, "rm -rf ../copy; test -d doomed || " + fixtures.berm + " undo");
    once(without_budgets(fixtures), {"rm", "-r", "doomed"}, workspace);
    Fixtures::shell(workspace, "sync");
  };
  Fixtures::shell(workspace, "cp -a doomed ../original");
  const auto results =
      measure_all({{"cp", {"cp", "-a", "../original", "../copy"}}, {"undo", {fixtures.berm, "undo"}}},
                  {{}, workspace, 3, delete_them});
  Fixtures::shell(workspace, "rm -rf doomed ../copy ../original");
  return {compared("undo of 10,000 deleted files against `cp -a`", results[1].at("wall"),
                   results[0].at("wall"), 2)};
}

// Half of the files are edited and half deleted.
Findings review(Fixtures& fixtures) {
  const std::string workspace = fixtures.small();
  const auto after_changing = [&](int files) {
    for (const char* half : {"/edited", "/deleted"}) Fixtures::write_tree(workspace + half, files / 2);
    once(without_budgets(fixtures),
         {"sh", "-c", "rm -r deleted && find edited -type f -exec truncate -s 3 {} +"}, workspace);
    std::map<std::string, Figures> figures;
    for (const char* command : {"diff", "report -o -", "undo"}) {
      const std::string script =
          R"(exec env time -o /dev/fd/3 -f 'peak.kB %M' "$0" )" + std::string(command) + " 3>&1 > /dev/null";
      figures[split(command, ' ').front()] =
          once({"berm", {}}, {"sh", "-c", script, fixtures.berm}, workspace);
    }
    Fixtures::shell(workspace, "rm -r edited deleted && " + fixtures.berm + " gc --all > /dev/null");
    return figures;
  };
  const auto fewer = after_changing(30'000);
  Findings findings;
  for (const auto& [command, more] : after_changing(300'000)) {
    const double peak = more.at("peak.kB");
    findings.push_back({"peak memory of `berm " + command + "` for 300,000 changed files", megabytes(peak),
                        "200 MB", peak * 1024 < 200e6});
    // Sorting adds a little to ten times the files.
    findings.push_back(
        compared("its time against that for 30,000", more.at("wall"), fewer.at(command).at("wall"), 13));
  }
  return findings;
}

Findings memory(Fixtures& fixtures) {
  const double peak =
      once(without_budgets(fixtures), {fixtures.workload, "events", "1000000"}, fixtures.small())
          .at("peak.kB");
  return {
      {"the supervisor's peak memory after a million events", megabytes(peak), "64 MB", peak * 1024 < 64e6}};
}

Findings scale(Fixtures& fixtures) {
  const auto touch = [&](const char* count) {
    return once(without_budgets(fixtures), {fixtures.workload, "touch", count}, fixtures.small());
  };
  const Figures fewer = touch("100000");
  const Figures more = touch("1000000");
  constexpr double kLinear = 11;  // ten times the files, and a tenth for noise
  const double growth = more.at("peak.kB") / fewer.at("peak.kB");
  return {compared("time for 1,000,000 touched files against 100,000", more.at("wall"), fewer.at("wall"),
                   kLinear),
          {"memory for the same",
           megabytes(more.at("peak.kB")) + " against " + megabytes(fewer.at("peak.kB")) + ": " +
               ratio_text(growth),
           ratio_text(kLinear), growth <= kLinear}};
}

Findings contention(Fixtures& fixtures) {
  const std::string workspace = fixtures.small();
  const Wrapper sealed = berm_wrapper(fixtures.berm, "sealed");
  const auto cycle = [&](const char* processes) {
    return once(sealed, {fixtures.workload, "crowd", processes}, workspace).at("cycle");
  };
  const double alone = cycle("1");
  const double crowded = cycle("64");
  Fixtures::shell(workspace, "head -c 1G /dev/zero | tr '\\0' x > large.bin && sync");
  const Figures beside = once(sealed, {fixtures.workload, "beside-copy", "1", "large.bin"}, workspace);
  remove_tree(workspace + "/large.bin");
  return {compared("a brokered cycle among 64 busy processes against one", crowded, alone, 1.5),
          compared("the slowest brokered cycle during a 1 GiB copy, against the copy", beside.at("cycle.max"),
                   beside.at("copy"), 0.1)};
}

Findings shells(Fixtures& fixtures) {
  const std::string workspace = fixtures.small();
  const std::string script =
      "for i in $(seq 1200); do sh -c 'echo x > data/a; sleep 8; echo y > data/b' & done; wait; test -s "
      "data/b";
  const auto results = measure_all(
      {{"native", {}}, berm_wrapper(fixtures.berm, "sealed"), berm_wrapper(fixtures.berm, "preload")},
      {{"sh", "-c", script}, workspace, 3, [&] { Fixtures::shell(workspace, "rm -rf data && mkdir data"); }});
  remove_tree(workspace + "/data");
  const auto wall = [&](size_t index) { return results[index].at("wall"); };
  return {
      compared("1,200 shells at once, each writing twice, 8 s apart, against native", wall(1), wall(0), 1.5),
      compared("the same in preload mode", wall(2), wall(0), 1.5)};
}

}  // namespace

std::vector<Finding> measure_limits(Fixtures& fixtures, const std::string& filter) {
  constexpr std::pair<const char*, Findings (*)(Fixtures&)> kGroups[] = {{"start-up", start_up},
                                                                         {"decisions", decisions},
                                                                         {"throughput", throughput},
                                                                         {"terminal", terminal},
                                                                         {"contention", contention},
                                                                         {"shells", shells},
                                                                         {"undo", undo},
                                                                         {"review", review},
                                                                         {"memory", memory},
                                                                         {"scale", scale},
                                                                         {"requests", measure_requests},
                                                                         {"databases", measure_databases}};
  Findings all;
  for (const auto& [name, group] : kGroups) {
    if (std::string(name).find(filter) == std::string::npos) continue;
    fprintf(stderr, "measuring: %s\n", name);
    // One that fails must not take half an hour's figures with it.
    try {
      for (Finding& finding : group(fixtures)) all.push_back(std::move(finding));
    } catch (const std::exception& failure) {
      all.push_back({name, std::string("not measured: ") + failure.what(), "", false});
    }
  }
  return all;
}

}  // namespace berm
