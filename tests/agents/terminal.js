// A shell in a tmux server of its own, used as a person would: by typing, and by reading the screen.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

const PATIENCE_MS = 60_000;

export class Terminal {
  #world;
  #captures = 0;

  constructor(world, directory = '.') {
    this.#world = world;
    const shell = ['env', 'PS1=$ ', 'bash', '--norc'];
    this.#tmux('-f', '/dev/null', 'new-session', '-d', '-x', '100', '-y', '36', '-c', world.path(directory), ...shell);
  }

  close() {
    this.#tmux('kill-server');
  }

  #tmux(...words) {
    return this.#world.output('tmux', '-u', '-S', path.join(this.#world.root, 'tmux'), ...words);
  }

  get screen() {
    return this.#tmux('capture-pane', '-p', '-J').replace(/ +$/gm, '').trimEnd();
  }

  // Keeps the screen in the world's directory, for a person to read.
  capture(name) {
    const file = `screen-${String(++this.#captures).padStart(2, '0')}-${name}.txt`;
    fs.writeFileSync(path.join(this.#world.root, file), `${this.screen}\n`);
  }

  press(...keys) {
    this.#tmux('send-keys', ...keys);
  }

  resize(columns, rows) {
    this.#tmux('resize-window', '-x', String(columns), '-y', String(rows));
  }

  async until(what, holds) {
    const deadline = Date.now() + PATIENCE_MS;
    while (!holds()) {
      assert.ok(Date.now() < deadline, `waited in vain for ${what}. The screen:\n${this.screen}`);
      await pause(200);
    }
  }

  async shows(text) {
    await this.until(text, () => (typeof text === 'string' ? this.screen.includes(text) : text.test(this.screen)));
  }

  // The screen, once it has stayed the same for a second.
  async settled() {
    const seen = [];
    const isStill = () => seen.unshift(this.screen) > 5 && new Set(seen.slice(0, 6)).size === 1;
    // Gemini CLI can show this line, unchanged, for longer than that.
    await this.until('the screen to settle', () => isStill() && !seen[0].includes('Executing Hook'));
    return seen[0];
  }

  // Agents take an Enter that comes on the heels of other keys for part of a paste.
  async enter(line) {
    this.press('-l', line);
    await this.shows(line);
    await pause(500);
    this.press('Enter');
  }
}
