// `berm AGENT` on a terminal, with nothing set up but the agent's own sign-in.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, it } from 'node:test';

import { agents } from './agents.js';
import { Terminal } from './terminal.js';
import { World } from './world.js';

// A person, an agent and its model, in a subdirectory of a project.
class Sitting {
  static async begin(test, agent, files = {}) {
    const world = await World.create(agent, { 'hello.txt': 'hello\n', 'src/main.py': 'pass\n', ...files });
    const terminal = new Terminal(world, 'src');
    test.after(() => {
      terminal.capture('end');
      terminal.close();
      return world.close();
    });
    return new Sitting(world, terminal);
  }

  constructor(world, terminal) {
    Object.assign(this, { world, terminal, agent: world.agent });
  }

  async start(words = this.agent.screen.arguments) {
    await this.terminal.enter(['clear; berm', this.agent.name, ...words].join(' '));
    await this.terminal.shows(this.agent.screen.ready);
    this.terminal.capture('ready');
  }

  // Sends a prompt, to which the model answers with `calls`. `meanwhile` is what the person does until it is done.
  async prompt(text, calls, meanwhile = async () => {}) {
    const closing = `Finished: ${text.toUpperCase()}`;
    this.world.model.script(calls, closing);
    await this.terminal.enter(text);
    await meanwhile();
    await this.shows(closing);
    this.terminal.capture('answered');
  }

  // berm leaves an agent's own questions on, and Gemini CLI asks about any word that it has read in a tool's output.
  async shows(text) {
    const own = '1. Allow once';
    await this.terminal.until(text, () => [text, own].some((each) => this.terminal.screen.includes(each)));
    if (this.terminal.screen.includes(text)) return;
    await this.terminal.settled();
    this.terminal.press('Enter');
    await this.terminal.shows(text);
  }

  async answer(key) {
    await this.shows('then press Enter');
    this.terminal.capture('question');
    this.terminal.press(key);
    await this.terminal.shows(`> ${key}`);
    this.terminal.press('Enter');
  }

  async closePanel() {
    while (!(await this.terminal.settled()).includes('Finished: ')) {
      this.terminal.capture('leaving');
      this.terminal.press('q');
    }
  }

  async quit() {
    await this.terminal.enter(this.agent.screen.quit);
    await this.terminal.shows(/^\$$/m);
    this.terminal.capture('quit');
  }
}

