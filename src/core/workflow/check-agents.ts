import type { Project } from '../agents/open-project';
import { type Agents, unwrapEnv } from '../agents/registry';
import type { Agent } from '../agents/types';
import { hasPrices } from '../agents/usage';
import type { Config } from '../config/config';
import type { AgentFields } from '../config/schema';
import { describeFailure } from '../failure';
import { readUserText, resolveFrom } from '../files';
import { Json } from '../json';
import { LIMITS } from '../limits';
import type { Problems } from '../syntax/problems';
import { checkAgentLiterals } from './check-literals';
import type { CompileContext } from './compile-context';
import type { DeclaredStage } from './document';

const PI_REFUSED =
  /^(--|--continue|-c|--resume|-r|--session.*|--fork|--name|--no-approve|--help|-h|--version|-v|--export|--list-models)(=|$)/;
const PI_SUBCOMMANDS = ['install', 'remove', 'uninstall', 'update', 'list', 'config', 'auth'];
const OPENCODE_ALLOWED = [
  '--agent',
  '--variant',
  '--title',
  '--log-level',
  '--thinking',
  '--auto',
  '--print-logs',
  '--model',
  '-m',
];
const DEEPSEEK_ALLOWED = ['--profile', '--from-default-profile', '--patch'];

function argumentsOf(fields: AgentFields): string[] {
  return [...unwrapEnv(fields.cli_cmd).command.slice(1), ...fields.extra_args];
}

function valuesOf(args: string[], ...flags: string[]): string[] {
  return args.flatMap((arg, index) => {
    const flag = flags.find((name) => arg === name || arg.startsWith(`${name}=`));
    return flag ? [arg === flag ? (args[index + 1] ?? '') : arg.slice(flag.length + 1)] : [];
  });
}

/** What some kinds of CLI cannot be driven with. */
function kindViolation(agent: Agent, model: string | undefined, agents: Agents): string | undefined {
  const { fields } = agent;
  const args = argumentsOf(fields);
  const flags = args.filter((arg) => arg.startsWith('-')).map((arg) => arg.replace(/=.*/s, ''));
  const plainStdin = fields.prompt_transport === 'stdin' && !fields.prompt_transport_arg;
  const refuse = (word: string | undefined): string | undefined => word && `cannot take '${word.replace(/=.*/s, '')}'`;
  switch (fields.provider_kind) {
    case 'pi':
      if (!plainStdin) return "reads stdin, with no 'prompt_transport_arg'";
      return refuse(
        args.find((arg) => PI_REFUSED.test(arg)) ??
          PI_SUBCOMMANDS.find((word) => word === args[0]) ??
          (valuesOf(args, '--mode').some((mode) => mode !== 'text') ? '--mode' : undefined),
      );
    case 'opencode':
      if (!plainStdin) return "reads stdin, with no 'prompt_transport_arg'";
      if (unwrapEnv(fields.cli_cmd).command[1] !== 'run') return "needs 'run' directly after the program in 'cli_cmd'";
      if (model && valuesOf(args, '--model', '-m').length) return 'is given a model twice';
      return refuse(
        flags.find(
          (flag, index) =>
            !OPENCODE_ALLOWED.includes(flag) || (OPENCODE_ALLOWED.indexOf(flag) < 4 && flags.indexOf(flag) < index),
        ),
      );
    case 'deepseek':
      if (fields.prompt_transport !== 'argv' || fields.prompt_transport_arg !== '--')
        return `needs 'prompt_transport: argv' and 'prompt_transport_arg: "--"'`;
      if (model) return 'takes no model';
      if (valuesOf(args, '--profile').join() !== 'headless') return "needs '--profile headless'";
      if (!agents.environmentOf(agent).DSH_PERMISSION_MODE) return 'needs DSH_PERMISSION_MODE in its environment';
      return refuse(flags.find((flag) => !DEEPSEEK_ALLOWED.includes(flag)));
    case 'ollama':
      if (args.length) return 'takes no arguments';
      return model ? undefined : 'needs a model';
    default:
      return undefined;
  }
}

function readSettingsFile(file: string): string | undefined {
  try {
    return readUserText(file, LIMITS.sourceBytes);
  } catch {
    // The CLI itself says what is wrong with a settings file that cannot be read.
    return undefined;
  }
}

