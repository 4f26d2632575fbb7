import assert from 'node:assert/strict';
import { ACP_PROGRAM } from '../support/acp';
import { Crew, step } from '../support/crew';
import { until } from '../support/project';
import { onTerminal } from '../support/terminal';

const QUESTION = '[n]o: ';
const SETTINGS = '../home/.config/crewdeck/settings.json';

function asking(orders: string, settings = {}, more = {}) {
  const crew = new Crew([step('build', [], { providers: ['scripted'], ...more })], {
    prompts: { build: `\n${orders}\n` },
  });
  crew.write({ [SETTINGS]: JSON.stringify({ acpAgents: { scripted: ACP_PROGRAM }, ...settings }) });
  return crew;
}

function isGone(crew: Crew) {
  try {
    return !process.kill(Number(crew.read('../acp.pid')), 0);
  } catch {
    return true;
  }
}

describe("an agent's request for permission", () => {
  it('is allowed once, for good or not at all, on a terminal', async () => {
    const crew = asking('RUN touch once\nRUN touch always\nRUN touch never\nRUN touch always');
    const terminal = onTerminal(crew);
    await terminal.shows('touch once');
    for (const reply of ['what?\n', 'y\n', 'a\n', '\u0003']) await terminal.answer(QUESTION, reply);
    assert.equal(await terminal.done, 0);
    assert.deepEqual(
      ['once', 'always', 'never'].map((name) => crew.has(name)),
      [true, true, false],
    );
    assert.equal(crew.events('permission_requested').length, 3);
    assert.deepEqual(Object.values(JSON.parse(crew.read(SETTINGS)).allowedCommands), [['touch always']]);
  });

  it('is not answered by keys that were typed before it', async () => {
    const crew = asking('AWAIT go\nRUN touch typed');
    const terminal = onTerminal(crew);
    await until(() => crew.has('../acp.pid'));
    terminal.type('y\ny');
    crew.write({ '../go': '' });
    await terminal.answer(QUESTION, 'n\n');
    assert.deepEqual([await terminal.done, crew.has('typed')], [0, false]);
  });

  it('is denied at once in a script and in a background run that nobody watches, unless it is allowed here', async () => {
    const crew = asking('RUN touch allowed\nRUN touch other');
    await crew.expect(0, 'allow', 'touch allowed');
    assert.match(await crew.expect(0, 'run'), /crewdeck allow 'touch other'/);
    await crew.expect(0, 'run', '--force', '--detach');
    await crew.expect(0, 'wait');
    assert.deepEqual([crew.has('allowed'), crew.has('other'), crew.events('permission_requested')], [true, false, []]);
  });

  it('can be read and answered from another terminal, once', async () => {
    const crew = asking('TOGETHER touch first, touch second');
    const terminal = onTerminal(crew);
    await until(() => crew.events('permission_requested').length === 2);
    assert.match(await crew.expect(3, 'wait'), /touch second\s+crewdeck approve \S+ build:2/);
    assert.match(await crew.expect(1, 'approve', 'latest', 'build'), /'build:1', 'build:2'/);
    await crew.expect(0, 'approve', 'latest', 'build:2');
    await crew.expect(1, 'reject', 'latest', 'build:2');
    await crew.expect(0, 'reject', 'latest', 'build:1');
    assert.equal(await terminal.done, 0);
    assert.deepEqual([crew.has('first'), crew.has('second')], [false, true]);
  });

  it('reaches `wait` on a terminal from a background run, and `ask` too', async () => {
    const crew = asking('AWAIT go\nRUN touch made');
    await crew.expect(0, 'run', '--detach');
    const waiting = onTerminal(crew, 'wait');
    await until(() => crew.has(crew.record('logs/watched')));
    crew.write({ '../go': '' });
    await waiting.answer(QUESTION, 'y\n');
    assert.equal(await waiting.done, 0);
    const turn = onTerminal(crew, "ask --agent scripted 'RUN touch asked'");
    await turn.answer(QUESTION, 'y\n');
    assert.deepEqual([await turn.done, crew.has('made'), crew.has('asked')], [0, true, true]);
  });

  it('is denied with the cause when nobody answers', async () => {
    const crew = asking('RUN touch made', { permissionTimeoutSeconds: 0.3 });
    const terminal = onTerminal(crew);
    await terminal.shows('Nobody answered within');
    assert.deepEqual([await terminal.done, crew.has('made')], [0, false]);
  });

  it('ends with its agent when the run is stopped or its terminal closes', async () => {
    for (const closes of [false, true]) {
      const crew = asking('RUN touch made');
      const terminal = onTerminal(crew);
      await terminal.shows(QUESTION);
      if (closes) terminal.hangUp();
      else await crew.expect(0, 'stop', 'latest');
      await until(async () => isGone(crew) && (await crew.show()).status !== 'running');
      assert.deepEqual([crew.has('made'), (await crew.show()).permissions], [false, []]);
      await crew.expect(1, 'approve', 'latest', 'build:1');
    }
  });

  it('is never put for a read-only stage', async () => {
    const crew = asking('RUN touch made', {}, { read_only: true });
    assert.equal(await onTerminal(crew).done, 0);
    assert.deepEqual([crew.has('made'), crew.events('permission_requested')], [false, []]);
  });
});
