import { UserError } from '../../errors';
import { runTitle } from '../../records/describe';
import { runRecords } from '../../records/history';
import { appendEvent } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { announceSaves } from '../../records/saves';
import type { RunState } from '../../records/state';
import { listSome } from '../../text';
import { attach } from '../../workspace/branch';
import { type ChangeSet, timeOfChangeSet } from '../../workspace/change-set';
import { isSameEntry } from '../../workspace/lines';
import { Reversal } from '../../workspace/revert';
import { IndexReversal } from '../../workspace/staging';
import { type Change, Store } from '../../workspace/store';
import { turned } from '../../workspace/transfer';
import { saveBranch } from '../branch/commit';
import { reopenBranchCheckout } from '../branch/open';
import { type Share, sharesOf } from './changes';
import { requireCheckpoints, requireEnded, requireSaved, withCheckpoints } from './guards';
import { recordKilledStages, withKilledStages } from './killed';
import { type Leftover, leftoversOf, whyNotRestorable } from './leftovers';

export interface UndoRequest {
  /** Without them, the whole run. */
  stages?: string[];
  /** Only these, even if they may be the user's. */
  files?: string[];
  /** Of the files that may be the user's, those to take back as well. */
  chosen?: string[];
  redo?: boolean;
  /** Open in the editor with unsaved edits. */
  unsaved?: string[];
  /** Only say what would happen. */
  preview?: boolean;
}

export interface UndoReport {
  files: string[];
  merged: string[];
  /** Their entries in the repository's index are put back. */
  index: string[];
  /** Left, because they may be the user's and were not chosen. */
  mayBeYours: string[];
  stages: string[];
  /** Left on purpose. */
  leftAlone: Leftover[];
  /** The stages' work that cannot be taken back. */
  notRestored: Leftover[];
  /** Set where the files are those of a run's own branch, and not the project's. */
  branch?: string;
}

/** What an undo or a redo would do to the files and to the index, worked out one change set after another. */
class UndoPlan {
  readonly reversal: Reversal;
  readonly done: { set: string; paths: string[] }[] = [];
  readonly mayBeYours = new Set<string>();
  readonly leftAlone = new Map<string, string>();
  readonly notRestored = new Map<string, string>();
  private readonly wanted: ReadonlySet<string> | undefined;
  private readonly chosen: ReadonlySet<string>;
  private readonly redo: boolean;

  constructor(
    private readonly store: Store,
    private readonly index: IndexReversal | undefined,
    { files, chosen, redo = false }: UndoRequest,
  ) {
    this.reversal = new Reversal(store);
    this.wanted = files && new Set(files);
    this.chosen = new Set(files ?? chosen);
    this.redo = redo;
  }

  async add({ set, files, covers }: Share): Promise<void> {
    const { redo, index } = this;
    const undone = new Set(set.undone);
    const isDue = (file: string): boolean => undone.has(file) === redo && this.wanted?.has(file) !== false;
    const left = new Set(set.saved);
    for (const file of redo ? [] : set.saved.filter(isDue)) this.leftAlone.set(file, 'you changed it in the editor');
    const changes: Change[] = [];
    for (const file of files.filter(({ path }) => isDue(path))) {
      if (!redo && file.mayBeYours && !this.chosen.has(file.path)) {
        this.mayBeYours.add(file.path);
        left.add(file.path);
      } else if (file.ignored || file.path.includes('\uFFFD')) {
        const why = await whyNotRestorable(this.store, file);
        if (why) this.notRestored.set(file.path, why);
      } else changes.push(redo ? turned(file) : file);
    }
    const reversed = await this.reversal.add(changes);
    const staged = (set.staged ?? [])
      .filter(({ path }) => isDue(path) && covers(path) && !left.has(path) && !path.includes('\uFFFD'))
      // What has been committed since is no longer staged.
      .filter(({ path }) => redo || index?.staged.has(path));
    const inIndex = await index?.add(redo ? staged.map(turned) : staged);
    for (const file of inIndex?.gone ?? []) this.notRestored.set(file, 'Git has removed the version that was staged');
    const paths = new Set([...(redo ? changes.map(({ path }) => path) : reversed), ...(inIndex?.reversed ?? [])]);
    if (paths.size) this.done.push({ set: set.id, paths: [...paths] });
  }
}

function requireAmongChanges(files: readonly string[], shares: readonly Share[]): void {
  const known = new Set(
    shares.flatMap(({ set, files }) => [...set.saved, ...[...files, ...(set.staged ?? [])].map(({ path }) => path)]),
  );
  const unknown = files.filter((file) => !known.has(file));
  if (unknown.length)
    throw new UserError(`Not among the changes: ${listSome(unknown)}. Name files from the project's root.`);
}

