import { readIfPresent, writeNew } from '../files';
import { retireArtifacts } from '../records/results';
import { clip } from '../text';
import type { Stage } from '../workflow/graph';
import type { Agenda, Entry } from './agenda';
import { type Run, StageFailure } from './context';
import { previousAnswerFile } from './stages/prompt';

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

/** Has all that used the old results run again. None of it may be active. Edits stay, in worktrees too. */
export function sendBack(
  run: Run,
  agenda: Agenda,
  requests: readonly SendBackRequest[],
  { affected, dissolved }: { affected: Entry[]; dissolved: Entry[] },
): void {
  const { journal, folder } = run;
  for (const { to, feedback } of requests) {
    writeNew(previousAnswerFile(run, to), readIfPresent(folder.result(to, 'output')) ?? '');
    journal.add({ event_type: 'feedback_given', node_id: to, text: run.agents.masker.mask(feedback) });
  }
  for (const { stage, commits } of run.lines.workOf(affected.map((entry) => entry.stage)))
    journal.add({ event_type: 'work_kept', node_id: stage, commits });

  const ids = affected.map(({ stage }) => stage.id);
  const removed = agenda.putBack(affected, dissolved);
  const reset = ids.filter((id) => agenda.entries.has(id));
  for (const [index, { from, to, time, max, reason }] of requests.entries()) {
    const lists = index ? { reset: [], removed: [] } : { reset, removed };
    journal.add({ event_type: 'node_sent_back', node_id: from, to, ...lists });
    const why = clip(run.agents.masker.mask(reason), REASON_CHARS);
    journal.note('info', 'sent_back', `'${from}' sent the work back to '${to}' (${time} of ${max}). ${why}`);
  }
  for (const id of ids) {
    const result = run.results.get(id);
    if (result) retireArtifacts(folder, id, result.artifacts);
    run.results.delete(id);
    run.decisions.delete(id);
  }
}
