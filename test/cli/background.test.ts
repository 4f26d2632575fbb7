import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { ANSWER, Crew, gate, HANG, step, turns, waitFor } from '../support/crew';
import { CLI, isAlive, MAIN, until } from '../support/project';
import { CHOICE, onTerminal } from '../support/terminal';

const SIGNOFF = [step('plan'), gate('ok', ['plan']), step('build', ['ok'])];
const SAYS_WHERE = { scripts: { 'a@build': 'echo "Built in $WHERE"' } };
const onLinux = process.platform === 'linux' ? it : it.skip;

describe('a run in the background', () => {
  it('returns once started, waits at its gate, and goes on with its own environment', async () => {
    const crew = new Crew(SIGNOFF, { scripts: { ...SAYS_WHERE.scripts, 'a@plan': `${waitFor('go')}; ${ANSWER}` } });
    const { code, stdout } = await crew.cli(['run', '--detach'], { env: { WHERE: 'the first terminal' } });
    const id = stdout.trim();
    assert.deepEqual([code, (await crew.show(id)).status, (await crew.show(id)).background], [0, 'running', true]);
    assert.match(await crew.expect(1, 'resume', id), /already holds the lock/);
    assert.match(await crew.expect(1, 'run', '--detach'), /already holds the lock/);
    crew.write({ '../go': '' });
    assert.match(await crew.expect(3, 'wait', id), /goes on by itself/);
    const [owner] = crew.owners();
    assert.match(await crew.expect(0, 'approve', id, 'ok'), /goes on by itself/);
    await crew.expect(0, 'wait', id);
    assert.match(crew.result('build'), /Built in the first terminal/);
    await until(() => !isAlive(owner));
  });

  it('tells its starter what is wrong, and leaves no run', async () => {
    const crew = new Crew(SIGNOFF);
    assert.match(
      await crew.expect(1, 'run', '--detach', '--input', 'no=x'),
      /main\.task\.md:\d+:\d+: error: .*no input 'no'/,
    );
    assert.match(await crew.expect(1, 'run', '--detach', '--from', 'plna'), /Did you mean 'plan'/);
    crew.edit(MAIN, '["a"]', '["vscode"]');
    assert.match(await crew.expect(1, 'run', '--detach'), /cannot run in the background/);
    assert.deepEqual(crew.runKeys(), []);
  });

  it('takes a budget and a note from elsewhere, and survives a mistaken one', async () => {
    const crew = new Crew([step('plan'), step('build', ['plan']), gate('ok', ['build'])], {
      ...SAYS_WHERE,
      front: { budget: { tokens: 1 } },
    });
    await crew.cli(['run', '--detach'], { env: { WHERE: 'the background' } });
    assert.match(await crew.expect(3, 'wait'), /--budget tokens=MORE/);
    const owners = crew.owners();
    crew.calls();
    assert.match(await crew.resume(1, [], '--from', 'biuld'), /Did you mean 'build'/);
    await crew.resume(3, ['a@build'], '--budget', 'tokens=100000');
    await crew.resume(3, ['a@build'], '--from', 'build', '--note', 'Faster');
    assert.match(crew.prompt('a@build', 2), /Built in the background[\s\S]*Faster/);
    assert.deepEqual(crew.owners(), owners);
    await crew.expect(0, 'stop', 'latest');
    assert.equal((await crew.show()).status, 'cancelled');
    await until(() => !isAlive(owners[0]));
  });

  it('needs a person at a gate while another stage works, and is stopped with its agents', async () => {
    const crew = new Crew([...SIGNOFF, step('aside')], {
      scripts: { 'a@aside': turns(`echo $$ > ../pid; ${HANG}`, ANSWER) },
    });
    await crew.expect(0, 'run', '--detach');
    const agent = Number(await until(() => crew.has('../pid') && crew.read('../pid')));
    const { code, stdout } = await crew.cli(['wait', '--json']);
    assert.deepEqual([code, JSON.parse(stdout).waiting_at], [3, ['ok']]);
    await crew.expect(0, 'stop', 'latest');
    assert.deepEqual([isAlive(agent), crew.owners()], [false, []]);
    await crew.expect(0, 'resume', '--detach');
    await crew.expect(3, 'wait');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(0, 'wait');
    assert.equal(crew.runKeys().length, 1);
  });

  it('retries nothing that failed merely because a gate was answered', async () => {
    const crew = new Crew([...SIGNOFF, step('aside')], { scripts: { 'a@aside': 'exit 1' } });
    await crew.expect(0, 'run', '--detach');
    await until(async () => (await crew.show()).status === 'paused');
    crew.calls();
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(1, 'wait');
    assert.deepEqual(crew.calls(), ['a@build']);
  });

  it('stays paused, and says why, where its workflow is broken by the time of the answer', async () => {
    const crew = new Crew(SIGNOFF);
    await crew.expect(0, 'run', '--detach');
    await crew.expect(3, 'wait');
    crew.edit(MAIN, '"needs":["ok"]', '"needs":["okay"]');
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.match(await crew.expect(3, 'wait'), /could not go on.*okay[\s\S]*crewdeck resume/);
    crew.edit(MAIN, 'okay', 'ok');
    await crew.resume(0, ['a@plan', 'a@build']);
  });

  it('can be answered and resumed once its waiting process was killed, and ends when its records go', async () => {
    const crew = new Crew([gate('first', []), ...SIGNOFF]);
    await crew.expect(0, 'run', '--detach');
    await until(async () => (await crew.show()).status === 'paused');
    const [killed] = crew.owners();
    process.kill(killed, 'SIGKILL');
    await until(() => !isAlive(killed));
    assert.match(await crew.expect(0, 'approve', 'latest', 'ok'), /crewdeck resume/);
    await crew.expect(0, 'resume', '--detach');
    await until(async () => (await crew.statuses()).build === 'succeeded' && (await crew.show()).status === 'paused');
    const [owner] = crew.owners();
    fs.rmSync(crew.path('.crewplane/execution-stages'), { recursive: true });
    await until(() => !isAlive(owner));
  });

  onLinux('outlives the terminal that started it', async () => {
    const crew = new Crew(SIGNOFF);
    const terminal = onTerminal(crew, `run --detach; '${process.execPath}' '${CLI}' wait; sleep 600`);
    await terminal.shows('goes on by itself');
    terminal.hangUp();
    await terminal.done;
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(0, 'wait');
  });
});

