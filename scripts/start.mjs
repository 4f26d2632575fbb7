// Opens a real editor, with Crewdeck installed, on a scratch copy of the example project.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { installPackages, ROOT, step } from './shell.mjs';

installPackages();
step(process.execPath, ['scripts/package.mjs'], { stdio: ['ignore', 'ignore', 'inherit'] });
const editors = await import('./editors.mjs');

const scratch = mkdtempSync(path.join(tmpdir(), 'crewdeck-'));
const [project, profile, vsix] = [
  path.join(scratch, 'shop'),
  path.join(scratch, 'profile'),
  path.join(ROOT, 'crewdeck.vsix'),
];
const guide = path.join(project, 'README.md');
cpSync(path.join(ROOT, 'examples/shop'), project, { recursive: true });
for (const args of [
  ['init', '-q'],
  ['add', '-A'],
  ['-c', 'user.name=Crewdeck', '-c', 'user.email=crewdeck@localhost', 'commit', '-qm', 'Start', '--no-gpg-sign'],
])
  spawnSync('git', args, { cwd: project });
editors.writeSettings(profile, {
  'crewdeck.defaultAgent': 'mock',
  'security.workspace.trust.enabled': false,
});

const installed = editors.hasDisplay() && editors.installedDesktop();
const { command, reason } = installed ? { command: installed } : await editors.downloadDesktop();
if (command) {
  const asRoot = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  const { execaSync } = await import('execa');
  for (const args of [
    ['--install-extension', vsix],
    ['--new-window', project, guide],
  ])
    execaSync(command, [...editors.profileArgs(profile), ...asRoot, ...args], { stdio: 'inherit', reject: false });
  console.log(`VS Code is opening ${project}`);
} else {
  console.log(`Desktop VS Code cannot be used: ${reason}. Starting code-server instead.`);
  const password = randomBytes(12).toString('hex');
  const { url } = await editors.startCodeServer({ profile, vsix, password }).catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
  console.log(
    `\nOpen:     ${editors.workbenchUrl(url, project, [['openFile', guide]])}\nPassword: ${password}\n\nCtrl-C stops it.`,
  );
}
