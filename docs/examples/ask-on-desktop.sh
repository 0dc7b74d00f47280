#!/bin/sh
# An approval.command that asks in a desktop notification. It needs jq, and notify-send 0.7.10 or later.
#
#   approval: {command: [/usr/local/bin/ask-on-desktop.sh]}
set -eu

request=$(cat)
# A notification's body may be read as markup, and the agent chooses the names in it.
title=$(printf '%s' "$request" | jq -r '"berm: \(.action) \(.subject)"')
body=$(printf '%s' "$request" | jq -r '
  [.impact.summary,
   (if .impact.reversible then "berm undo covers it" else "berm undo does not cover it" end),
   .impact.paths[:5][],
   "asked by \(.asked_by)",
   "in \(.workspace)"]
  | map(gsub("&"; "&amp;") | gsub("<"; "&lt;") | gsub(">"; "&gt;") | gsub("\\\\"; "\\\\"))
  | join("\n")')

choice=$(notify-send --app-name=berm --urgency=critical --wait \
  --action=once=Approve --action=command='Approve this command' --action=no=Reject -- "$title" "$body")

case $choice in
  once | command) printf '{"scope": "%s", "by": "%s"}\n' "$choice" "$(id -un)" ;;
  *) exit 1 ;;
esac
