import * as path from 'node:path';
import { describeFailure } from '../core/agents/failure';
import { openAgents } from '../core/agents/open';
import type { Agents } from '../core/agents/registry';
import { writeAtomic } from '../core/atomic';
import { describeError, UserError } from '../core/errors';
import { readUserText } from '../core/files';
import { LIMITS, megabytes } from '../core/limits';
import { type ContextSource, gatherContext } from '../core/plan/context';
import type { PlanOutcome } from '../core/plan/draft';
import { asPlanPrompt, withContext } from '../core/plan/prompt';
import { formatDollars } from '../core/records/describe';
import { countCodePoints, listSome } from '../core/text';
import { timerDelay } from '../core/wait';
import { currentProject } from './locate';
import { ReplyPrinter } from './reply-printer';
import {
  answer,
  cancelOnInterrupt,
  EXIT,
  howToAllow,
  nearby,
  printable,
  say,
  UsageError,
  usesColour,
} from './terminal';
import { reportGuards, type Turn, type TurnResult, takeTurn } from './turn';

export interface AskOptions {
  agent?: string;
  agents?: string;
  prompt?: string;
  model?: string;
  quiet?: boolean;
  markdown?: boolean;
  color?: boolean;
  plan?: boolean;
  explore?: boolean;
  effort?: string;
  showThinking?: boolean;
  dryRun?: boolean;
  estimate?: boolean;
  save?: string;
  stream?: boolean;
  wait?: boolean;
  timeout?: number;
  maxTurns?: number;
  withGitDiff?: boolean;
  withGitStaged?: boolean;
  withGitBranch?: boolean;
  withGitStatus?: boolean;
  withGitLog?: boolean;
  withFile?: string[];
  withCmd?: string[];
  paste?: boolean;
}

export const EFFORTS = ['minimal', 'low', 'medium', 'high', 'xhigh', 'max'];
const FAN_OUT_SECONDS = 300;
const EXAMPLE_PRICES = [1, 3, 15];

