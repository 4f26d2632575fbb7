import { tmpdir } from 'node:os';
import { unwrapShim } from '../process/find';
import { captureProgram } from '../process/run';
import { hasEditorModel } from './adapters/editor-model';
import { listOllamaModels } from './adapters/ollama';
import { withProgramOnPath } from './command-line';
import { type Agents, isCli, isGuarded } from './registry';
import type { Agent } from './types';

export interface AgentInfo {
  name: string;
  title: string;
  available: boolean;
  mock: boolean;
  /** How a plan is kept from writing. */
  guard: 'flags' | 'copy' | 'no tools';
  version?: string;
  /** Undefined where it cannot be told without spending tokens. */
  loggedIn?: boolean;
  install?: string;
  login?: string;
  /** Set variables that would be billed instead of a subscription. */
  billing: string[];
}

const PROBE_SECONDS = 15;

export function billingVariablesOf(agents: Agents, agent: Agent): string[] {
  const environment = agents.environmentOf(agent);
  return (isCli(agent.adapter) ? (agent.adapter.billingVariables ?? []) : []).filter((name) => environment[name]);
}

/** Starts nothing, so it is quick and needs no trust. */
export function listAgents(agents: Agents): AgentInfo[] {
  return agents.names.map((name) => {
    const agent = agents.get(name);
    const { adapter, builtIn } = agent;
    const available =
      isCli(adapter) || (name === 'ollama' && builtIn && !agent.mock)
        ? Boolean(agents.programOf(agent))
        : name !== 'vscode' || hasEditorModel();
    return {
      name,
      title: adapter.title + (builtIn ? '' : ', from config.yml'),
      available: available || (name === 'ollama' && Boolean(process.env.OLLAMA_HOST)),
      mock: Boolean(agent.mock),
      guard: !isGuarded(agent) ? 'copy' : isCli(adapter) ? 'flags' : 'no tools',
      install: adapter.install,
      login: adapter.login,
      billing: billingVariablesOf(agents, agent),
    };
  });
}

/** Also asks each built-in agent for its version and login. A config entry is not started: it could be anything. */
export function probeAgents(agents: Agents): Promise<AgentInfo[]> {
  return Promise.all(
    listAgents(agents).map(async (info) =>
      info.available ? { ...info, ...(await probe(agents, agents.get(info.name))) } : info,
    ),
  );
}

async function probe(agents: Agents, agent: Agent): Promise<Partial<AgentInfo>> {
  const { adapter } = agent;
  if (!agent.builtIn || agent.mock) return {};
  if (agent.name === 'ollama') {
    const models = await listOllamaModels(agents.environmentOf(agent), AbortSignal.timeout(2000)).catch(
      () => undefined,
    );
    return { version: models ? `${models.length} local model(s)` : 'server not running' };
  }
  const program = agents.programOf(agent);
  if (!isCli(adapter) || !program) return {};
  const environment = withProgramOnPath(agents.environmentOf(agent), program);
  const ask = (args: string[]): ReturnType<typeof captureProgram> =>
    captureProgram(
      { command: [...unwrapShim(program.file), ...args], cwd: tmpdir(), environment, timeoutSeconds: PROBE_SECONDS },
      10_000,
    );
  const [version, login] = await Promise.all([ask(['--version']), adapter.loginCheck && ask(adapter.loginCheck.args)]);
  return {
    version: /\d+\.\d+[\w.-]*\w/.exec(version.stdout)?.[0],
    loggedIn: login?.exit.kind === 'exit' ? adapter.loginCheck?.loggedIn(login.exit.code, environment) : undefined,
  };
}
