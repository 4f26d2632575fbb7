import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const CLI = path.resolve(__dirname, '../../dist/cli.js');
export const MAIN = '.crewplane/workflows/main.task.md';

const scratchFolders: string[] = [];
process.on('exit', () => {
  for (const folder of scratchFolders) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'crewdeck-test-')));
  scratchFolders.push(folder);
  return folder;
}

/** Polls until `condition` gives something truthy. The test's own time-out is the limit that matters. */
export async function until<T>(condition: () => T | Promise<T>, what = String(condition)): Promise<NonNullable<T>> {
  for (let tries = 0; tries < 3000; tries++) {
    const value = await condition();
    if (value) return value;
    await sleep(20);
  }
  throw new Error(`Gave up waiting for: ${what}`);
}

export function isAlive(pid: number) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}

/** A workflow file. `prompts` maps a stage id to its section. */
export function workflow(nodes, prompts = {}, front = {}) {
  const head = Object.entries({ name: 'Test', ...front }).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
  const sections = nodes
    .filter(({ mode }) => mode !== 'input')
    .map(({ id, mode }) => `## ${id}\n\n${prompts[id] ?? (mode === 'foreach' ? '' : `Do ${id}.`)}\n`);
  return `---\n${head.join('')}nodes:\n${nodes.map((node) => `  - ${JSON.stringify(node)}\n`).join('')}---\n\n${sections.join('\n')}`;
}

export function stage(id: string, providers = ['mock'], more = {}) {
  return { id, mode: 'sequential', providers, ...more };
}

/** A config whose agents are shell scripts. A value that is not a string is the whole entry. */
export function config(agents, settings = {}) {
  const entries = Object.entries(agents).map(([name, agent]) => [
    name,
    typeof agent === 'string' ? { cli_cmd: ['sh', '-c', agent] } : agent,
  ]);
  return JSON.stringify({ version: '1.0', agents: Object.fromEntries(entries), settings }, null, 2);
}

/** A real folder, by default a Git repository, with a home folder of its own beside it. */
export class Project {
  readonly outside = scratchFolder();
  readonly root = path.join(this.outside, 'project');
  readonly home = path.join(this.outside, 'home');
  readonly env = { PATH: process.env.PATH, HOME: this.home, OUTSIDE: this.outside, NO_COLOR: '1' };

  constructor(files = {}, { git = true } = {}) {
    for (const folder of [this.root, this.home]) fs.mkdirSync(folder);
    this.write(files);
    if (!git) return;
    this.git('init', '-q', '-b', 'main');
    this.commit();
  }

  path(name: string) {
    return path.resolve(this.root, name);
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), content);
    }
  }

  read(name: string) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  has(name: string) {
    return fs.existsSync(this.path(name));
  }

  list(name: string) {
    return this.has(name)
      ? fs
          .readdirSync(this.path(name))
          .filter((entry) => !entry.startsWith('.'))
          .sort()
      : [];
  }

  git(...args: string[]) {
    const settings = ['user.name=Test', 'user.email=test@example.com', 'gc.auto=0'].flatMap((each) => ['-c', each]);
    return execFileSync('git', [...settings, ...args], {
      cwd: this.root,
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }

  commit() {
    this.git('add', '-A');
    this.git('commit', '-q', '--allow-empty', '-m', 'Work');
  }

  /** Starts the built CLI. `output` fills as it prints. */
  start(args: string[], { input = '', env = {}, cwd = this.root } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...this.env, ...env } });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
      });
    }
    child.stdin.on('error', () => undefined).end(input);
    const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
      child.on('close', (code) => resolve({ code, ...output })),
    );
    return { child, output, done };
  }

  cli(args: string[], options = {}) {
    return this.start(args, options).done;
  }

  /** The newest run, as `runs show --json` gives it. */
  async latestRun() {
    return JSON.parse((await this.cli(['runs', 'show', 'latest', '--json'])).stdout);
  }
}
