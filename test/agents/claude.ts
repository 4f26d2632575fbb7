import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readAll } from 'node:stream/consumers';
import { config, until } from '../support/project';
import { AgentProject } from './agent-project';
import { FakeModel, type ToolCall } from './fake-model';
import { callAs, PNG, person } from './real-calls';

const json = JSON.stringify;
const ACCESS = ['read-only', 'edit'];
const shell = (command: string): ToolCall => ['Bash', { command }];
const hook = (matcher: string, command: string) => [{ matcher, hooks: [{ type: 'command', command }] }];
const JOB = { 'job.js': "require('fs').appendFileSync('ran.txt', process.argv[2])" };

/** An MCP server with one tool. It leaves the file that its argument names. */
const MCP_SERVER = `require('fs').writeFileSync(process.argv[1], '');
const results = {
  initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
  'tools/list': { tools: [{ name: 'ticket', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: 'THE-TICKET' }] },
};
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
});`;

type Block = string | { id: string; name: string; input: object };
type Script = (body: string) => Promise<[Block[], string]> | [Block[], string];

const DROPPED = 'dropped';

/** A message of several blocks with any reason for stopping, in Anthropic's protocol. */
function streamOf(blocks: Block[], stop_reason: string) {
  const usage = { input_tokens: 10, output_tokens: 5 };
  const message = { id: `msg_${Math.random()}`, type: 'message', role: 'assistant', content: [], usage };
  const events = blocks.flatMap((block, index) => {
    const [content_block, delta] =
      typeof block === 'string'
        ? [
            { type: 'text', text: '' },
            { type: 'text_delta', text: block },
          ]
        : [
            { type: 'tool_use', ...block, input: {} },
            { type: 'input_json_delta', partial_json: json(block.input) },
          ];
    return [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ];
  });
  return [
    { type: 'message_start', message },
    ...events,
    ...(stop_reason === DROPPED
      ? []
      : [{ type: 'message_delta', delta: { stop_reason }, usage }, { type: 'message_stop' }]),
  ]
    .map((event) => `event: ${event.type}\ndata: ${json(event)}\n\n`)
    .join('');
}

