import * as path from 'node:path';
import * as z from 'zod/mini';
import type { Config } from '../config/config';
import type { Preferences } from '../config/preferences';
import { agentSchema } from '../config/schema';
import { UserError } from '../errors';
import type { Failure } from '../failure';
import { type Environment, type FoundProgram, findProgram, WHERE_WE_LOOK } from '../process/find';
import { own } from '../schema';
import { didYouMean } from '../text';
import { acpAdapter } from './adapters/acp';
import { claude } from './adapters/claude';
import { codex } from './adapters/codex';
import { copilot } from './adapters/copilot';
import { vscode } from './adapters/editor-model';
import { gemini } from './adapters/gemini';
import { INSTANT_MOCK, mock } from './adapters/mock';
import { ollama } from './adapters/ollama';
import { kilo, opencode } from './adapters/opencode';
import { pi } from './adapters/pi';
import { crewship, deepseek, generic } from './adapters/plain';
import type { Adapter, Agent, CliAdapter } from './types';

export const BUILT_IN: Record<string, Adapter> = {
  claude,
  codex,
  gemini,
  copilot,
  opencode,
  kilo,
  pi,
  deepseek,
  ollama,
  crewship,
  vscode,
  mock,
};

export function isCli(adapter: Adapter): adapter is CliAdapter {
  return 'launch' in adapter;
}

export function isAcp({ adapter }: Agent): boolean {
  return 'speaksAcp' in adapter;
}

/** A command line without its leading `env A=B`, and the variables that those set. */
export function unwrapEnv(command: readonly string[]): { command: string[]; variables: Environment } {
  const end =
    path.basename(command[0] ?? '') === 'env'
      ? command.findIndex((word, index) => index > 0 && !/^\w+=/.test(word))
      : 0;
  if (end <= 0 || command[end]?.startsWith('-')) return { command: [...command], variables: {} };
  const pairs = command
    .slice(1, end)
    .map((word) => [word.slice(0, word.indexOf('=')), word.slice(word.indexOf('=') + 1)]);
  return { command: command.slice(end), variables: Object.fromEntries(pairs) };
}

/** Whether the command is the adapter's CLI itself. A wrapper may drop our flags or add its own. */
export function runsOwnProgram({ adapter, fields, builtIn }: Agent): boolean {
  if (builtIn || !isCli(adapter)) return true;
  const [program = ''] = unwrapEnv(fields.cli_cmd).command;
  const inProject = /[\\/]/.test(program) && !path.isAbsolute(program) && !program.startsWith('~');
  return !inProject && path.basename(program).replace(/\.(exe|cmd)$/i, '') === adapter.program;
}

/** Whether the agent can be kept from writing by flags. */
export function isGuarded(agent: Agent): boolean {
  return agent.adapter.guarded && runsOwnProgram(agent);
}

/** The agents of one project: its config entries, over the user's ACP agents, over the built-in ones. */
export class Agents {
  private readonly found = new Map<string, FoundProgram | undefined>();
  private readonly resolved = new Map<string, Agent>();
  /** Reading `process.env` is slow enough to matter once per call. */
  private readonly inherited: Environment;

  /** `mocked` says whom the mock replaces: everyone, or only the config's entries under its mock invoker. */
  constructor(
    private readonly root: string,
    private readonly config: Config,
    private readonly preferences: Preferences,
    private readonly mocked: 'all' | 'declared' = 'declared',
  ) {
    // The editor sets the first for its own helper processes, and it would break an agent that starts Electron.
    const withheld = ['ELECTRON_RUN_AS_NODE', ...preferences.withheldVariables];
    this.inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !withheld.includes(name)));
  }

  get names(): string[] {
    const { config, preferences } = this;
    return [...new Set([...config.agents.keys(), ...Object.keys({ ...BUILT_IN, ...preferences.acpAgents })])];
  }

  find(name: string): Agent | undefined {
    const known = this.resolved.get(name);
    if (known) return known;
    const entry = this.config.agents.get(name);
    const acp = own(this.preferences.acpAgents, name);
    const builtIn = acp ? acpAdapter(name, unwrapEnv(acp).command) : own(BUILT_IN, name);
    const adapter = entry ? (own(BUILT_IN, entry.provider_kind) ?? generic) : builtIn;
    if (!adapter) return undefined;
    const program = own(this.preferences.agentPaths, name) ?? (isCli(adapter) ? adapter.program : name);
    // A built-in agent never sits out a quota: it fails with the reset time, and the run can be resumed.
    const fields = entry ?? {
      ...z.parse(agentSchema, { cli_cmd: acp ?? [program], default_model: own(this.preferences.models, name) }),
      quota_retry_max_attempts: 0,
    };
    const replaced = this.mocked === 'all' || (entry && this.config.mock) || adapter === mock;
    const agent = {
      name,
      fields,
      builtIn: !entry,
      ...(replaced ? { adapter: mock, mock: this.config.mock ?? INSTANT_MOCK } : { adapter }),
    };
    this.resolved.set(name, agent);
    return agent;
  }

  get(name: string): Agent {
    const agent = this.find(name);
    if (agent) return agent;
    const hint = didYouMean(name, this.names, `Choose one of: ${this.names.join(', ')}.`);
    throw new UserError(`Unknown agent '${name}'. ${hint}`, 'unknown_agent');
  }

  /** The agent, for a call that is about to be made. */
  getInstalled(name: string): Agent {
    const agent = this.get(name);
    const missing = this.whyMissing(agent);
    if (missing) throw UserError.from(missing);
    return agent;
  }

  environmentOf(agent?: Agent): Environment {
    return { ...this.inherited, ...agent?.fields.environment, ...(agent && unwrapEnv(agent.fields.cli_cmd).variables) };
  }

  programOf(agent: Agent): FoundProgram | undefined {
    if (!this.found.has(agent.name)) {
      this.found.set(
        agent.name,
        findProgram(unwrapEnv(agent.fields.cli_cmd).command[0] ?? '', this.root, this.environmentOf(agent)),
      );
    }
    return this.found.get(agent.name);
  }

  /** Why the agent cannot start, and what to do about it. */
  whyMissing(agent: Agent): Failure | undefined {
    if (!isCli(agent.adapter) || this.programOf(agent)) return undefined;
    const [program = ''] = unwrapEnv(agent.fields.cli_cmd).command;
    const hasPath = /[\\/]/.test(program);
    const install = !hasPath && agent.adapter.install;
    const setting = agent.builtIn
      ? `give its path in the setting '${isAcp(agent) ? 'acpAgents' : 'agentPaths'}'`
      : "correct 'cli_cmd' in .crewplane/config.yml";
    return {
      code: 'not_installed',
      message: `The program '${program}' of agent '${agent.name}' ${hasPath ? 'does not exist or is not executable' : `is ${WHERE_WE_LOOK}`}.`,
      remedy: install ? `Install it with: ${install}` : `Install it, or ${setting}.`,
    };
  }
}
