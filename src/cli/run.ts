import { readUserText } from '../core/files';
import { LIMITS } from '../core/limits';
import { describeProgress } from '../core/records/describe';
import { RunRecord } from '../core/records/history';
import { hasAnsweredGate } from '../core/records/state';
import { type RunHooks, type RunOutcome, runWorkflow } from '../core/run/engine';
import { isMockRun, type Loaded, loadForRun } from '../core/run/load';
import type { RunRequest } from '../core/run/request';
import { listSome } from '../core/text';
import type { Budget } from '../core/workflow/schema';
import { locateWorkflow } from './locate';
import { printProblems } from './problems';
import { type Progress, showProgress } from './progress';
import { runAsJson } from './run-json';
import { reportEnding } from './run-report';
import {
  answer,
  answerJson,
  canAsk,
  cancelOnInterrupt,
  EXIT,
  nearby,
  type Question,
  question,
  say,
  UsageError,
} from './terminal';

export interface RunOptions {
  tasks?: string;
  config?: string;
  dryRun?: boolean;
  force?: boolean;
  live?: boolean;
  mock?: boolean;
  input?: string[];
  from?: string;
  only?: string;
  resume?: boolean;
  plan?: boolean;
  budget?: string[];
  json?: boolean;
  note?: string;
  agent?: string;
  oneMoreRound?: string;
  accept?: string;
}

function splitPair(pair: string, form: string): [string, string] {
  const at = pair.indexOf('=');
  if (at < 1) throw new UsageError(`'${pair}' is not of the form ${form}.`);
  return [pair.slice(0, at).trim(), pair.slice(at + 1)];
}

function readBudget(pairs: readonly string[]): Budget {
  const entries = pairs
    .flatMap((list) => list.split(','))
    .map((pair) => {
      const [name, amount] = splitPair(pair, 'usd=10');
      if (!['usd', 'tokens', 'minutes'].includes(name) || !(Number(amount) > 0 && Number.isFinite(Number(amount))))
        throw new UsageError('--budget takes usd, tokens or minutes with a number above 0, as in usd=10.');
      return [name, Number(amount)];
    });
  return Object.fromEntries(entries);
}

function requestFrom(file: string | undefined, options: RunOptions): RunRequest {
  const inputs = options.input
    ?.map((pair) => splitPair(pair, 'NAME=TEXT or NAME=@FILE'))
    .map(([name, value]) => [name, value.startsWith('@') ? readUserText(value.slice(1), LIMITS.includeBytes) : value]);
  const { from, only, note, agent, accept, oneMoreRound } = options;
  if ((accept || oneMoreRound) && [accept, oneMoreRound, from, only, agent, options.force].filter(Boolean).length > 1)
    throw new UsageError(
      '--accept and --one-more-round cannot be combined with each other, --from, --only, --agent or --force.',
    );
  const stage = accept ?? oneMoreRound ?? from ?? only;
  if ((note || agent) && !stage) throw new UsageError('--note and --agent apply to the stage of --from or --only.');
  const review = accept ? 'accept' : oneMoreRound ? 'one-more-round' : undefined;
  return {
    ...locateWorkflow(file ?? options.tasks, options.config),
    mock: options.mock,
    planOnly: options.plan,
    force: options.force,
    resume: options.resume,
    from,
    only,
    inputs: inputs && Object.fromEntries(inputs),
    budget: readBudget(options.budget ?? []),
    steering: stage && (note || agent || review) ? { stage, note, agent, review } : undefined,
  };
}

