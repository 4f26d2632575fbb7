import { readIfPresent, writeNew } from '../files';
import type { Commits } from '../records/events';
import { retireArtifacts } from '../records/results';
import type { StageState } from '../records/state';
import { clip } from '../text';
import type { Stage } from '../workflow/graph';
import type { Agenda, Entry } from './agenda';
import { type Run, StageFailure } from './context';
import { previousAnswerFile } from './stages/prompt';
import { sessionsBehind } from './stages/sessions';

const REASON_CHARS = 300;

export interface SendBackRequest {
  from: string;
  to: string;
  feedback: string;
  /** For the person who watches. */
  reason: string;
  /** Which time this is, of at most `max`. */
  time: number;
  max: number;
}

/** What a failure asks for, if the stage sends such failures back. `time` may be past `max`. */
export function sendBackFor({ journal }: Run, stage: Stage, error: unknown): SendBackRequest | undefined {
  if (!('sendBack' in stage && stage.sendBack && error instanceof StageFailure) || error.sendBack === undefined)
    return undefined;
  const time = (journal.stage(stage.id)?.timesSentBack ?? 0) + 1;
  return { ...stage.sendBack, from: stage.id, feedback: error.sendBack, reason: error.message, time };
}

/** For stages that will run again, in order: the first of each worktree goes on from the last commit of them all. */
function workToKeep(stages: readonly StageState[]): { stage: string; commits: Commits }[] {
  const kept = new Map<string, { stage: string; commits: Commits }>();
  for (const { id, worktree, result } of stages) {
    if (worktree === undefined || !result?.commits) continue;
    const first = kept.get(worktree) ?? { stage: id, commits: result.commits };
    kept.set(worktree, { stage: first.stage, commits: { before: first.commits.before, after: result.commits.after } });
  }
  return [...kept.values()];
}

/** Has all that used the old results run again. None of it may be active. Edits stay, in worktrees too. */
export function sendBack(
  run: Run,
  agenda: Agenda,
  requests: readonly SendBackRequest[],
  { affected, dissolved }: { affected: Entry[]; dissolved: Entry[] },
): void {
  const { journal } = run;
  const { folder } = journal;
  for (const [index, { to, feedback }] of requests.entries()) {
    const stage = requests.findIndex((each) => each.to === to) === index ? journal.stage(to) : undefined;
    const answeredIn = stage && sessionsBehind(folder.root, journal.run, stage);
    writeNew(previousAnswerFile(folder, to), readIfPresent(folder.result(to, 'output')) ?? '');
    journal.add({
      event_type: 'feedback_given',
      node_id: to,
      text: run.project.masker.mask(feedback),
      answered_in: answeredIn,
    });
  }
  const stages = affected.flatMap(({ stage }) => journal.stage(stage.id) ?? []);
  for (const { stage, commits } of workToKeep(stages))
    journal.add({ event_type: 'work_kept', node_id: stage, commits });

  const ids = affected.map(({ stage }) => stage.id);
  const removed = agenda.putBack(affected, dissolved);
  const reset = ids.filter((id) => agenda.entries.has(id));
  for (const [index, { from, to, time, max, reason }] of requests.entries()) {
    const lists = index ? { reset: [], removed: [] } : { reset, removed };
    journal.add({ event_type: 'node_sent_back', node_id: from, to, ...lists });
    const why = clip(run.project.masker.mask(reason), REASON_CHARS);
    journal.note('info', 'sent_back', `'${from}' sent the work back to '${to}' (${time} of ${max}). ${why}`);
  }
  for (const { id, result } of stages) if (result) retireArtifacts(folder, id, result.artifacts);
}
