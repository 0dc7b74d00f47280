// The four model APIs, as far as an agent needs them to be told "call this tool" or "you are done".
//
// `tools(request)` names the tools on offer. `stream(id, text, call)` is the reply as server-sent events, where `call`
// is {name, input}, or undefined for the closing `text`. `whole(id, text)` answers a request that does not stream.

// What every reply reports, as each API spells it. The output includes the reasoning.
export const USAGE = { input: 1000, cached: 200, output: 30, reasoning: 10 };
const PROMPT = USAGE.input + USAGE.cached;
const TOTAL = PROMPT + USAGE.output;

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const namedEvents = (events) => events.map((data) => `event: ${data.type}\n${event(data)}`).join('');

const responses = {
  path: /\/responses$/,
  tools: (request) => (request.tools ?? []).map((tool) => tool.name),
  stream(id, text, call) {
    let item = { type: 'message', role: 'assistant', id, content: [{ type: 'output_text', text }] };
    if (typeof call?.input === 'string') {
      item = { type: 'custom_tool_call', call_id: id, name: call.name, input: call.input };
    } else if (call) {
      item = { type: 'function_call', call_id: id, name: call.name, arguments: JSON.stringify(call.input) };
    }
    const usage = {
      input_tokens: PROMPT,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
      output_tokens_details: { reasoning_tokens: USAGE.reasoning },
      total_tokens: TOTAL,
    };
    return namedEvents([
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ]);
  },
};

const emptyMessage = (id) => ({
  id: `msg_${id}`,
  type: 'message',
  role: 'assistant',
  model: 'scripted',
  content: [],
  usage: { input_tokens: USAGE.input, cache_read_input_tokens: USAGE.cached, output_tokens: USAGE.output },
});

const messages = {
  path: /\/messages$/,
  tools: (request) => (request.tools ?? []).map((tool) => tool.name),
  whole: (id, text) => ({ ...emptyMessage(id), content: [{ type: 'text', text }], stop_reason: 'end_turn' }),
  stream(id, text, call) {
    const start = emptyMessage(id);
    const usage = { output_tokens: USAGE.output };
    const block = call
      ? { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} }
      : { type: 'text', text: '' };
    const delta = call
      ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
      : { type: 'text_delta', text };
    return namedEvents([
      { type: 'message_start', message: { ...start, usage: { ...start.usage, output_tokens: 1 } } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ]);
  },
};

const generateContent = {
  path: /:(streamG|g)enerateContent$/,
  tools: (request) => (request.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((one) => one.name),
  whole(_id, text, call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text };
    return {
      candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
      usageMetadata: {
        promptTokenCount: PROMPT,
        cachedContentTokenCount: USAGE.cached,
        candidatesTokenCount: USAGE.output - USAGE.reasoning,
        thoughtsTokenCount: USAGE.reasoning,
        totalTokenCount: TOTAL,
      },
    };
  },
  stream: (id, text, call) => event(generateContent.whole(id, text, call)),
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  tools: (request) => (request.tools ?? []).map((tool) => tool.function.name),
  stream(id, text, call, request) {
    const chunk = (delta, finish) =>
      event({ id, object: 'chat.completion.chunk', created: 1, choices: [{ index: 0, delta, finish_reason: finish }] });
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const content = call ? { tool_calls: [{ index: 0, id, type: 'function', function: invocation }] } : { content: text };
    const details = { cached_tokens: USAGE.cached };
    const usage = { prompt_tokens: PROMPT, prompt_tokens_details: details, completion_tokens: USAGE.output };
    const report = request.stream_options?.include_usage ? event({ id, choices: [], usage }) : '';
    const chunks = chunk({ role: 'assistant', ...content }, null) + chunk({}, call ? 'tool_calls' : 'stop');
    return `${chunks}${report}data: [DONE]\n\n`;
  },
};

export const dialects = [responses, messages, generateContent, chatCompletions];
