import assert from 'node:assert/strict';
import { appendEvent } from '../../src/core/records/journal';
import { RunRecord } from '../../src/core/records/record';
import { answerGate } from '../../src/core/service/control';
import { ANSWER, Crew, gate, HANG, step, turns, waitFor } from '../support/crew';
import { MAIN, stage, until } from '../support/project';
import { runHere } from '../support/service';
import { CHOICE, onTerminal } from '../support/terminal';

const signoff = (more = {}) => [step('plan'), gate('ok', ['plan'], more), step('build', ['ok'])];
const BACK = { send_back: { to: 'plan', max: 2 } };

describe('gates', () => {
  it('pauses with nobody to ask, goes on under the same id, and hands the note on', async () => {
    const crew = new Crew(signoff());
    assert.match(await crew.run(3, ['a@plan']), /crewdeck approve \S+ ok/);
    assert.match(await crew.expect(0, 'runs', 'show'), /ok: waiting for you[\s\S]*Answer of a@plan\.1/);
    await crew.run(3, []);
    assert.match(await crew.expect(1, 'approve', 'latest', 'plan'), /not a gate that is waiting. Waiting: 'ok'/);
    crew.write({ 'app.txt': 'two\n' });
    await crew.expect(0, 'approve', 'latest', 'ok', '-m', 'Mind the cache');
    assert.match(await crew.expect(1, 'reject', 'latest', 'ok'), /already approved/);
    assert.match(await crew.run(0, ['a@build']), /Changed since the run paused: app\.txt/);
    assert.match(crew.prompt('a@build', 1), /Mind the cache/);
    assert.equal(crew.runKeys().length, 1);
    // The plan was made for other code.
    await crew.run(3, ['a@plan']);
  });

  it('holds an approval only for the answers that it was given on', async () => {
    const crew = new Crew(signoff(), { prompts: { plan: 'First wording' } });
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    crew.edit(MAIN, 'First wording', 'Second wording');
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@build']);
    await crew.run(0, ['a@build'], '--from', 'build');
    await crew.run(3, ['a@plan'], '--from', 'plan');
  });

  it('holds only its dependents, and takes an answer from another process while others run', async () => {
    const crew = new Crew([...signoff(), step('aside')], {
      scripts: { 'a@aside': `${waitFor('a@build.1')}; ${ANSWER}` },
      settings: { max_concurrent_nodes: 2 },
    });
    const { done } = crew.start(['run']);
    await until(() => crew.events('gate_opened').length);
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.equal((await done).code, 0);
    assert.equal(crew.events('workflow_paused').length, 0);
  });

  it('can be answered after its run was killed', async () => {
    const crew = new Crew([...signoff(), step('aside')], { scripts: { 'a@aside': turns(HANG, ANSWER) } });
    const { child, done } = crew.start(['run']);
    await until(() => crew.events('gate_opened').length && crew.has('../a@aside.1'));
    child.kill('SIGKILL');
    await done;
    await crew.expect(0, 'approve', 'latest', 'ok');
    crew.calls();
    await crew.expect(0, 'run');
    assert.deepEqual(crew.calls().sort(), ['a@aside', 'a@build']);
  });

  it('lets a rejection stand while another gate waits, and asks again in a new run', async () => {
    const crew = new Crew([...signoff(), gate('other', ['plan'])]);
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'reject', 'latest', 'ok', '-m', 'Too risky');
    await crew.run(3, []);
    await crew.expect(0, 'approve', 'latest', 'other');
    assert.match(await crew.run(1, []), /failed: ok \(Rejected: Too risky\)/);
    await crew.run(3, []);
    assert.deepEqual(await crew.statuses(), { plan: 'succeeded', ok: 'waiting', other: 'succeeded', build: 'pending' });
  });

  it('sends a rejection back with all notes so far, and counts across pauses', async () => {
    const crew = new Crew(signoff(BACK));
    await crew.run(3, ['a@plan']);
    for (const note of ['First note', 'Second note']) {
      await crew.expect(0, 'reject', 'latest', 'ok', '-m', note);
      await crew.run(3, ['a@plan']);
    }
    assert.match(crew.prompt('a@plan', 3), /Answer of a@plan\.2[\s\S]*First note[\s\S]*Second note/);
    await crew.expect(0, 'reject', 'latest', 'ok');
    assert.match(await crew.run(1, []), /already sent back 2 times/);
  });

  it('keeps a note through a failure and a change of code, although an older plan would fit', async () => {
    const crew = new Crew(signoff(BACK), { scripts: { 'a@plan': turns(ANSWER, 'exit 1', 'exit 1', ANSWER) } });
    await crew.run(3, ['a@plan']);
    await crew.run(3, [], '--from', 'ok');
    assert.equal(crew.runKeys().length, 1);
    await crew.expect(0, 'reject', 'latest', 'ok', '-m', 'Use a queue');
    await crew.run(1, ['a@plan']);
    assert.equal(crew.has(crew.record('plan-result.md', 'results')), false);
    await crew.run(1, ['a@plan']);
    crew.write({ 'app.txt': 'two\n' });
    await crew.run(3, ['a@plan']);
    assert.match(crew.prompt('a@plan', 4), /Answer of a@plan\.1[\s\S]*Use a queue/);
  });

  it('does not apply a late answer to a question that was asked again', async () => {
    const crew = new Crew(signoff(BACK));
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'reject', 'latest', 'ok');
    await crew.run(3, ['a@plan']);
    const record = RunRecord.open(crew.root, crew.runKeys()[0]);
    await assert.rejects(answerGate(record.ref, 'ok', { approved: true, note: '', attempt: 1 }), /opened again/);
    appendEvent(record, {
      event_type: 'gate_answered',
      node_id: 'ok',
      approved: true,
      note: '',
      attempt: 1,
    });
    await crew.run(3, []);
  });

  it('takes an answer that comes just as the paused run goes on', async () => {
    const crew = new Crew([stage('plan'), gate('ok', ['plan'])]);
    await crew.run(3, []);
    const outcome = await runHere(crew, {
      onStart: (run) =>
        appendEvent(RunRecord.get(run), {
          event_type: 'gate_answered',
          node_id: 'ok',
          approved: true,
          note: 'Just in time',
        }),
    });
    assert.equal(outcome.state.status, 'succeeded');
    assert.equal(crew.result('ok'), 'Just in time');
  });

  it('goes on with the right pass of a repeated workflow', async () => {
    const crew = new Crew(signoff(), { front: { repeat_force_run_count: 2 } });
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(3, ['a@build', 'a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.match(await crew.run(0, ['a@build']), /Pass 2 of 2/);
    assert.equal(crew.runKeys().length, 2);
  });
});

