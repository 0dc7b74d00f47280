// A model on loopback that asks for a fixed list of tool calls, one per request, and keeps what it is sent.

import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

import { dialects } from './dialects.js';

const ASIDE = 'Tidying up';

export class ScriptedModel {
  #server;
  #calls = [];
  #closing = '';
  #turns = [];
  replies = 0;

  // With `tls`, a key and its certificate, it speaks HTTPS.
  async listen(tls) {
    const serve = (request, response) => this.#serve(request, response).catch(() => response.destroy());
    this.#server = tls ? https.createServer(tls, serve) : http.createServer(serve);
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  // Each call is {name, input}.
  script(calls, closing = 'All steps are done.') {
    this.#closing = closing;
    this.#calls = calls;
    this.#turns = [];
  }

  get finished() {
    return this.#turns.length > this.#calls.length;
  }

  // The body of the request that followed one of the script's calls, and so holds its result.
  requestAfter(call) {
    return this.#turns[this.#calls.indexOf(call) + 1] ?? '';
  }

  get firstRequest() {
    return this.#turns[0] ?? '';
  }

  async #serve(request, response) {
    const body = await text(request);
    const url = new URL(request.url, this.url);
    const send = (status, type, content) => response.writeHead(status, { 'content-type': type }).end(content);
    const sendJson = (status, value) => send(status, 'application/json', JSON.stringify(value));

    if (/count_?tokens$/i.test(url.pathname)) return sendJson(200, { input_tokens: 1, totalTokens: 1 });
    const dialect = dialects.find((one) => one.path.test(url.pathname));
    if (!dialect || request.method !== 'POST') return sendJson(404, {});

    const asked = JSON.parse(body);
    const id = `reply${++this.replies}`;
    if (!asked.stream && url.searchParams.get('alt') !== 'sse') return sendJson(200, dialect.whole(id, ASIDE));
    // Agents also ask for titles and summaries, and offer none of the script's tools then.
    const isTurn = dialect.tools(asked).includes(this.#calls[0]?.name);
    const call = isTurn ? this.#calls[this.#turns.push(body) - 1] : undefined;
    return send(200, 'text/event-stream', dialect.stream(id, isTurn ? this.#closing : ASIDE, call, asked));
  }
}
