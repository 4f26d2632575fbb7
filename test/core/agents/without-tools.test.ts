import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readAll } from 'node:stream/consumers';
import { core, FakeAgents } from './fakes';

const lines = (...events: object[]) => events.map((event) => `${JSON.stringify(event)}\n`).join('');
const DONE = { done: true, prompt_eval_count: 2048, eval_count: 5 };
const MODELS = [
  { name: 'cloud', remote_host: 'elsewhere' },
  { name: 'embedder', capabilities: ['embedding'] },
  { name: 'local', capabilities: ['completion'] },
];

describe('Ollama', () => {
  let chat: (response) => void;
  let sent: object | undefined;
  let project: FakeAgents;
  let shown: object;
  /** The server's own setting, which it shows once the model is loaded. */
  let context: number | undefined;
  let isLoaded: boolean;
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await readAll(request)) || '{}');
    if (request.url === '/api/tags') response.end(lines({ models: MODELS }));
    else if (request.url === '/api/ps' && context)
      response.end(lines({ models: isLoaded ? [{ name: 'local:latest', context_length: context }] : [] }));
    else if (body.model !== 'local') response.writeHead(404).end(lines({ error: `model '${body.model}' not found` }));
    else if (request.url === '/api/show')
      response.end(lines({ model_info: { 'llama.context_length': 32_768 }, ...shown }));
    else if (request.url === '/api/generate') {
      isLoaded = true;
      response.end(lines(DONE));
    } else {
      sent = body;
      chat(response);
    }
  });
  before(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  after(() => server.close().closeAllConnections());
  beforeEach(() => {
    const entry = { cli_cmd: ['ollama-agent'], provider_kind: 'ollama', invocation_idle_timeout_seconds: 0.3 };
    project = new FakeAgents({ impatient: entry });
    project.env.OLLAMA_HOST = `127.0.0.1:${server.address().port}`;
    [sent, shown, context, isLoaded] = [undefined, {}, undefined, false];
    chat = (response) => response.end(lines({ message: { thinking: 'Hm' } }, { message: { content: 'Hi é' } }, DONE));
  });

  it('streams from the first local chat model, and forbids cutting the prompt', async () => {
    const { answer, events, usage, cost } = await project.call('ollama', { effort: 'max' });
    assert.deepEqual([answer, events.map(({ type }) => type)], ['Hi é', ['reasoning', 'text']]);
    assert.deepEqual([usage, cost.usd], [{ input: 2048, output: 5 }, undefined]);
    assert.deepEqual([sent.model, sent.think, sent.truncate, sent.shift], ['local', 'high', false, false]);
  });

  it('makes room for a large prompt, and warns where far less was read', async () => {
    const { events } = await project.call('ollama', { prompt: 'x'.repeat(100_000) });
    assert.equal(sent.options.num_ctx, 32_768);
    assert.match(events.at(-1).text, /read only 2048 tokens/);
  });

  it("keeps the user's context where the prompt fits it, and leaves room to think where it does not", async () => {
    const asked = async () => (await project.call('ollama')) && sent.options.num_ctx;
    shown = { capabilities: ['completion', 'thinking'] };
    assert.equal(await asked(), undefined);
    context = 32_768;
    assert.equal(await asked(), undefined);
    [context, isLoaded] = [4096, false];
    assert.equal(await asked(), 16_384);
    shown = { parameters: 'stop "x"\nnum_ctx    20000' };
    assert.equal(await asked(), undefined);
  });

  it('fails where the prompt filled the context', async () => {
    chat = (response) => response.end(lines({ message: { content: 'Hi' }, ...DONE, prompt_eval_count: 32_768 }));
    assert.equal(
      (await project.call('ollama', { prompt: 'x'.repeat(100_000) })).failure.code,
      'initial_request_too_large',
    );
  });

  it('asks of a model only what it can do', async () => {
    project.write({ 'a.png': Buffer.from([0xff, 0]), 'notes.txt': 'THE-NOTES' });
    const attachments = [project.path('a.png'), project.path('notes.txt')];
    shown = { capabilities: ['completion', 'vision'] };
    await project.call('ollama', { effort: 'high', attachments });
    assert.deepEqual([sent.think, sent.messages[0].images], [undefined, ['/wA=']]);
    assert.match(sent.messages[0].content, /THE-NOTES/);
    shown = { capabilities: ['completion'] };
    assert.match((await project.call('ollama', { attachments })).failure.message, /cannot see images/);
  });

  it('refuses a prompt that cannot fit, without sending it', async () => {
    const { failure } = await project.call('ollama', { prompt: 'x'.repeat(200_000) });
    assert.deepEqual([failure.code, sent], ['initial_request_too_large', undefined]);
  });

  const half = lines({ message: { content: 'Half' } });
  for (const [title, reply, message] of [
    ['an error in mid-stream', (response) => response.end(half + lines({ error: 'out of memory' })), /out of memory/],
    ['a cut-off answer', (response) => response.end(half + lines({ ...DONE, done_reason: 'length' })), /output limit/],
    ['a stream that just ends', (response) => response.end(half), /without finishing/],
    ['a dropped connection', (response) => response.write(half, () => response.destroy()), /disconnected/],
  ]) {
    it(`fails on ${title}`, async () => {
      chat = reply;
      assert.match((await project.call('ollama')).failure.message, message);
    });
  }

  it("times out under a config entry's limit, and can be cancelled", async () => {
    chat = (response) => response.write(half);
    assert.match((await project.call('impatient')).failure.message, /without output/);
    const cancel = new AbortController();
    const { failure } = await project.call('ollama', { signal: cancel.signal, onEvent: () => cancel.abort() });
    assert.equal(failure.code, 'cancelled');
  });

  it('says what to do about an unknown model, a server that hangs up, or a bad address', async () => {
    assert.match((await project.call('ollama', { model: 'other' })).failure.message, /not found.*ollama pull/);
    chat = (response) => response.destroy();
    assert.match((await project.call('ollama')).failure.message, /ollama serve/);
    project.env.OLLAMA_HOST = 'not an address';
    assert.match((await project.call('ollama')).failure.message, /OLLAMA_HOST is not an address/);
  });
});

