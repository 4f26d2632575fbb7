import { isDeepStrictEqual } from 'node:util';
import type { ProjectRef } from '../agents/open-project';
import { UserError } from '../errors';
import { holdsName, runNamed, runRecords } from '../records/history';
import { inputsReadBy } from '../records/inputs';
import { withDigests } from '../records/manifest';
import type { RunRecord } from '../records/record';
import {
  type Amendment,
  amended,
  type BranchRequest,
  type RunRequest,
  reopensReview,
  type Steering,
} from '../records/request';
import { faultInName } from '../records/run-name';
import { answeredGates } from '../records/state';
import type { Loaded } from '../run/load';
import { maskedInputs } from '../run/open-run';
import type { Basis } from '../run/reuse/decision';
import { BAD_BRANCH } from '../workflow/compile-worktrees';

/** How many earlier runs are searched for a result to reuse. */
const RUNS_SEARCHED = 8;

/** How one start of a workflow differs from a plain one. None of it is part of the request. */
export interface StartOptions {
  force?: boolean;
  keepFinished?: boolean;
  steering?: Steering;
  detach?: boolean;
}

export type Choice =
  | { kind: 'resume'; record: RunRecord; amendment: Amendment }
  /** `busy` is a run of the same request that is at work now. */
  | { kind: 'new'; request: RunRequest; basis: Basis; busy?: RunRecord };

export function checkBranchRequest({ branch, base, withChanges }: BranchRequest): void {
  if (branch === undefined && (base !== undefined || withChanges))
    throw new UserError('--base and --with-changes go with --branch.', 'bad_usage');
  if (branch !== undefined && (BAD_BRANCH.test(branch) || branch === 'latest'))
    throw new UserError(`'${branch}' is not a valid name for a run's branch.`, 'bad_usage');
}

/** The editor's models are part of a request, since they decide the stages' keys. */
export function completeRequest({ preferences }: ProjectRef, request: RunRequest): RunRequest {
  const name = request.name?.trim();
  const fault = name === undefined ? undefined : faultInName(name);
  if (fault) throw new UserError(fault, 'bad_usage');
  checkBranchRequest(request);
  return { ...request, name, models: preferences?.models };
}

/** Such a run may hold only some of what it meant to reuse, so the run that it went on from must stand for it. */
function wasKilledAtItsStart(record: RunRecord): boolean {
  const didNothing = (): boolean =>
    [...record.state.stages.values()].every(({ calls, gate }) => !calls.length && !gate);
  return record.header.status === 'interrupted' && didNothing();
}

/** Runs of the same workflow, of the same kind and, if one is given, the same name. The one that was active last comes first. */
function relatedRuns(
  { project, graph, request, declaredMock }: Loaded,
  wanted: (record: RunRecord) => boolean,
): RunRecord[] {
  const found: RunRecord[] = [];
  let hasWanted = false;
  for (const record of runRecords(project.root, graph)) {
    const { manifest } = record;
    const isRelated =
      manifest.crewdeck_format !== undefined &&
      record.isReadable &&
      (manifest.declared_mock ?? manifest.mock) === declaredMock &&
      Boolean(record.brief.plan) === Boolean(request.plan) &&
      record.brief.branch === undefined &&
      (request.name === undefined || record.brief.name === request.name);
    // However old the run of this request is, it must be found.
    if (!isRelated || (found.length >= RUNS_SEARCHED && !wanted(record)) || wasKilledAtItsStart(record)) continue;
    found.push(record);
    hasWanted ||= wanted(record);
    if (hasWanted && found.length >= RUNS_SEARCHED) break;
  }
  const times = new Map(found.map((record) => [record, record.header.activeAt]));
  return found.sort((a, b) => (times.get(b) ?? 0) - (times.get(a) ?? 0));
}

/** A `run` that binds no input means the last run's where it steers that, or where just that one is ready to go on. */
function lendsInputs({ request }: Loaded, options: StartOptions, [last, ...older]: readonly RunRecord[]): boolean {
  if (!last || request.inputs || options.force) return false;
  if (options.steering || options.keepFinished) return true;
  if (request.name !== undefined) return last.header.status !== 'succeeded';
  const isPaused = ({ manifest }: RunRecord): boolean => manifest.status === 'paused';
  if (!isPaused(last) || last.brief.name !== undefined || older.some(isPaused)) return false;
  return answeredGates(last.state).length > 0 || last.state.pause?.reason === 'budget';
}

