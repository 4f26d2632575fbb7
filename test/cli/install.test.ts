import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { pathToFileURL } from 'node:url';
import { Project, scratchFolder } from '../support/project';

const ROOT = path.resolve(__dirname, '../..');
/** What the npm that runs these tests sets would otherwise steer the npm that they start. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_(local_)?prefix|package|lifecycle|command)/i.test(name),
  ),
);
const npm = (cwd: string, ...args: string[]) =>
  execFileSync('npm', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

function checkInstalled(source: string) {
  const prefix = scratchFolder();
  npm(prefix, 'install', '--global', '--prefix', prefix, '--prefer-offline', source);
  const project = new Project();
  const crewdeck = (...args: string[]) =>
    execFileSync(path.join(prefix, 'bin/crewdeck'), args, {
      cwd: project.root,
      env: project.env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  crewdeck('init');
  crewdeck('run');
  assert.match(crewdeck('runs', 'list'), /done .* First look \(mock\)/);
  assert.match(crewdeck('plan', '--agent', 'mock', 'Add a flag'), /PLAN READY\n$/);
  assert.ok(fs.existsSync(path.join(prefix, 'lib/node_modules/crewdeck/dist/reaper.js')));
}

describe('installing the command outside the checkout', function () {
  this.timeout(900_000);
  let clone: Project;
  before(() => {
    const names = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
      cwd: ROOT,
      encoding: 'utf8',
    }).split('\0');
    const present = names.filter((name) => name && fs.existsSync(path.join(ROOT, name)));
    clone = new Project(Object.fromEntries(present.map((name) => [name, fs.readFileSync(path.join(ROOT, name))])));
  });

  it('works from npm pack in a fresh clone', () => {
    checkInstalled(clone.path(npm(clone.root, 'pack').trim().split('\n').at(-1)));
  });

  it('works from a git URL', () => {
    checkInstalled(`git+${pathToFileURL(clone.root)}`);
  });
});
