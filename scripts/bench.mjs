import { installPackages, step } from './shell.mjs';

installPackages();
step(process.execPath, ['scripts/package.mjs'], { stdio: ['ignore', 'ignore', 'inherit'] });
step(process.execPath, ['--require', 'execa', '--require', 'tsx/cjs', 'bench/main.ts', ...process.argv.slice(2)]);
