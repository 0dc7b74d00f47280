import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { agents } from './agents.js';
import { USAGE } from './dialects.js';
import { World } from './world.js';

const PRICES = 'spend.prices={"**": {input: 100, cache_read: 10, output: 1000}}';
const TOKENS = USAGE.input + USAGE.cached + USAGE.output;
const MICRODOLLARS = 100 * USAGE.input + 10 * USAGE.cached + 1000 * USAGE.output;

for (const agent of agents) {
  describe(`${agent.name}'s spend`, () => {
    it("is metered over TLS, equals the model's own count, and stops at the ceiling", async (test) => {
      const world = await World.create(agent, { 'hello.txt': 'hello\n' }, { secure: true });
      test.after(() => world.close());
      const options = ['--max-cost', '0.5', '--set', PRICES];
      if (!agent.urlIsInEnvironment) options.push('--set', `spend.hosts=${new URL(world.model.url).host}`);
      const loop = Array.from({ length: 10 }, (_, step) => agent.shell(`touch step${step}`));
      const printed = await world.session(loop, { options, cutShort: true });

      const { replies } = world.model;
      const [{ spend }] = world.json('status');
      assert.deepEqual(spend, { tokens: replies * TOKENS, cost: (replies * MICRODOLLARS) / 1e6 }, printed);
      assert.equal(replies, Math.ceil(500_000 / MICRODOLLARS));
      assert.ok(world.exists('step0'), printed);
      const agentsOwn = printed.split('\n').filter((line) => !line.startsWith('berm: ')).join('\n');
      assert.match(agentsOwn, /spend\.max_cost \(\$0\.50\) is reached/);
      assert.equal(world.json('log', '--denied', '--action', 'model').length, 1, 'the agent tried again');
    });
  });
}
