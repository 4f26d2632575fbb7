import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Call } from '../../../src/core/agents/call';
import type { AgentEvent } from '../../../src/core/agents/types';
import { bundle } from '../../support/bundle';
import { config, Project } from '../../support/project';

export const core = bundle(
  'agents/call',
  'agents/consent',
  'agents/fingerprint',
  'agents/open-project',
  'agents/registry',
  'agents/adapters/editor-model',
  'config/config',
  'syntax/problems',
);
const { callAgent, loadConfig, Problems, projectWith } = core;

/** Runs `action` with `variables` as the whole environment of this process. */
function withEnvironment<T>(variables, action: () => T): T {
  const original = process.env;
  process.env = variables;
  try {
    return action();
  } finally {
    process.env = original;
  }
}

/** A project with a folder of fake programs first on its PATH, whose agents are called in this process. */
export class FakeAgents extends Project {
  readonly bin = path.join(this.outside, 'bin');
  preferences = { agentPaths: {}, models: {}, allowedCommands: [] };

  constructor(entries = {}, settings = {}) {
    super({ '.crewplane/config.yml': config(entries, settings) }, { git: false });
    fs.mkdirSync(this.bin);
    this.env.PATH = [this.bin, '/usr/bin', '/bin'].join(path.delimiter);
  }

  /** A program that notes how it was started and then runs `script`, in which $N is the number of this start. */
  install(name: string, script: string) {
    const noting = `#!/bin/sh
echo >> "$OUTSIDE/starts"; N=$(($(wc -l < "$OUTSIDE/starts")))
for word; do printf '%s\\0' "$word"; done > "$OUTSIDE/args"
env > "$OUTSIDE/env"; cat > "$OUTSIDE/stdin"
`;
    fs.writeFileSync(path.join(this.bin, name), noting + script, { mode: 0o755 });
    return this;
  }

  /** How the last fake program was started. */
  get started() {
    const variables = this.read('../env').split('\n');
    return {
      times: this.read('../starts').length,
      args: this.read('../args').split('\0').slice(0, -1),
      stdin: this.read('../stdin'),
      env: Object.fromEntries(variables.map((line) => line.split(/=(.*)/, 2))),
    };
  }

  open() {
    const problems = new Problems();
    const loaded = loadConfig(this.root, problems, {});
    if (problems.errorCount) throw new Error(problems.list.map(({ message }) => message).join('\n'));
    return withEnvironment(this.env, () => projectWith(this, loaded));
  }

  async call(name: string, call: Partial<Call> = {}) {
    const project = this.open();
    const events: AgentEvent[] = [];
    const result = await callAgent(project, {
      agent: project.agents.get(name),
      prompt: 'Hello',
      access: 'edit',
      cwd: this.root,
      signal: new AbortController().signal,
      onEvent: (event) => events.push(event),
      ...call,
    });
    return { ...result, events };
  }
}

/** A shell command that prints these events as JSON lines. */
export function printing(...events: object[]) {
  return `cat <<'END'\n${events.map((event) => JSON.stringify(event)).join('\n')}\nEND\n`;
}
