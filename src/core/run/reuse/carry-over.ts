import { readIfPresent, writeNew } from '../../files';
import type { Journal } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { reopensReview } from '../../records/request';
import { isFinished, latestCalls } from '../../records/state';
import { listSome } from '../../text';
import { previousAnswerFile } from '../stages/prompt';
import { sessionsBehind } from '../stages/sessions';
import type { PastStage, RunDecision } from './decision';
import type { Prepared } from './prepare';

function tell(
  journal: Journal,
  id: string,
  notes: readonly string[],
  previous: string | undefined,
  answeredIn?: ReturnType<typeof sessionsBehind>,
): void {
  if (previous) writeNew(previousAnswerFile(journal.folder, id), previous);
  for (const text of notes) journal.add({ event_type: 'feedback_given', node_id: id, text, answered_in: answeredIn });
}

function previousAnswer({ source: { folder }, stage }: PastStage): string | undefined {
  const call = latestCalls(stage).findLast(({ role }) => role === 'executor');
  const file = isFinished(stage)
    ? folder.result(stage.id, 'output')
    : call && folder.within('stages', call.files.output);
  return (file && readIfPresent(file)) || readIfPresent(previousAnswerFile(folder, stage.id));
}

function giveNote(journal: Journal, { steering, previous }: RunDecision, { project }: Prepared): void {
  if (!steering?.note) return;
  const answeredIn =
    previous && !reopensReview(steering)
      ? sessionsBehind(project.root, previous.source.state, previous.stage)
      : undefined;
  tell(journal, steering.stage, [project.masker.mask(steering.note)], previous && previousAnswer(previous), answeredIn);
  const commits = reopensReview(steering) ? undefined : previous?.stage.result?.commits;
  if (commits) journal.add({ event_type: 'work_kept', node_id: steering.stage, commits });
}

/** In a new run, a stage that runs again keeps what it was told, and what its earlier attempts changed. */
function inherit(journal: Journal, last: RunRecord, { decisions, basis, changed, code }: Prepared): void {
  const isTrusted = Boolean(basis.keepFinished || basis.steering?.note || basis.steering?.agent || code.killed);
  for (const stage of last.state.stages.values()) {
    const { id, feedback, keptWork } = stage;
    const decision = decisions.get(id);
    if (decision?.action !== 'run' || (isFinished(stage) && !decision.steering?.note && !decision.steering?.agent))
      continue;
    if (feedback.length) tell(journal, id, feedback, readIfPresent(previousAnswerFile(last.folder, id)));
    if (keptWork) journal.add({ event_type: 'work_kept', node_id: id, commits: keptWork });
    if (!isTrusted && changed.length) continue;
    for (const changes of stage.changeSets.flatMap((set) => last.state.changeSets.get(set) ?? []))
      journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  }
}

/** Brings into the journal what the stages that are about to run have from before. */
export function carryOver(journal: Journal, prepared: Prepared): void {
  const { basis, decisions, code, changed } = prepared;
  const [last] = basis.sameRequest;
  if (last && !basis.inPlace) inherit(journal, last, prepared);
  const steered = basis.steering && decisions.get(basis.steering.stage);
  if (steered?.action === 'run') giveNote(journal, steered, prepared);
  if (code.killed && changed.length)
    journal.note(
      'warning',
      'changed_since_kill',
      `The run was killed in a stage, whose changes are still here: ${listSome(changed, 20)}.`,
    );
}
