// A throwaway home directory, repository and scripted model for one agent.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';

import { ScriptedModel } from './model.js';

const { BERM, AGENT_MODULES, BERM_TEST_KEEP } = process.env;
const DEADLINE_MS = 300_000;

// Every agent calls outside hosts, whatever model it is given.
const interfaces = fs.readFileSync('/proc/self/net/route', 'utf8').trim().split('\n').slice(1);
assert.ok(
  BERM && interfaces.length === 0 && Object.keys(os.networkInterfaces()).join() === 'lo',
  'Run these tests with ./dev test-agents, which gives them a network with nothing but loopback.',
);

export class World {
  model = new ScriptedModel();

  // `files` are committed to the workspace.
  static async create(agent, files, { secure = false } = {}) {
    const world = new World(agent);
    await world.model.listen(secure ? world.certify() : undefined);
    const settings = agent.files(world.model.url, world.path('.'));
    for (const [name, content] of Object.entries(settings)) world.write(`~/${name}`, content);
    for (const [name, content] of Object.entries(files)) world.write(name, content);
    world.write('~/.gitconfig', '[user]\nname = test\nemail = test@example.invalid\n');
    world.output('sh', '-c', 'git init -q -b main && git add -A && git commit -qm start');
    return world;
  }

  constructor(agent) {
    this.agent = agent;
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), `berm-${agent.name}-`)));
    for (const name of ['bin', 'home', 'work']) fs.mkdirSync(path.join(this.root, name));
    const programs = { [agent.name]: path.join(AGENT_MODULES, agent.program), berm: BERM, node: process.execPath };
    for (const [name, file] of Object.entries(programs)) fs.symlinkSync(file, path.join(this.root, 'bin', name));
  }

  // An agent whose terminal has just closed may still be saving its state.
  async close() {
    this.model.close();
    if (BERM_TEST_KEEP) console.log(`kept ${this.root}`);
    else await fs.promises.rm(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  // A key and a certificate for localhost, which the user then trusts.
  certify() {
    const [key, cert] = ['model.key', 'model.pem'].map((name) => path.join(this.root, name));
    const words = 'req -x509 -newkey rsa:2048 -nodes -subj /O=test -addext subjectAltName=DNS:localhost'.split(' ');
    execFileSync('openssl', [...words, '-keyout', key, '-out', cert], { stdio: 'ignore' });
    this.trust = { SSL_CERT_FILE: cert };
    return { key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
  }

  // Another server on loopback, outside any run.
  async server(test) {
    const server = new ScriptedModel();
    await server.listen();
    test.after(() => server.close());
    return server;
  }

  // A name starts at the workspace, unless it begins "~/".
  path(name) {
    return name.startsWith('~/') ? path.join(this.root, 'home', name.slice(2)) : path.join(this.root, 'work', name);
  }

  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
  }

  read(name) {
    return this.exists(name) ? fs.readFileSync(this.path(name), 'utf8') : null;
  }

  exists(name) {
    return fs.existsSync(this.path(name));
  }

  list(name) {
    return fs.readdirSync(this.path(name));
  }

  get spawnOptions() {
    const variables = {
      HOME: path.join(this.root, 'home'),
      PATH: `${this.root}/bin:/usr/bin:/bin`,
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      ...this.trust,
      ...this.agent.variables(this.model.url),
    };
    return { cwd: this.path('.'), env: variables, stdio: ['ignore', 'pipe', 'pipe'], timeout: DEADLINE_MS };
  }

  // The standard output of a program that must succeed.
  output(program, ...words) {
    return execFileSync(program, words, { ...this.spawnOptions, encoding: 'utf8' });
  }

  // What `berm WORDS --json` prints, as a list.
  json(...words) {
    return this.output('berm', ...words, '--json').split('\n').filter(Boolean).map((line) => JSON.parse(line));
  }

  // Each distinct refusal of the last run, as "write ~/.bashrc".
  refusals() {
    const short = (name) => name.replace(this.path('~/'), '~').replace(`${this.path('.')}/`, '');
    const describe = (event) => `${event.action} ${short(event.path ?? event.target ?? event.argv?.join(' ') ?? '')}`;
    return [...new Set(this.json('log', '--denied').map(describe))].sort();
  }

  // Runs the agent under berm until the model has had all its `calls` made. Returns what was printed.
  async session(calls, { door = 'run', options = [], words = this.agent.arguments, cutShort = false } = {}) {
    this.model.script(calls);
    const child = spawn('berm', [door, ...options, '--', this.agent.name, ...words], this.spawnOptions);
    const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    const asExpected = cutShort ? code !== null && !this.model.finished : code === 0 && this.model.finished;
    assert.ok(asExpected, `the session ended ${cutShort ? 'late' : 'early'}, with ${code}:\n${out}\n${err}`);
    return out + err;
  }
}
