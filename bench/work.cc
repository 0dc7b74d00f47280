// What agents do all day, under berm and under the sandboxes that people use in its place.

#include <functional>
#include <nlohmann/json.hpp>
#include <span>

#include "bench/suite.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

struct Job {
  const char* name;
  double target;
  std::function<std::string()> workspace;
  std::string script;
  std::string before = ":";
  int rounds = 15;
  const char* floor = "sealed";  // see floor.cc
};

std::vector<Job> jobs(Fixtures& fixtures) {
  const auto made_by = [&fixtures](const char* name, const std::string& script) {
    return [&fixtures, name, script] {
      const std::string workspace = fixtures.named(name);
      Fixtures::shell(workspace,
                      "P='" + fixtures.packages + "'; " + script + " && git add . && git commit -qm files");
      return workspace;
    };
  };
  const auto small = [&fixtures] { return fixtures.small(); };
  const std::string npm_project = R"(cp "$P"/package*.json . && cp -r "$P/cache/_cacache" ~/.npm)";
  const std::string npm_ci = "npm ci --offline --ignore-scripts --no-audit --no-fund";
  return {
      {"1,000 short commands from a shell", 1.15, small, "for n in $(seq 1000); do /bin/true; done"},
      {"40 rounds of `git add` and `git commit`", 1.2, made_by("commits", "touch file"),
       "set -e; for n in $(seq 40); do date +%N > file; git add file; git commit -qm $n; done", ":", 15,
       "brokered"},
      {"`git clone` of berm's repository", 1.4,
       made_by("cloning", "git config --global safe.directory '*' && git clone -q --bare --no-local '" +
                              fixtures.checkout + "' ../origin && touch file"),
       "git clone -q --no-local ../origin clone", "rm -rf clone", 15, "brokered"},
      {"a configure step", 1.05,
       made_by("configured",
               "printf 'cmake_minimum_required(VERSION 3.22)\\nproject(p C CXX)\\nfind_package(Threads)\\n' "
               "> CMakeLists.txt"),
       "cmake -S . -B build", "rm -rf build"},
      {"`npm ci` from a warm cache", 1.1, made_by("installed", npm_project), npm_ci, "rm -rf node_modules",
       5},
      {"ripgrep over 100,000 files", 1.15, [&fixtures] { return fixtures.large(); },
       "rg -q 'no such text' .; test $? = 1"},
      {"Vitest on ten files of tests", 0,
       made_by("tested", npm_project + " && " + npm_ci + R"( && for n in $(seq 10); do
           echo 'import { test, expect } from "vitest"; import fs from "node:fs"; import os from "node:os"
             test.each([1, 2, 3, 4, 5])("reads back %i", (n: number) => {
               const folder = fs.mkdtempSync(os.tmpdir() + "/test"); fs.writeFileSync(folder + "/a", `${n}`)
               expect(fs.readFileSync(folder + "/a", "utf8")).toBe(`${n}`); fs.rmSync(folder, { recursive: true })
             })' > $n.test.ts; done)"),
       "node_modules/.bin/vitest run", ":", 5},
      {"a turn of Claude Code, with ten tool calls", 0,
       made_by("edited", "mkdir src && for n in $(seq 100); do echo \"let total = $n\" > src/$n.js; done"),
       "node '" + fixtures.turn + "' '" + fixtures.agents + "'", "git checkout -q .", 5}};
}

// In the order of kSandboxNames, and then the floor. Each peer lets the program write where berm does, and
// nowhere else.
std::vector<Wrapper> sandboxes(const Fixtures& fixtures, const std::string& workspace, const char* floor) {
  const std::string home = environment_value("HOME"), temp = environment_value("TMPDIR");
  const std::vector<std::string> writable{workspace, workspace + "/.git", temp, home + "/.npm"};
  Wrapper bubblewrap{"bubblewrap",
                     {"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all"}};
  Wrapper firejail{"firejail",
                   {"firejail", "--quiet", "--noprofile", "--seccomp", "--caps.drop=all", "--net=none",
                    "--read-only=" + home}};
  for (const std::string& place : writable) {
    bubblewrap.prefix.insert(bubblewrap.prefix.end(), {"--bind", place, place});
    firejail.prefix.push_back("--read-write=" + place);
  }
  const nlohmann::json none = nlohmann::json::array();
  const nlohmann::json settings{
      {"network", {{"allowedDomains", none}, {"deniedDomains", none}}},
      {"filesystem", {{"denyRead", none}, {"allowWrite", writable}, {"denyWrite", none}}}};
  replace_file(home + "/.srt-settings.json", settings.dump());
  std::vector<Wrapper> all{
      {"native"},
      berm_wrapper(fixtures.berm, "sealed", {"-p", "privileged"}),
      berm_wrapper(fixtures.berm, "sealed", {"-p", "everyday"}),
      bubblewrap,
      firejail,
      {"srt", {"srt", "--", "env", "TMPDIR=" + temp}},
      {"codex",
       {fixtures.agents + "/.bin/codex", "sandbox", "-c", "sandbox_mode=workspace-write", "-c",
        "sandbox_workspace_write.network_access=true", "-c",
        "sandbox_workspace_write.writable_roots=" + nlohmann::json(writable).dump(), "--"}}};
  // A sandbox that cannot be set up may run the program bare, as firejail does in a container.
  for (Wrapper& wrapper : std::span(all).subspan(1)) {
    std::vector<std::string> command = wrapper.prefix;
    command.insert(command.end(), {"sh", "-c", "! touch ~/outside"});
    if (!run_once(command, workspace)) wrapper.prefix = {"false"};
  }
  all.push_back({"floor", {fixtures.floor, floor, fixtures.empty_library}});
  return all;
}

}  // namespace

std::vector<Work> measure_work(Fixtures& fixtures, const std::string& filter) {
  make_directories(environment_value("HOME") + "/.npm");
  std::vector<Work> measured;
  for (const Job& job : jobs(fixtures)) {
    if (filter != "work" && std::string(job.name).find(filter) == std::string::npos) continue;
    fprintf(stderr, "measuring: %s\n", job.name);
    const std::string workspace = job.workspace();
    Work& work = measured.emplace_back(Work{job.name, job.target});
    const Trial trial{
        {"sh", "-c", job.script}, workspace, job.rounds, [&] { Fixtures::shell(workspace, job.before); }};
    for (const Figures& figures : run_interleaved(sandboxes(fixtures, workspace, job.floor), trial))
      work.nanoseconds.push_back(figures.empty() ? std::nullopt : std::optional(figures.at("wall")));
    if (!work.nanoseconds[0] || !work.nanoseconds[1] || !work.nanoseconds[2])
      throw Error(work.job + " fails, natively or under berm");
  }
  return measured;
}

}  // namespace berm