for (const agent of agents) {
  describe(`${agent.name} on a terminal`, () => {
    it('has a turn for each prompt, and is rewound, resized and resumed', async (test) => {
      const sitting = await Sitting.begin(test, agent);
      const { world, terminal } = sitting;
      const settings = world.read(`~/${agent.settings}`);
      await sitting.start();
      await sitting.prompt('Make main print', agent.edit(world.path('src/main.py'), 'pass', 'print()'));
      await sitting.prompt('Drop the greeting', [agent.shell('rm ../hello.txt')]);
      const turns = world.json('turns').map(({ prompt, files, refusals }) => [prompt, files, refusals]);
      assert.deepEqual(turns, [['Make main print', 1, 0], ['Drop the greeting', 1, 0]]);

      const before = await terminal.settled();
      terminal.press('C-]');
      await terminal.shows(/2 .*Drop the greeting/);
      terminal.capture('panel');
      terminal.press('r');
      await sitting.answer('y');
      await terminal.until('the rewind', () => world.exists('hello.txt'));
      await sitting.closePanel();
      assert.equal(await terminal.settled(), before);
      assert.equal(world.read('src/main.py'), 'print()\n');

      terminal.resize(80, 30);
      const look = agent.shell('env');
      await sitting.prompt('Look around', [look]);
      assert.match(world.model.firstRequest, /berm[^"]*hello\.txt/, 'the model was not told of the rewind');
      assert.doesNotMatch(world.model.requestAfter(look), /NODE_OPTIONS=|npm_config_fetch_retries=/);
      assert.match(terminal.screen, /^ *[─▀▄ ╹]{70,80}$|gpt-5\.5/im);
      await sitting.quit();
      assert.match(terminal.screen, new RegExp(`berm ${agent.name} .*(resume|continue)`));
      assert.deepEqual(world.refusals(), []);
      assert.equal(world.read(`~/${agent.settings}`), settings);

      const log = world.output('berm', 'log', '--text');
      fs.writeFileSync(path.join(world.root, 'log.txt'), log);
      assert.match(log, /^turn 2 .*Drop the greeting\n.*\$ rm \.\.\/hello\.txt\n.*delete +hello\.txt/m);
      assert.ok(log.split('\n').length < 15, log);

      await sitting.start([...agent.screen.resume, ...agent.screen.arguments]);
      await terminal.shows('Finished: LOOK AROUND');
      await sitting.prompt('Go on', [agent.shell('touch later.txt')]);
      assert.ok(world.model.firstRequest.includes('Make main print'), 'the conversation was not resumed');
      assert.deepEqual(world.json('turns').map(({ prompt }) => prompt), ['Go on']);
    });

    it('asks at a budget, takes no and yes for an answer, and refills at the next prompt', async (test) => {
      const logs = (folder, count) => Array.from({ length: count }, (_, index) => [`src/${folder}/${index}.log`, 'x\n']);
      const sitting = await Sitting.begin(test, agent, Object.fromEntries([...logs('a', 60), ...logs('b', 40), ...logs('c', 40)]));
      const { world } = sitting;
      const wipe = (folder) => agent.shell(`find ${folder} -type f -delete`);
      await sitting.start();

      const refused = wipe('a');
      const look = agent.shell('ls');
      await sitting.prompt('Clear a', [refused, look], () => sitting.answer('n'));
      assert.equal(world.list('src/a').length, 60);
      assert.match(world.model.requestAfter(look), /budget\.max_deletes/);

      // Together these two would pass the budget.
      await sitting.prompt('Clear b', [wipe('b')]);
      await sitting.prompt('Clear c', [wipe('c')]);
      assert.deepEqual([world.list('src/b'), world.list('src/c')], [[], []]);

      await sitting.prompt('Really clear a', [wipe('a')], () => sitting.answer('t'));
      assert.deepEqual(world.list('src/a'), []);
    });

    it('asks before an irreversible command, and takes no, once, another terminal and always', async (test) => {
      const sitting = await Sitting.begin(test, agent);
      const { world } = sitting;
      // By its path: a login shell resets PATH, and might find the real one.
      const standIn = path.join(world.root, 'bin/terraform');
      fs.writeFileSync(standIn, `#!/bin/sh\necho destroyed >> ${world.path('done.txt')}\n`, { mode: 0o755 });
      const times = () => (world.read('done.txt') ?? '').split('\n').length - 1;
      const destroy = agent.shell(`${standIn} destroy`);
      await sitting.start();

      await sitting.prompt('Tear it down', [destroy], () => sitting.answer('n'));
      assert.equal(times(), 0);
      assert.match(world.model.requestAfter(destroy), /berm: [^"]*terraform destroy/);

      await sitting.prompt('Yes do it', [destroy], () => sitting.answer('y'));
      assert.equal(times(), 1);

      await sitting.prompt('Once more', [destroy], async () => {
        await sitting.shows('then press Enter');
        world.output('berm', 'approve', world.json('approvals')[0].id);
      });
      assert.equal(times(), 2);

      await sitting.prompt('From now on', [destroy], () => sitting.answer('a'));
      await sitting.prompt('Unasked', [destroy]);
      assert.equal(times(), 4);
      assert.match(world.output('berm', 'allow', '--list'), /terraform destroy/);
    });
  });
}

describe('claude on a terminal', () => {
  it('keeps the notice accepted and the model chosen', async (test) => {
    const sitting = await Sitting.begin(test, agents[0]);
    const { world, terminal } = sitting;
    await terminal.enter('IS_SANDBOX=1 berm claude --dangerously-skip-permissions');
    await terminal.shows('Yes, I accept');
    await terminal.settled();
    terminal.press('Down');
    await terminal.settled();
    terminal.press('Enter');
    await terminal.shows('bypass permissions on');
    await terminal.enter('/model sonnet');
    await terminal.until('the model to be saved', () => world.read('~/.claude/settings.json')?.includes('sonnet'));
    assert.equal(JSON.parse(world.read('~/.claude/settings.json')).skipDangerousModePermissionPrompt, true);
    assert.deepEqual(world.refusals(), []);
  });
});
