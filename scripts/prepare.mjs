// npm runs this after an install and before a pack. A pack in a fresh clone has no packages to build with yet.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import { ROOT, step } from './shell.mjs';

// Under `npm install --global <git URL>`, npm passes --global on to the install that prepares its temporary clone.
// That links the clone into the global folder, and the real install then unpacks through a link that is about to die.
const { _PACOTE_NO_PREPARE_: inTemporaryClone, npm_config_global_prefix: prefix } = process.env;
const installed = path.join(prefix ?? '', process.platform === 'win32' ? '' : 'lib', 'node_modules', 'crewdeck');
const isLink = lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink();
if (inTemporaryClone && isLink && existsSync(installed) && realpathSync(installed) === realpathSync(ROOT)) {
  unlinkSync(installed);
  mkdirSync(installed);
}

if (!existsSync(`${ROOT}node_modules/esbuild`)) {
  const here = ['--global=false', '--location=project', '--dry-run=false', '--prefix', ROOT];
  step('npm', ['ci', '--ignore-scripts', '--include=dev', ...here], { stdio: ['ignore', 2, 2] });
}
step(process.execPath, ['scripts/build.mjs']);
