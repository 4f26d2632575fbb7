// npm runs this after an install and before a pack. A pack in a fresh clone has no packages to build with yet.
import { existsSync } from 'node:fs';
import { ROOT, step } from './shell.mjs';

// Under `npm install --global <git URL>`, npm passes its own flags on to the install that prepares the clone.
const here = ['--global=false', '--location=project', '--dry-run=false', '--prefix', ROOT];
if (!existsSync(`${ROOT}node_modules/esbuild`))
  step('npm', ['ci', '--ignore-scripts', '--include=dev', ...here], { stdio: ['ignore', 2, 2] });
step(process.execPath, ['scripts/build.mjs']);
