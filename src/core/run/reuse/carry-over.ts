import { readIfPresent, writeNew } from '../../files';
import { RunRecord } from '../../records/history';
import { JournalReader } from '../../records/journal';
import { isFinished, latestCalls, type StageState } from '../../records/state';
import { listSome } from '../../text';
import type { Run } from '../context';
import { previousAnswerFile } from '../stages/prompt';
import type { Prepared } from './prepare';

function tell(run: Run, id: string, notes: readonly string[], previous: string | undefined): void {
  if (previous) writeNew(previousAnswerFile(run, id), previous);
  for (const text of notes) run.journal.add({ event_type: 'feedback_given', node_id: id, text });
}

function previousAnswer(source: RunRecord, stage: StageState): string | undefined {
  const call = latestCalls(stage).findLast(({ role }) => role === 'executor');
  const file = isFinished(stage)
    ? source.folder.result(stage.id, 'output')
    : call && source.folder.within('stages', call.files.output);
  return (file && readIfPresent(file)) || readIfPresent(previousAnswerFile(source, stage.id));
}

/** The agent's session no longer tells the truth once the user has edited its answer. */
function sessionOf({ folder }: RunRecord, stage: StageState): Run['steeredSession'] {
  if (!stage.result || stage.result.edited_by_user) return undefined;
  const origin = stage.reusedFrom ? RunRecord.open(folder.root, stage.reusedFrom)?.state.stages.get(stage.id) : stage;
  const session = origin && latestCalls(origin).at(-1)?.session;
  return session && { session, key: stage.result.key };
}

function steer(run: Run, id: string, note: string, history: readonly RunRecord[]): void {
  const source = history.find(({ state }) => state.stages.has(id));
  const stage = source?.state.stages.get(id);
  tell(run, id, [run.agents.masker.mask(note)], source && stage && previousAnswer(source, stage));
  run.steeredSession = source && stage && sessionOf(source, stage);
  const commits = run.steering?.review ? undefined : stage?.result?.commits;
  if (commits) run.journal.add({ event_type: 'work_kept', node_id: id, commits });
}

/** A killed stage recorded no changes, so all since it began that no other stage and no save explains is its own. */
function claimChanges(run: Run, last: RunRecord, cutOff: readonly StageState[], { changed, code }: Prepared): void {
  const { checkpoints, stages } = last.state;
  const began = cutOff.reduce((first, stage) => Math.min(first, stage.checkpointAtStart ?? 0), Infinity);
  const explained = [...stages.values()].reduce(
    (latest, stage) =>
      stage.changeSets.length && isFinished(stage) ? Math.max(latest, stage.checkpointAtEnd ?? 0) : latest,
    began,
  );
  const before = checkpoints[explained]?.checkpoint.tree;
  if (!before || typeof code.now === 'string' || before === code.now.tree) return;
  // After a commit or a checkout, the differences are no longer the stage's.
  if (checkpoints.at(-1)?.checkpoint.head !== code.now.head) return;
  const startedAt = cutOff.reduce((first, stage) => Math.min(first, stage.startedAt ?? 0), Infinity);
  const saved = new JournalReader(last.folder.journal)
    .read()
    .flatMap((event) =>
      event.event_type === 'files_saved' && Date.parse(event.timestamp) >= startedAt ? event.paths : [],
    );
  const changes = { id: `${Date.now().toString(36)}-killed`, before, after: code.now.tree, saved, reported: [] };
  for (const { id } of cutOff) run.journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  const names = listSome(cutOff.map(({ id }) => `'${id}'`));
  const message = `The last run was killed in ${names}. These changes count as its own: ${listSome(changed, 20)}.`;
  if (changed.length) run.journal.note('warning', 'changed_since_kill', message);
}

/** A stage that runs again keeps what it was told, and what its earlier attempts changed. */
export function carryOver(run: Run, prepared: Prepared): void {
  const { journal, steering } = run;
  const { last, trust, changed } = prepared;
  const isSteered = ({ id }: StageState): boolean => steering?.stage === id;
  // A paused run that goes on has all this in its own journal.
  const earlier = trust === 'continuing' ? [] : [...(last?.state.stages.values() ?? [])];
  const unfinished = earlier.filter(
    (stage) => run.decisions.get(stage.id)?.action === 'run' && (isSteered(stage) || !isFinished(stage)),
  );
  for (const stage of unfinished) {
    if (!last) break;
    const { id, feedback, keptWork } = stage;
    if (feedback.length) tell(run, id, feedback, readIfPresent(previousAnswerFile(last, id)));
    if (keptWork) journal.add({ event_type: 'work_kept', node_id: id, commits: keptWork });
    if (!trust && changed.length) continue;
    for (const changes of stage.changeSets.flatMap((set) => last.state.changeSets.get(set) ?? []))
      journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  }
  if (steering?.note) steer(run, steering.stage, steering.note, prepared.history);
  const cutOff = unfinished.filter(({ status }) => status === 'cancelled');
  if (last?.state.status === 'interrupted' && trust && cutOff.length) claimChanges(run, last, cutOff, prepared);
}
