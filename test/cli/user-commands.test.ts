import assert from 'node:assert/strict';
import { PlanningProject } from '../support/planning';

const OWN = '.crewplane/commands';

describe("users' own commands", () => {
  it('binds arguments once, and leaves other placeholders alone', async () => {
    const body = `$file|\${file}s|$filename|$rest|$args|$HOME`;
    const project = new PlanningProject(
      {},
      { [`${OWN}/look.md`]: `---\nvars: [file, rest]\nagent: echo\nother: 1\n---\n${body}` },
    );
    const { stdout } = await project.cli(['look', '$rest', 'b', '$&']);
    assert.equal(stdout, '$rest|$rests|$filename|b $&|$rest b $&|$HOME\n');
  });

  it("lists the project's and Crewship's, and skips those it cannot use", async () => {
    const project = new PlanningProject(
      {},
      {
        [`${OWN}/both.md`]: '\uFEFF---\r\ndescription: Ours\r\nagent:\r\n---\r\nx',
        [`${OWN}/run.md`]: 'x',
        [`${OWN}/Bad Name.md`]: 'x',
        [`${OWN}/broken.md`]: '---\nvars: [\n---\nx',
        [`${OWN}/script.md`]: "---js\nrequire('fs').writeFileSync('ran', '')\n---\nx",
        '../home/.crewship/commands/both.md': 'x',
        '../home/.crewship/commands/file.md': '---\nname: theirs\n---\nx',
      },
    );
    const { stdout, stderr } = await project.cli(['commands']);
    assert.match(stdout, /^both +Ours · \S+\ntheirs +\S+\n$/);
    assert.equal(stderr.match(/^Skipped/gm).length, 4);
    assert.ok(!project.has('ran'));
  });

  it('writes a sample that plans, and never overwrites it', async () => {
    const project = new PlanningProject();
    await project.cli(['commands', 'init']);
    assert.match((await project.cli(['review', 'a.ts', '--dry-run'])).stdout, /^\[plan-mode\].*Review a\.ts/s);
    project.write({ [`${OWN}/review.md`]: '$args' });
    await project.cli(['commands', 'init']);
    assert.match((await project.cli(['review'])).stderr, /empty prompt/);
  });

  it('works in the shell, where only its arguments name files', async () => {
    const project = new PlanningProject(
      {},
      { [`${OWN}/look.md`]: '---\nvars: [a, b]\nagent: echo\n---\n<$a> <$b> @~/private', '../home/private': 'hush' },
    );
    const { stdout } = await project.cli(['shell'], { input: '/look "two words" @a.ts\n' });
    assert.equal(stdout, '<two words> <@a.ts> @~/private\n\n~~~ file: a.ts\nold\n~~~\n');
  });
});
