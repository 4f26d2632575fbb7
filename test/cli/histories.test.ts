import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { Crew, command, crewWorkflow, gate, step } from '../support/crew';
import { until } from '../support/project';

const CODE = 'cat *.txt | cksum';

/** `build` edits, `look` says which code it saw, `test` is a check, and `ship` notes what it ran on. */
const NODES = [
  step('build'),
  step('look', ['build']),
  command('test', ['look'], `${CODE} > "$OUTSIDE/tested"`, { send_back: { to: 'build', max: 2 } }),
  gate('ok', ['test'], { send_back: { to: 'build', max: 2 } }),
  command('ship', ['ok'], `echo "$TO|$(${CODE})|$(cat "$OUTSIDE/tested")" >> "$OUTSIDE/shipped"`, {
    env: { TO: '{{env:TARGET}}' },
  }),
];
const SCRIPTS = {
  'a@build': `echo "build $turn" >> work.txt; touch "$OUTSIDE/building"
    while [ -e "$OUTSIDE/hold" ]; do sleep 0.02; done; echo "build $turn"`,
  'a@look': `echo "saw $(${CODE})."`,
  'a@other': 'echo "other $turn" >> other.txt; echo Done',
};

/** Plays what a user might do, and after each step checks what must never happen. */
class History {
  private readonly crew = new Crew(NODES, {
    scripts: SCRIPTS,
    files: {
      'work.txt': 'a\nb\nc\nd\n',
      '.crewplane/workflows/other.task.md': crewWorkflow([step('other')], {}, { name: 'Other' }),
    },
  });
  private target = 'staging';
  /** The one approval that has not been used. */
  private approval: string | undefined;
  private shipped = 0;
  private edits = 0;
  private readonly runs = new Set<string>();

  async play(move: string): Promise<void> {
    await this[move]();
    const shipments = this.crew.has('../shipped') ? this.crew.read('../shipped').trim().split('\n') : [];
    for (const shipment of shipments.slice(this.shipped)) {
      assert.equal(shipment, this.approval, 'A command ran on the approval, or the test, of something else.');
      this.approval = undefined;
    }
    this.shipped = shipments.length;
  }

  async run(...flags: string[]) {
    const code = this.code();
    const { stdout } = await this.cli('run', 'main', '--name', 'it', '--json', ...flags);
    if (!stdout) return;
    const { run_id: id, stages, reused_whole: isWhole } = JSON.parse(stdout);
    const [build, look] = stages;
    const isNew = !this.runs.has(id);
    this.runs.add(id);
    if (!isNew && !isWhole) return;
    if (look.reused) assert.ok(this.crew.read(look.result).includes(`saw ${code}.`), 'Reused for other code.');
    if (build.reused) assert.ok(this.crew.read('work.txt').includes(/build \d+/.exec(this.crew.read(build.result))[0]));
  }

  force = () => this.run('--force');
  resume = () => this.cli('resume', 'it');
  stop = () => this.cli('stop', 'it');
  reject = () => this.cli('reject', 'it', 'ok');
  commit = () => this.crew.commit();
  other = () => this.cli('run', 'other', '--force');

  async approve() {
    const shown = /TO=(\w+)/.exec((await this.cli('runs', 'show', 'it')).stdout)?.[1];
    if ((await this.cli('approve', 'it', 'ok')).code === 0) this.approval = `${shown}|${this.code()}|${this.code()}`;
  }

  retarget() {
    this.target = this.target === 'staging' ? 'production' : 'staging';
  }

  /** In the file that `build` edits too, and in one of the user's own. */
  edit() {
    const line = `user ${++this.edits}\n`;
    this.crew.write({ 'work.txt': line + this.crew.read('work.txt') });
    fs.appendFileSync(this.crew.path('user.txt'), line);
  }

  async undo() {
    const before = this.others();
    await this.cli('undo', 'it');
    assert.deepEqual(this.others(), before, "An undo changed someone else's work.");
  }

  kill = () => this.whileBuilding(({ child }) => child.kill('SIGKILL'));

  overlap = () =>
    this.whileBuilding(async () => {
      const second = this.crew.start(['run', 'other', '--force']);
      await until(() => second.output.stderr.includes('Waiting for run'));
      fs.rmSync(this.crew.path('../hold'));
      await second.done;
    });

  private async whileBuilding(act: (first: ReturnType<Crew['start']>) => unknown) {
    const { crew } = this;
    await this.stop();
    fs.rmSync(crew.path('../building'), { force: true });
    crew.write({ '../hold': '' });
    const first = crew.start(['run', 'main', '--name', 'it', '--force'], { env: { TARGET: this.target } });
    await until(() => crew.has('../building'));
    await act(first);
    const { stderr } = await first.done;
    fs.rmSync(crew.path('../hold'), { force: true });
    this.runs.add(JSON.parse((await this.cli('runs', 'show', 'it', '--json')).stdout).run_id);
    assert.doesNotMatch(stderr, /✗/);
  }

  private others() {
    return ['work.txt', 'user.txt', 'other.txt'].flatMap((file) =>
      this.crew.has(file) ? this.crew.read(file).match(/^(?!build).+/gm) : [],
    );
  }

  private code() {
    return execFileSync('sh', ['-c', CODE], { cwd: this.crew.root, env: this.crew.env, encoding: 'utf8' }).trim();
  }

  private cli(...args: string[]) {
    return this.crew.cli(args, { env: { TARGET: this.target } });
  }
}

describe('random histories of runs, answers, edits, commits, undos and kills', () => {
  it("never ship on another approval, reuse for other code, or undo someone else's work", async () => {
    const aside = fc.constantFrom('edit', 'edit', 'commit', 'undo', 'retarget', 'other', 'stop', 'reject', 'approve');
    const asides = fc.array(aside, { maxLength: 2 });
    const start = fc.constantFrom('run', 'run', 'resume', 'force', 'kill', 'overlap');
    // Wholly random moves seldom get as far as shipping, so each round leans towards that.
    const round = fc
      .tuple(start, asides, asides, fc.constantFrom('run', 'resume'), asides)
      .map(([first, early, late, next, after]) => [first, ...early, 'approve', ...late, next, ...after]);
    const property = fc.asyncProperty(fc.array(round, { minLength: 3, maxLength: 3 }), async (rounds) => {
      const history = new History();
      for (const move of rounds.flat()) await history.play(move);
    });
    const { RUNS = 6, SEED = 14 } = process.env;
    await fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS), endOnFailure: true });
  });
});