/** `except` is the key of a run that may have the name. */
export function requireFreeName(root: string, name: string | undefined, except?: string): void {
  const holder = name === undefined ? undefined : runNamed(root, name)?.header;
  if (holder && holder.key !== except && holdsName(holder))
    throw new UserError(
      `The name '${name}' belongs to run ${holder.id}, which is ${holder.status}. Resume or stop that one, or choose another name.`,
    );
}

/** A start without a name means a named run only if its input files still hold that run's ticket. */
function isOtherTicket({ request, graph, project }: Loaded, record: RunRecord): boolean {
  if (request.name !== undefined || record.brief.name === undefined) return false;
  const read = inputsReadBy(record);
  return graph.stages.some(
    (stage) =>
      stage.mode === 'input' && read.has(stage.id) && read.get(stage.id)?.text !== project.masker.mask(stage.text),
  );
}

/** A branch belongs to one run, so a start that names it again goes on with that. No other run has seen its code. */
function chooseOnBranch(
  { request, graph, project }: Loaded,
  { force, steering }: StartOptions,
  hasSameInputs: (record: RunRecord) => boolean,
): Choice {
  if (graph.repeat)
    throw new UserError(
      "A workflow with 'repeat_force_run_count' is a run for each pass, so it cannot have one branch.",
    );
  const named = runNamed(project.root, request.branch ?? '');
  const last = named?.header.branch === request.branch && !named?.state.branchState?.isDiscarded ? named : undefined;
  const isSame =
    last?.header.identity === graph.identity &&
    !last.brief.mock === !request.mock &&
    !last.brief.plan === !request.plan &&
    (request.inputs ? hasSameInputs(last) : last.brief.config === request.config);
  if (last && isSame && !force && (steering || last.header.status !== 'succeeded'))
    return { kind: 'resume', record: last, amendment: { steering, budget: request.budget } };
  if (steering)
    throw new UserError(`No run of this workflow has the branch '${request.branch}', so there is none to steer.`);
  requireFreeName(project.root, request.name);
  return { kind: 'new', request, basis: { history: [], sameRequest: [] } };
}

/** Says which run a start means: a paused one of the same request, or else a new one, and what that may draw on. */
export function chooseRun(loaded: Loaded, options: StartOptions): Choice {
  const { request, graph, project } = loaded;
  const { force, keepFinished, steering } = options;
  const matches = (inputs: RunRequest['inputs']) => (record: RunRecord) =>
    record.brief.config === request.config && isDeepStrictEqual(record.brief.inputs, inputs);
  const own = withDigests({ ...request, inputs: maskedInputs(request, project.masker) }).inputs;
  if (request.branch !== undefined) return chooseOnBranch(loaded, options, matches(own));
  const related = relatedRuns(loaded, matches(own));
  const alike = related.filter(({ brief }) => brief.config === request.config);
  const lender = lendsInputs(loaded, options, alike) ? alike[0] : undefined;
  const same = related.filter(matches(lender?.brief.inputs ?? own)).filter((record) => !isOtherTicket(loaded, record));

  const isIdle = ({ header }: RunRecord): boolean => header.status !== 'running';
  const busy = same.find((record) => !isIdle(record));
  const sameRequest = force ? [] : same.filter(isIdle);
  const [last] = sameRequest;
  const goesOn =
    last?.header.status === 'paused'
      ? steering?.action !== 'only' || request.name !== undefined
      : reopensReview(steering);
  if (last && goesOn && !busy) return { kind: 'resume', record: last, amendment: { steering, budget: request.budget } };

  if (!busy) requireFreeName(project.root, request.name);
  const isUnfinished = last !== undefined && last.header.status !== 'succeeded';
  const inherited = {
    ...request,
    inputs: lender?.state.request.inputs ?? request.inputs,
    agents: request.agents ?? (last && (steering || keepFinished || isUnfinished) ? last.brief.agents : undefined),
    name: request.name ?? (isUnfinished && last.header.status !== 'paused' ? last.brief.name : undefined),
  };
  const others = related.filter((record) => isIdle(record) && !same.includes(record));
  const basis =
    force || graph.repeat
      ? { history: [], sameRequest: [], force: true }
      : { history: [...sameRequest, ...others], sameRequest, keepFinished, steering };
  return { kind: 'new', request: steering ? amended(inherited, { steering }) : inherited, basis, busy };
}
