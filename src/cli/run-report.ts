import { existsSync } from 'node:fs';
import { isOwned } from '../core/service/control';
import { foldersOf, wordFor } from '../core/service/history';
import { currentProject } from '../core/service/locate';
import {
  describePermission,
  describeProgress,
  describeSpent,
  describeWaiting,
  hasWorkInWorktrees,
  openPermissions,
  type RunHeader,
  type RunRef,
  type RunState,
  runTime,
  spentBy,
  waitingGates,
} from '../core/service/model';
import { listSome } from '../core/text';
import { EXIT, nearby, quoted, say } from './terminal';

const MOST_GATES_SHOWN = 10;
const MOST_NOTICES_SHOWN = 3;

/** What to type to do that to this run, from where the user is. */
export function commandFor(run: RunRef, header: RunHeader, verb: string): string {
  const move = run.root === currentProject() ? '' : `cd ${quoted(nearby(run.root))} && `;
  return `${move}crewdeck ${verb} ${quoted(wordFor(run, header))}`;
}

/** Says where a run's changes are, and what can be done with them. */
export function reportChanges(run: RunRef, state: RunState): void {
  const { id, branch, changeSets, status } = state;
  const command = (verb: string): string => commandFor(run, state, verb);
  if (branch === undefined) {
    if (changeSets.size)
      say(`Files were changed. See 'crewdeck diff ${id}', or take them back with 'crewdeck undo ${id}'.`);
  } else if (status === 'succeeded' && changeSets.size)
    say(
      `The work is committed on the branch '${branch}'.\n  ${command('diff')}\n  ${command('apply')}, or: ${command('discard')}`,
    );
  else if (status === 'succeeded' && hasWorkInWorktrees(state))
    say(`The work is in the workflow's own worktrees, not on the branch '${branch}'. Get it with: ${command('apply')}`);
  else if (status === 'succeeded')
    say(`Nothing was changed on the branch '${branch}'. Remove it with: ${command('discard')}`);
  else if (changeSets.size) say(`Files were changed in the checkout of '${branch}'. See: ${command('diff')}`);
}

function reportPause(run: RunRef, state: RunState): void {
  const { pause } = state;
  const gates = waitingGates(state).slice(0, MOST_GATES_SHOWN);
  const command = (verb: string): string => commandFor(run, state, verb);
  const why = pause?.reason === 'gate' ? describeWaiting(state) : pause?.message;
  say(why ? `Paused. ${why}` : 'It is waiting for you, while other stages go on.', 'yellow');
  for (const request of openPermissions(state).slice(0, MOST_GATES_SHOWN))
    say(
      `  ${describePermission(request)}\n  ${command('approve')} ${request.id}, or: ${command('reject')} ${request.id}`,
    );
  if (gates.length) say(`  Read it with: ${command('runs show')}`);
  for (const { id } of gates) say(`  ${command('approve')} ${id}, or: ${command('reject')} ${id} -m NOTE`);
  if (pause?.budget) say(`Go on with: ${command('resume')} --budget ${pause.budget}=MORE`);
  else if (!gates.length && state.status === 'paused') say(`Go on with: ${command('resume')}`);
  else say(isOwned(run) ? 'It goes on by itself once you answer.' : `Then go on with: ${command('resume')}`);
}

/** Says how a run ended and what to do next, and gives the exit code. `unseen` is for one whose progress was not shown. */
export function reportEnd(run: RunRef, state: RunState, unseen = false): number {
  const { stages, results, journal } = foldersOf(run);
  const resume = (): string => commandFor(run, state, 'resume');
  for (const { level, message } of unseen ? state.notices.slice(-MOST_NOTICES_SHOWN) : [])
    if (level === 'warning') say(`! ${message}`, 'yellow');
  if (existsSync(journal)) reportChanges(run, state);
  switch (state.status) {
    case 'succeeded': {
      const facts = [describeProgress(state), runTime(state), describeSpent(spentBy(state.stages.values()))];
      say(`Workflow '${state.workflow}' finished: ${facts.filter(Boolean).join(' · ')}`, 'green');
      say(`Results: ${nearby(results)}`);
      const outdated = [...state.stages.values()].flatMap(({ id, outdated }) => (outdated ? [id] : []));
      if (outdated.length) say(`Outdated: ${listSome(outdated)}. Run them again with: ${resume()}`, 'yellow');
      return EXIT.done;
    }
    case 'running':
    case 'paused':
      reportPause(run, state);
      return EXIT.paused;
    case 'cancelled':
      say(`Cancelled after ${describeProgress(state)}. Go on with: ${resume()}`, 'yellow');
      return EXIT.cancelled;
    case 'interrupted':
      say(
        `Run ${state.id} was interrupted after ${describeProgress(state)}: its process is gone. Go on with: ${resume()}`,
        'red',
      );
      return EXIT.failed;
    case 'failed': {
      const unapproved = [...state.stages.values()].filter(({ failureCode }) => failureCode === 'not_approved');
      say(state.error ?? 'The run failed.', 'red');
      for (const { id } of unapproved) say(`  ${resume()} --one-more-round ${id}, or: --accept ${id}`);
      say(`Logs and partial output: ${nearby(stages)}`);
      if (!unapproved.length && existsSync(journal)) say(`Try again with: ${resume()}`);
      return EXIT.failed;
    }
  }
}
