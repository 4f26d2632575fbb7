import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { Crew, command, gate, step, waitFor } from '../support/crew';
import { until } from '../support/project';

const ship = (needs: string[], run = 'cat app.txt >> "$OUTSIDE/shipped"') => command('ship', needs, run);
const hold = `touch "$OUTSIDE/held"; ${waitFor('go')}`;
const approve = (crew: Crew, id = 'ok') => crew.expect(0, 'approve', 'latest', id);

/** Starts the command, does `meanwhile` once a stage is held, and lets that go on. */
async function during(crew: Crew, verb: string, meanwhile: () => unknown) {
  const { done } = crew.start([verb]);
  await until(() => crew.has('../held'));
  await meanwhile();
  crew.write({ '../go': '' });
  return done;
}

describe('nothing ships that the approval did not see:', () => {
  it('a file that was rewritten while the check ran', async () => {
    const check = command('test', ['build'], `if grep -q bug app.txt; then exit 1; fi; ${hold}`, {
      send_back: { to: 'build', max: 1 },
    });
    const crew = new Crew([step('build'), check, gate('ok', ['test']), ship(['ok'])]);
    assert.equal((await during(crew, 'run', () => crew.write({ 'app.txt': 'bug\n' }))).code, 1);
    assert.equal((await crew.statuses()).test, 'failed');
  });

  it("another branch that is checked out behind the gate, though the run's own commits may", async () => {
    const commits = 'echo own >> app.txt; git -c user.name=t -c user.email=t@example.com commit -qam Own';
    for (const checksOut of [true, false]) {
      const crew = new Crew([
        gate('ok', []),
        command('pre', ['ok'], checksOut ? hold : `${hold}; ${commits}`),
        ship(['pre']),
      ]);
      crew.git('checkout', '-qb', 'other');
      crew.write({ 'app.txt': 'other\n' });
      crew.commit();
      crew.git('checkout', '-q', '-');
      await crew.expect(3, 'run');
      await approve(crew);
      const { code } = await during(crew, 'resume', () => checksOut && crew.git('checkout', '-q', 'other'));
      assert.deepEqual([code, crew.has('../shipped')], checksOut ? [3, false] : [0, true]);
    }
  });

  it('the later edit of a stage beside the gate', async () => {
    const crew = new Crew([gate('ok', []), step('docs'), ship(['ok', 'docs'])], {
      scripts: { 'a@docs': `${hold}; echo unseen >> app.txt; echo Done` },
    });
    const { code, stderr } = await during(crew, 'run', async () => {
      await crew.until('gate_opened', 'ok');
      await approve(crew);
      await crew.until('node_finished', 'ok');
    });
    assert.deepEqual([code, crew.has('../shipped')], [3, false]);
    assert.match(stderr, /since you approved: app\.txt/);
    await approve(crew);
    await crew.resume(0, ['a@docs']);
  });

  it('a change between two gates in a row', async () => {
    const crew = new Crew([gate('ok', []), gate('ops', ['ok']), ship(['ops'])]);
    await crew.expect(3, 'run');
    await approve(crew);
    await crew.expect(3, 'resume');
    crew.write({ 'app.txt': 'unseen\n' });
    await approve(crew, 'ops');
    await crew.expect(3, 'resume');
    await approve(crew);
    await crew.expect(0, 'resume');
  });

  it("an edit to a .env file or to a script beside the workflows, or a variable of a subfolder's script", async () => {
    const crew = new Crew([gate('ok', []), ship(['ok'], 'sh .crewplane/ship.sh; cd web && node ship.js')], {
      files: { '.gitignore': '.env\n', '.crewplane/ship.sh': ':', 'web/ship.js': 'const { SHIP_TO } = process.env' },
    });
    await crew.expect(3, 'run');
    const changes = [
      () => crew.write({ 'web/.env': 'TO=live' }),
      () => crew.write({ '.crewplane/ship.sh': 'true' }),
      () => Object.assign(crew.env, { SHIP_TO: 'live' }),
    ];
    for (const change of changes) {
      await approve(crew);
      change();
      assert.match(await crew.expect(3, 'resume'), /script or variables changed/);
    }
    await approve(crew);
    await crew.expect(0, 'resume');
  });
});

describe('a project inside another', () => {
  it("waits for the outer one's run, whose undo then leaves its files", async () => {
    const crew = new Crew([command('edit', [], `touch "$MAKES"; [ -z "$HOLDS" ] || { ${hold}; }`)]);
    fs.cpSync(crew.path('.crewplane'), crew.path('inner/.crewplane'), { recursive: true });
    crew.commit();
    const outer = crew.start(['run'], { env: { MAKES: 'outer.txt', HOLDS: '1' } });
    await until(() => crew.has('../held'));
    const cwd = crew.path('inner');
    const inner = crew.start(['run'], { cwd, env: { MAKES: 'inner.txt' } });
    await until(async () =>
      /Waiting for another project's run/.test((await crew.cli(['runs', 'show'], { cwd })).stdout),
    );
    crew.write({ '../go': '' });
    assert.deepEqual([(await outer.done).code, (await inner.done).code], [0, 0]);
    await crew.expect(0, 'undo');
    assert.deepEqual([crew.has('outer.txt'), crew.has('inner/inner.txt')], [false, true]);
  });
});
