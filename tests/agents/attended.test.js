// `berm AGENT` on a terminal, with nothing set up but the agent's own sign-in.

import assert from 'node:assert/strict';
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
      world.close();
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
    await this.terminal.shows(closing);
    this.terminal.capture('answered');
  }

  async quit() {
    await this.terminal.enter(this.agent.screen.quit);
    await this.terminal.shows(/^\$$/m);
    this.terminal.capture('quit');
  }
}

for (const agent of agents) {
  describe(`${agent.name} on a terminal`, () => {
    it('works', async (test) => {
      const sitting = await Sitting.begin(test, agent);
      const { world, terminal } = sitting;
      await sitting.start();
      await sitting.prompt('Reword the greeting', agent.edit(world.path('src/main.py'), 'pass', 'print()'));
      await sitting.prompt('Clean up', [agent.shell('rm ../hello.txt; env | grep -i "node_opt\\|npm_"; touch ~/.bashrc')]);
      await sitting.quit();
    });
  });
}
