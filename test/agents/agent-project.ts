import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import type { Call } from '../../src/core/agents/call';
import { FakeAgents } from '../core/agents/fakes';
import { Project } from '../support/project';
import { CLIS } from './clis';
import type { FakeModel } from './fake-model';

assert.ok(
  process.env.CREWDECK_TEST_AGENTS && Object.keys(networkInterfaces()).join() === 'lo',
  'Real CLIs run only where there is no network. Use: npm run test:agents',
);

/** A project whose user has one real CLI, set up to talk to `model`. */
export class AgentProject extends Project {
  /** Hooks and MCP servers leave their traces here. */
  readonly marks = path.join(this.outside, 'marks');

  constructor(
    readonly name: string,
    model: FakeModel,
  ) {
    super({ 'a.txt': 'hello\n' });
    const cli = CLIS[name];
    fs.mkdirSync(this.marks);
    this.writeHome(cli.home(model.url, this.root));
    Object.assign(this.env, {
      PATH: [process.env.CREWDECK_TEST_AGENTS, process.env.PATH].join(path.delimiter),
      CREWDECK_AGENT: name,
      ...cli.environment(model.url),
    });
  }

  writeHome(files: Record<string, string>) {
    for (const [file, text] of Object.entries(files)) this.write({ [path.join(this.home, file)]: text });
  }

  add(files: Record<string, string>) {
    this.write(files);
    this.commit();
  }

  readonly open = FakeAgents.prototype.open;

  /** Calls the agent in this process. */
  call(call: Partial<Call>) {
    return FakeAgents.prototype.call.call(this, this.name, call);
  }

  /** Runs the CLI without Crewdeck, and gives all that it printed. */
  async alone(args: string[], input = 'Hello') {
    const child = spawn(this.name, args, { cwd: this.root, env: this.env });
    child.stdin.end(input);
    const [stdout, stderr] = await Promise.all([readAll(child.stdout), readAll(child.stderr), once(child, 'close')]);
    return stdout + stderr;
  }

  /** The processes that work in this project. */
  processes() {
    const worksHere = (pid: string) => {
      try {
        return fs.readlinkSync(`/proc/${pid}/cwd`) === this.root;
      } catch {
        return false;
      }
    };
    return fs.readdirSync('/proc').filter(worksHere).map(Number);
  }

  /** What differs from the last commit, ignored files included, outside Crewdeck's own folder. */
  changes() {
    // Git lists ignored folders even where a pathspec leaves them out.
    return this.git('status', '--porcelain', '--ignored').replace(/^.. \.crewplane\/.*\n/gm, '');
  }
}
