import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { CLI, config, Project, until } from './project';

export const PLAN = '## Steps\n1. Change it.\n\n## Files\n- `a.ts`\n\n## Risks\n- None.\n\nPLAN READY\n';
export const SAY_PLAN = `cat <<'END'\n${PLAN}END`;
/** Built here, so that no scanner takes this file for a leak. */
export const GITHUB_TOKEN = ['ghp', 'a1B2c3'.repeat(6)].join('_');

/** Prints stream-json as Claude Code does. It notes each call, and reacts to words in the last line of the prompt. */
const FAKE_CLAUDE = `#!${process.execPath}
const fs = require('node:fs');
const args = process.argv.slice(2);
// Where it may ask, its stdin stays open after the line that holds the prompt.
const firstLine = () => require('node:child_process').execSync('head -n 1', { stdio: [0], encoding: 'utf8' });
const prompt = args.includes('--input-format') ? JSON.parse(firstLine()).message.content.at(-1).text : fs.readFileSync(0, 'utf8');
fs.appendFileSync(process.env.HOME + '/../calls', JSON.stringify({ args, prompt, cwd: process.cwd() }) + '\\n');
const emit = (event) => console.log(JSON.stringify({ ...event, session_id: 'session-1' }));
const delta = (delta) => emit({ type: 'stream_event', event: { type: 'content_block_delta', delta } });
const tool = (name, input) => emit({ type: 'assistant', message: { content: [{ type: 'tool_use', id: name, name, input }] } });
const last = prompt.trim().split('\\n').at(-1);
if (args.includes('--resume') && fs.existsSync(process.env.HOME + '/../forgot')) {
  console.error('No conversation found with session ID: session-1');
  process.exit(1);
}
emit({ type: 'system', subtype: 'init' });
delta({ type: 'thinking_delta', thinking: 'Let me ' });
delta({ type: 'thinking_delta', thinking: 'ponder.' });
tool('Read', { file_path: 'a.ts' });
if (last.includes('TYPING')) fs.writeFileSync('a.ts', 'typed by the user\\n');
if (last.includes('TESTS')) {
  tool('Bash', { command: 'npm test' });
  emit({ type: 'system', subtype: 'permission_denied', tool_use_id: 'Bash' });
}
const text = prompt.startsWith('[plan-mode]') ? ${JSON.stringify(PLAN)} : 'Claude answers.';
delta({ type: 'text_delta', text });
emit({ type: 'result', subtype: 'success', is_error: false, result: text });
`;

/** A project whose agents are shell scripts, with a fake `claude` on its PATH. */
export class PlanningProject extends Project {
  constructor(agents = {}, files = {}, options = {}) {
    super({ 'a.ts': 'old\n', '.crewplane/config.yml': config({ echo: 'cat', ...agents }), ...files }, options);
    this.env.PATH = `${this.path('../bin')}${path.delimiter}${this.env.PATH}`;
    this.install('claude', FAKE_CLAUDE);
  }

  install(name: string, script: string) {
    this.write({ [`../bin/${name}`]: script });
    fs.chmodSync(this.path(`../bin/${name}`), 0o755);
  }

  get calls() {
    const lines = this.has('../calls') ? this.read('../calls').trim().split('\n') : [];
    return lines.map((line) => JSON.parse(line));
  }

  get plans() {
    return this.list('.crewplane/plans').map((name) => this.read(`.crewplane/plans/${name}`));
  }

  /** Starts the CLI under a real pseudo-terminal. */
  terminal(args: string[]) {
    const relay = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
    const env = { ...this.env, TERM: 'xterm' };
    const child = spawn('python3', ['-c', relay, process.execPath, CLI, ...args], { cwd: this.root, env });
    let [screen, seen] = ['', 0];
    child.stdout.setEncoding('utf8').on('data', (text) => {
      screen += text;
    });
    /** Waits for `text` to appear after whatever was last waited for. */
    const sees = async (text: string) => {
      const at = () => stripVTControlCharacters(screen).indexOf(text, seen);
      await until(() => at() !== -1 || child.exitCode !== null).catch(() => undefined);
      if (at() === -1) throw new Error(`The terminal never showed '${text}':\n${stripVTControlCharacters(screen)}`);
      seen = at() + text.length;
    };
    return {
      sees,
      async type(keys: string, ...expected: string[]) {
        child.stdin.write(keys);
        for (const text of expected) await sees(text);
      },
      exited: new Promise((resolve) => child.on('close', resolve)),
      kill: () => child.kill(),
    };
  }
}
