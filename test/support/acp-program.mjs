// A scripted Agent Client Protocol program. It obeys each line of the prompt that starts with a word of ORDERS,
// and notes all that it is sent in ../acp.log beside the home folder. Its arguments change what it offers.
import { execSync, spawn } from 'node:child_process';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { createInterface } from 'node:readline';

const outside = (name) => path.join(process.env.HOME, '..', name);
const has = (flag) => process.argv.includes(flag);
const sessionId = 'session-1';
const waiting = new Map();
let count = 0;

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const update = (sessionUpdate, more) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...more } } });
const say = (text, kind = 'agent_message_chunk') => update(kind, { content: { type: 'text', text } });
const forever = () => new Promise(() => setInterval(() => {}, 1000));

/** Asks, and then acts and says how it went. */
async function withPermission(tool, act) {
  const toolCall = { toolCallId: `tool-${++count}`, status: 'pending', ...tool };
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
  update('tool_call', toolCall);
  send({ id: count, method: 'session/request_permission', params: { sessionId, toolCall, options } });
  const { outcome } = await new Promise((resolve) => waiting.set(count, resolve));
  const allowed = outcome.optionId === 'allow_once';
  if (allowed) act();
  update('tool_call_update', { toolCallId: toolCall.toolCallId, status: allowed ? 'completed' : 'failed' });
  say(allowed ? 'It was allowed.' : 'It was denied.');
}

const run = (command) =>
  withPermission({ kind: 'execute', title: command, rawInput: { command } }, () => execSync(command));

const ORDERS = {
  RUN: run,
  TOGETHER: (commands) => Promise.all(commands.split(', ').map(run)),
  EDIT: (file) =>
    withPermission({ kind: 'edit', title: `Write ${file}`, locations: [{ path: path.resolve(file) }] }, () =>
      writeFileSync(file, 'new\n'),
    ),
  /** Asks, and goes on with the next order. */
  ASK: (command) => void run(command),
  WITHDRAW: () => send({ method: '$/cancel_request', params: { requestId: count } }),
  AWAIT: async (name) => {
    while (!existsSync(outside(name))) await new Promise((resolve) => setTimeout(resolve, 20));
  },
  WRITE: (file) => writeFileSync(file, 'unasked\n'),
  SAY: (text) => say(text.replaceAll('\\n', '\n')),
  THINK: (text) => say(text, 'agent_thought_chunk'),
  COST: (amount) => update('usage_update', { used: 1, size: 2, cost: { amount: Number(amount), currency: 'USD' } }),
  PRINT: (text) => console.log(text),
  BABBLE: () => console.log('blah\n'.repeat(1000)),
  CHILD: () =>
    writeFileSync(outside('child'), String(spawn('sleep', ['600'], { stdio: 'ignore', detached: true }).pid)),
  HANG: forever,
  DIE: (text) => {
    console.error(text);
    process.exit(3);
  },
};

const models = ['small', 'large'].map((value) => ({ value, name: value }));
const configOptions = [
  { id: 'm', name: 'Model', category: 'model', type: 'select', currentValue: 'small', options: models },
];

const METHODS = {
  initialize: () => ({
    protocolVersion: has('--future') ? 99 : 1,
    agentCapabilities: has('--basic') ? {} : { loadSession: true, promptCapabilities: { image: true } },
    authMethods: [{ id: 'login', name: 'Log in', description: 'Run scripted login' }],
  }),
  'session/new': () => {
    if (has('--logged-out')) throw { code: -32000, message: 'Authentication required' };
    return { sessionId, configOptions };
  },
  'session/load': () => {
    if (existsSync(outside('forgot'))) throw { code: -32002, message: 'Not found' };
    say('An earlier answer.');
    return { configOptions };
  },
  'session/set_config_option': () => ({ configOptions }),
  'session/prompt': async ({ prompt }) => {
    const orders = [...prompt[0].text.matchAll(/^([A-Z]+)(?: (.*))?$/gm)].filter(([, word]) => word in ORDERS);
    for (const [, word, rest] of orders) await ORDERS[word](rest);
    if (!orders.length) say('The agent answers.');
    const stopReason = /^STOP (.*)/m.exec(prompt[0].text)?.[1] ?? 'end_turn';
    return { stopReason, usage: { inputTokens: 100, outputTokens: 10, totalTokens: 110 } };
  },
};

writeFileSync(outside('acp.pid'), String(process.pid));
for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(outside('acp.log'), `${line}\n`);
  const { id, method, params, result } = JSON.parse(line);
  if (!method) waiting.get(id)?.(result);
  else if (id !== undefined)
    (async () => METHODS[method](params))().then(
      (result) => send({ id, result }),
      (error) => send({ id, error }),
    );
}