(process.platform === 'linux' ? describe : describe.skip)('questions on a terminal', () => {
  it('shows the text and the changes, and takes a rejection and then an approval', async () => {
    const crew = new Crew(signoff(BACK), { scripts: { 'a@plan': `echo $turn > plan.txt; ${ANSWER}` } });
    const terminal = onTerminal(crew);
    await terminal.shows('Answer of a@plan.1');
    await terminal.shows('Changed so far: plan.txt');
    await terminal.answer(CHOICE, 'r\r');
    await terminal.answer('What should change? ', 'Shorter\r');
    await terminal.shows('Answer of a@plan.2');
    await terminal.answer(CHOICE, 'a\r');
    await terminal.answer('Note (optional): ', '\r');
    assert.equal(await terminal.done, 0);
    assert.deepEqual(crew.calls(), ['a@plan', 'a@plan', 'a@build']);
    assert.match(crew.prompt('a@plan', 2), /Shorter/);
  });

  it('decides nothing when dismissed, and stops asking when another process answers', async () => {
    const crew = new Crew(signoff());
    for (const key of ['\r', '\u0003']) {
      const dismissed = onTerminal(crew);
      await dismissed.answer(CHOICE, key);
      assert.equal(await dismissed.done, 3);
    }
    const terminal = onTerminal(crew);
    await terminal.shows(CHOICE);
    await crew.expect(0, 'approve', 'latest', 'ok');
    assert.equal(await terminal.done, 0);
    assert.deepEqual(crew.calls(), ['a@plan', 'a@build']);
  });

  it('asks before resuming over changed code, and leaves edits made meanwhile out of the stage', async () => {
    const crew = new Crew([step('one'), step('two', ['one'])], {
      scripts: { 'a@two': turns('exit 1', `echo new > new.txt; ${ANSWER}`) },
    });
    await crew.run(1, ['a@one', 'a@two']);
    crew.write({ 'app.txt': 'two\n' });
    const terminal = onTerminal(crew);
    await terminal.shows('app.txt changed');
    crew.write({ 'mine.txt': 'mine\n' });
    await terminal.answer('[y/N] ', 'y\r');
    assert.equal(await terminal.done, 0);
    assert.deepEqual(crew.calls(), ['a@two']);
    assert.doesNotMatch(await crew.expect(0, 'diff', 'latest', 'two'), /mine/);
  });
});
