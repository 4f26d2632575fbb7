import assert from 'node:assert/strict';
import {
  ANSWER,
  APPROVE,
  Crew,
  command,
  gate,
  HANG,
  loop,
  OBJECT,
  step,
  TICKET,
  TICKETS,
  turns,
} from '../support/crew';
import { config, MAIN, until } from '../support/project';

const TICKET_FLOW = [TICKET, step('plan', ['ticket']), gate('ok', ['plan']), step('build', ['ticket', 'ok'])];
const FAILS_ONCE = turns('exit 1', ANSWER);

describe('named runs', () => {
  async function twoPaused() {
    const crew = new Crew(TICKET_FLOW, TICKETS);
    assert.match(await crew.run(3, ['a@plan'], '--name', 'PAY-1', '--input', 'ticket=Alpha'), /crewdeck resume PAY-1/);
    assert.match(
      await crew.run(3, ['a@plan'], '--name', "Bo's fix", '--input', 'ticket=Beta'),
      /resume 'Bo'\\''s fix'/,
    );
    return crew;
  }

  it('resumes each of two paused tickets by name, under its id and with its input', async () => {
    const crew = await twoPaused();
    for (const [turn, name, text] of [
      [1, 'PAY-1', 'Alpha'],
      [2, "Bo's fix", 'Beta'],
    ]) {
      const { run_id: id } = await crew.show(name);
      await crew.expect(0, 'approve', name, 'ok');
      await crew.resume(0, ['a@build'], name);
      assert.match(crew.prompt('a@build', turn), new RegExp(text));
      assert.deepEqual([(await crew.show()).run_id, (await crew.show(name)).status], [id, 'succeeded']);
    }
    assert.equal(crew.runKeys().length, 2);
    assert.match(await crew.resume(0, [], 'PAY-1'), /nothing to resume/);
    assert.match(await crew.expect(0, 'runs', 'list'), /Bo's fix · Test\n.*PAY-1 · Test/);
  });

  it('has a plain run go on with the paused run of the same request, and with no other', async () => {
    const crew = await twoPaused();
    await crew.expect(0, 'approve', 'PAY-1', 'ok');
    await crew.run(3, ['a@plan']);
    assert.match(crew.prompt('a@plan', 3), /The default ticket/);
    await crew.run(0, ['a@build'], '--input', 'ticket=Alpha');
    assert.deepEqual([(await crew.show()).name, (await crew.show("Bo's fix")).status], ['PAY-1', 'paused']);
  });

  it('finds a paused run behind many newer ones', async () => {
    const crew = new Crew([TICKET, gate('ok', ['ticket'])], TICKETS);
    for (let count = 0; count < 11; count++) await crew.expect(3, 'run', '--input', `ticket=${count}`);
    await crew.expect(0, 'approve', crew.runKeys()[0], 'ok');
    await crew.expect(0, 'run', '--input', 'ticket=0');
    assert.equal(crew.runKeys().length, 11);
  });

  it('refuses a name that is taken or could not be typed, and frees one whose run has ended', async () => {
    const crew = await twoPaused();
    assert.match(await crew.run(1, [], '--name', 'PAY-1', '--input', 'ticket=Other'), /belongs to run .* paused/);
    for (const name of [' ', 'latest', '20270102-101500', 'a\nb', 'x'.repeat(101)])
      await crew.run(2, [], '--name', name);
    await crew.expect(0, 'stop', 'PAY-1');
    await crew.run(3, ['a@plan'], '--name', 'PAY-1', '--input', 'ticket=Other');
    assert.equal((await crew.show('PAY-1')).status, 'paused');
  });

  it('gives runs of different workflows that start together ids of their own', async () => {
    const crew = new Crew([step('one')]);
    const names = ['p', 'q', 'r', 's'];
    for (const name of names) crew.write({ [`${name}.task.md`]: crew.read(MAIN).replace('Test', name) });
    const ended = await Promise.all(names.map((name) => crew.cli(['run', `${name}.task.md`, '--json'])));
    assert.equal(new Set(ended.map(({ stdout }) => JSON.parse(stdout).run_id)).size, 4);
  });

  it('begins the journal with the request, without its secrets', async () => {
    const crew = new Crew(TICKET_FLOW, TICKETS);
    crew.env.API_TOKEN = 'made-up-secret-value';
    await crew.expect(3, 'run', '--name', 'one', '--input', 'ticket=Use made-up-secret-value', '--budget', 'minutes=5');
    assert.deepEqual(JSON.parse(crew.read(crew.record('logs/events.ndjson')).split('\n')[0]).request, {
      workflow: MAIN,
      name: 'one',
      inputs: { ticket: 'Use [masked]' },
      budget: { minutes: 5 },
    });
    await crew.expect(0, 'approve', 'one', 'ok');
    crew.calls();
    await crew.run(0, ['a@build'], '--input', 'ticket=Use made-up-secret-value');
    assert.deepEqual(crew.recordsWith('made-up-secret-value'), []);
  });
});

describe('crewdeck resume', () => {
  it('keeps the config, the mock and the plan mode that the run was started with', async () => {
    const other = config({ a: 'cat >/dev/null; echo Other config; echo PLAN READY' });
    const crew = new Crew([gate('ok', []), step('work', ['ok']), command('ship', ['work'], 'touch shipped')], {
      files: { '.crewplane/other.yml': other },
    });
    await crew.run(3, [], '--config', '.crewplane/other.yml', '--plan', '--name', 'other');
    await crew.run(3, [], '--mock', '--name', 'mock');
    for (const name of ['other', 'mock']) await crew.expect(0, 'approve', name, 'ok');
    await crew.resume(0, [], 'other');
    assert.match(crew.read((await crew.show()).stages[1].result), /Other config/);
    assert.equal(crew.has('shipped'), false);
    await crew.resume(0, [], 'mock');
    assert.equal((await crew.show()).mock, true);
  });

  it('keeps the text of an input whose file has changed, until asked to run from it', async () => {
    const crew = new Crew(TICKET_FLOW, TICKETS);
    await crew.run(3, ['a@plan']);
    crew.write({ 'ticket.md': 'The next ticket' });
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.match(await crew.resume(0, ['a@build']), /ticket\.md has changed/);
    assert.match(crew.prompt('a@build', 1), /The default ticket/);
    await crew.resume(3, ['a@plan'], '--from', 'ticket');
    assert.match(crew.prompt('a@plan', 2), /The next ticket/);
  });

  it('calls the agent again although an older run succeeded, and keeps finished edits over changed code', async () => {
    const crew = new Crew([step('one'), step('two', ['one'])], {
      scripts: { 'a@one': `echo $turn >> app.txt; ${ANSWER}`, 'a@two': turns(ANSWER, 'exit 1', ANSWER) },
    });
    await crew.run(0, ['a@one', 'a@two']);
    assert.match(await crew.run(1, ['a@one', 'a@two'], '--force'), /Try again with: crewdeck resume/);
    crew.write({ 'fix.txt': 'by hand\n' });
    assert.match(await crew.resume(0, ['a@two']), /Changed since the run ended: fix\.txt/);
    assert.deepEqual([crew.runKeys().length, crew.read('app.txt')], [2, 'one\n1\n2\n']);
    assert.equal(await crew.expect(0, 'diff', '--name-only'), 'app.txt\n');
    // What was kept proves nothing about the code as it is now.
    await crew.run(0, ['a@one', 'a@two']);
  });

  it('touches only the stage that it is asked for', async () => {
    const crew = new Crew([step('p'), step('q'), loop('r'), step('next', ['p']), step('last', ['next', 'q', 'r'])], {
      scripts: { 'a@p': FAILS_ONCE, 'a@q': FAILS_ONCE, 'b@r': turns(OBJECT, OBJECT, APPROVE) },
    });
    await crew.expect(1, 'run');
    crew.calls();
    await crew.resume(1, ['a@p', 'a@next'], '--from', 'p');
    await crew.resume(1, ['a@r', 'b@r'], '--one-more-round', 'r');
    assert.deepEqual(await crew.statuses(), {
      p: 'succeeded',
      q: 'failed',
      r: 'succeeded',
      next: 'succeeded',
      last: 'blocked',
    });
    await crew.resume(0, ['b@q', 'a@last'], '--from', 'q', '--agent', 'b');
    assert.equal(crew.runKeys().length, 1);
  });

  it('leaves the rest as it is with --only, and then brings it up to date', async () => {
    const crew = new Crew([step('one'), step('two', ['one']), step('three', ['two'])], {
      scripts: { 'a@two': FAILS_ONCE },
    });
    await crew.run(1, ['a@one', 'a@two']);
    assert.match(await crew.resume(3, ['a@two'], '--only', 'two'), /Left to do: three/);
    await crew.resume(0, ['a@three']);
    await crew.resume(0, ['a@one'], '--only', 'one', '--note', 'Shorter');
    assert.match(await crew.expect(0, 'runs', 'show'), /two: outdated[\s\S]*three: outdated/);
    await crew.resume(0, ['a@two', 'a@three']);
    assert.match(crew.prompt('a@two', 3), /Answer of a@one\.2/);
  });

  it('asks a rejected gate again, and gives a failed check its rounds back', async () => {
    const check = command('test', ['fix'], 'test -e "$OUTSIDE/a@fix.3"', { send_back: { to: 'fix', max: 1 } });
    const crew = new Crew([step('fix'), check, gate('ok', ['test'])]);
    assert.match(await crew.run(1, ['a@fix', 'a@fix']), /already sent back 1 time/);
    await crew.resume(3, ['a@fix']);
    await crew.expect(0, 'reject', 'latest', 'ok');
    await crew.resume(1, []);
    assert.equal((await crew.show()).stages[2].error_code, 'rejected');
    await crew.resume(3, []);
  });

  it('does not count a stage that was undone as done', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one'])], {
      scripts: { 'a@one': `echo new > new.txt; ${ANSWER}` },
    });
    await crew.run(3, ['a@one']);
    await crew.expect(0, 'undo');
    await crew.resume(3, ['a@one']);
    assert.ok(crew.has('new.txt'));
  });

  it("goes on after a kill under the same id, with the killed call's edits as its own", async () => {
    const crew = new Crew([step('one'), step('two', ['one'], { depth: 2 })], {
      scripts: {
        'a@two': turns(`echo first >> app.txt; ${ANSWER}`, `echo half >> app.txt; touch ../held; ${HANG}`, ANSWER),
      },
    });
    const { child, done } = crew.start(['run']);
    await until(() => crew.has('../held'));
    child.kill('SIGKILL');
    await done;
    assert.match(await crew.expect(1, 'wait'), /was interrupted/);
    crew.calls();
    assert.match(await crew.resume(0, ['a@two', 'a@two']), /killed in a stage.*app\.txt/);
    await crew.expect(0, 'undo');
    assert.deepEqual([crew.runKeys().length, crew.read('app.txt')], [1, 'one\n']);
  });

  it('lets only one of several at once call the agent', async () => {
    const crew = new Crew([step('one')], { scripts: { 'a@one': FAILS_ONCE } });
    await crew.run(1, ['a@one']);
    const ended = await Promise.all([1, 2, 3, 4].map(() => crew.cli(['resume'])));
    assert.deepEqual(crew.calls(), ['a@one']);
    for (const { code, stderr } of ended) assert.ok(code === 0 || /holds the lock|meanwhile/.test(stderr), stderr);
    assert.equal((await crew.show()).status, 'succeeded');
  });

  it('says why it cannot go on, and leaves the run as it was', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one'])]);
    assert.match(await crew.resume(1, []), /no runs yet/);
    await crew.run(3, ['a@one']);
    assert.match(await crew.resume(1, [], 'nothing'), /No run matches 'nothing'/);
    assert.match(await crew.resume(1, [], '--from', 'won'), /has no stage 'won'/);
    assert.match(await crew.resume(1, [], '--from', 'one', '--agent', 'nobody'), /Unknown agent 'nobody'/);
    crew.git('rm', '-q', MAIN);
    assert.match(await crew.resume(1, []), /main\.task\.md/);
    assert.deepEqual([(await crew.show()).waiting_at, crew.owners()], [['ok'], []]);
    await crew.expect(0, 'ask', '--agent', 'mock', 'Hello');
    assert.match(await crew.resume(1, []), /single question/);
  });
});

