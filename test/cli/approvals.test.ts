import assert from 'node:assert/strict';
import { ANSWER, Crew, command, gate, HANG, step, turns, waitFor } from '../support/crew';
import { MAIN, until, workflow } from '../support/project';

const BUILDS = { 'a@build': 'echo "built $turn" >> app.txt; echo Built' };
const ship = (needs: string[], more = {}) => command('ship', needs, 'cat app.txt >> "$OUTSIDE/shipped"', more);
const check = (needs: string[]) =>
  command('test', needs, 'echo test >> "$OUTSIDE/calls"; date +%N; ! grep -q bug app.txt', {
    send_back: { to: 'build', max: 1 },
  });

async function pausedBeforeShipping(nodes = [step('build'), gate('ok', ['build']), ship(['ok'])], scripts = {}) {
  const crew = new Crew(nodes, { scripts: { ...BUILDS, ...scripts } });
  await crew.expect(3, 'run');
  crew.calls();
  return crew;
}

const approve = (crew: Crew, ...more: string[]) => crew.expect(0, 'approve', 'latest', 'ok', ...more);

describe('an approval', () => {
  it('is for the code as it was when it was given, whatever is committed later', async () => {
    const crew = await pausedBeforeShipping();
    crew.write({ 'before.txt': 'seen' });
    await approve(crew);
    crew.write({ 'after.txt': 'unseen' });
    assert.match(await crew.resume(3, []), /Asking again: the code has changed since you approved: after\.txt/);
    assert.ok(!crew.has('../shipped'));
    await approve(crew);
    crew.commit();
    await crew.resume(0, []);
    assert.equal(crew.read('../shipped'), 'one\nbuilt 1\n');
  });

  it('is for the variables that a script reads, and those by which tools choose a target', async () => {
    const crew = new Crew([gate('ok', []), command('ship', ['ok'], 'npm run --silent ship')]);
    crew.write({
      'package.json': JSON.stringify({ scripts: { ship: 'node tools/ship.js' } }),
      'tools/ship.js': 'console.log(process.env.SHIP_TO, process.env.TERM)',
    });
    const go = async (verb: string, env) => (await crew.cli([verb], { env })).code;
    assert.equal(await go('run', { SHIP_TO: 'staging' }), 3);
    assert.match(await crew.expect(0, 'runs', 'show'), /SHIP_TO=staging/);
    for (const env of [{ SHIP_TO: 'live' }, { SHIP_TO: 'live', AWS_PROFILE: 'live' }]) {
      await approve(crew);
      assert.equal(await go('resume', env), 3);
    }
    await approve(crew);
    assert.equal(await go('resume', { SHIP_TO: 'live', AWS_PROFILE: 'live', TERM: 'another' }), 0);
  });

  it('is for the commands and variables that the gate shows, and says who gave it', async () => {
    const deploy = command('ship', ['ok'], 'echo "$TO $REGION" >> "$OUTSIDE/shipped"', {
      env: { TO: '{{env:TARGET}}' },
    });
    const crew = new Crew([gate('ok', []), deploy], { prompts: { ok: 'To {{env:TARGET}}?' } });
    const go = async (verb: string, TARGET: string, REGION: string) =>
      (await crew.cli([verb], { env: { TARGET, REGION } })).code;
    assert.equal(await go('run', 'staging', 'eu'), 3);
    assert.match(
      await crew.expect(0, 'runs', 'show'),
      /To staging\?[\s\S]*REGION=eu[\s\S]*TO=staging\s+echo "\$TO \$REGION"/,
    );
    for (const [target, region] of [
      ['production', 'eu'],
      ['production', 'us'],
    ]) {
      await approve(crew);
      assert.equal(await go('resume', target, region), 3);
    }
    await approve(crew);
    crew.edit(MAIN, 'echo ', 'echo forced ');
    assert.equal(await go('resume', 'production', 'us'), 3);
    await crew.cli(['approve', 'latest', 'ok'], {
      env: { GIT_AUTHOR_NAME: 'Release desk', GIT_AUTHOR_EMAIL: 'desk@example.com' },
    });
    assert.equal(await go('resume', 'production', 'us'), 0);
    assert.equal(crew.read('../shipped'), 'forced production us\n');
    assert.equal((await crew.show()).stages[0].answered_by, 'Release desk <desk@example.com>');
  });

  it('is not spent twice, and asking again repeats no agent and drops no note', async () => {
    const nodes = [
      gate('ok', []),
      command('setup', ['ok'], 'echo ready'),
      step('build', ['setup', 'ok']),
      ship(['build']),
    ];
    const crew = await pausedBeforeShipping(nodes);
    await approve(crew, '-m', 'Keep it small');
    await crew.resume(0, ['a@build']);
    assert.match(await crew.expect(0, 'run', '--dry-run'), /ok would run: it asks again before 'setup'/);
    assert.match(await crew.run(3, []), /your approval was for an earlier run/);
    await crew.resume(3, []);
    await approve(crew);
    await crew.resume(0, []);
    assert.equal(crew.result('ok'), 'Keep it small');
    await crew.run(3, [], '--only', 'ship');
    assert.equal(crew.read('../shipped'), 'one\nbuilt 1\n'.repeat(2));
  });

  it('lapses when the user changes the code between the gate and its command', async () => {
    const nodes = [gate('ok', []), step('build', ['ok']), step('polish', ['build']), ship(['polish'])];
    const crew = await pausedBeforeShipping(nodes, { 'a@polish': turns('exit 1', ANSWER) });
    await approve(crew);
    await crew.resume(1, ['a@build', 'a@polish']);
    crew.write({ 'mine.txt': 'unapproved' });
    assert.match(await crew.resume(3, ['a@polish']), /since you approved: mine\.txt/);
    await crew.expect(0, 'stop', 'latest');
    await crew.resume(3, []);
    await crew.expect(0, 'reject', 'latest', 'ok');
    await crew.resume(1, []);
    await crew.resume(3, []);
    assert.ok(!crew.has('../shipped'));
    await approve(crew);
    await crew.resume(0, []);
    assert.equal(crew.read('../shipped'), 'one\nbuilt 1\n');
  });

  it('lapses when the code changes after its run was killed', async () => {
    const crew = await pausedBeforeShipping([gate('ok', []), step('build', ['ok']), ship(['build'])], {
      'a@build': turns(HANG, ANSWER),
    });
    await approve(crew);
    const running = crew.start(['resume']);
    await until(() => crew.has('../a@build.1'));
    running.child.kill('SIGKILL');
    await running.done;
    crew.write({ 'whose.txt': 'unknown' });
    assert.match(await crew.expect(3, 'resume'), /since you approved: whose\.txt/);
  });

  it('holds the commands of each foreach instance', async () => {
    const item = { id: 'item', mode: 'input', source: '{{file:app.txt}}' };
    const inner = workflow(
      [item, command('ship', ['item'], 'echo "$WHAT" >> "$OUTSIDE/shipped"', { env: { WHAT: '{{item.output}}' } })],
      {},
      { inputs: { item: 'item' } },
    );
    const all = {
      id: 'all',
      mode: 'foreach',
      needs: ['ok'],
      items: [{ n: 1 }, { n: 2 }],
      workflow: 'inner.task.md',
      item_input: 'item',
    };
    const crew = new Crew([gate('ok', []), all], {
      files: { '.crewplane/workflows/inner.task.md': inner },
      settings: { max_concurrent_nodes: 2 },
    });
    await crew.run(3, [], 'main');
    await approve(crew);
    await crew.resume(0, []);
    await crew.run(3, [], 'main');
    assert.equal(crew.read('../shipped').trim().split('\n').length, 2);
    await approve(crew);
    await crew.resume(0, []);
    assert.equal(crew.read('../shipped').trim().split('\n').length, 4);
  });

  it('cannot make up for a stage whose edits were thrown away', async () => {
    const crew = await pausedBeforeShipping();
    crew.git('checkout', 'app.txt');
    await approve(crew);
    await crew.resume(3, ['a@build']);
  });

  it('is reported as useless where no stage needs its gate', async () => {
    const crew = new Crew([step('build'), gate('ok', ['build']), ship(['build'])]);
    assert.match(await crew.expect(0, 'validate'), /No stage needs the gate 'ok'/);
  });
});

