import { ranSince } from '../records/history';
import type { Journal } from '../records/journal';
import { listSome } from '../text';
import { type OtherWriters, ProjectFolder } from '../workspace/project-folder';
import type { Prepared } from './reuse/prepare';

/** The project's folder for one run, with its checkpoints and changes written to the run's journal. */
export function journalledFolder(
  journal: Journal,
  { project: { root }, checkpoints, code, basis, changed }: Prepared,
  isOwnOutput: OtherWriters['isOwnOutput'],
): ProjectFolder {
  const saves: string[] = [];
  journal.listen((event) => {
    if (event.event_type === 'files_saved') for (const path of event.paths) saves.push(path);
  });
  const others: OtherWriters = {
    saves() {
      journal.poll();
      return saves;
    },
    ranSince: (time) => ranSince(root, time, journal.folder.key),
    isOwnOutput,
  };
  const folder = new ProjectFolder(root, checkpoints, others, {
    sources: code.sources,
    checkpointTaken: (checkpoint, saved) => journal.add({ event_type: 'checkpoint_taken', checkpoint, saved }),
    changesRecorded: (stage, changes) => journal.add({ event_type: 'changes_recorded', node_id: stage, changes }),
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
