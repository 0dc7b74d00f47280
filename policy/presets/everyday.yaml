# For leaving on all day: a change is priced by what it would lose.
extends: [standard, home, credentials, databases, data-loss]
quiet: true
hardened_programs: true
outside:
  signals: ask
  worktrees: ask
preset:
  scratch_if_ignored: none
filesystem:
  scratch: [.git-rewrite]   # git filter-branch
  gitignored: lenient
  outputs: [build, _build, builddir, "build-*", "cmake-build-*", dist, out, target, obj, coverage, htmlcov, .nyc_output,
            .next, .nuxt, .output, .svelte-kit, .astro, .angular, .docusaurus, .turbo, .parcel-cache, .vite, .cache,
            storybook-static, playwright-report, test-results, _site, .gradle, .tox, .nox, "*.egg-info",
            .pytest_cache, .mypy_cache, .ruff_cache, .zig-cache, zig-out, .dart_tool, .build, .stack-work, dist-newstyle]
  ignored_outputs: [lib, "lib-*", es, esm, cjs, umd, types, bin, gen, generated, __generated__, vendor, deps,
                    Pods, bower_components]
  output_files: ["*.o", "*.lo", "*.d", "*.a", "*.la", "*.so", "*.gch", "*.gcda", "*.gcno", "*.class", "*.pyc", "*.hi",
                 "*.beam", "*.elc", "*.tsbuildinfo", "*.d.ts", "*.js.map", "*.aux"]
  tool_marks:
    - CACHEDIR.TAG         # Cargo, pytest, mypy, ruff, uv and others
    - pyvenv.cfg
    - conda-meta
    - CMakeCache.txt
    - CMakeFiles           # which, unlike the cache, is never replaced
    - meson-private
    - .ninja_log
    - .package-lock.json   # npm
    - .modules.yaml        # pnpm
    - .yarn-integrity
    - .yarn-state.yml
    - project.assets.json  # NuGet
budget:
  max_files: 2000
  max_at_risk: 200
  max_deletes: 50
  refill: none
  per_turn: true
  whole_commands: true
git:
  ask_before_loss: true
  hooks: ask
