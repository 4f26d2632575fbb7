import assert from 'node:assert/strict';
import { ANSWER, Crew, command, gate, HANG, step, turns, waitFor } from '../support/crew';

const back = (to: string, max = 3) => ({ send_back: { to, max } });
const COUNTS = `echo $turn >> built.txt; ${ANSWER}`;
const passesAt = (turn: number) => `echo "saw build $(tail -n 1 built.txt)"; grep -q ${turn} built.txt`;

describe('command stages', () => {
  it("hands on what it printed, passes in silence, and gets an agent's text only as data", async () => {
    const hostile = "{{env:HOME}} $& $(touch x) it's";
    const crew = new Crew(
      [
        step('write'),
        command('echo', ['write'], 'printf "\\033[31m%s\\033[0m" "$TEXT"; cat "$FILE" >&2', {
          env: { TEXT: '{{write.output}}', FILE: '{{write.output_path}}' },
        }),
        command('silent', ['echo'], ['test', '$(touch x)']),
      ],
      { scripts: { 'a@write': 'cat "$OUTSIDE/hostile"' }, files: { '../hostile': hostile } },
    );
    await crew.run(0, ['a@write']);
    assert.equal(crew.result('echo').split(hostile).length, 3);
    assert.ok(!crew.result('echo').includes('\u001b'));
    assert.equal(crew.result('silent'), '');
    assert.equal(crew.has('x'), false);
  });

  it('masks a secret that colour codes split', async () => {
    const crew = new Crew([command('show', [], 'printf "zq81-\\033[1mfake\\033[0m-778899\\n"')]);
    Object.assign(crew.env, { MY_TOKEN: ['zq81', 'fake', '778899'].join('-') });
    await crew.run(0, []);
    assert.equal(crew.result('show'), '[masked]\n');
    assert.deepEqual(crew.recordsWith(crew.env.MY_TOKEN), []);
  });

  it('fails on a time-out, and does not send a missing program back', async () => {
    const crew = new Crew([
      step('build'),
      command('slow', [], HANG, { timeout_seconds: 0.1 }),
      command('missing', ['build'], ['no-such-program'], back('build')),
    ]);
    assert.match(await crew.run(1, ['a@build']), /failed: slow \(.*Timed out.*\n- failed: missing \(.*no-such-program/);
  });
});

describe('send_back', () => {
  it('sends back a failure in any line, but not a program that the shell cannot find', async () => {
    const crew = new Crew([
      step('build'),
      command('test', ['build'], 'test -e again || { touch again; false | cat; }\nno-such-program', back('build')),
    ]);
    assert.match(await crew.run(1, ['a@build', 'a@build']), /Exit code 127.*no-such-program/);
  });

  it('loops until the tests pass, keeps the edits, and gives one diff for all attempts', async () => {
    const crew = new Crew(
      [step('build'), command('test', ['build'], passesAt(3), back('build')), step('report', ['test'])],
      {
        scripts: { 'a@build': COUNTS },
      },
    );
    const said = await crew.run(0, ['a@build', 'a@build', 'a@build', 'a@report']);
    assert.match(said, /back to 'build' \(2 of 3\).*saw build 2/);
    assert.match(crew.prompt('a@build', 3), /Answer of a@build\.2[\s\S]*saw build 2/);
    assert.match(await crew.expect(0, 'diff', 'latest', 'build'), /\+1\n\+2\n\+3/);
    await crew.run(0, []);
  });

  it('ends after max', async () => {
    const crew = new Crew([
      step('build'),
      command('test', ['build'], 'false', back('build', 2)),
      step('report', ['test']),
    ]);
    assert.match(
      await crew.run(1, ['a@build', 'a@build', 'a@build']),
      /already sent back 2 times.*\n- blocked: report/,
    );
  });

  it('stops and reruns the others that used the old result, and asks gates again', async () => {
    const failsOnceAllAreThere = `${waitFor('a@slow.1')}; ${waitFor('go')}; ${passesAt(2)}`;
    const crew = new Crew(
      [
        step('build'),
        step('slow', ['build']),
        gate('ok', ['build']),
        step('quick', ['ok']),
        step('aside'),
        command('test', ['build'], failsOnceAllAreThere, back('build')),
      ],
      { scripts: { 'a@build': COUNTS, 'a@slow': turns(HANG, ANSWER) } },
    );
    const { done } = crew.start(['run']);
    await crew.until('gate_opened', 'ok');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.until('node_finished', 'quick');
    crew.write({ '../go': '' });
    assert.equal((await done).code, 3);
    assert.deepEqual(crew.calls().sort(), ['a@aside', 'a@build', 'a@build', 'a@quick', 'a@slow', 'a@slow']);
    assert.match(crew.prompt('a@slow', 2), /a@build\.2/);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@quick']);
  });

  it('takes two rejections at once as one round, with both notes', async () => {
    const crew = new Crew([
      step('plan'),
      gate('legal', ['plan'], back('plan')),
      gate('design', ['plan'], back('plan')),
    ]);
    await crew.run(3, ['a@plan']);
    for (const id of ['legal', 'design']) await crew.expect(0, 'reject', 'latest', id, '-m', `Note from ${id}`);
    await crew.run(3, ['a@plan']);
    for (const id of ['legal', 'design']) assert.ok(crew.prompt('a@plan', 2).includes(`Note from ${id}`));
  });

  it("keeps a worktree's edits when the work goes back past it and the run pauses on the way", async () => {
    const inLine = { worktree: 'line' };
    const crew = new Crew(
      [
        step('plan', [], { worktree: 'none' }),
        gate('ok', ['plan']),
        step('build', ['ok'], inLine),
        command('test', ['build'], 'cat built.txt; grep -q 2 built.txt', { ...inLine, ...back('plan') }),
      ],
      {
        scripts: { 'a@build': COUNTS },
        front: { worktrees: { line: { kind: 'worktree' } } },
        settings: { workspace: { enabled: true } },
      },
    );
    await crew.run(3, ['a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(3, ['a@build', 'a@plan']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@build']);
    assert.equal(crew.result('test'), '1\n2\n');
    assert.equal(crew.has('built.txt'), false);
  });
});

describe('when', () => {
  it('skips a stage, and those that need only skipped ones', async () => {
    const crew = new Crew(
      [
        step('plan'),
        step('migrate', ['plan'], { when: { output_of: 'plan', contains: 'schema change' } }),
        step('verify', ['migrate']),
        step('plain', ['plan'], { when: { output_of: 'plan', not_contains: 'schema change' } }),
        step('join', ['verify', 'plain']),
      ],
      { scripts: { 'a@plan': turns(ANSWER, 'echo a schema change') } },
    );
    await crew.run(0, ['a@plan', 'a@plain', 'a@join']);
    assert.equal((await crew.statuses()).verify, 'skipped');
    assert.equal(crew.result('migrate'), '');
    assert.match(await crew.run(0, []), /Identical/);
    await crew.run(0, ['a@plan', 'a@migrate', 'a@verify', 'a@join'], '--force');
  });
});

describe('plans in a run', () => {
  const WRITES = 'echo edited > app.txt; printf "1. Do it\\nPLAN READY\\n"';

  it('leaves the files alone under plan and read_only, and fails on a question', async () => {
    const crew = new Crew([step('look', [], { read_only: true }), step('plan', ['look'], { plan: true })], {
      scripts: { 'a@look': WRITES, 'a@plan': turns('echo "Shall I go ahead?"', WRITES) },
    });
    assert.match(await crew.run(1, ['a@look', 'a@plan']), /Discarded: app\.txt[\s\S]*plan is incomplete/);
    await crew.run(0, ['a@plan']);
    assert.match(crew.prompt('a@plan', 1), /^\[plan-mode\]/);
    assert.doesNotMatch(crew.prompt('a@look', 1), /plan-mode/);
    assert.equal(crew.read('app.txt'), 'one\n');
  });

  it('plans every stage with --plan, skips commands, and is not reused by a real run', async () => {
    const crew = new Crew([step('build'), command('test', ['build'], 'touch tested'), step('report', ['test'])], {
      scripts: { 'a@build': WRITES, 'a@report': WRITES },
    });
    await crew.run(0, ['a@build', 'a@report'], '--plan');
    assert.equal(crew.git('status', '--porcelain'), '');
    await crew.run(0, ['a@build', 'a@report']);
    assert.ok(crew.has('tested'));
  });
});