describe('a check before a gate', () => {
  const CHECKED = [step('build'), check(['build']), step('polish', ['test']), gate('ok', ['polish']), ship(['ok'])];

  it('runs again after a later stage has edited, and that stage does not', async () => {
    const crew = new Crew(CHECKED, { scripts: { ...BUILDS, 'a@polish': 'echo shine >> app.txt; echo Done' } });
    await crew.run(3, ['a@build', 'test', 'a@polish', 'test']);
    await crew.resume(3, []);
    await approve(crew);
    await crew.resume(0, []);
  });

  it('runs again on what the user changed before approving', async () => {
    const crew = await pausedBeforeShipping(CHECKED);
    crew.write({ 'notes.txt': 'harmless' });
    await approve(crew);
    await crew.resume(0, ['test']);
    assert.ok(crew.has('../shipped'));
  });

  it('sends the work back if it then fails, and the approval is gone', async () => {
    const crew = await pausedBeforeShipping(CHECKED, { 'a@build': 'echo "built $turn" > app.txt; echo Built' });
    crew.write({ 'app.txt': 'a bug\n' });
    await approve(crew);
    await crew.resume(3, ['test', 'a@build', 'test', 'a@polish']);
    assert.ok(!crew.has('../shipped'));
  });

  it('is the only kind of command that is repeated, and the gate names the others', async () => {
    const nodes = [
      command('migrate', [], 'echo migrate >> "$OUTSIDE/calls"'),
      step('build', ['migrate']),
      gate('ok', ['build']),
      ship(['ok']),
    ];
    const crew = new Crew(nodes, { scripts: BUILDS });
    await crew.run(3, ['migrate', 'a@build']);
    assert.match(await crew.expect(0, 'runs', 'show'), /The code has changed since `migrate` ran/);
  });
});

