// Builds, and writes crewdeck.vsix.
import { step } from './shell.mjs';

step(process.execPath, ['scripts/build.mjs']);
// The project names no repository, so the README's links stay relative.
step(process.execPath, [
  'node_modules/@vscode/vsce/vsce',
  'package',
  '--no-dependencies',
  '--allow-missing-repository',
  '--no-rewrite-relative-links',
  '--out',
  'crewdeck.vsix',
]);
