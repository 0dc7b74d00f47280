// How each agent is started and pointed at a model, and how a model spells its tools.
//
// `program` starts at node_modules. `files` go in the home directory. `hookFile` goes in the workspace. `state`
// is a path that a session must have made in the home directory, and `settings` one that it must not change.
// `sandbox` has what turns the agent's own sandbox on, berm's advice, and what following that advice changes.
// `screen` is for its terminal interface: arguments, words that show it is ready, and how to leave and come back.

const platform = `linux-${process.arch}`;
const PROMPT = 'Tidy up this project.';

const claude = {
  name: 'claude',
  // The packages' install scripts, which are not run, would link these programs into .bin.
  program: `@anthropic-ai/claude-code-${platform}/claude`,
  arguments: ['-p', PROMPT, '--permission-mode', 'acceptEdits', '--allowedTools', 'Read,Edit,Bash'],
  variables: (url) => ({ ANTHROPIC_API_KEY: 'dummy', ANTHROPIC_BASE_URL: url }),
  urlIsInEnvironment: true,
  files: (_url, workspace) => ({
    '.claude.json': JSON.stringify({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['dummy'] },
      projects: { [workspace]: { hasTrustDialogAccepted: true } },
    }),
  }),
  screen: {
    arguments: ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash'],
    ready: 'accept edits on',
    quit: '/exit',
    resume: ['--continue'],
  },
  state: '.claude/projects',
  settings: '.claude/settings.json',
  hookFile: '.claude/settings.json',
  sandbox: {
    files: { '.claude/settings.json': '{"sandbox": {"enabled": true}}' },
    advice: `--settings '{"sandbox":{"enabled":false}}'`,
    mendedArguments: ['--settings', '{"sandbox":{"enabled":false}}'],
  },
  shell: (command) => ({ name: 'Bash', input: { command } }),
  edit: (file, from, to) => [
    { name: 'Read', input: { file_path: file } },
    { name: 'Edit', input: { file_path: file, old_string: from, new_string: to } },
  ],
};

const codex = {
  name: 'codex',
  program: '.bin/codex',
  arguments: ['exec', '--sandbox', 'danger-full-access', PROMPT],
  variables: () => ({ OPENAI_API_KEY: 'dummy' }),
  files: (url, workspace) => ({
    '.codex/config.toml': `model = "gpt-5.5"
model_provider = "scripted"

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects."${workspace}"]
trust_level = "trusted"
`,
  }),
  screen: { arguments: [], ready: /gpt-5\.5 .*work\/src/i, quit: '/quit', resume: ['resume', '--last'] },
  state: '.codex/sessions',
  settings: '.codex/hooks.json',
  hookFile: '.codex/hooks.json',
  hookIsLate: true, // it calls no hook after a tool that failed
  hookArguments: ['--dangerously-bypass-hook-trust'],
  sandbox: {
    // It fetches its plugins in the background, and a closed network refuses that.
    arguments: ['exec', '--sandbox', 'workspace-write', '--disable', 'plugins', PROMPT],
    advice: '--sandbox danger-full-access',
  },
  shell: (command) => ({ name: 'exec_command', input: { cmd: command, yield_time_ms: 30000 } }),
  edit: (file, from, to) => [
    { name: 'apply_patch', input: `*** Begin Patch\n*** Update File: ${file}\n@@\n-${from}\n+${to}\n*** End Patch\n` },
  ],
};

const gemini = {
  name: 'gemini',
  program: '.bin/gemini',
  arguments: ['-m', 'gemini-2.5-flash', '--yolo', '-p', PROMPT],
  variables: (url) => ({ GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
  urlIsInEnvironment: true,
  files: () => ({
    '.gemini/settings.json': JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } } }),
  }),
  screen: { arguments: ['-m', 'gemini-2.5-flash', '--yolo'], ready: 'Type your message', quit: '/quit', resume: ['--resume'] },
  state: '.gemini/projects.json',
  settings: '.gemini/settings.json',
  hookFile: '.gemini/settings.json',
  sandbox: {
    files: { '.gemini/settings.json': '{"security": {"toolSandboxing": true}}' },
    advice: 'Set security.toolSandboxing to false',
    mendedFiles: { '.gemini/settings.json': '{"security": {"toolSandboxing": false}}' },
  },
  shell: (command) => ({ name: 'run_shell_command', input: { command } }),
  edit: (file, from, to) => [
    { name: 'read_file', input: { file_path: file } },
    { name: 'replace', input: { file_path: file, instruction: 'Reword it.', old_string: from, new_string: to } },
  ],
};

const opencode = {
  name: 'opencode',
  program: `opencode-${platform}/bin/opencode`,
  arguments: ['run', PROMPT],
  variables: () => ({}),
  files: (url) => ({
    '.config/opencode/opencode.json': JSON.stringify({
      $schema: 'https://opencode.ai/config.json',
      model: 'scripted/model',
      permission: { external_directory: 'allow' },
      provider: {
        scripted: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: 'dummy' },
          models: { model: {} },
        },
      },
    }),
  }),
  screen: { arguments: [], ready: 'ctrl+p', quit: '/exit', resume: ['--continue'] },
  state: '.local/share/opencode/opencode.db',
  settings: '.config/opencode/opencode.json',
  hookFile: '.opencode/plugins/berm.js',
  shell: (command) => ({ name: 'bash', input: { command, description: 'A step' } }),
  edit: (file, from, to) => [
    { name: 'read', input: { filePath: file } },
    { name: 'edit', input: { filePath: file, oldString: from, newString: to } },
  ],
};

export const agents = [claude, codex, gemini, opencode];
