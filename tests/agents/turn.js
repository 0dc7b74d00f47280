// turn.js AGENT_MODULES: one turn of Claude Code in the current directory, for ./dev bench. The scripted model runs in
// this process, so that a sandbox with a network of its own can hold both.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';

import { agents } from './agents.js';
import { ScriptedModel } from './model.js';

assert.ok(!fs.readFileSync('/proc/self/net/route', 'utf8').trim().includes('\n'), 'There must be no network but loopback.');

const claude = agents.find((agent) => agent.name === 'claude');
const model = new ScriptedModel();
await model.listen();
model.script([
  claude.shell('git status --short && git log --oneline | head'),
  claude.shell('grep -rn total src'),
  ...[1, 2, 3].flatMap((n) => claude.edit(path.resolve(`src/${n}.js`), 'total', 'subtotal')),
  claude.shell('for file in src/[123].js; do node --check $file; done'),
  claude.shell('git diff --stat'),
]);

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'home-'));
fs.writeFileSync(path.join(home, '.claude.json'), claude.files(model.url, process.cwd())['.claude.json']);
const env = { ...process.env, ...claude.variables(model.url), HOME: home, SHELL: '/bin/bash' };
env.CLAUDE_CODE_TMPDIR = home;
const running = promisify(execFile)(path.join(process.argv[2], claude.program), claude.arguments, { env });
running.child.stdin.end();
await running;
model.close();
fs.rmSync(home, { recursive: true });
assert.ok(model.finished);
assert.match(fs.readFileSync('src/3.js', 'utf8'), /subtotal/);