describe('two runs in one folder', () => {
  function twoWorkflows(nodes, scripts) {
    const crew = new Crew([step('slow'), step('more', ['slow'])], {
      scripts: { 'a@slow': `${waitFor('go')}; echo slow >> app.txt; echo Done`, ...scripts },
    });
    crew.write({
      '.crewplane/workflows/other.task.md': workflow(nodes, { quick: 'STAGE:quick', ok: 'Ship?' }, { name: 'Other' }),
    });
    return crew;
  }

  async function startSlow(crew: Crew) {
    await crew.expect(0, 'run', 'main', '--name', 'first', '--detach');
    await until(() => crew.has('../a@slow.1'));
  }

  const isWaiting = (crew: Crew) =>
    until(async () => /Waiting for run \S+ \('first'\)/.test(await crew.expect(0, 'runs', 'show', 'second')));

  it('edit one after the other, so that each undo takes only its own', async () => {
    const crew = twoWorkflows([step('quick')], { 'a@quick': 'echo quick > quick.txt; echo Done' });
    await startSlow(crew);
    await crew.expect(0, 'run', 'other', '--name', 'second', '--detach');
    await isWaiting(crew);
    crew.write({ '../go': '' });
    await crew.expect(0, 'wait', 'second');
    assert.deepEqual(crew.calls(), ['a@slow', 'a@more', 'a@quick']);
    assert.equal((await crew.cli(['diff', 'second', '--name-only'])).stdout, 'quick.txt\n');
    await crew.expect(0, 'undo', 'first');
    assert.deepEqual([crew.read('app.txt'), crew.has('quick.txt')], ['one\n', true]);
  });

  it("do not ship each other's edits, and can be stopped while they wait", async () => {
    const crew = twoWorkflows([gate('ok', []), ship(['ok'])], {});
    await crew.expect(0, 'run', 'other', '--name', 'second', '--detach');
    await startSlow(crew);
    await crew.expect(0, 'approve', 'second', 'ok');
    await isWaiting(crew);
    await crew.expect(0, 'stop', 'second');
    await crew.expect(0, 'resume', 'second', '--detach');
    crew.write({ '../go': '' });
    await crew.expect(3, 'wait', 'second');
    assert.ok(!crew.has('../shipped'));
    await crew.expect(0, 'stop', 'second');
  });

  it('do not wait where one only reads, or was started by the other', async () => {
    const crew = twoWorkflows([step('quick', [], { read_only: true })], {});
    await startSlow(crew);
    await crew.expect(0, 'run', 'other');
    crew.edit('.crewplane/workflows/other.task.md', '"read_only":true', '"read_only":false');
    crew.script({
      'a@more': `"${process.execPath}" "${require.resolve('../../dist/cli.js')}" run other --force </dev/null; echo Done`,
    });
    crew.write({ '../go': '' });
    await crew.expect(0, 'wait', 'first');
    assert.deepEqual(crew.calls(), ['a@slow', 'a@quick', 'a@more', 'a@quick']);
  });
});

describe('an edit', () => {
  it('is not repeated after a command that does as before, and is after one that does not', async () => {
    const setup = command('setup', [], 'cat "$OUTSIDE/says"; [ ! -e "$OUTSIDE/writes" ] || date +%N > made.txt');
    const crew = new Crew([setup, step('build', ['setup'])], { scripts: BUILDS, files: { '../says': 'ready' } });
    await crew.run(0, ['a@build']);
    assert.match(
      await crew.expect(0, 'run', '--dry-run'),
      /build would be reused from run \S+, if the commands before it/,
    );
    await crew.run(0, []);
    crew.edit(MAIN, 'cat ', 'cat -- ');
    await crew.run(0, []);
    await crew.run(0, []);
    crew.write({ '../says': 'something else' });
    await crew.run(0, ['a@build']);
    crew.write({ '../writes': '' });
    await crew.run(0, ['a@build']);
  });

  it('is not reused for another input because a command in between answers the same', async () => {
    const ticket = { id: 'ticket', mode: 'input', source: '{{file:app.txt}}' };
    const crew = new Crew([ticket, command('setup', ['ticket'], 'echo ready'), step('build', ['setup'])], {
      front: { inputs: { ticket: 'ticket' } },
      prompts: { build: '{{ticket.output}}' },
    });
    await crew.run(0, ['a@build'], '--input', 'ticket=Alpha');
    await crew.run(0, ['a@build'], '--input', 'ticket=Beta');
  });

  it('of a failed run is not made twice by a run that cannot ask', async () => {
    const crew = new Crew([step('build'), step('polish', ['build'])], {
      scripts: { ...BUILDS, 'a@polish': turns('exit 1', ANSWER) },
    });
    await crew.run(1, ['a@build', 'a@polish']);
    crew.write({ 'fix.txt': 'mine' });
    assert.match(await crew.run(1, []), /edits are still here \(app\.txt\)[\s\S]*crewdeck resume[\s\S]*--force/);
    crew.git('checkout', 'app.txt');
    await crew.run(0, ['a@build', 'a@polish']);
    assert.equal(crew.read('app.txt'), 'one\nbuilt 2\n');
  });
});
