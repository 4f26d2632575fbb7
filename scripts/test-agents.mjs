// Installs the makers' real CLIs and runs test/agents against a fake model, in a network namespace that has only loopback.
// Arguments go to mocha: `npm run test:agents -- --grep codex`.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { browserPath, codeServerCommand } from './editors.mjs';

const PACKAGES = {
  '@anthropic-ai/claude-code': '2.1.358',
  '@earendil-works/pi-coding-agent': '1.11.0',
  '@github/copilot': '1.0.102',
  '@google/gemini-cli': '0.72.0',
  '@kilocode/cli': '7.7.7',
  '@openai/codex': '0.177.4',
  'opencode-ai': '1.19.5',
};
const DEBIAN_PACKAGES = { ip: 'iproute2', rg: 'ripgrep', unshare: 'util-linux' };

const repository = path.dirname(import.meta.dirname);
const cache = path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'crewdeck');
const folder = path.join(cache, 'agents');
const isRoot = process.getuid?.() === 0;
const has = (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

function fail(message) {
  console.error(message);
  process.exit(1);
}

function run(command, cwd = repository, env = process.env) {
  const { status, error } = spawnSync(command[0], command.slice(1), { cwd, env, stdio: 'inherit' });
  if (status !== 0) fail(`Failed: ${command.join(' ')}${error ? ` (${error.message})` : ''}`);
}

/** A user who is not root needs a user namespace to be given a network one. */
function offline(command) {
  const loopbackOnly = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  return ['unshare', '--net', ...(isRoot ? [] : ['--map-root-user']), ...loopbackOnly, ...command];
}

function installSystemTools() {
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([program, name]) => (has(program) ? [] : [name]));
  if (!missing.length) return;
  if (!isRoot || !has('apt-get')) fail(`Install these first: ${missing.join(', ')}`);
  run(['apt-get', 'update', '-qq']);
  run(['apt-get', 'install', '-y', '-qq', '--no-install-recommends', ...missing]);
}

function installAgents() {
  const manifest = JSON.stringify({ private: true, dependencies: PACKAGES });
  const stamp = path.join(folder, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return;
  mkdirSync(path.join(folder, 'home'), { recursive: true });
  writeFileSync(path.join(folder, 'package.json'), manifest);
  run(['npm', 'install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], folder);
  // These put the native binary in place, and some then start it, so they too run offline and with an empty home.
  const bare = { PATH: process.env.PATH, HOME: path.join(folder, 'home') };
  for (const script of ['@anthropic-ai/claude-code/install.cjs', 'opencode-ai/postinstall.mjs'])
    run(offline([process.execPath, path.join(folder, 'node_modules', script)]), folder, bare);
  writeFileSync(stamp, manifest);
}

/** Pi crashes on Node 20. Without a newer one its tests are skipped. */
function nodeForPi() {
  if (Number.parseInt(process.versions.node, 10) >= 22) return path.dirname(process.execPath);
  const prefix = path.join(cache, 'node22');
  if (!existsSync(prefix) && has('micromamba'))
    spawnSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=22'], {
      stdio: 'inherit',
    });
  return existsSync(path.join(prefix, 'bin/node')) ? path.join(prefix, 'bin') : '';
}

if (process.platform !== 'linux') fail('These tests need Linux, for its network namespaces.');
installSystemTools();
installAgents();
// Nothing can be installed once the network is gone.
codeServerCommand();
const browser = browserPath();
run([process.execPath, 'scripts/package.mjs']);
const mocha = ['node_modules/.bin/mocha', '--reporter', 'spec', '--timeout', '300000', 'test/agents/*.ts'];
run(offline([...mocha, ...process.argv.slice(2)]), repository, {
  PATH: process.env.PATH,
  CREWDECK_TEST_AGENTS: path.join(folder, 'node_modules/.bin'),
  CREWDECK_TEST_NODE22: nodeForPi(),
  CREWDECK_BROWSER: browser,
  CREWDECK_SCREENSHOTS: process.env.CREWDECK_SCREENSHOTS,
  XDG_CACHE_HOME: path.dirname(cache),
});