describe('a run, while the user goes on with other things', () => {
  it('keeps its worktree stages and its approval through commits and edits in the project', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one']), step('two', ['ok'])], {
      front: { worktrees: { work: { kind: 'worktree' } } },
      settings: { workspace: { enabled: true } },
      scripts: { 'a@one': 'echo mine > one.txt; echo Done', 'a@two': 'cat one.txt app.txt' },
    });
    await crew.run(3, ['a@one']);
    crew.write({ 'app.txt': 'committed\n' });
    crew.commit();
    crew.write({ 'app.txt': 'uncommitted\n' });
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.resume(0, ['a@two']);
    assert.match(crew.result('two'), /mine\none\n/);
  });

  it('is not taken over by a plain run for the next ticket, and outlasts its input file', async () => {
    const crew = new Crew(TICKET_FLOW, TICKETS);
    await crew.run(3, ['a@plan'], '--name', 'cart');
    crew.write({ 'ticket.md': 'The next ticket' });
    await crew.run(3, ['a@plan']);
    crew.git('rm', '-qf', 'ticket.md');
    await crew.expect(0, 'approve', 'cart', 'ok');
    await crew.resume(0, ['a@build'], 'cart');
    assert.match(crew.prompt('a@build', 1), /The default ticket/);
  });

  it('lends no inputs to a later run of its name, and cannot take that name back', async () => {
    const crew = new Crew(TICKET_FLOW, TICKETS);
    await crew.run(3, ['a@plan'], '--name', 'fix', '--input', 'ticket=Old');
    const { run_id: first } = await crew.show();
    await crew.expect(0, 'approve', 'fix', 'ok');
    await crew.resume(0, ['a@build']);
    await crew.run(3, ['a@plan'], '--name', 'fix');
    assert.match(crew.prompt('a@plan', 2), /The default ticket/);
    assert.match(await crew.resume(1, [], first, '--from', 'plan'), /The name 'fix' belongs to/);
  });

  it('still gets the extra round that its budget held back', async () => {
    const crew = new Crew([loop('one')], {
      front: { budget: { tokens: 100_000 } },
      scripts: { 'b@one': turns(OBJECT, OBJECT, APPROVE) },
    });
    await crew.expect(1, 'run');
    crew.calls();
    await crew.resume(3, [], '--one-more-round', 'one', '--note', 'Mind the cents', '--budget', 'tokens=1');
    await crew.resume(3, []);
    await crew.resume(0, ['a@one', 'b@one'], '--budget', 'tokens=100000');
    assert.equal(crew.prompt('a@one', 3).split('Mind the cents').length, 2);
  });

  it('offers no gate whose question `--only` has outdated, and says what is outdated', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one']), step('two', ['ok'])]);
    await crew.run(3, ['a@one']);
    await crew.resume(3, ['a@one'], '--only', 'one');
    assert.deepEqual((await crew.show()).waiting_at, []);
    await crew.resume(3, []);
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.match(await crew.expect(3, 'wait'), /has been answered/);
    await crew.resume(0, ['a@two']);
    assert.match(await crew.resume(0, ['a@one'], '--only', 'one'), /Outdated: ok, two/);
  });

  it('is done again once it was undone', async () => {
    const crew = new Crew([step('one')], { scripts: { 'a@one': 'echo two >> app.txt; echo Done' } });
    await crew.run(0, ['a@one']);
    await crew.expect(0, 'undo');
    await crew.resume(0, ['a@one']);
    assert.equal(crew.read('app.txt'), 'one\ntwo\n');
  });

  it('is waited for through all its passes', async () => {
    const crew = new Crew([step('one')], {
      front: { repeat_force_run_count: 3 },
      scripts: { 'a@one': turns(ANSWER, ANSWER, 'exit 1') },
    });
    await crew.expect(0, 'run', '--name', 'thrice', '--detach');
    await crew.expect(1, 'wait', 'thrice');
    assert.equal(crew.calls().length, 3);
  });
});

describe('crewdeck stop', () => {
  it('abandons a paused run, whose approval is then of no use', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one']), step('two', ['ok'])]);
    await crew.run(3, ['a@one']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(0, 'stop', 'latest');
    assert.match(await crew.expect(0, 'stop', 'latest'), /already ended/);
    await crew.expect(130, 'wait');
    await crew.resume(3, []);
    await crew.expect(0, 'stop', 'latest');
    assert.match(await crew.expect(1, 'approve', 'latest', 'ok'), /not a gate that is waiting/);
    await crew.run(3, []);
    assert.equal(crew.runKeys().length, 2);
  });
});