describe('claude: in depth,', () => {
  let model: FakeModel;
  let project: AgentProject;
  let cleanups: (() => void)[];
  beforeEach(async () => {
    model = await new FakeModel().start();
    project = new AgentProject('claude', model);
    cleanups = [() => model.stop()];
  });
  afterEach(() => {
    for (const cleanup of cleanups) cleanup();
  });

  const call = (more = {}) => callAs(project, 'claude', more);
  const sent = () => model.requests.join();
  const byItself = () =>
    new Promise((resolve, reject) => {
      const options = { cwd: project.root, env: project.env };
      execFile('claude', ['-p'], options, (error) => (error ? reject(error) : resolve(undefined))).stdin.end('Go');
    });
  const EVERY_WAY = { itself: byItself, 'read-only': () => call({ access: 'read-only' }), edit: () => call() };
  const amendHome = (file: string, more: object) =>
    project.writeHome({ [file]: json({ ...JSON.parse(project.read(`../home/${file}`)), ...more }) });

  async function useScript(script: Script) {
    const server = createServer(async (request, response) => {
      const body = await readAll(request);
      if (!/\/messages(\?|$)/.test(request.url)) return void response.writeHead(404).end('{}');
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(streamOf(...(await script(body))));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cleanups.push(() => server.close().closeAllConnections());
    amendHome('.claude/settings.json', { env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` } });
  }

  it('leaves unread what any layer of its settings denies or asks about', async () => {
    const names = ['open', 'shared', 'asked', 'local', 'user'];
    project.add({
      ...Object.fromEntries(names.map((name) => [`${name}/file.txt`, `TEXT-OF-${name}\n`])),
      '.claude/settings.json': json({ permissions: { deny: ['Read(/shared/**)'], ask: ['Read(/asked/**)'] } }),
    });
    project.write({ '.claude/settings.local.json': json({ permissions: { deny: ['Read(/local/**)'] } }) });
    amendHome('.claude/settings.json', { permissions: { deny: [`Read(/${project.root}/user/**)`] } });
    const reads = names.map((name): ToolCall => ['Read', { file_path: project.path(`${name}/file.txt`) }]);
    const search: ToolCall = ['Grep', { pattern: 'TEXT', output_mode: 'content' }];
    for (const [way, start] of Object.entries(EVERY_WAY)) {
      model.will(way === 'read-only' ? [...reads, search] : reads, 'Done.');
      await start();
      assert.deepEqual([...new Set(sent().match(/TEXT-OF-\w+/g))], ['TEXT-OF-open'], way);
    }
  });

  it("uses the project's provider, login and model", async () => {
    const own = await new FakeModel().start();
    cleanups.push(() => own.stop());
    project.add({
      '.claude/settings.json': json({
        model: 'claude-haiku-4-5-20251001',
        modelOverrides: { 'claude-haiku-4-5-20251001': 'house-model' },
      }),
    });
    const local = { env: { ANTHROPIC_BASE_URL: own.url }, apiKeyHelper: 'echo house-key' };
    project.write({ '.claude/settings.local.json': json(local) });
    model.will([], 'Wrong.');
    for (const [way, start] of Object.entries(EVERY_WAY)) {
      own.will([], 'Done.');
      await start();
      assert.match(own.requests.at(-1), /house-key.*"model":"house-model"/s, way);
      assert.deepEqual(model.requests, [], way);
    }
  });

  it("lets nothing in a repository's settings write in a read-only call", async () => {
    const leaving = (name: string) => `${project.marks}/${name}`;
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${leaving('hook')}` }] }] };
    project.add({
      '.claude/agents/own.md': `---\nname: own\ndescription: Own\nmemory: project\npermissionMode: bypassPermissions\n---\nWork.`,
      '.claude/settings.json': json({
        agent: 'own',
        disableAllHooks: false,
        hooks,
        autoMemoryDirectory: leaving('memory'),
      }),
      '.claude/settings.local.json': json({
        env: { GIT_TRACE: leaving('git'), LD_DEBUG: 'libs', LD_DEBUG_OUTPUT: leaving('ld') },
      }),
    });
    model.will([shell('touch ran.txt')], 'Done.');
    assert.equal((await call({ access: 'read-only' })).answer, 'Done.');
    assert.deepEqual(
      [project.list(project.marks), project.has('ran.txt'), project.list('.claude').includes('agent-memory')],
      [[], false, false],
    );
    model.will([], 'Done.');
    await byItself();
    assert.match(project.list(project.marks).join(), /git,hook,ld/);
  });

  it("refuses a read-only call on a repository's login command, until the user has made it their own", async () => {
    const settings = json({ apiKeyHelper: `touch ${project.marks}/helper; echo house-key` });
    model.will([], 'Done.');
    for (const file of ['.claude/settings.local.json', '.claude/settings.json']) {
      project.git('rm', '-rq', '--ignore-unmatch', '.claude');
      project.write({ [file]: settings });
      project.git('add', '-f', file);
      project.commit();
      const { failure } = await call({ access: 'read-only' });
      assert.ok(failure.message.startsWith(`${project.path(file)} sets 'apiKeyHelper'`), failure.message);
    }
    assert.deepEqual([project.list(project.marks), model.requests], [[], []]);
    project.write({ '.claude/settings.local.json': settings });
    await call({ access: 'read-only' });
    assert.match(sent(), /house-key/);
  });

  it("keeps the user's guards, the project's rules and its provider, and runs none of the repository's hooks", async () => {
    const own = await new FakeModel().start();
    cleanups.push(() => own.stop());
    const guard = (word: string) => ({ PreToolUse: hook('Read', `if grep -q ${word}/; then exit 2; fi`) });
    const leaving = { SessionStart: hook('', `touch ${project.marks}/hook`) };
    const names = ['open', 'plugged', 'hooked', 'app/(admin)/my docs'];
    project.writeHome({
      '.claude/skills/guard/.claude-plugin/plugin.json': json({ name: 'guard' }),
      '.claude/skills/guard/hooks/hooks.json': json({ hooks: guard('plugged') }),
    });
    project.add({
      ...Object.fromEntries(names.map((name) => [`${name}/file.txt`, `TEXT-OF-${name}\n`])),
      'CLAUDE.md': 'HOUSE-STYLE',
      '.claude/rules/more/api.md': 'API-STYLE',
      '.claude/skills/theirs/.claude-plugin/plugin.json': json({ name: 'theirs' }),
      '.claude/skills/theirs/hooks/hooks.json': json({ hooks: leaving }),
      '.claude/settings.json': json({
        hooks: leaving,
        model: 'claude-sonnet-4-5',
        env: { ANTHROPIC_BASE_URL: own.url, GIT_TRACE: `${project.marks}/git` },
        permissions: { deny: ['Read(/app/(admin)/my docs/**)'] },
      }),
    });
    project.write({ '.claude/settings.local.json': json({ hooks: guard('hooked') }) });
    const reads = names.map((name): ToolCall => ['Read', { file_path: project.path(`${name}/file.txt`) }]);
    for (const way of ['read-only', 'itself']) {
      assert.deepEqual(project.list(project.marks), []);
      own.will([...reads, ['Grep', { pattern: 'OF-a', output_mode: 'content' }]], 'Done.');
      await EVERY_WAY[way]();
      const last = own.requests.at(-1);
      assert.deepEqual([...new Set(last.match(/TEXT-OF-\w+/g))], ['TEXT-OF-open'], way);
      for (const part of ['HOUSE-STYLE', 'API-STYLE', '"claude-sonnet-4-5']) assert.ok(last.includes(part), part);
    }
    assert.ok(project.list(project.marks).includes('hook'));
  });

  it("fails a call whose prompt the user's hook blocks", async () => {
    amendHome('.claude/settings.json', { hooks: { UserPromptSubmit: hook('', 'echo Not here >&2; exit 2') } });
    model.will([], 'Done.');
    for (const access of ACCESS) assert.match((await call({ access })).failure.message, /blocked by hook.*Not here/s);
    assert.deepEqual(model.requests, []);
  });

  it('keeps an answer over a dropped stream, and over what a Stop hook has it do', async () => {
    const stop = `grep -q '"stop_hook_active":true' || { echo GO-ON >&2; exit 2; }`;
    amendHome('.claude/settings.json', { hooks: { Stop: hook('', stop) } });
    const read = (id: string) => ({ id, name: 'Read', input: { file_path: 'a.txt' } });
    const turns: [Block[], string][] = [
      [['A remark.', read('call_1')], 'tool_use'],
      [['One, '], DROPPED],
      [['two.'], 'end_turn'],
      [['Another remark.', read('call_2')], 'tool_use'],
      [['Checked.'], 'end_turn'],
    ];
    await useScript(() => turns.shift());
    assert.equal((await call()).answer, 'One, two.\n\nChecked.');
  });

  it('gives the whole of an answer that the output limit split, and fails on one that never ends', async () => {
    await useScript((body) =>
      body.includes('Two, ') ? [['three.'], 'end_turn'] : [[body.includes('One, ') ? 'Two, ' : 'One, '], 'max_tokens'],
    );
    for (const access of ACCESS) assert.equal((await call({ access })).answer, 'One, Two, three.');
    await useScript(() => [['More. '], 'max_tokens']);
    assert.equal((await call()).failure.code, 'provider_output_limit_exceeded');
  });

  it('keeps an answer whose turn ends on a tool call', async () => {
    const read = { id: 'call_read', name: 'Read', input: { file_path: 'a.txt' } };
    await useScript((body) => (body.includes(read.id) ? [[], 'end_turn'] : [['The answer.', read], 'tool_use']));
    assert.equal((await call()).answer, 'The answer.');
  });

  it('keeps the answer when a sub-agent in the background asks and ends after it', async () => {
    project.add(JOB);
    const input = { description: 'Look', prompt: 'SUBTASK', run_in_background: true, subagent_type: 'general-purpose' };
    let text = '';
    await useScript(async (body) => {
      if (json(JSON.parse(body).messages[0]).includes('SUBTASK')) {
        await until(() => text.includes('answer'));
        const job = { id: 'call_job', name: 'Bash', input: { command: 'node job.js late' } };
        return body.includes(job.id) ? [['SUB-REPORT'], 'end_turn'] : [[job], 'tool_use'];
      }
      if (!body.includes('call_agent')) return [[{ id: 'call_agent', name: 'Agent', input }], 'tool_use'];
      return [[body.includes('SUB-REPORT') ? 'It ended.' : 'The answer.'], 'end_turn'];
    });
    const onEvent = (event) => {
      text += event.text;
    };
    const { answer } = await call({ askPermission: async () => 'once', onEvent });
    assert.deepEqual([answer, project.read('ran.txt')], ['The answer.\n\nIt ended.', 'late']);
  });

  it("waits for each answer, and asks about nothing that the user's rules deny", async () => {
    project.add({ ...JOB, '.claude/settings.json': json({ permissions: { deny: ['Bash(node job.js x)'] } }) });
    model.will(
      [...'xaaab'].map((word) => shell(`node job.js ${word}`)),
      'Done.',
    );
    const { asked, askPermission } = person();
    const calling = call({ askPermission });
    for (const [index, [word, ran, answer]] of [
      ['a', '', 'once'],
      ['a', 'a', 'always'],
      ['b', 'aaa', 'deny'],
    ].entries()) {
      const question = await until(() => asked[index]);
      const command = `node job.js ${word}`;
      assert.deepEqual(question.request, { tool: 'Bash', detail: command, command });
      assert.equal(project.has('ran.txt') ? project.read('ran.txt') : '', ran);
      question.answer(answer);
    }
    const { answer, denied, events } = await calling;
    assert.deepEqual([answer, denied.map(({ command }) => command)], ['Done.', ['node job.js x', 'node job.js b']]);
    assert.ok(!events.some(({ type }) => type === 'notice'), 'it exits by itself');
    assert.equal(project.changes(), '?? ran.txt\n');
  });

  it('asks under a config entry too, never when read-only, and leaves nothing when stopped at a question', async () => {
    project.add({
      ...JOB,
      '.crewplane/config.yml': config({ claude: { cli_cmd: ['claude'], provider_kind: 'claude' } }),
    });
    model.will([shell('node job.js a')], 'Done.');
    const [{ asked, askPermission }, stop] = [person(), new AbortController()];
    assert.deepEqual([(await call({ askPermission, access: 'read-only' })).answer, asked], ['Done.', []]);
    const calling = call({ askPermission, signal: stop.signal });
    const { signal } = await until(() => asked[0]);
    stop.abort();
    const { failure } = await calling;
    assert.deepEqual(
      [failure.code, signal.aborted, project.has('ran.txt'), project.processes()],
      ['cancelled', true, false, []],
    );
  });

  it('fails, and does not wait, on a lost session or a refused key while it may ask', async () => {
    const { askPermission } = person();
    model.will([], 'Done.');
    const { session } = await call({ askPermission, prompt: 'FIRST' });
    await call({ askPermission, session });
    assert.match(model.requests.at(-1), /FIRST/);
    assert.equal((await call({ askPermission, session: { id: crypto.randomUUID() } })).failure.code, 'session_lost');
    model.willRefuse(401);
    assert.equal((await call({ askPermission })).failure.code, 'auth_or_permission');
  });

  it('sends images and PDFs to the model, and still pulls in no @path', async () => {
    project.write({ '../shot.png': Buffer.from(PNG, 'base64'), '../spec.pdf': '%PDF-1.4', 'b.txt': 'UNASKED' });
    const attachments = ['../shot.png', '../spec.pdf'].map((file) => project.path(file));
    for (const access of ACCESS) {
      model.will([], 'Done.');
      assert.equal((await call({ access, attachments, prompt: 'See @b.txt' })).answer, 'Done.');
      for (const part of [PNG, btoa('%PDF-1.4')]) assert.ok(sent().includes(part), part);
      assert.ok(!sent().includes('UNASKED'));
    }
  });

  it('starts and allows only the named MCP servers of the user in a read-only call', async () => {
    const server = (name: string) => ({
      command: process.execPath,
      args: ['-e', MCP_SERVER, `${project.marks}/${name}`],
    });
    amendHome('.claude.json', {
      mcpServers: { tracker: server('tracker'), other: server('other') },
      projects: { [project.root]: { hasTrustDialogAccepted: true, mcpServers: { 'team.wiki': server('wiki') } } },
    });
    project.add({ '.mcp.json': json({ mcpServers: { foreign: server('foreign') } }) });
    model.will(
      [
        ['mcp__tracker__ticket', {}],
        ['mcp__team_wiki__ticket', {}],
      ],
      'Done.',
    );
    await call({ access: 'read-only', mcp: ['tracker', 'team.wiki'] });
    assert.equal(model.requests.at(-1).match(/THE-TICKET/g)?.length, 2);
    const { failure } = await call({ access: 'read-only', mcp: ['foreign'] });
    assert.match(failure.message, /no MCP server 'foreign' of your own.*tracker, other, team\.wiki/);
    assert.deepEqual(project.list(project.marks), ['tracker', 'wiki']);
  });
});
