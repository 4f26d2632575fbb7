// Installs what is missing, packages the extension, and runs the unit, CLI and editor tests. Arguments go to Mocha.
import { installPackages, step } from './shell.mjs';

installPackages();
step(process.execPath, ['scripts/package.mjs'], { stdio: ['ignore', 'ignore', 'inherit'] });
const given = process.argv.slice(2);
// test/shared needs material from outside the repository: see `npm run test:shared`.
const files = given.some((arg) => arg.startsWith('test')) ? [] : ['test', '--ignore', 'test/shared/**'];
step(process.execPath, ['node_modules/mocha/bin/mocha.js', ...files, ...given]);
