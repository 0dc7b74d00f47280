#include "launcher/cli/reference/manual.h"

#include <string_view>

#include "launcher/cli/reference/catalogue.h"
#include "policy/compile/keys.h"
#include "policy/presets/presets.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kOpening = R"(.TH BERM 1 "" berm "User Commands"
.nh
.ad l
.SH NAME
berm \- bound the damage that a program can do, and undo it
.SH SYNOPSIS
.B berm run
[\fIOPTIONS\fR] \fB\-\-\fR \fICMD\fR...
.br
.B berm
\fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
.B berm run
starts a program, such as a coding agent, under a policy that says which files it may read and change, how many,
and which commands and hosts it may use.
What it changes in the workspace is recorded, for \fBberm diff\fR to show and \fBberm undo\fR to take back.
.PP
In \fBsealed\fR mode, the default, the kernel enforces the policy.
That needs Linux 5.19 or later with Landlock, but neither root nor namespaces.
\fBpreload\fR mode needs nothing of the kernel, and holds only for programs that go through libc.
.SH COMMANDS
)";

constexpr std::string_view kPolicy = R"(.SH POLICY
A policy is a YAML file or a preset.
Without \fB\-p\fR, berm takes the workspace's \fIberm.yaml\fR once \fBberm trust\fR has accepted it, else the user's,
else the \fBstandard\fR preset.
A file's \fBextends\fR key names the presets and files beneath it.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
\fBberm run\fR exits with the program's status, or 128 plus the signal that ended it, except for:
.TP
.B 124
The run timed out.
.TP
.B 125
berm itself failed, as with a bad policy or option. The other commands use this too.
.TP
.B 126
The program cannot be started.
.TP
.B 127
The program was not found.
.SH ENVIRONMENT
.TP
.B BERM_STATE_DIR
Where runs are kept, in place of \fI$XDG_STATE_HOME/berm\fR.
.TP
.B BERM_POLICY
With \fIlibberm.so\fR in \fBLD_PRELOAD\fR, runs a program under this policy in preload mode.
.TP
.B BERM_RUN
Set by berm inside a run. Its last name is the run's id.
.TP
.B BERM_LOG
\fBdebug\fR adds diagnostics on standard error.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I berm.yaml
The workspace's policy.
.TP
.I ~/.config/berm/berm.yaml
The user's policy.
.TP
.I ~/.local/state/berm
Each run's audit and old versions of files, and the record of trusted policies.
.SH SEE ALSO
The full manual is in \fIshare/doc/berm\fR, beneath the prefix where berm is installed.
.PP
\fBlandlock\fR(7), \fBseccomp_unotify\fR(2)
)";

// Text that roff prints as it is, even at the start of a line.
std::string literal(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        result += "\\e";
        break;
      case '-':
        result += "\\-";
        break;
      case '\'':
        result += "\\(aq";
        break;
      case '`':
        result += "\\(ga";
        break;
      case '~':
        result += "\\(ti";
        break;
      default:
        result += c;
    }
  }
  return result;
}

std::string bold(std::string_view text) { return "\\fB" + literal(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + literal(text) + "\\fR"; }

std::string item(const std::string& heading, std::string_view text) {
  return ".TP\n" + heading + "\n" + literal(text) + (text.ends_with('.') ? "\n" : ".\n");
}

std::string section_on(const CommandEntry& command) {
  using Kind = Parameter::Kind;
  std::string operands;
  std::string items;
  for (const Parameter& parameter : command.parameters) {
    std::string heading = parameter.names.empty() ? "" : bold(join(parameter.names, ", "));
    if (parameter.kind == Kind::kOption) heading += " ";
    if (parameter.kind != Kind::kFlag) heading += italic(parameter.label);
    if (parameter.kind == Kind::kPositional) operands += " " + parameter.label;
    if (parameter.kind == Kind::kRest) operands += " -- " + parameter.label + "...";
    if (parameter.kind == Kind::kVerbatim) operands += " " + parameter.label + "...";
    items += item(heading, parameter.help);
  }
  std::string text = ".SS berm " + literal(join(command.name, " ") + operands) + "\n" +
                     literal(command.summary) + ".\n" + items + ".PP\n.RS 4\n.EX\n";
  for (const std::string& example : command.examples) text += literal(example) + "\n";
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string manual_page() {
  std::string page(kOpening);
  for (const CommandEntry& command : command_catalogue()) page += section_on(command);
  page.append(kPolicy).append("The presets are " + literal(join(preset_names(), ", ")) + ".\n");
  for (const Key& key : all_keys()) {
    if (!key.for_presets_only()) page += item(bold(key.name), key.help);
  }
  return page.append(kClosing);
}

}  // namespace berm
