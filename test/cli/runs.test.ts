import assert from 'node:assert/strict';
import { Crew, step, waitFor } from '../support/crew';
import { until } from '../support/project';

describe('crewdeck runs', () => {
  it('lists, finds and opens runs, with a corrupt one among them', async () => {
    const crew = new Crew([step('one')]);
    assert.match(await crew.expect(1, 'runs', 'show'), /no runs yet/);
    for (let count = 0; count < 3; count++) await crew.expect(0, 'run', '--force');
    const [first, second, third] = crew.runKeys();
    crew.edit(crew.record('manifests/run.json'), '"started_at": "', '"started_at": "never');
    // The journal stands in for a manifest that is lost.
    assert.equal((await crew.latestRun()).run_key, third);
    crew.write({ [crew.record('logs/events.ndjson')]: '' });
    const listed = JSON.parse((await crew.cli(['runs', 'list', '--json'])).stdout);
    assert.deepEqual(
      listed.map((run) => run.run_key),
      [second, first],
    );
    assert.match(await crew.expect(1, 'runs', 'show', third), /missing or corrupt/);
    assert.match(await crew.expect(1, 'runs', 'show', 'test--'), /Several runs match/);
    assert.equal(
      await crew.expect(0, 'runs', 'open', listed[1].run_id, '--results'),
      `${crew.path(`.crewplane/execution-results/${first}`)}\n`,
    );
  });

  it("reports each stage's files, with its answer fenced", async () => {
    const crew = new Crew([step('one')], { scripts: { 'a@one': 'echo two > app.txt; echo "![x](y)"' } });
    await crew.expect(0, 'run');
    assert.match(
      await crew.expect(0, 'runs', 'show', '--report'),
      /~~~ text\napp\.txt\n[\s\S]*~~~ markdown\n[^~]*!\[x\]/,
    );
  });

  it('follows the logs until the run ends, as plain text', async () => {
    const crew = new Crew([step('one'), step('two', ['one'])], {
      scripts: { 'a@one': `printf 'Early \\033]0;title\\007\\n'; ${waitFor('go')}; echo Late` },
    });
    const run = crew.start(['run']);
    await until(() => crew.has('../a@one.1'));
    const follower = crew.start(['runs', 'logs', '--follow']);
    await until(() => follower.output.stdout.includes('Early'));
    assert.equal((await crew.latestRun()).status, 'running');
    crew.write({ '../go': '' });
    const { code, stdout } = await follower.done;
    assert.deepEqual([code, (await run.done).code], [0, 0]);
    assert.match(stdout, /Late[\s\S]*==> two: a[\s\S]*Answer of a@two/);
    assert.ok(!stdout.includes('\u001b'));
  });
});
