import type { StageState } from '../../records/state';
import { withDescendants } from '../../workflow/order';
import type { Checkpoint } from '../../workspace/checkpoints';
import { gitList } from '../../workspace/git';
import { sharesOf } from '../changes/changes';
import type { Run } from '../context';
import type { Prepared } from '../reuse/prepare';
import { ancestorsOf } from './checks';

const MOST_MOVES = 500;

/** Whether `HEAD` has moved other than by new commits, as with a checkout, a pull or a reset. */
async function broughtInOtherCode({ projectFolder }: Run, { head }: Checkpoint): Promise<boolean> {
  if (projectFolder.latest?.head === head) return false;
  const args = ['log', '-g', '-z', `-${MOST_MOVES}`, '--no-show-signature', '--format=%H %gs', 'HEAD', '--'];
  const moves = await gitList(args, { cwd: projectFolder.root, accept: [128] });
  const since = moves.findIndex((move) => move.startsWith(`${head} `));
  return moves.slice(0, since === -1 ? undefined : since).some((move) => !/^\w+ commit\b/.test(move));
}

/** What was changed by the stages that run beside the gate, and so are neither shown at it nor let go by it. */
async function changedBeside(run: Run, gate: StageState, approved: Checkpoint): Promise<string[]> {
  const { journal, projectFolder } = run;
  const stages = [...journal.state.stages.values()];
  const behind = withDescendants(stages, gate.id);
  const before = new Set(ancestorsOf(run, gate));
  const isBeside = (stage: StageState): boolean => !behind.has(stage.id) && !before.has(stage) && !stage.worktree;
  const hasWorked = ({ status, changeSets, endedAt = 0 }: StageState): boolean =>
    status === 'running' || (changeSets.length > 0 && endedAt >= (gate.endedAt ?? 0));
  const beside = stages.filter((stage) => isBeside(stage) && hasWorked(stage));
  if (!beside.length || !projectFolder.checkpoints) return [];
  await projectFolder.checkpoint();
  const filesOf = async (ids: string[]): Promise<Set<string>> => {
    const store = projectFolder.checkpoints?.store;
    const { shares = [] } = store ? await sharesOf(store, journal.state, ids) : {};
    return new Set(shares.flatMap(({ files }) => files.map(({ path }) => path)));
  };
  const [own, others] = await Promise.all([filesOf([...behind]), filesOf(beside.map(({ id }) => id))]);
  return (await run.codeChangedSince(approved)).filter((file) => others.has(file) || !own.has(file));
}

/** The code that has changed since an approval, other than by the work of the stages behind its gate. */
export async function unapprovedChanges(run: Run, { code, changed }: Prepared, gate: StageState): Promise<string[]> {
  const { checkpoints, lastStartedAt } = run.journal.run;
  const { checkpointAtEnd = 0, endedAt = 0 } = gate;
  const approved = gate.gate?.answer?.code ?? checkpoints[checkpointAtEnd]?.checkpoint;
  const found = [
    // After a kill, nobody knows whose the changes are.
    code.killed && endedAt < lastStartedAt ? changed : [],
    checkpoints.slice(checkpointAtEnd + 1).flatMap(({ saved }) => saved),
    approved && (await broughtInOtherCode(run, approved)) ? await run.codeChangedSince(approved) : [],
    approved ? await changedBeside(run, gate, approved) : [],
  ];
  return [...new Set(found.flat())];
}