export function checkEffort(effort: string): string {
  if (!EFFORTS.includes(effort.toLowerCase()))
    throw new UsageError(`'${effort}' is no effort level. Use one of: ${EFFORTS.join(', ')}.`);
  return effort.toLowerCase();
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > LIMITS.includeBytes)
      throw new UserError(`The input on stdin is above the limit of ${megabytes(LIMITS.includeBytes)}.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function readClipboard(): Promise<string> {
  const { default: clipboard } = await import('clipboardy');
  return clipboard.read().catch(() => {
    throw new UserError('The clipboard cannot be read here. On Linux, install xsel or wl-clipboard.');
  });
}

/** The order is fixed, whatever that of the flags. */
async function sourcesOf(options: AskOptions): Promise<ContextSource[]> {
  const views = [
    [options.withGitDiff, 'working'],
    [options.withGitStaged, 'staged'],
    [options.withGitBranch, 'branch'],
    [options.withGitStatus, 'status'],
    [options.withGitLog, 'log'],
  ] as const;
  const piped = options.prompt === '@-' || process.stdin.isTTY ? '' : await readStdin();
  return [
    ...(piped ? [{ kind: 'text', label: 'stdin', text: piped } as const] : []),
    ...views.flatMap(([wanted, view]) => (wanted ? [{ kind: 'git', view } as const] : [])),
    ...(options.withFile ?? []).map((file) => ({ kind: 'file', file: path.resolve(file) }) as const),
    ...(options.withCmd ?? []).map((command) => ({ kind: 'command', command, cwd: process.cwd() }) as const),
    ...(options.paste ? [{ kind: 'text', label: 'clipboard', text: await readClipboard() } as const] : []),
  ];
}

function estimate(prompt: string, agents: Agents, name: string | undefined): void {
  const characters = countCodePoints(prompt);
  const tokens = Math.max(1, Math.floor(characters / 4));
  const configured = name && agents.find(name)?.fields.pricing.input;
  const costs = (configured ? [configured] : EXAMPLE_PRICES).map(
    (price) => `${formatDollars((tokens * price) / 1e6)} at $${price} per million tokens`,
  );
  answer(
    [
      `Characters: ${characters}`,
      `Lines: ${prompt.split('\n').length}`,
      `Tokens: about ${tokens}`,
      `Input cost: ${costs.join('; ')}`,
    ].join('\n'),
  );
}

/** Several agents at once could not share the project's files, so all of them only read. */
async function fanOut(agents: Agents, names: string[], turn: Omit<Turn, 'agent'>): Promise<TurnResult> {
  const [{ callReadOnly }, { draftPlan }] = await Promise.all([
    import('../core/plan/read-only'),
    import('../core/plan/draft'),
  ]);
  const ask = (agent: string): Promise<Omit<PlanOutcome, 'log'>> => {
    const options = { ...turn, onEvent: () => undefined };
    return turn.plan
      ? draftPlan(agents, turn.request, turn.context, { ...options, agent })
      : callReadOnly(agents, { ...options, agent: agents.get(agent), prompt: withContext(turn.request, turn.context) });
  };
  const outcomes = await Promise.allSettled(names.map(ask));
  let [failures, all] = [0, ''];
  for (const [index, outcome] of outcomes.entries()) {
    const result = outcome.status === 'fulfilled' ? outcome.value : undefined;
    const header = `=== ${names[index]} ===\n`;
    all += `${header}${result?.answer.trim() ?? ''}\n\n`;
    if (!turn.display.quiet) process.stdout.write(printable(header));
    new ReplyPrinter(turn.display).end(`${result?.answer.trim() ?? ''}\n\n`);
    if (result) reportGuards(result);
    if (result?.plan) say(`Saved: ${nearby(result.plan.file)}`, 'dim');
    const error =
      outcome.status === 'rejected'
        ? describeError(outcome.reason)
        : result?.failure
          ? describeFailure(result.failure)
          : result?.plan?.status === 'incomplete' && 'The plan is incomplete.';
    if (error)
      say(
        `[error] ${names[index]}: ${error === 'Cancelled' && turn.signal.reason?.name === 'TimeoutError' ? 'Timed out. Raise --timeout.' : error}`,
        'red',
      );
    if (error) failures++;
  }
  const interrupted = turn.signal.aborted && turn.signal.reason?.name !== 'TimeoutError';
  return {
    exitCode: interrupted ? EXIT.cancelled : failures ? EXIT.failed : EXIT.done,
    answer: all,
    deniedCommands: [],
  };
}

export async function ask(words: readonly string[], options: AskOptions): Promise<number> {
  const effort = options.effort && checkEffort(options.effort);
  const agents = openAgents(currentProject());
  const names =
    options.agents &&
    [
      ...new Set(
        options.agents
          .split(',')
          .map((name) => name.trim())
          .filter(Boolean)
          .map((name) => agents.get(name).name),
      ),
    ].sort();
  const { prompt: given = words.join(' '), plan = false, explore = true } = options;
  const request =
    options.prompt === '@-'
      ? await readStdin()
      : options.prompt?.startsWith('@')
        ? readUserText(given.slice(1), LIMITS.includeBytes)
        : given;
  const sources = await sourcesOf(options);
  const interrupt = cancelOnInterrupt();
  const context = await gatherContext(agents, sources, interrupt);
  const prompt = withContext(request, context.blocks);
  if (!prompt) throw new UserError(`${plan ? 'plan' : 'ask'} requires a prompt (positional, --prompt, or stdin)`);
  if (context.masked.length) say(`Secrets were masked in: ${listSome(context.masked, 20)}.`, 'yellow');
  for (const { label, text } of context.blocks) if (!text.trim()) say(`'${label}' is empty, so it is left out.`, 'dim');

  if (options.dryRun || options.estimate) {
    const whole = agents.masker.mask(plan ? asPlanPrompt(prompt, explore) : prompt);
    if (options.dryRun) answer(whole);
    else estimate(whole, agents, options.agent ?? agents.preferences.defaultAgent);
    return EXIT.done;
  }
  const agent = names ? '' : await (await import('./setup')).chooseAgent(agents, options.agent);
  const seconds = options.timeout || (names && FAN_OUT_SECONDS);
  const signal = seconds
    ? AbortSignal.any([interrupt, AbortSignal.timeout(Math.ceil(timerDelay(seconds)))])
    : interrupt;
  const markdown = options.color !== false && (options.markdown ?? usesColour(process.stdout));
  const display = {
    quiet: options.quiet ?? (plan && !names),
    markdown,
    showThinking: Boolean(options.showThinking),
    stream: options.stream !== false && !options.wait,
  };
  const turn = {
    request,
    context: context.blocks,
    plan,
    explore,
    model: options.model,
    effort,
    maxTurns: options.maxTurns || undefined,
    display,
    signal,
  };
  const result = names ? await fanOut(agents, names, turn) : await takeTurn(agents, { ...turn, agent });
  for (const command of new Set(result.deniedCommands)) say(howToAllow(command), 'dim');
  if (
    options.save &&
    (result.exitCode === EXIT.done || (names && result.exitCode === EXIT.failed && /^(?!===).*\S/m.test(result.answer)))
  )
    writeAtomic(path.resolve(options.save), result.answer);
  return result.exitCode;
}
