import { existsSync } from 'node:fs';
import { describeSpent, type Project, spentBy } from '../core/service/model';
import type { Conversation } from '../core/service/prompts';
import { checkStartFolder, type TurnClient, type TurnRequest, takeTurn } from '../core/service/turns';
import { isOwnOutput } from './own-output';
import { type Display, ReplyPrinter } from './reply-printer';
import { reportChanges } from './run-report';
import { EXIT, nearby, type Question, say } from './terminal';
import { reportTurn } from './turn-report';

export interface Turn extends TurnRequest {
  display: Display;
  signal: AbortSignal;
  /** Absent where there is nobody to ask. */
  ask?: Question;
}

export interface TurnResult {
  exitCode: number;
  answer: string;
  /** Shell commands that the agent was not allowed to run. */
  deniedCommands: string[];
}

/** Prints one question's answer as it comes, for `plan`, `ask` and the shell. */
export async function showTurn(
  project: Project,
  { display, signal, ask, ...turn }: Turn,
  conversation?: Conversation,
): Promise<TurnResult> {
  const { name, adapter, mock } = project.agents.getInstalled(turn.agent);
  checkStartFolder(project, name, process.cwd());
  if (turn.effort && !adapter.takesEffort) say(`${name} has no effort setting, so that is ignored.`, 'yellow');
  if (!display.quiet) say(`[agent: ${name}${mock && name !== 'mock' ? ', mock' : ''}]`, 'dim');
  const printer = new ReplyPrinter(display);
  let asking = Promise.resolve();
  const client: TurnClient = {
    signal,
    onEvent: printer.onEvent,
    isOwnOutput: isOwnOutput(project.root, () => printer.printed),
    showsPermissions: ask !== undefined,
    onStart: (run, live) =>
      live.listen((event) => {
        if (ask && event.event_type === 'permission_requested')
          asking = asking.then(async () =>
            (await import('./permissions')).askForPermission(run, event.id, ask, signal),
          );
      }),
  };
  const outcome = await takeTurn(project, turn, client, conversation);
  await asking;
  const { answer, failure, plan, log, run, deniedCommands = [] } = outcome;
  printer.end(answer);
  const exitCode = reportTurn(outcome, signal);
  if (exitCode === EXIT.failed && (!plan || failure) && log && existsSync(log)) say(`Log: ${nearby(log)}`, 'dim');
  if (run) reportChanges(run.ref, run.state);
  const spent = run ? describeSpent(spentBy(run.state.stages.values())) : '';
  if (!exitCode && !display.quiet) say(`[done] ${spent}`.trimEnd(), 'dim');
  return { exitCode, answer, deniedCommands };
}
