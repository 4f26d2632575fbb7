import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunRecord } from '../../src/core/records/record';
import { announceSaves } from '../../src/core/records/saves';
import { editOutput } from '../../src/core/run/edit-output';
import { ANSWER, Crew, command, HANG, step, turns, waitFor } from '../support/crew';
import { MAIN, until } from '../support/project';

const CHAIN = [step('one'), step('two', ['one']), step('three', ['two'])];
const ALL = ['a@one', 'a@two', 'a@three'];
const FAILS_ONCE = turns('exit 1', ANSWER);

describe('reuse', () => {
  it('skips an identical run, reruns only from an edited prompt, and finds the first run again', async () => {
    const crew = new Crew(CHAIN, { prompts: { two: 'First wording' } });
    assert.match(
      await crew.run(0, [], '--dry-run'),
      /one would run: it has not run before[\s\S]*would_execute_full_run/,
    );
    assert.deepEqual(crew.list('.crewplane'), ['config.yml', 'workflows']);
    await crew.run(0, ALL);
    assert.match(await crew.run(0, []), /Identical context detected/);
    crew.edit(MAIN, 'First wording', 'Second wording');
    assert.match(
      await crew.run(0, [], '--dry-run'),
      /one would be reused[\s\S]*two would run: its prompt[\s\S]*three would run: it needs 'two'[\s\S]*would_resume 1 node/,
    );
    await crew.run(0, ALL.slice(1));
    crew.edit(MAIN, 'Second wording', 'First wording');
    assert.match(await crew.run(0, []), /Identical context detected/);
    assert.equal(crew.runKeys().length, 2);
    await crew.run(0, ALL, '--force');
  });

  const changes = {
    'a tracked file': (crew) => crew.write({ 'app.txt': 'two\n' }),
    'a new file': (crew) => crew.write({ 'new.txt': '' }),
    'an ignored file that it includes': (crew) => crew.write({ 'brief.log': 'Other' }),
    'a variable': (crew) => Object.assign(crew.env, { TOPIC: 'dogs' }),
    "the agent's arguments": (crew) => crew.edit('.crewplane/config.yml', 'old-model', 'new-model'),
    'the saved result': (crew) => crew.write({ [crew.record('one-result.md', 'results')]: 'Forged' }),
  };
  for (const [what, change] of Object.entries(changes)) {
    it(`runs again after a change to ${what}`, async () => {
      const crew = new Crew(CHAIN.slice(0, 2), {
        prompts: { one: '{{file:brief.log}} {{env:TOPIC}}' },
        agents: { a: { default_model: 'old-model' } },
        files: { '.gitignore': '*.log\n', 'brief.log': 'Brief' },
      });
      Object.assign(crew.env, { TOPIC: 'cats' });
      await crew.run(0, ALL.slice(0, 2));
      change(crew);
      await crew.run(0, ALL.slice(0, 2));
    });
  }

  it('never takes a mock answer for a real one, and notices edits outside Git', async () => {
    const crew = new Crew([step('one')], { git: false });
    await crew.run(0, [], '--mock');
    await crew.run(0, ['a@one']);
    await crew.run(0, []);
    crew.write({ 'app.txt': 'two\n' });
    assert.match(await crew.run(0, [], '--dry-run'), /the code changed: app\.txt/);
  });

  it('keeps the diff of a reused stage, and runs it again once its edits are undone', async () => {
    const crew = new Crew(CHAIN.slice(0, 2), {
      scripts: { 'a@one': `echo edited > app.txt; ${ANSWER}`, 'a@two': FAILS_ONCE },
    });
    await crew.run(1, ['a@one', 'a@two']);
    await crew.run(0, ['a@two']);
    assert.match(await crew.expect(0, 'diff', 'latest', 'one'), /\+edited/);
    await crew.expect(0, 'undo', 'latest');
    await crew.run(0, ['a@one', 'a@two']);
  });

  it('does not reuse a stage from before a save by the user', async () => {
    const crew = new Crew(CHAIN.slice(0, 2), { scripts: { 'a@two': `${waitFor('go')}; ${ANSWER}` } });
    const { done } = crew.start(['run']);
    await until(() => crew.has('../a@two.1'));
    crew.write({ 'app.txt': 'mine\n' });
    announceSaves(crew.root, ['app.txt']);
    crew.write({ '../go': '' });
    assert.equal((await done).code, 0);
    assert.match(await crew.expect(0, 'run', '--dry-run'), /one would run: the code changed/);
  });

  it('reuses a command only when an unfinished run is continued', async () => {
    const crew = new Crew([command('test', [], 'echo test >> "$OUTSIDE/calls"'), step('report', ['test'])], {
      scripts: { 'a@report': FAILS_ONCE },
    });
    await crew.run(1, ['test', 'a@report']);
    await crew.run(0, ['a@report']);
    await crew.run(0, ['test']);
    await crew.run(0, ['test'], '--resume');
  });

  it('reruns only what depends on an edited output', async () => {
    const crew = new Crew([...CHAIN, step('aside')], { settings: { max_concurrent_nodes: 1 } });
    await crew.run(0, ['a@one', 'a@aside', 'a@two', 'a@three']);
    assert.deepEqual(editOutput(RunRecord.open(crew.root, crew.runKeys()[0]), 'two', 'My own words'), ['three']);
    assert.match(await crew.expect(0, 'runs', 'show'), /three: outdated/);
    assert.ok(crew.recordsWith('Answer of a@two.1').some((file) => file.includes('versions')));
    await crew.run(0, ['a@three']);
    assert.match(crew.prompt('a@three', 2), /My own words/);
  });
});