describe('Crewship', () => {
  it('is asked through its binary, with the model as the agent', async () => {
    const project = new FakeAgents().install('crewship', 'echo answer');
    assert.equal((await project.call('crewship', { model: 'ada' })).answer, 'answer\n');
    assert.equal(project.started.args.join(' '), 'ask --agent ada --quiet --no-markdown --format json --prompt @-');
    assert.equal(project.started.stdin, 'Hello');
  });

  it('is never sent a prompt that it would cut', async () => {
    const project = new FakeAgents().install('crewship', 'echo answer');
    const { failure } = await project.call('crewship', { prompt: '"'.repeat(40_000) });
    assert.deepEqual([failure.code, project.has('../starts')], ['initial_request_too_large', false]);
  });

  it('fails with the message of its closing JSON', async () => {
    const error = JSON.stringify({ error: { message: 'session expired', exit_code: 4 } }, null, 2);
    const project = new FakeAgents().install('crewship', `echo '[error] x\n${error}' >&2; exit 4`);
    const { message, remedy } = (await project.call('crewship')).failure;
    assert.deepEqual([message, /crewship login/.test(remedy)], ['session expired', true]);
  });

  it('is cancelled by SIGINT, which is no success although it exits with 0', async () => {
    const script = `trap 'touch ../interrupted; exit 0' INT; echo half; while :; do sleep 0.05; done`;
    const project = new FakeAgents().install('crewship', script);
    const cancel = new AbortController();
    const { failure } = await project.call('crewship', { signal: cancel.signal, onEvent: () => cancel.abort() });
    assert.deepEqual([failure.code, project.has('../interrupted')], ['cancelled', true]);
  });
});

describe("the editor's language model", () => {
  afterEach(() => core.connectEditorModel(undefined));

  it('answers once connected, and its errors are failures', async () => {
    const project = new FakeAgents();
    assert.match((await project.call('vscode')).failure.message, /only inside the editor/);
    core.connectEditorModel(async ({ prompt }, onText) => onText(`Re: ${prompt}`));
    assert.equal((await project.call('vscode')).answer, 'Re: Hello');
    core.connectEditorModel(() => Promise.reject(new Error('No consent')));
    assert.equal((await project.call('vscode')).failure.message, 'No consent');
  });
});
