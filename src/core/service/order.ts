import { isDeepStrictEqual } from 'node:util';
import { vscode } from '../agents/adapters/editor-model';
import type { ProjectRef } from '../agents/open-project';
import { UserError } from '../errors';
import { inputsReadBy, type ReadInputs } from '../records/inputs';
import { RunRecord } from '../records/record';
import { type Amendment, amended, type RunRequest, type Steering } from '../records/request';
import { latestCalls, type RunState } from '../records/state';
import { agentsUsed, type Loaded, loadRun } from '../run/load';
import type { Basis } from '../run/reuse/decision';
import { checkSteering } from '../run/steering';
import type { Stage } from '../workflow/graph';
import type { LoadOptions } from '../workflow/load';

/** All that one start of the engine is given. */
export interface Order {
  loaded: Loaded;
  basis: Basis;
  amendment?: Amendment;
  /** For the run's journal. */
  warnings: string[];
}

/** How a run is taken up again. */
export interface Resumption {
  amendment?: Amendment;
  /** A gate was answered, and nothing else was asked. */
  afterAnswer?: boolean;
  /** As for a plain `run`, input stages read their files again. */
  rereadsInputs?: boolean;
}

type MissingPrograms = LoadOptions['missingPrograms'];

/** `loaded` is the request as it was given. It is loaded again only where the last run added to it. */
export function orderForNew(
  ref: ProjectRef,
  given: Loaded,
  { request, basis }: { request: RunRequest; basis: Basis },
  missingPrograms: MissingPrograms,
): Order {
  if (basis.steering) checkSteering(given.graph, basis.steering);
  const isSame = (['inputs', 'agents'] as const).every((key) =>
    isDeepStrictEqual(request[key] ?? {}, given.request[key] ?? {}),
  );
  return { loaded: isSame ? { ...given, request } : loadRun(ref, request, missingPrograms), basis, warnings: [] };
}

export function requireNoEditorModel({ project, graph }: Loaded): void {
  if (agentsUsed(graph).some((name) => project.agents.get(name).adapter === vscode))
    throw new UserError("The agent 'vscode' works only inside the editor, so this cannot run in the background.");
}

export function requireResumable(record: RunRecord): void {
  const { id, foreign, identity, branch } = record.header;
  if (branch && record.state.branchState?.isDiscarded) throw new UserError(`Run ${id} was discarded, with its branch.`);
  if (foreign) throw new UserError(`Crewplane made run ${id}, so it cannot be resumed here. Run its workflow again.`);
  if (!identity) throw new UserError(`Run ${id} was a single question, so it cannot be resumed. Ask it again.`);
}

/** A run keeps the texts that its input stages read, since their files may hold the next ticket by now. */
function withOwnInputs({ loaded, ...order }: Order, read: ReadInputs): Order {
  const warnings: string[] = [];
  const own = (stage: Stage): Stage => {
    const text = read.get(stage.id)?.text;
    if (stage.mode !== 'input' || !stage.includedFrom || text === undefined) return stage;
    if (text === loaded.project.masker.mask(stage.text)) return stage;
    warnings.push(
      `${stage.includedFrom} has changed. The run keeps the text that '${stage.id}' read; run from that stage to take the new one.`,
    );
    return { ...stage, text };
  };
  return {
    ...order,
    loaded: { ...loaded, graph: { ...loaded.graph, stages: loaded.graph.stages.map(own) } },
    warnings,
  };
}

/** One more round that a budget held back before its first call. Its note was already given. */
function owedRound({ steering, stages }: RunState): Steering | undefined {
  const stage = steering?.action === 'one-more-round' ? stages.get(steering.stage) : undefined;
  const isOwed = stage?.status === 'pending' && latestCalls(stage).every(({ replayed }) => replayed);
  return isOwed && steering ? { ...steering, note: undefined } : undefined;
}

export function orderForResume(
  ref: ProjectRef,
  record: RunRecord,
  { amendment: asked, afterAnswer, rereadsInputs }: Resumption,
  missingPrograms: MissingPrograms,
): Order {
  const { request } = record.state;
  const steering = asked?.steering ?? owedRound(record.state);
  const amendment = { ...asked, steering };
  const read: ReadInputs = rereadsInputs ? new Map() : inputsReadBy(record);
  if (steering) read.delete(steering.stage);
  // A run from the editor follows the editor's models, so that a wrong one can be corrected before a retry.
  const models = request.models && (ref.preferences?.models ?? request.models);
  const loaded = loadRun(ref, { ...amended(request, amendment), models }, missingPrograms, read);
  if (steering) checkSteering(loaded.graph, steering);
  const sources = (record.state.facts.reusable_from ?? []).flatMap((key) => RunRecord.open(ref.root, key) ?? []);
  const basis = {
    history: [record, ...sources.filter(({ isReadable }) => isReadable)],
    sameRequest: [record],
    inPlace: true,
    steering,
    afterAnswer,
  };
  return withOwnInputs({ loaded, basis, amendment, warnings: [] }, read);
}