async function dryRun(loaded: Loaded, json: boolean | undefined): Promise<number> {
  const preview = await (await import('../core/run/reuse/preview')).previewRun(loaded);
  if (json) answerJson(preview);
  else {
    const words = { run: 'would run', reuse: 'would be reused', 'leave out': 'is left out' };
    const lines = preview.stages.flatMap(({ id, wave, action, reason }, index) => [
      ...(wave === preview.stages[index - 1]?.wave ? [] : [`Wave ${wave}`]),
      `  ${id} ${words[action]}${reason && (action === 'run' ? `: ${reason}` : ` ${reason}`)}`,
    ]);
    if (preview.continues) lines.push(`The paused run ${preview.continues} would go on.`);
    if (preview.changed.length) lines.push(`Changed since the last run stopped: ${listSome(preview.changed, 20)}.`);
    if (preview.repeat) lines.push(`This is pass 1 of ${preview.repeat}.`);
    if (preview.couldResume)
      lines.push('With --resume, the finished stages of the last run would be kept although the code changed.');
    answer([`Dry run of '${loaded.graph.name}'`, ...lines, `Resume advisory: ${preview.advisory}`].join('\n'));
  }
  return EXIT.done;
}

/** One start of the engine, with its progress display and its questions. */
async function start(
  loaded: Loaded,
  live: boolean,
  signal: AbortSignal,
  ask: Question | undefined,
): Promise<RunOutcome> {
  let progress: Progress | undefined;
  let asking = Promise.resolve();
  const hooks: RunHooks = {
    signal,
    onNote: (message) => say(message),
    onStart(folder, journal) {
      progress?.stop();
      say(`Run ID: ${folder.id}`);
      progress = showProgress(journal, live);
      journal.listen((event) => {
        if (event.event_type !== 'gate_opened' || !ask) return;
        asking = asking.then(async () => {
          const { askAtGate } = await import('./gates');
          progress?.suspend(true);
          await askAtGate(folder, event.node_id, ask, signal).finally(() => progress?.suspend(false));
        });
        // A failure is thrown where it is awaited, once the run has ended.
        asking.catch(() => undefined);
      });
    },
    askToResume:
      ask &&
      (async ({ runId, changed, stages }) => {
        const reply = await ask(
          `Run ${runId} did not finish, and since then ${listSome(changed, 3)} changed.\nKeep its finished stages (${listSome(stages)}) all the same? [y/N] `,
          signal,
        );
        return reply === undefined ? undefined : /^y/i.test(reply);
      }),
  };
  try {
    const outcome = await runWorkflow(loaded, hooks);
    await asking;
    return outcome;
  } finally {
    progress?.stop();
  }
}

/** Also used by the shell, which brings its own signal and way of asking. */
export async function run(
  file: string | undefined,
  options: RunOptions,
  signal?: AbortSignal,
  ask = canAsk() && !options.json ? question : undefined,
): Promise<number> {
  const request = requestFrom(file, options);
  let loaded = loadForRun(request, { missingPrograms: options.dryRun ? 'ignore' : 'error' });
  printProblems(loaded.warnings);
  if (options.dryRun) return dryRun(loaded, options.json);
  if (isMockRun(loaded.graph, loaded.agents))
    say('Mock invoker active: no agent is called, and the answers are made up.');

  const cancel = signal ?? cancelOnInterrupt();
  const live = options.live !== false && Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';
  for (;;) {
    const outcome = await start(loaded, live, cancel, ask);
    if (outcome.kind === 'called off') return EXIT.cancelled;
    const { folder } = outcome;
    const state =
      outcome.state.status === 'paused'
        ? (RunRecord.open(folder.root, folder.key)?.state ?? outcome.state)
        : outcome.state;
    const answered = state.pause?.reason === 'gate' && hasAnsweredGate(state);
    if (answered && !cancel.aborted) {
      loaded = loadForRun({
        ...request,
        source: folder.key,
        force: false,
        from: undefined,
        only: undefined,
        steering: undefined,
      });
      continue;
    }
    if (options.json) answerJson({ ...runAsJson(state, folder), reused_whole: outcome.kind === 'identical' });
    if (outcome.kind === 'ran') return reportEnding(state, folder);
    say(
      `Identical context detected: nothing has changed since run ${folder.id} (${describeProgress(state)}). Use --force to run it again.\nResults: ${nearby(folder.results)}`,
    );
    return EXIT.done;
  }
}