/** Of the files that go back, those that somebody else staged with the stages' work in them. */
function stillStaged(files: readonly string[], shares: readonly Share[], index: IndexReversal | undefined): Leftover[] {
  const [work, putBack] = [
    new Map(shares.flatMap((share) => share.files.map((file) => [file.path, file]))),
    new Set(index?.paths),
  ];
  return files
    .filter((file) => index?.staged.has(file) && !putBack.has(file))
    .filter((file) => isSameEntry(index?.staged.get(file)?.after, work.get(file)?.after))
    .map((file) => ({ path: `what is staged of ${file}`, why: 'the stage is not known to have staged it' }));
}

/** With no stage named, a branch run that was applied is taken back out of the project, and keeps its branch. */
function meansWhatWasApplied({ applied }: RunState, { stages, redo = false }: UndoRequest): boolean {
  const isUndone = ({ undone = [] }: ChangeSet): boolean => undone.length > 0;
  return !stages && applied.size > 0 && (!redo || [...applied.values()].some(isUndone));
}

/** A run that reuses a stage holds its change sets too. Only one that was active since they were made is read. */
function otherRunsWith({ folder, state }: RunRecord, done: readonly { set: string }[]): RunRecord[] {
  const since = done.reduce((first, { set }) => Math.min(first, timeOfChangeSet(set)), Infinity);
  return [...runRecords(folder.root, { name: state.workflow, identity: state.identity })].filter(
    (other) =>
      other.folder.key !== folder.key &&
      other.isReadable &&
      (other.manifest.status === 'running' || other.header.activeAt >= since),
  );
}

/** Reverts only what the stages changed, or brings that back. Later edits are merged, or else nothing is touched. */
export async function undoChanges(record: RunRecord, request: UndoRequest): Promise<UndoReport> {
  requireEnded(record);
  const project = new Store(record.folder.root);
  if (meansWhatWasApplied(record.state, request))
    return undoIn(project, record, { ...record.state, stages: new Map(), changeSets: record.state.applied }, request);
  requireCheckpoints(record);
  const branch = record.state.branch === undefined ? undefined : await reopenBranchCheckout(record);
  if (!request.preview) await recordKilledStages(record);
  const { state } = await withKilledStages(record);
  if (!branch) return undoIn(project, record, state, request);
  const verb = request.redo ? 'Redo' : 'Undo';
  const message = state.branchState?.isCommitted
    ? `${verb} ${request.stages?.join(', ') ?? runTitle(state)}`
    : undefined;
  // It refuses a branch that is checked out elsewhere, which could not get the commit.
  if (message && !request.preview) await attach(branch.top, branch.name);
  try {
    return await undoIn(branch.store, record, state, { ...request, unsaved: [] });
  } finally {
    if (!request.preview)
      appendEvent(
        record,
        await withCheckpoints(branch.store, (checkpoints) => saveBranch(branch, checkpoints, state, message)),
      );
  }
}

async function undoIn(store: Store, record: RunRecord, state: RunState, request: UndoRequest): Promise<UndoReport> {
  const { redo = false } = request;
  const { shares, stages } = await sharesOf(store, state, request.stages);
  requireAmongChanges(request.files ?? [], shares);
  const hasStaged = shares.some(({ set }) => set.staged);
  const index = shares.length ? await IndexReversal.open(store.root, hasStaged) : undefined;
  const plan = new UndoPlan(store, index, request);
  for (const share of redo ? shares : shares.toReversed()) await plan.add(share);
  const { reversal, done } = plan;
  reversal.checkPlaces();

  const files = reversal.paths.sort();
  const verb = redo ? 'redone' : 'undone';
  if (reversal.conflicts.size)
    throw new UserError(
      `Nothing was ${verb}, because later edits conflict in: ${listSome([...reversal.conflicts], 50)}.`,
    );
  requireSaved(files, request.unsaved, verb);
  const leftovers = redo || request.files ? [] : await leftoversOf(store, shares, files);
  if (!request.preview && done.length) {
    const backup = await withCheckpoints(store, async (checkpoints) => (await checkpoints.take()).tree);
    const write = (): void => {
      const moved = reversal.changedOnDisk();
      if (moved.length)
        throw new UserError(`Nothing was ${verb}, because these files changed just now: ${listSome(moved, 50)}.`);
      // To another run under way in the project, these edits are the user's.
      if (!store.branchRun) announceSaves(store.root, files);
      reversal.write();
    };
    await (index ? index.writeWith(write) : write());
    const runs = [record, ...otherRunsWith(record, done)];
    for (const entry of done)
      for (const run of runs.filter((each) => each === record || each.state.changeSets.has(entry.set)))
        appendEvent(run, { event_type: 'changes_undone', ...entry, redo, backup });
  }
  for (const file of files) plan.leftAlone.delete(file);
  const listed = (reasons: Map<string, string>): Leftover[] => [...reasons].map(([path, why]) => ({ path, why }));
  return {
    files,
    merged: [...reversal.merged],
    index: index?.paths.sort() ?? [],
    mayBeYours: [...plan.mayBeYours].sort(),
    stages,
    leftAlone: [...listed(plan.leftAlone), ...(redo ? [] : stillStaged(files, shares, index))],
    branch: store.branchRun && state.branch,
    notRestored: [...listed(plan.notRestored), ...leftovers],
  };
}
