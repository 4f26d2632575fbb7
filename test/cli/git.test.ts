import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { Project } from '../support/project';
import { chainOf, fails, inWorktree, picture, succeeds } from '../support/tree';

const REAL_GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

/** Options under which `git` runs `script` first. */
function withGit(project: Project, script: string) {
  project.write({ '../bin/git': `#!/bin/sh\n${script}\nexec ${REAL_GIT} "$@"\n` });
  fs.chmodSync(project.path('../bin/git'), 0o755);
  return { env: { PATH: `${project.path('../bin')}:${process.env.PATH}` } };
}

describe("Git's cleaning", () => {
  const cleaning = (command) => chainOf({ a: `[ ! -e "$OUTSIDE/go" ] || { ${command}; }; echo $$ > a.txt` });

  for (const [command, code] of Object.entries({
    'git clean -fdxq': 0,
    'git clean -fdXq && rm notes.md': 0,
    'git -c user.name=a -c user.email=a@example.com stash --all': 0,
    'git clean -ffdxq': 1,
  })) {
    it(`costs neither records nor undo: ${command}`, async () => {
      const project = new Project({ 'a.txt': '', ...cleaning(command) });
      await succeeds(project, ['run']);
      project.write({
        'notes.md': 'mine',
        '../go': '',
        '.crewplane/plans/.gitignore': '*',
        '.crewplane/plans/p.md': '',
      });
      fs.chmodSync(project.path('notes.md'), 0o600);
      const [before, key] = [picture(project.root), project.read('.crewplane/preflight/fingerprint.key')];
      const [earlier] = project.list('.crewplane/execution-results');

      assert.equal((await project.cli(['run', '--force'])).code, code);
      assert.ok(!project.has('notes.md'));
      await succeeds(project, ['undo']);
      assert.deepEqual(picture(project.root), before);
      assert.equal(project.read('.crewplane/preflight/fingerprint.key'), key);
      assert.ok(project.has('.crewplane/plans/p.md'));
      assert.equal(project.git('-C', '.crewplane/plans', 'rev-parse', '--is-bare-repository'), 'true\n');
      assert.ok(project.has(`.crewplane/execution-results/${earlier}/a-result.md`));
      assert.equal((await succeeds(project, ['diff', earlier, '--name-only'])).stdout, 'a.txt\n');
      assert.equal(project.git('add', '-An'), "add 'a.txt'\nadd 'notes.md'\n");
    });
  }

  it('spares the records in a linked worktree and a subfolder', async () => {
    const files = Object.entries(chainOf({ a: 'git clean -fdxq :/' }));
    const project = new Project(Object.fromEntries(files.map(([name, text]) => [`app/${name}`, text])));
    project.git('worktree', 'add', '-q', '../linked');
    await succeeds(project, ['run'], { cwd: project.path('../linked/app') });
    const inRecords = { cwd: project.path('../linked/app/.crewplane/execution-results') };
    assert.match((await succeeds(project, ['runs', 'list'], inRecords)).stdout, /done/);
    assert.equal(project.git('-C', '../linked', 'status', '--porcelain'), '');
  });

  it('shows no records under a .gitignore that lists what to keep, or in a repository made anew', async () => {
    const project = new Project({ '.gitignore': '*\n!*/\n!*.md\n!*.yml\n!/.gitignore\n', ...chainOf({ a: 'true' }) });
    await succeeds(project, ['run']);
    assert.equal(project.git('add', '-An'), '');
    for (const name of ['.git', '.crewplane/.gitignore']) fs.rmSync(project.path(name), { recursive: true });
    project.git('init', '-q');
    assert.equal(project.git('add', '-An').trim().split('\n').length, 3);
  });
});

describe('a Git that will not do', () => {
  for (const [script, reason] of [
    ['echo "xcrun: error: invalid active developer path" >&2; exit 1', /does not run \(xcrun: error/],
    ['[ "$1" != --version ] || { echo git version 2.17.1; exit; }', /Git 2\.17\.1 is older than 2\.3/],
  ] as const) {
    it(`is named, and a run goes on without it: ${reason.source}`, async () => {
      const plain = new Project(chainOf({ a: 'true' }));
      assert.match((await succeeds(plain, ['run'], withGit(plain, script))).stderr, reason);
      const apart = new Project(inWorktree({ a: 'true' }));
      await fails(apart, ['run'], reason, withGit(apart, script));
    });
  }

  it('says how to trust a repository that it refuses', async () => {
    const project = new Project(inWorktree({ a: 'true' }));
    await fails(project, ['run'], /--add safe\.directory ".*project"/, {
      env: { GIT_TEST_ASSUME_DIFFERENT_OWNER: '1' },
    });
  });

  for (const death of ['echo "fatal: unable to stat temp" >&2; exit 128', 'kill -BUS $$']) {
    it(`costs no undo by giving up on every look at the files: ${death}`, async () => {
      const a = 'rm gone; rm -r d; ln -s "$OUTSIDE" d; echo 2 > run.sh; chmod +x run.sh; git init -q in; echo n > in/é';
      const project = new Project({ gone: '1', 'd/a': '1', 'run.sh': '1', ...chainOf({ a }) });
      const options = withGit(project, `case "$*" in *" add "*) ${death};; esac`);
      const before = picture(project.root);
      await succeeds(project, ['run'], options);
      assert.equal((await succeeds(project, ['diff', '--name-only'])).stdout, 'd\nd/a\ngone\nin/é\nrun.sh\n');
      fs.rmSync(project.path('in/.git'), { recursive: true });
      await succeeds(project, ['undo'], options);
      assert.deepEqual(picture(project.root), before);
    });
  }
});

describe('a repository that is the home folder', () => {
  it('is checkpointed only where the project is', async () => {
    const project = new Project({}, { git: false });
    project.git('init', '-q', project.home);
    for (const [name, text] of Object.entries(chainOf({ a: 'touch a ../b' })))
      project.write({ [`../home/app/${name}`]: text });
    const options = { cwd: project.path('../home/app') };
    await succeeds(project, ['run'], options);
    assert.equal((await succeeds(project, ['diff', '--name-only'], options)).stdout, 'a\n');
  });
});
