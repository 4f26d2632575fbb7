import { readIfPresent, writeNew } from '../../files';
import { type Journal, JournalReader } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { reopensReview } from '../../records/request';
import { isFinished, latestCalls } from '../../records/state';
import { listSome } from '../../text';
import { previousAnswerFile } from '../stages/prompt';
import type { PastStage, RunDecision } from './decision';
import type { Prepared } from './prepare';

function tell(journal: Journal, id: string, notes: readonly string[], previous: string | undefined): void {
  if (previous) writeNew(previousAnswerFile(journal.folder, id), previous);
  for (const text of notes) journal.add({ event_type: 'feedback_given', node_id: id, text });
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
  tell(journal, steering.stage, [project.masker.mask(steering.note)], previous && previousAnswer(previous));
  const commits = reopensReview(steering) ? undefined : previous?.stage.result?.commits;
  if (commits) journal.add({ event_type: 'work_kept', node_id: steering.stage, commits });
}

/** A killed call recorded no changes, so all since it began that no other call and no save explains is its stage's. */
function claimChanges(journal: Journal, killed: RunRecord, { changed, code, decisions }: Prepared): void {
  const { checkpoints, stages, recordedUpTo } = killed.state;
  const cutOff = [...stages.values()].filter(
    ({ id, status, mode }) => status === 'cancelled' && mode !== 'gate' && decisions.get(id)?.action !== 'reuse',
  );
  const began = cutOff.reduce((first, stage) => Math.min(first, stage.checkpointAtStart ?? 0), Infinity);
  const before = checkpoints[Math.max(began, recordedUpTo)]?.checkpoint.tree;
  if (!before || typeof code.now === 'string' || before === code.now.tree) return;
  const startedAt = cutOff.reduce((first, stage) => Math.min(first, stage.startedAt ?? 0), Infinity);
  const saved = new JournalReader(killed.folder.journal)
    .read()
    .flatMap((event) =>
      event.event_type === 'files_saved' && Date.parse(event.timestamp) >= startedAt ? event.paths : [],
    );
  const changes = { id: `${Date.now().toString(36)}-killed`, before, after: code.now.tree, saved, reported: [] };
  for (const { id } of cutOff) journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  const names = listSome(cutOff.map(({ id }) => `'${id}'`));
  const message = `The last run was killed in ${names}. These changes count as its own: ${listSome(changed, 20)}.`;
  if (changed.length) journal.note('warning', 'changed_since_kill', message);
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
  const { basis, decisions, code } = prepared;
  const [last] = basis.sameRequest;
  if (last && !basis.inPlace) inherit(journal, last, prepared);
  const steered = basis.steering && decisions.get(basis.steering.stage);
  if (steered?.action === 'run') giveNote(journal, steered, prepared);
  if (code.killed) claimChanges(journal, code.killed, prepared);
}
