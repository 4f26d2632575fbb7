import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACP_PROGRAM, addAcpAgent, sentToAcp } from '../../support/acp';
import { GITHUB_TOKEN } from '../../support/planning';
import { isAlive, Project, until } from '../../support/project';
import { core, FakeAgents } from './fakes';

class Scripted extends FakeAgents {
  readonly asked = [];

  constructor(...flags: string[]) {
    super();
    Object.assign(this.preferences, { acpAgents: { scripted: [...ACP_PROGRAM, ...flags] } });
  }

  obey(prompt: string, call = {}) {
    return this.call('scripted', { prompt, ...call });
  }

  /** A person who gives these answers in turn, and then none. */
  person(...answers: string[]) {
    const askPermission = (request, signal) => {
      this.asked.push({ request, signal });
      return answers.length ? Promise.resolve(answers.shift()) : new Promise(() => {});
    };
    return { askPermission };
  }

  get survivors() {
    const files = ['../acp.pid', '../child'].filter((file) => this.has(file));
    return files.map((file) => Number(this.read(file))).filter(isAlive);
  }
}

describe('an ACP agent', () => {
  it('streams, edits the project unasked, and answers with what follows its last tool', async () => {
    const project = new Scripted();
    const prompt = 'PRINT a banner\nTHINK Hm.\nSAY First.\nEDIT b.txt\nSAY  Done.\nCOST 0.5\nCHILD';
    const { answer, failure, events, edited, usage, cost } = await project.obey(prompt);
    assert.deepEqual([answer, failure, edited], ['It was allowed. Done.', undefined, ['b.txt']]);
    assert.deepEqual([...new Set(events.map(({ type }) => type))], ['reasoning', 'text', 'tool']);
    assert.deepEqual([usage.input, usage.output, cost.usd], [100, 10, 0.5]);
    assert.deepEqual(project.survivors, []);
  });

  it('runs a command once, always or not at all, and unasked where it is allowed', async () => {
    const project = new Scripted();
    project.preferences.allowedCommands = ['touch known'];
    const orders = ['echo >> a', 'echo >> a', 'echo >> a', 'touch known', 'touch known && touch b'];
    const prompt = orders.map((command) => `RUN ${command}`).join('\n');
    const { events } = await project.obey(prompt, project.person('once', 'always', 'deny'));
    assert.deepEqual(
      project.asked.map(({ request }) => request.command),
      [orders[0], orders[1], orders[4]],
    );
    assert.deepEqual([project.read('a'), project.has('known'), project.has('b')], ['\n\n\n', true, false]);
    assert.deepEqual(
      events.filter(({ type }) => type === 'denied'),
      [{ type: 'denied', name: 'execute', detail: orders[4], command: orders[4] }],
    );
  });

  it('is denied where nobody is there, and in a read-only call whoever is', async () => {
    const project = new Scripted();
    await project.obey('RUN touch a\nEDIT ../b\nEDIT .c');
    project.preferences.allowedCommands = ['touch a'];
    const { answer } = await project.obey('RUN touch a\nEDIT d', { access: 'read-only', ...project.person('once') });
    assert.deepEqual([answer, project.asked], ['It was denied.', []]);
    assert.deepEqual(
      ['a', '../b', '.c', 'd'].filter((file) => project.has(file)),
      [],
    );
  });

  it('shows a person no secret, and offers no masked command to be stored', async () => {
    const project = new Scripted();
    await project.obey(`RUN echo ${GITHUB_TOKEN} > a`, project.person('once'));
    const [{ request }] = project.asked;
    assert.deepEqual([/^echo .*masked.* > a$/.test(request.detail), request.command], [true, undefined]);
    assert.equal(project.read('a').trim(), GITHUB_TOKEN);
  });

  it('has several questions open at once, of which `always` settles the like ones', async () => {
    const project = new Scripted();
    const open = [];
    const askPermission = (_request, signal) => new Promise((answer) => open.push({ answer, signal }));
    const call = project.obey('TOGETHER echo >> a, echo >> a, touch b', { askPermission });
    await until(() => open.length === 3);
    open[0].answer('always');
    await until(() => open[1].signal.aborted);
    assert.equal(open[2].signal.aborted, false);
    open[2].answer('deny');
    await call;
    assert.deepEqual([project.read('a'), project.has('b')], ['\n\n', false]);
  });

  it('is not timed while a person is asked, and is again afterwards', async () => {
    const project = new Scripted();
    const askPermission = () => sleep(5500, 'once');
    const { failure } = await project.obey('CHILD\nRUN touch a\nHANG', { askPermission, timeoutSeconds: 5 });
    assert.deepEqual([failure.message, project.has('a'), project.survivors], ['Timed out after 5 s', true, []]);
  });

  it('has its question withdrawn when it takes it back, dies or is stopped', async () => {
    for (const [then, code] of [
      ['WITHDRAW\nHANG', 'cancelled'],
      ['DIE Error: out of memory', 'provider_error'],
      ['HANG', 'cancelled'],
    ]) {
      const [project, stop] = [new Scripted(), new AbortController()];
      const call = project.obey(`CHILD\nASK touch a\nAWAIT asked\n${then}`, {
        ...project.person(),
        signal: stop.signal,
      });
      const { signal } = await until(() => project.asked[0]);
      project.write({ '../asked': '' });
      if (then !== 'HANG') await until(() => signal.aborted);
      if (code === 'cancelled') stop.abort();
      const { failure, events } = await call;
      assert.deepEqual([failure.code, signal.aborted, project.has('a'), project.survivors], [code, true, false, []]);
      assert.ok(!events.some(({ type }) => type === 'denied'));
      assert.equal(sentToAcp(project, 'session/cancel').length, code === 'cancelled' ? 1 : 0);
    }
  });

  for (const [what, code, message] of [
    ['SAY Half\nSTOP max_tokens', 'provider_output_limit_exceeded', /cut off/],
    ['SAY Half\nSTOP refusal', 'provider_error', /refused/],
    ['SAY Half\nSTOP max_turn_requests', 'provider_error', /limit of model requests/],
    ['SAY Half\nSTOP whatever', 'malformed_provider_output', /whatever/],
    ['THINK Hm', 'blank_answer', /blank/],
    ['CHILD\nSAY Half\nDIE Error: out of memory', 'provider_error', /^Exit code 3: Error: out of memory/],
    ['CHILD\nBABBLE\nHANG', 'malformed_provider_output', /Agent Client Protocol: it printed blah/],
    ['PRINT {"jsonrpc":"2.0","met\nSAY The rest', 'malformed_provider_output', /it printed/],
    ['PRINT {"jsonrpc":"2.0","id":77,"result":1}\nHANG', 'malformed_provider_output', /not asked/],
    ['--logged-out', 'auth_or_permission', /Authentication required.*Run scripted login/],
    ['--future', 'malformed_provider_output', /version 99/],
  ] as const) {
    it(`fails with a cause, and leaves no process, on ${JSON.stringify(what)}`, async () => {
      const project = new Scripted(what);
      const { failure } = await project.obey(what);
      assert.equal(failure.code, code);
      assert.match(failure.message, message);
      assert.deepEqual(project.survivors, []);
    });
  }

  it('fails where the program is missing, or is no agent', async () => {
    const project = new FakeAgents();
    const acpAgents = { gone: ['no-such-agent'], other: ['sh', '-c', 'echo Usage: other FILE'], echo: ['cat'] };
    Object.assign(project.preferences, { acpAgents });
    assert.match((await project.call('gone')).failure.remedy, /'acpAgents'/);
    assert.match((await project.call('other')).failure.message, /without finishing its answer: Usage: other FILE/);
    assert.match((await project.call('echo')).failure.message, /not found/);
  });

  it('goes on in its session without the replay, counts each turn once, and says when the session is lost', async () => {
    const project = new Scripted();
    const { session } = await project.obey('SAY One\nCOST 1');
    const { answer, usage } = await project.obey('SAY Two\nCOST 3', { session });
    assert.deepEqual([answer, usage.input, usage.costUsd], ['Two', 100, 2]);
    project.write({ '../forgot': '' });
    assert.equal((await project.obey('Go', { session })).failure.code, 'session_lost');
    const basic = new Scripted('--basic');
    assert.equal((await basic.obey('Go')).session, undefined);
    assert.equal((await basic.obey('Go', { session })).failure.code, 'session_lost');
  });

  it('gets the model and the attachments, or the call fails', async () => {
    const project = new Scripted();
    const image = Buffer.from('\x89PNG\r\n', 'latin1');
    project.write({ 'shot.png': image });
    const attachments = [project.path('shot.png')];
    await project.obey('Go', { model: 'large', attachments });
    assert.equal(sentToAcp(project, 'session/set_config_option')[0].value, 'large');
    const [{ prompt }] = sentToAcp(project, 'session/prompt');
    assert.deepEqual(prompt[2], { type: 'image', mimeType: 'image/png', data: image.toString('base64') });
    assert.match((await project.obey('Go', { model: 'huge' })).failure.message, /no model 'huge'.*small, large/);
    assert.match((await new Scripted('--basic').obey('Go', { attachments })).failure.message, /takes no images/);
  });

  it('shows its command for consent, and is another agent once that changes', () => {
    const [one, other] = [new Scripted('--one').open(), new Scripted('--other').open()];
    assert.match(core.consentFor(one, ['scripted']).commands[0], /^Agent scripted: .*acp-program\.mjs --one$/);
    assert.notDeepEqual(core.agentFingerprint(one, 'scripted'), core.agentFingerprint(other, 'scripted'));
  });

  it('is listed from the settings file, and plans in a copy', async () => {
    const project = new Project({ 'a.txt': '' });
    addAcpAgent(project);
    const listed = JSON.parse((await project.cli(['onboarding', '--json'])).stdout).find(
      ({ name }) => name === 'scripted',
    );
    assert.deepEqual([listed.available, listed.guard], [true, 'copy']);
    const input = 'Plan\nWRITE b.txt\nSAY 1. Do it\\nPLAN READY';
    const { stdout, stderr } = await project.cli(['plan', '--agent', 'scripted', '-p', '@-'], { input });
    assert.deepEqual([stdout.trim(), project.has('b.txt')], ['1. Do it\nPLAN READY', false], stderr);
  });
});