function effortConflict(agent: Agent, { agents, root }: Project): string | undefined {
  const { fields, adapter, builtIn } = agent;
  if (builtIn) return adapter.takesEffort ? undefined : 'has no reasoning setting';
  if (!['claude', 'codex'].includes(fields.provider_kind))
    return "takes no 'reasoning': only the kinds claude and codex do";
  const args = argumentsOf(fields);
  if (fields.cli_cmd.includes('--')) return "has '--' in its 'cli_cmd'";
  if (fields.provider_kind === 'codex') {
    return valuesOf(args, '-c', '--config').some((value) => /^\s*model_reasoning_effort\s*=/.test(value))
      ? 'already sets model_reasoning_effort'
      : undefined;
  }
  const settings = valuesOf(args, '--settings').map((value) =>
    Json.parse(value.trimStart().startsWith('{') ? value : readSettingsFile(resolveFrom(root, value))),
  );
  const inSettings = settings.some(
    (json) => json.at('effortLevel').value !== undefined || json.text('env.CLAUDE_CODE_EFFORT_LEVEL').trim(),
  );
  const already =
    valuesOf(args, '--effort').length || agents.environmentOf(agent).CLAUDE_CODE_EFFORT_LEVEL?.trim() || inSettings;
  return already ? 'already has an effort, from --effort, --settings or CLAUDE_CODE_EFFORT_LEVEL' : undefined;
}

/** These hold for every entry, used or not. */
export function warnAboutAgents(config: Config, problems: Problems): void {
  checkAgentLiterals(config, problems);
  for (const [name, fields] of config.agents) {
    if (fields.prompt_transport === 'argv')
      problems.warn(
        'argv-prompt',
        config.at('agents', name, 'prompt_transport'),
        `The prompts of '${name}' will be visible in the process list.`,
      );
    if (fields.model_arg !== undefined && fields.model_arg !== '--model' && fields.provider_kind !== 'generic') {
      problems.warn(
        'ignored-key',
        config.at('agents', name, 'model_arg'),
        "'model_arg' is ignored: it applies only to generic agents.",
      );
    }
  }
}

export function checkAgents(
  context: CompileContext,
  project: Project,
  missingPrograms: 'error' | 'warning' | 'ignore',
): void {
  const { config, problems, composition } = context;
  const { agents } = project;
  warnAboutAgents(config, problems);
  const hasDollarBudget = composition.root.document.fields.budget.usd !== undefined;
  const seen = new Set<string>();
  const check = (stage: DeclaredStage, index: number): void => {
    const entry = stage.fields.providers[index];
    if (!entry) return;
    const at = (key = 'provider'): ReturnType<DeclaredStage['at']> => stage.at('providers', index, key);
    const agent = agents.find(entry.provider);
    if (config.brokenAgents.has(entry.provider) || config.unread.has('agents')) return;
    if (!agent) {
      problems.unknownName(
        'unknown-provider',
        at(),
        `Unknown provider '${entry.provider}'.`,
        entry.provider,
        agents.names,
        "Declare it under 'agents' in .crewplane/config.yml.",
      );
      return;
    }
    // Settings that have an error may be those of the mock invoker.
    if (agent.mock || config.unread.has('settings')) return;
    const conflict = entry.reasoning && effortConflict(agent, project);
    if (conflict) problems.error('reasoning', at('reasoning'), `Agent '${agent.name}' ${conflict}.`);
    const violation =
      !agent.builtIn && kindViolation(agent, entry.model || agent.fields.default_model || undefined, agents);
    if (violation)
      problems.error(
        'agent-kind',
        config.at('agents', agent.name),
        `Agent '${agent.name}', of kind ${agent.fields.provider_kind}, ${violation}.`,
      );
    if (!agent.adapter.hasTools && entry.role === 'executor' && !stage.fields.plan && !stage.fields.read_only) {
      problems.warn(
        'no-tools',
        at(),
        `'${agent.name}' has no tools here: it sees only its prompt and cannot edit files. If an answer is all you want, add 'read_only: true'.`,
      );
    }
    if (seen.has(agent.name)) return;
    seen.add(agent.name);
    if (hasDollarBudget && !reportsCost(agent)) problems.error('budget', at(), noCostMessage(agent));
    const missing = missingPrograms === 'ignore' ? undefined : agents.whyMissing(agent);
    if (missing)
      problems[missingPrograms === 'error' ? 'error' : 'warn']('not-installed', at(), describeFailure(missing));
  };
  for (const declared of new Set(composition.stages.map((stage) => stage.declared)))
    for (const index of declared.fields.providers.keys()) check(declared, index);
}

export function reportsCost({ adapter, fields }: Agent): boolean {
  return Boolean(adapter.reportsCost) || hasPrices(fields.pricing);
}

export function noCostMessage({ name }: Agent): string {
  return `A dollar budget cannot be kept, because '${name}' reports no cost. Give it 'pricing' in .crewplane/config.yml, or budget tokens or minutes.`;
}
