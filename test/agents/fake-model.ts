import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readAll } from 'node:stream/consumers';

/** A tool call. A string `input` is for a free-form tool. */
export type ToolCall = [name: string, input: object | string, namespace?: string];

/** One reply of the model. `cut` ends it at the output limit, and `dropped` before its closing event. */
export interface Turn {
  text?: string;
  call?: ToolCall;
  cut?: boolean;
  dropped?: boolean;
}

const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
const unnamed = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

/** Each gives the body of one streamed reply, which bills 1000 tokens in and 50 out. */
const PROTOCOLS: [RegExp, (reply: Turn & { id: string }, model: string) => string][] = [
  [
    /\/messages(\?|$)/,
    ({ id, text, call, cut }, model) =>
      named([
        {
          type: 'message_start',
          message: {
            id: `msg_${randomUUID()}`,
            type: 'message',
            role: 'assistant',
            model,
            content: [],
            usage: { input_tokens: 1000, output_tokens: 0 },
          },
        },
        {
          type: 'content_block_start',
          index: 0,
          content_block: call ? { type: 'tool_use', id, name: call[0], input: {} } : { type: 'text', text: '' },
        },
        {
          type: 'content_block_delta',
          index: 0,
          delta: call
            ? { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) }
            : { type: 'text_delta', text },
        },
        { type: 'content_block_stop', index: 0 },
        {
          type: 'message_delta',
          delta: { stop_reason: cut ? 'max_tokens' : call ? 'tool_use' : 'end_turn' },
          usage: { output_tokens: 50 },
        },
        { type: 'message_stop' },
      ]),
  ],
  [
    /\/responses$/,
    ({ id, text, call, cut }) => {
      const item = !call
        ? { type: 'message', role: 'assistant', id: 'msg', content: [{ type: 'output_text', text }] }
        : typeof call[1] === 'string'
          ? { type: 'custom_tool_call', call_id: id, name: call[0], input: call[1] }
          : {
              type: 'function_call',
              call_id: id,
              name: call[0],
              namespace: call[2],
              arguments: JSON.stringify(call[1]),
            };
      const usage = { input_tokens: 1000, output_tokens: 50, total_tokens: 1050 };
      return named([
        { type: 'response.created', response: { id: 'response' } },
        { type: 'response.output_item.done', item },
        cut
          ? {
              type: 'response.incomplete',
              response: { id: 'response', usage, incomplete_details: { reason: 'max_output_tokens' } },
            }
          : { type: 'response.completed', response: { id: 'response', usage } },
      ]);
    },
  ],
  [
    /\/chat\/completions$/,
    ({ id, text, call, cut }, model) => {
      const chunk = { id: 'chat', object: 'chat.completion.chunk', created: 1, model };
      const tool = call && { name: call[0], arguments: JSON.stringify(call[1]) };
      const delta = tool ? { tool_calls: [{ index: 0, id, type: 'function', function: tool }] } : { content: text };
      return `${unnamed([
        { ...chunk, choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] },
        {
          ...chunk,
          choices: [{ index: 0, delta: {}, finish_reason: cut ? 'length' : call ? 'tool_calls' : 'stop' }],
          usage: { prompt_tokens: 1000, completion_tokens: 50, total_tokens: 1050 },
        },
      ])}data: [DONE]\n\n`;
    },
  ],
  [
    /:streamGenerateContent/,
    ({ id, text, call, cut, dropped }) => {
      const part = call ? { functionCall: { id, name: call[0], args: call[1] } } : { text };
      return unnamed([
        {
          candidates: [
            {
              content: { role: 'model', parts: [part] },
              finishReason: dropped ? undefined : cut ? 'MAX_TOKENS' : 'STOP',
            },
          ],
          usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 50, totalTokenCount: 1050 },
        },
      ]);
    },
  ],
];

/** A scripted model on loopback that speaks the Anthropic, OpenAI and Gemini protocols. */
export class FakeModel {
  url = '';
  /** The path and body of each model call since the script was last set. */
  requests: string[] = [];
  private script: { calls: ToolCall[]; answer: string; status?: number; prefix: string; cue: string };
  private decide?: (body: string) => Turn;
  private readonly server = createServer(async (request, response) => {
    const body = await readAll(request);
    const protocol = PROTOCOLS.find(([route]) => request.method === 'POST' && route.test(request.url));
    if (!protocol) return void response.writeHead(request.headers.upgrade ? 426 : 404).end('{}');
    this.requests.push(`${request.url} ${JSON.stringify(request.headers)}\n${body}`);
    const { calls, answer, status, prefix, cue } = this.script;
    if (status) return this.refuse(response, status);
    // CLIs make side requests, so the step is told by the calls that the conversation already holds.
    const step = calls.findIndex((_, index) => body.includes(cue) && !body.includes(`${prefix}${index}`));
    const reply = this.decide
      ? { id: `${prefix}${this.requests.length}`, ...this.decide(body) }
      : { id: `${prefix}${step}`, call: calls[step], text: answer };
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(protocol[1](reply, JSON.parse(body).model));
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  /** Makes these tool calls one by one, whatever comes of them, and then answers. They wait for `cue` to be said. */
  will(calls: ToolCall[], answer: string, cue = '') {
    this.requests = [];
    this.decide = undefined;
    this.script = { calls, answer, cue, prefix: `call_${randomUUID().slice(0, 8)}_` };
  }

  /** Replies as `decide` says, given each request's body. */
  willDecide(decide: (body: string) => Turn) {
    this.will([], '');
    this.decide = decide;
  }

  willRefuse(status: number) {
    this.will([], '');
    this.script.status = status;
  }

  private refuse(response, code: number) {
    const error =
      code === 401
        ? { code, type: 'authentication_error', status: 'UNAUTHENTICATED', message: 'Invalid API key' }
        : { code, type: 'rate_limit_error', status: 'RESOURCE_EXHAUSTED', message: 'Rate limit exceeded' };
    // The CLIs back off for minutes unless told that they need not.
    const headers = {
      'content-type': 'application/json',
      ...(code === 429 && { 'retry-after-ms': '1', 'retry-after': '0' }),
    };
    response.writeHead(code, headers).end(JSON.stringify({ type: 'error', error }));
  }
}
