import { statSync } from 'node:fs';
import { writeAtomic } from '../core/atomic';
import { describeError, UserError } from '../core/errors';
import { resolveFrom, unlessMissing } from '../core/files';
import { currentProject } from '../core/service/locate';
import type { Project } from '../core/service/model';
import { checkEffort, isPlanTurn, openProject, shownPrompt, wantedAgent, withContext } from '../core/service/prompts';
import { timerDelay } from '../core/wait';
import { readInput } from './ask-input';
import { describeEstimate } from './estimate';
import type { AskOptions } from './options';
import type { Display } from './reply-printer';
import { answer, canAsk, cancelOnInterrupt, EXIT, howToAllow, question, say, UsageError, usesColour } from './terminal';
import { showTurn } from './turn';
import { CANCELLED, exitCodeFor, TIMED_OUT } from './turn-report';

const FAN_OUT_SECONDS = 300;

function namesIn(list: string, { agents }: Project): string[] {
  const names = list.split(',').flatMap((name) => (name.trim() ? [agents.get(name.trim()).name] : []));
  if (!names.length) throw new UsageError('--agents takes names with commas between them, as in claude,codex.');
  return [...new Set(names)].sort();
}

function withDeadline(signal: AbortSignal, seconds: number): AbortSignal {
  if (!seconds) return signal;
  // AbortSignal.any holds an AbortSignal.timeout weakly, so that one may be collected before it fires.
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(TIMED_OUT), timerDelay(seconds)).unref();
  return AbortSignal.any([signal, deadline.signal]);
}

function displayOf(options: AskOptions, quietByDefault: boolean): Display {
  return {
    quiet: !options.verbose && (options.quiet ?? quietByDefault),
    markdown: options.color !== false && (options.markdown ?? usesColour(process.stdout)),
    showThinking: Boolean(options.showThinking),
    stream: options.stream !== false && !options.wait,
  };
}

function save(file: string, reply: string): void {
  try {
    writeAtomic(file, `${reply.trimEnd()}\n`);
  } catch (error) {
    throw new UserError(`The reply could not be saved to ${file}: ${describeError(error)}`);
  }
}

/** `crewdeck plan` and `crewdeck ask`. */
export async function ask(words: readonly string[], options: AskOptions): Promise<number> {
  const effort = options.effort && checkEffort(options.effort);
  const project = openProject({ root: currentProject() });
  const names = options.agents === undefined ? undefined : namesIn(options.agents, project);
  const saveTo = options.save && resolveFrom('.', options.save);
  if (saveTo && unlessMissing(() => statSync(saveTo))?.isDirectory())
    throw new UsageError(`--save needs a file, and ${options.save} is a folder.`);

  const interrupt = cancelOnInterrupt();
  const input = await readInput(project, words, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  if (!input || interrupt.aborted) return exitCodeFor(CANCELLED, interrupt);
  const prompt = withContext(input.request, input.context);
  const plan = isPlanTurn({ ...input, plan: options.plan });
  const { explore = true, model, maxTurns, branch, base, withChanges } = options;
  if (!prompt) throw new UserError(`${plan ? 'plan' : 'ask'} requires a prompt (positional, --prompt, or stdin)`);
  if (!explore && !plan && !names) throw new UsageError('--no-explore applies to plan mode. Add --plan.');

  if ((plan || names) && (branch ?? base ?? withChanges) !== undefined)
    throw new UsageError('--branch is for one agent that edits. A plan, or several agents at once, change no file.');

  if (options.dryRun || options.estimate) {
    const whole = shownPrompt(project, prompt, plan, explore);
    const name = wantedAgent(project, options.agent);
    answer(options.dryRun ? whole : describeEstimate(whole, name && !names ? project.agents.find(name) : undefined));
    return EXIT.done;
  }
  const agent = names ? '' : await (await import('./setup')).chooseAgent(project, options.agent);
  const turn = {
    ...input,
    plan,
    explore,
    model,
    branch,
    base,
    withChanges,
    effort,
    maxTurns: maxTurns || undefined,
    display: displayOf(options, plan && !names),
    signal: withDeadline(interrupt, options.timeout || (names ? FAN_OUT_SECONDS : 0)),
  };
  const result = names
    ? await (await import('./fan-out')).fanOut(project, names, turn)
    : await showTurn(project, { ...turn, agent, ask: canAsk() ? question : undefined });
  for (const command of new Set(result.deniedCommands)) say(howToAllow(command), 'dim');
  // One agent's failure does not cost the others' replies.
  const isWorthSaving = result.exitCode === EXIT.done || (names && result.exitCode === EXIT.failed && result.answer);
  if (saveTo && isWorthSaving) save(saveTo, result.answer);
  return result.exitCode;
}
