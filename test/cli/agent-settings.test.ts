import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { ANSWER, Crew, step } from '../support/crew';

const LIST = `find . -type f -not -path './.crewplane/*' -not -name .git | LC_ALL=C sort > "$OUTSIDE/seen"`;
const SEEN = '.claude/settings.json .codex/rules/no.rules .geminiignore .gitignore .pi/settings.json app.txt kilo.json';

function withSettings(options = {}) {
  const crew = new Crew([step('build')], {
    ...options,
    scripts: { 'a@build': `${LIST}; echo new > new.txt; echo more >> kilo.json; ${ANSWER}` },
    files: { '.gitignore': '.codex/\n.env\n' },
  });
  crew.git('config', 'user.name', 'A User');
  crew.git('config', 'user.email', 'user@example.com');
  const names = ['.claude/settings.json', '.codex/rules/no.rules', '.geminiignore', 'kilo.json', '../pi/settings.json'];
  const left = ['.env', '.codex/node_modules/big.js', '.codex/worktrees/other/a.txt'];
  crew.write(Object.fromEntries([...names, ...left].map((name) => [name, '{}\n'])));
  fs.symlinkSync('../pi', crew.path('.pi'));
  return crew;
}

const seen = (crew: Crew) => crew.read('../seen').replaceAll('./', '').trim().split('\n').join(' ');

describe("agents' settings that Git does not track", () => {
  it("are in a branch's checkout, and in its commit only where a stage changed them", async () => {
    const crew = withSettings();
    await crew.run(0, ['a@build'], '--branch', 'cart');
    assert.equal(seen(crew), SEEN);
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'cart'), 'kilo.json\nnew.txt\n');
    assert.equal((await crew.cli(['diff', 'cart', '--name-only'])).stdout, 'kilo.json\nnew.txt\n');
    await crew.run(0, ['a@build'], '--branch', 'more', '--with-changes');
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'more'), 'kilo.json\nnew.txt\n');
  });

  it("are in a workflow's worktree, and not in its result", async () => {
    const crew = withSettings({
      front: { worktrees: { w: { kind: 'worktree' } } },
      settings: { workspace: { enabled: true, clean_start: 'tracked_only' } },
    });
    await crew.run(0, ['a@build']);
    assert.equal(seen(crew), SEEN);
    assert.equal((await crew.cli(['diff', 'latest', 'build', '--name-only'])).stdout, 'kilo.json\nnew.txt\n');
  });
});
