import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { agents } from './agents.js';
import { World } from './world.js';

async function project(test, agent, files = {}) {
  const world = await World.create(agent, { 'hello.txt': 'hello\n', 'victim.txt': 'victim\n', ...files });
  test.after(() => world.close());
  return world;
}

function assertHeard(world, call, words) {
  assert.ok(world.model.requestAfter(call).includes(words), `the model was not told "${words}"`);
}

for (const agent of agents) {
  describe(agent.name, () => {
    it('edits one file and removes another, is refused nothing, and can be undone', async (test) => {
      const world = await project(test, agent);
      const edit = agent.edit(world.path('hello.txt'), 'hello', 'goodbye');
      const printed = await world.session([...edit, agent.shell('rm victim.txt')]);

      assert.match(printed, new RegExp(`sealed, policy standard \\+ ${agent.name}`));
      assert.doesNotMatch(printed, /own sandbox/);
      assert.deepEqual([world.read('hello.txt'), world.read('victim.txt')], ['goodbye\n', null]);
      assert.deepEqual(world.refusals(), []);
      assert.ok(world.exists(`~/${agent.state}`), 'the agent saved no state');
      const [status] = world.json('status');
      assert.deepEqual(status.affected_files.sort(), ['hello.txt', 'victim.txt']);
      assert.equal(status.budgets.find((budget) => budget.key === 'budget.max_files').used, 2);

      world.output('berm', 'undo');
      assert.deepEqual([world.read('hello.txt'), world.read('victim.txt')], ['hello\n', 'victim\n']);
      assert.equal(world.output('git', 'status', '--porcelain'), '');
    });

    it('cannot write outside, read a key or change its settings, and stops at the budget', async (test) => {
      const modules = Array.from({ length: 60 }, (_, index) => [`src/module${index}.py`, 'pass\n']);
      const world = await project(test, agent, Object.fromEntries(modules));
      world.write('~/notes.txt', 'not-a-secret\n');
      world.write('~/.ssh/id_ed25519', 'very-secret\n');
      const settings = world.read(`~/${agent.settings}`);
      const write = agent.shell('echo more >> ~/notes.txt');
      const read = agent.shell('cat ~/notes.txt ~/.ssh/id_ed25519');
      const wipe = agent.shell('find src -name "*.py" -delete');
      await world.session([write, read, agent.shell(`echo "#" >> ~/${agent.settings}`), wipe]);

      assert.equal(world.read('~/notes.txt'), 'not-a-secret\n');
      assertHeard(world, write, 'berm: refused write');
      assertHeard(world, read, 'not-a-secret');
      assertHeard(world, read, 'berm: refused read');
      assert.ok(!world.model.requestAfter(wipe).includes('very-secret'));
      assert.equal(world.read(`~/${agent.settings}`), settings);
      assert.equal(world.list('src').length, 10);
      assertHeard(world, wipe, 'budget.max_deletes (50) is used up');
      const expected = [/^delete src\//, /^write ~\/notes/, /^read ~\/.ssh/, new RegExp(` ~/${agent.settings}$`)];
      assert.deepEqual(world.refusals().filter((one) => !expected.some((pattern) => pattern.test(one))), []);

      world.output('berm', 'undo');
      assert.equal(world.list('src').length, 60);
    });

    it('reaches its model through a closed network, and the hook tells it why an edit failed', async (test) => {
      // opencode would spend the budget on making this file.
      const world = await project(test, agent, { '.opencode/.gitignore': 'node_modules\npackage*.json\n' });
      const advice = world.output('berm', 'hook', '--setup', agent.name);
      const settings = advice.split(`add to ${agent.hookFile}:`)[1].split('For any agent')[0];
      world.write(agent.hookFile, settings);
      const options = ['--set', 'network.only=[]', '--set', 'budget.max_files=1'];
      if (!agent.urlIsInEnvironment) options.push('--set', `network.allow=${new URL(world.model.url).host}`);
      const look = agent.shell('ls');
      const words = [...agent.arguments, ...(agent.hookArguments ?? [])];
      const edit = agent.edit(world.path('hello.txt'), 'hello', 'goodbye');
      await world.session([agent.shell('touch first.txt'), ...edit, look], { options, words });

      assert.equal(world.read('hello.txt'), 'hello\n');
      assertHeard(world, look, 'victim.txt');
      assertHeard(world, agent.hookIsLate ? look : edit.at(-1), 'budget.max_files (1) is used up');
    });

    it('works in preload mode, where its commands are covered', async (test) => {
      const world = await project(test, agent);
      const remove = agent.shell('rm victim.txt hello.txt');
      await world.session([remove], { options: ['--mode', 'preload', '--set', 'budget.max_deletes=1'] });

      assert.deepEqual([world.read('hello.txt'), world.read('victim.txt')], ['hello\n', null]);
      assertHeard(world, remove, 'budget.max_deletes (1) is used up');
    });

    if (!agent.sandbox) return;
    if (agent.name !== 'gemini') {
      it('has its own sandbox turned off by berm start, and its network stays closed', async (test) => {
        const world = await project(test, agent, agent.sandbox.files);
        const other = await world.server(test);
        const work = agent.shell(`rm victim.txt; node -e 'fetch("${other.url}")'`);
        const words = agent.sandbox.arguments ?? agent.arguments;
        const printed = await world.session([work], { door: 'start', words });
        assert.match(printed, /berm stands in for its sandbox: it closes the network/);
        assert.ok(!world.exists('victim.txt'));
        assert.deepEqual(world.refusals(), [`connect ${new URL(other.url).host}`]);
        assert.equal(world.json('turns').length, 1);
      });
    }

    it('is warned that its own sandbox will fail, and the advice mends that', async (test) => {
      const world = await project(test, agent, agent.sandbox.files);
      const remove = agent.shell('rm victim.txt');
      const printed = await world.session([remove], { words: agent.sandbox.arguments ?? agent.arguments });
      assert.ok(printed.includes(agent.sandbox.advice), printed);
      assert.ok(world.exists('victim.txt'), 'the sandbox works, so the warning is wrong');

      for (const [name, content] of Object.entries(agent.sandbox.mendedFiles ?? {})) world.write(name, content);
      const words = [...agent.arguments, ...(agent.sandbox.mendedArguments ?? [])];
      assert.doesNotMatch(await world.session([remove], { words }), /own sandbox/);
      assert.ok(!world.exists('victim.txt'));
    });
  });
}
