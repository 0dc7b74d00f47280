# The names under which programs write a file before they rename it into place.
filesystem:
  temp:
    - "*.tmp"
    - "*.tmp.*"
    - "*.tmp-*"
    - "*.temp"
    - "sed??????"            # sed -i
    - "*.gawk.??????"        # gawk -i inplace
    - "tmp????????"          # Python's tempfile
    - "tmp.??????????"       # mktemp
    - ".tmp??????"           # Rust's tempfile
    - "*.temp-stream-*"      # clang-format -i
    - ".merge_file_??????"   # git
    - ".goutputstream-*"     # GLib
    - "*~"                   # backups of vim and emacs
    - ".*.sw?"               # vim
    - ".*.swpx"
    - "4913"
    - ".#*"                  # emacs
    - "#*#"
