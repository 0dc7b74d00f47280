# Scratch space outside the workspace. Installed programs and tools' settings are left out, because
# they take effect later, when berm is not there.
filesystem:
  scratch:
    - /tmp
    - /var/tmp
    - /dev/shm
    # JavaScript
    - ~/.npm/_cacache
    - ~/.npm/_logs
    - ~/.npm/_update-notifier-last-checked
    - ~/.cache/yarn
    - ~/.cache/pnpm
    - ~/.cache/node-gyp
    - ~/.cache/deno
    - ~/.local/share/pnpm/store
    - ~/.yarn/berry/cache
    - ~/.bun/install/cache
    # Python
    - ~/.cache/pip
    - ~/.cache/uv
    - ~/.cache/pypoetry/cache
    - ~/.cache/pypoetry/artifacts
    # Rust
    - ${CARGO_HOME:-~/.cargo}/registry
    - ${CARGO_HOME:-~/.cargo}/git
    - ${CARGO_HOME:-~/.cargo}/.package-cache
    - ${CARGO_HOME:-~/.cargo}/.package-cache-mutate
    - ${CARGO_HOME:-~/.cargo}/.global-cache
    - ${CARGO_HOME:-~/.cargo}/.global-cache-journal
    # Go
    - ~/.cache/go-build
    - ${GOMODCACHE:-~/go/pkg/mod}
    - ~/go/pkg/sumdb
    # Java, .NET and PHP
    - ~/.m2/repository
    - ~/.gradle/caches
    - ~/.gradle/daemon
    - ~/.gradle/native
    - ~/.gradle/.tmp
    - ~/.nuget/packages
    - ~/.cache/composer
    # Compilers
    - ~/.cache/ccache
    - ~/.cache/sccache
    - ~/.cache/zig