describe('a run that a terminal owns', () => {
  onLinux('goes on there when one gate is answered elsewhere, and keeps its question on the other', async () => {
    const crew = new Crew([gate('first', []), ...SIGNOFF], SAYS_WHERE);
    const terminal = onTerminal(crew, 'run', { WHERE: 'the terminal' });
    await terminal.answer(CHOICE, 'a\r');
    await terminal.answer('Note (optional): ', 'Half a ');
    await until(async () => (await crew.show()).status === 'paused');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.until('node_finished', 'build');
    await terminal.answer('', 'note\r');
    assert.equal(await terminal.done, 0);
    assert.match(crew.result('build'), /Built in the terminal/);
    assert.equal(crew.result('first'), 'Half a note');
  });

  onLinux('ends there when it is stopped from elsewhere', async () => {
    const crew = new Crew(SIGNOFF);
    const terminal = onTerminal(crew);
    await terminal.shows(CHOICE);
    await crew.expect(0, 'stop', 'latest');
    assert.equal(await terminal.done, 130);
  });
});

describe('notify', () => {
  function notifying(crew: Crew, notify: unknown) {
    crew.write({ '../home/.config/crewdeck/settings.json': JSON.stringify({ notify }) });
    return () => (crew.has('../news') ? crew.read('../news').trim().split('\n') : []).map((line) => JSON.parse(line));
  }
  const RECORD = ['sh', '-c', 'cat >> "$OUTSIDE/news"'];

  it('is told once of each gate, of a failure and of the end', async () => {
    const crew = new Crew(SIGNOFF, { scripts: { 'a@build': turns('exit 1', ANSWER) } });
    const news = notifying(crew, RECORD);
    await crew.expect(3, 'run', '--name', '$(touch no)');
    await crew.expect(3, 'resume');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(1, 'resume');
    await crew.expect(0, 'resume');
    assert.deepEqual(
      news().map(({ name, status, waiting_at: gates }) => `${name} ${status} ${gates}`),
      ['$(touch no) paused ok', '$(touch no) failed ', '$(touch no) succeeded '],
    );
    assert.deepEqual(news().at(-1), await crew.show());
  });

  it('is told of a gate in the background while other stages work', async () => {
    const crew = new Crew([...SIGNOFF, step('aside')], { scripts: { 'a@aside': HANG } });
    const news = notifying(crew, RECORD);
    await crew.expect(0, 'run', '--detach');
    await until(() => crew.has('../news') && crew.read('../news').endsWith('\n'));
    await crew.expect(0, 'stop', 'latest');
    assert.deepEqual(
      news().map(({ status, waiting_at: gates }) => [status, gates]),
      [['running', ['ok']]],
    );
  });

  it('never fails the run, and says what is wrong with it', async () => {
    const crew = new Crew([step('one')]);
    notifying(crew, ['no-such-program']);
    assert.match(await crew.run(0, ['a@one']), /notify command 'no-such-program' failed/);
    notifying(crew, 'echo hello');
    assert.match(await crew.run(1, []), /wrong type of value at 'notify'/);
  });
});
