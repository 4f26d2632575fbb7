// What F5 runs first. It works on a fresh clone.
import { installPackages, step } from './shell.mjs';

installPackages();
step(process.execPath, ['scripts/build.mjs', '--debug']);
