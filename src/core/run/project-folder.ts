import { ranSince } from '../records/history';
import type { Journal } from '../records/journal';
import { SaveLog } from '../records/saves';
import { listSome } from '../text';
import { wait } from '../wait';
import { type OtherWriters, ProjectFolder } from '../workspace/project-folder';
import { prepareForKill } from './changes/killed';
import type { Prepared } from './reuse/prepare';

/** How long the editor gets to say what a save changed. */
const SAVE_MILLISECONDS = 5000;

function follows(journal: Journal, stage: string, earlier: string): boolean {
  const needed = new Set([stage]);
  for (const id of needed) for (const need of journal.stage(id)?.needs ?? []) needed.add(need);
  return needed.has(earlier);
}

/** The project's folder for one run, with its checkpoints and changes written to the run's journal. */
export function journalledFolder(
  journal: Journal,
  { project: { root }, branch, checkpoints, code, basis, changed }: Prepared,
  isOwnOutput: OtherWriters['isOwnOutput'],
): ProjectFolder {
  const saves = new SaveLog();
  journal.listen((event) => {
    if (event.event_type === 'files_saved') saves.add(event);
  });
  const others: OtherWriters = {
    saves() {
      journal.poll();
      return saves.edits;
    },
    async finishSaves() {
      journal.poll();
      const begun = [...saves.begun];
      for (; begun.some(([file, time]) => saves.begun.get(file) === time); journal.poll()) {
        await wait(0.02);
        saves.giveUp(Date.now() - SAVE_MILLISECONDS);
      }
    },
    ranSince: (time) => !branch && ranSince(root, time, journal.folder.key),
    isOwnOutput: branch ? undefined : isOwnOutput,
  };
  const folder = new ProjectFolder(branch?.root ?? root, checkpoints, others, {
    sources: code.sources,
    checkpointTaken: (checkpoint, saved) => journal.add({ event_type: 'checkpoint_taken', checkpoint, saved }),
    editorsChanged: prepareForKill(journal),
    follows: (stage, earlier) => follows(journal, stage, earlier),
    changesRecorded: ([stage = '', ...others], changes) =>
      journal.add({
        event_type: 'changes_recorded',
        node_id: stage,
        shared_with: others.length ? others : undefined,
        changes,
      }),
    warn: (stage, message) => journal.note('warning', 'not_undoable', message, stage),
  });
  if (typeof code.now === 'string') {
    const message = `No checkpoints are taken, because ${code.now}. Stages cannot be reused or undone.`;
    journal.note('warning', 'no_checkpoints', message);
    return folder;
  }
  const byUser = basis.inPlace && !code.killed ? changed : [];
  folder.record(code.now, byUser);
  const stopped = basis.sameRequest[0]?.state.status === 'paused' ? 'paused' : 'ended';
  if (byUser.length)
    journal.note('warning', 'changed_since_pause', `Changed since the run ${stopped}: ${listSome(byUser, 20)}.`);
  return folder;
}