describe('resume', () => {
  it('calls a finished stage once, however often the run is resumed', async () => {
    const crew = new Crew(CHAIN, { scripts: { 'a@two': turns('exit 1', 'exit 1', ANSWER) } });
    assert.match(await crew.run(1, ['a@one', 'a@two']), /failed:\n- failed: two \(.*\)\n- blocked: three \(/);
    assert.equal(crew.has(crew.record('two-result.md', 'results')), false);
    assert.match(await crew.run(1, ['a@two']), /Resuming workflow 'Test' from 1 validated node boundary\(s\)/);
    await crew.run(0, ['a@two', 'a@three']);
    assert.match(crew.prompt('a@two', 3), /Answer of a@one\.1/);
    assert.equal(JSON.parse(crew.read(crew.record('one/resume-source.json'))).source_run_key_name, crew.runKeys()[1]);
  });

  it('mentions --resume where the code changed, and what it keeps proves nothing later', async () => {
    const crew = new Crew(CHAIN.slice(0, 2), { scripts: { 'a@two': turns('exit 1', 'exit 1', ANSWER) } });
    await crew.run(1, ['a@one', 'a@two']);
    crew.write({ 'app.txt': 'two\n' });
    assert.match(await crew.run(1, ['a@one', 'a@two']), /app\.txt.*--resume/);
    crew.write({ 'app.txt': 'three\n' });
    await crew.run(0, ['a@two'], '--resume');
    await crew.run(0, ['a@one', 'a@two']);
  });

  it('runs --from and --only on the word of the user', async () => {
    const crew = new Crew(CHAIN);
    assert.match(await crew.run(1, [], '--only', 'two'), /cannot run alone: it needs 'one'/);
    await crew.run(0, ALL);
    crew.write({ 'app.txt': 'two\n' });
    await crew.run(0, ['a@two', 'a@three'], '--from', 'two');
    await crew.run(0, ['a@two'], '--only', 'two');
    await crew.run(0, ['a@three'], '--resume');
    assert.match(crew.prompt('a@three', 3), /Answer of a@two\.3/);
    assert.match(await crew.run(1, [], '--from', 'tow'), /Did you mean 'two'/);
  });

  for (const [signal, status] of [
    ['SIGKILL', 'interrupted'],
    ['SIGINT', 'cancelled'],
  ] as const) {
    it(`resumes after ${signal}, with the edits of the stage that was cut off as its own`, async () => {
      const crew = new Crew(CHAIN.slice(0, 2), {
        scripts: { 'a@two': turns(`echo half > half.txt; ${HANG}`, `echo rest > rest.txt; ${ANSWER}`) },
      });
      const { child, done } = crew.start(['run']);
      await until(() => crew.has('half.txt'));
      child.kill(signal);
      assert.equal((await done).code, signal === 'SIGINT' ? 130 : null);
      assert.equal((await crew.latestRun()).status, status);
      crew.calls();
      const said = await crew.run(0, ['a@two']);
      assert.equal(/killed in a stage.*half\.txt/.test(said), signal === 'SIGKILL');
      assert.match(await crew.expect(0, 'diff', 'latest', 'two', '--name-only'), /half\.txt[\s\S]*rest\.txt/);
    });
  }

  it('resumes a killed run after a commit, but not on code that was changed since', async () => {
    const crew = new Crew(CHAIN.slice(0, 2), { scripts: { 'a@two': turns(HANG, HANG, ANSWER) } });
    const killIn = async (call) => {
      const { child, done } = crew.start(['run']);
      await until(() => crew.has(`../${call}`));
      child.kill('SIGKILL');
      await done;
      await until(() => crew.has(crew.record('logs/killed.json')));
    };
    await killIn('a@two.1');
    crew.commit();
    crew.calls();
    await killIn('a@two.2');
    assert.deepEqual(crew.calls(), ['a@two']);
    await sleep(50);
    crew.write({ 'mine.txt': 'mine\n' });
    assert.match(await crew.run(1, []), /edits may still be here.*crewdeck resume.*--force/s);
    await crew.resume(0, ['a@two']);
    await crew.expect(0, 'undo');
    assert.ok(crew.has('mine.txt'));
  });

  it('passes over records that are corrupt or from a newer release', async () => {
    const crew = new Crew([step('one')]);
    await crew.run(0, ['a@one']);
    await crew.run(0, ['a@one'], '--force');
    crew.edit(crew.record('manifests/run.json'), '"crewdeck_format": 2', '"crewdeck_format": 99');
    await crew.run(0, ['a@one'], '--force');
    fs.truncateSync(crew.path(crew.record('manifests/run.json')), 40);
    assert.match(await crew.run(0, []), /Identical context detected/);
  });
});
