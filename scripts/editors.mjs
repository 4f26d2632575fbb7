// Finds, or else installs, a real VS Code to start or to test in.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { downloadAndUnzipVSCode, resolveCliPathFromVSCodeExecutablePath } from '@vscode/test-electron';
import which from 'which';

const VERSION = '1.114.0';
const CODE_SERVER_VERSION = '4.114.0';
const CACHE = path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'crewdeck');
const BROWSERS = [
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  'microsoft-edge',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  'C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe',
];

const find = (name) => which.sync(name, { nothrow: true }) ?? undefined;
const succeeds = (command, ...args) => spawnSync(command, args, { stdio: 'inherit' }).status === 0;

export function hasDisplay() {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

export function installedDesktop() {
  return find('code');
}

/** The pinned desktop build and its command, or the reason why it cannot be had. */
export async function downloadDesktop() {
  if (!hasDisplay()) return { reason: 'there is no display' };
  try {
    const executable = await downloadAndUnzipVSCode({ version: VERSION, cachePath: CACHE, timeout: 10_000 });
    return { executable, command: resolveCliPathFromVSCodeExecutablePath(executable) };
  } catch (error) {
    return { reason: `the download failed (${error.message ?? error})` };
  }
}

/** The command that starts code-server: the same workbench and extension host, served to a browser. */
export function codeServerCommand() {
  const prefix = path.join(CACHE, `code-server-${CODE_SERVER_VERSION}`);
  // Its own wrapper script mangles arguments.
  const command = [path.join(prefix, 'bin/node'), path.join(prefix, 'share/code-server/out/node/entry.js')];
  if (command.every((file) => existsSync(file))) return command;
  const conda = ['micromamba', 'mamba', 'conda'].map(find).find(Boolean);
  if (!conda && find('code-server')) return [find('code-server')];
  if (!conda)
    throw new Error('code-server is not installed, and neither is micromamba, mamba or conda to install it with.');
  console.log('Installing code-server from conda-forge (about 430 MB, once)…');
  rmSync(prefix, { recursive: true, force: true });
  if (
    !succeeds(
      conda,
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
      `code-server=${CODE_SERVER_VERSION}`,
    )
  )
    throw new Error('code-server could not be installed from conda-forge.');
  return command;
}

export function browserPath() {
  const found = () => process.env.CREWDECK_BROWSER || BROWSERS.map(find).find(Boolean);
  if (!found() && process.getuid?.() === 0 && find('apt-get') && succeeds('apt-get', 'update', '-qq'))
    succeeds('apt-get', 'install', '-y', '-qq', 'chromium');
  if (!found())
    throw new Error('The editor tests need Chromium or Chrome. Install one, or set CREWDECK_BROWSER to its path.');
  return found();
}

export function profileArgs(profile) {
  return ['--user-data-dir', path.join(profile, 'data'), '--extensions-dir', path.join(profile, 'extensions')];
}

export function writeSettings(profile, settings) {
  mkdirSync(path.join(profile, 'data/User'), { recursive: true });
  const quiet = {
    'workbench.startupEditor': 'none',
    'chat.disableAIFeatures': true,
    'telemetry.telemetryLevel': 'off',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
  };
  const file = path.join(profile, 'data/User/settings.json');
  writeFileSync(`${file}.new`, JSON.stringify({ ...quiet, ...settings }, null, 2));
  renameSync(`${file}.new`, file);
}

/** Serves on loopback only. Without a password anyone on this machine could use it, which is for tests alone. */
export async function startCodeServer({ profile, vsix, password, env = process.env, trustEverything = true }) {
  const [program, ...lead] = codeServerCommand();
  const config = path.join(profile, 'code-server.yaml');
  mkdirSync(profile, { recursive: true });
  writeFileSync(
    config,
    `bind-addr: 127.0.0.1:0\n${password ? `auth: password\npassword: "${password}"` : 'auth: none'}\n`,
    { mode: 0o600 },
  );
  const { PORT, PASSWORD, HASHED_PASSWORD, ...inherited } = env;
  const options = { env: { ...inherited, EXTENSIONS_GALLERY: '{}' } };
  const args = [...lead, '--config', config, ...profileArgs(profile)];
  const installed =
    vsix && spawnSync(program, [...args, '--install-extension', vsix], { ...options, encoding: 'utf8' });
  if (installed?.status)
    throw new Error(`The extension could not be installed:\n${installed.stdout}${installed.stderr}`);

  const flags = [
    '--disable-telemetry',
    '--disable-update-check',
    ...(trustEverything ? ['--disable-workspace-trust'] : []),
  ];
  const server = spawn(program, [...args, ...flags], { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const stop = () => {
    process.off('exit', stop);
    if (server.exitCode === null && server.signalCode === null) process.kill(-server.pid, 'SIGKILL');
  };
  process.on('exit', stop);
  const log = [];
  const url = await new Promise((resolve, reject) => {
    server.once('exit', () => reject(new Error(`code-server did not start:\n${log.join('\n')}`)));
    for (const input of [server.stdout, server.stderr]) {
      createInterface({ input }).on('line', (line) => {
        log.push(line);
        const address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
    }
  });
  return { url, log, stop, pid: server.pid };
}

/** The address that opens `folder`. Each entry of `payload` is a name and a path. */
export function workbenchUrl(url, folder, payload = []) {
  const remote = payload.map(([name, file]) => [name, `vscode-remote://${new URL(url).host}${file}`]);
  return `${url}/?${new URLSearchParams({ [folder.endsWith('.code-workspace') ? 'workspace' : 'folder']: folder, ...(payload.length && { payload: JSON.stringify(remote) }) })}`;
}
