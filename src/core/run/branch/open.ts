import * as path from 'node:path';
import type { Project } from '../../agents/open-project';
import { UserError } from '../../errors';
import { realPath } from '../../files';
import { runNamed } from '../../records/history';
import { appendEvent } from '../../records/journal';
import type { RunFolder } from '../../records/layout';
import type { RunRecord } from '../../records/record';
import type { RunRequest } from '../../records/request';
import { listSome, slug } from '../../text';
import { branchesInTheWay, bringChanges, canFollow, commitOf, tipOf, uncommittedFiles } from '../../workspace/branch';
import { BRANCH_CHECKOUTS, cacheRoot, findCheckoutBase, repositoryId } from '../../workspace/checkout-base';
import { inCheckout } from '../../workspace/checkout-git';
import { type Checkout, readNote, updateNote } from '../../workspace/checkout-note';
import { removeCheckout } from '../../workspace/checkout-work';
import { findRepository, git } from '../../workspace/git';
import { makeCheckout } from '../../workspace/new-checkout';
import { Store } from '../../workspace/store';
import { becomeLike } from '../../workspace/transfer';
import { withCheckpoints } from '../changes/guards';
import { newForeignCommit, placeWithOwnBranch } from './foreign';
import type { BranchPlace } from './place';

/** A branch run's checkout, on disk and ready to be looked at. */
export interface OpenBranch extends BranchPlace, Checkout {
  store: Store;
  /** For the user. */
  warnings: string[];
}

const MOST_NAME_CHARS = 40;

export async function requireFreeBranch(root: string, name: string): Promise<void> {
  const [other] = await branchesInTheWay(root, name);
  if (other === undefined) return;
  const owner = other === name ? runNamed(root, name)?.header : undefined;
  const verb = owner?.status === 'succeeded' ? 'discard' : 'resume or discard';
  const way = owner?.branch === name ? `Run ${owner.id} made it: ${verb} that, or choose` : 'Choose';
  throw new UserError(`The branch '${other}' already exists. ${way} another name.`);
}

/** The commit that a new branch run would start from. Throws where it could not, before anything is made. */
export async function checkNewBranch(
  { root, config }: Project,
  { branch = '', base = 'HEAD' }: RunRequest,
): ReturnType<typeof findCheckoutBase> {
  const [found, commit] = await Promise.all([findCheckoutBase(root, config.settings.workspace), commitOf(root, base)]);
  if (!commit) throw new UserError(`The base '${base}' is no commit, branch or tag of this repository.`);
  await requireFreeBranch(root, branch);
  return { ...found, start: commit };
}

/** The branch itself is made once the run has a journal, so that a kill before then leaves none. */
export async function createBranchCheckout(
  project: Project,
  request: RunRequest,
  folder: RunFolder,
): Promise<OpenBranch> {
  const { repository, settings, start: base, warnings } = await checkNewBranch(project, request);
  const { branch: name = '', withChanges } = request;
  const { prefix } = repository;
  const runFolder = path.join(realPath(cacheRoot(settings)), BRANCH_CHECKOUTS, repositoryId(repository), folder.key);
  const top = path.join(runFolder, slug(name).slice(0, MOST_NAME_CHARS));
  const note = {
    top: repository.top,
    root: project.root,
    run: folder.key,
    stage: name,
    base,
    status: 'running' as const,
  };
  const [lacks, dirty] = await Promise.all([makeCheckout({ top, note }, prefix), uncommittedFiles(repository.top)]);
  if (withChanges && dirty.length)
    await bringChanges(repository, top).catch(async (error: unknown) => {
      await removeCheckout(top, repository.top);
      throw error;
    });
  const left =
    dirty.length && !withChanges ? [`Your uncommitted changes stay out of the branch: ${listSome(dirty)}.`] : [];
  const root = path.resolve(top, prefix);
  const store = new Store(root, folder);
  store.borrowFrom(repository);
  return { name, base, top, prefix, root, exists: true, note, store, warnings: [...warnings, ...lacks, ...left] };
}

/** Takes in commits that the branch has got elsewhere since the run let go of it. */
async function catchUp({ top, name }: BranchPlace, tip: string): Promise<void> {
  const head = await commitOf(top, 'HEAD');
  if (tip && head !== tip && (await canFollow(top, name, tip)))
    await git(['checkout', '--quiet', '--detach', tip], inCheckout(top));
}

/** Where the checkout was deleted, it is made again from the branch and the run's last checkpoint. */
export async function reopenBranchCheckout(record: RunRecord): Promise<OpenBranch> {
  const { folder, state } = record;
  const place = placeWithOwnBranch(record);
  const repository = await findRepository(folder.root);
  if (state.branchState?.isDiscarded) throw new UserError(`Run ${state.id} was discarded, with its branch.`);
  if (!place || !repository) throw new UserError(`Run ${state.id} has no branch in a repository here.`);
  const { top, root, name, prefix } = place;
  const { tree, head = place.base, isCommitted } = state.branchState ?? {};
  const tip = await tipOf(folder.root, name);
  const foreign = await newForeignCommit(record, place, tip);
  if (foreign && foreign !== state.branchState?.foreignCommit) {
    appendEvent(record, { event_type: 'branch_extended', commit: foreign });
    record.refresh(true);
  }
  const store = new Store(root, folder);
  store.borrowFrom(repository);
  const own = { top: repository.top, root: folder.root, run: folder.key };
  const earlier = place.exists ? readNote(top) : undefined;
  const note = { stage: name, base: tip || head, status: 'failed' as const, ...earlier, ...own };
  const warnings =
    name === state.branch ? [] : [`A later run took '${state.branch}', so this one goes on as '${name}'.`];
  const opened = { ...place, exists: true, note, store, warnings };
  if (place.exists) {
    // The project may have moved.
    if (earlier?.top !== own.top) await git(['worktree', 'repair', top], { cwd: own.top, accept: [1] });
    await catchUp(place, tip);
    return opened;
  }
  await removeCheckout(top, own.top);
  const restores = tree !== undefined && !isCommitted;
  // The last checkpoint is of files on top of `head`. On a later commit it would take that commit's changes back.
  const base = (restores && (await commitOf(folder.root, head))) || tip || head;
  const lacks = await makeCheckout({ top, note: Object.assign(note, { base }) }, prefix);
  if (restores)
    await withCheckpoints(store, async (checkpoints) => becomeLike(store, (await checkpoints.take()).tree, tree));
  updateNote(opened);
  await catchUp(place, tip);
  const remade = `The checkout was gone, and has been made again from the run's records, without the ignored files that stages wrote.`;
  return { ...opened, warnings: [...warnings, remade, ...lacks] };
}
