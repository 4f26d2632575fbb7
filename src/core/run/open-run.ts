import { mkdirSync } from 'node:fs';
import { writeNew } from '../files';
import { sha256 } from '../hash';
import type { RunFacts } from '../records/events';
import { Journal } from '../records/journal';
import type { RunFolder } from '../records/layout';
import { CREWDECK_FORMAT, writeManifest } from '../records/manifest';
import { initialState } from '../records/reducer';
import type { Amendment, RunRequest } from '../records/request';
import { retireArtifacts } from '../records/results';
import type { RunState } from '../records/state';
import type { Masker } from '../secrets';
import { withDescendants } from '../workflow/order';
import type { Budget } from '../workflow/schema';
import { isMockRun } from './load';
import { outlineOf } from './outline';
import { carryOver } from './reuse/carry-over';
import { surelyReused } from './reuse/decision';
import { KEY_VERSION } from './reuse/keys';
import type { Prepared } from './reuse/prepare';

/** How this start came about. */
export interface Occasion {
  background?: boolean;
  amendment?: Amendment;
  /** The request of another process that it answers. */
  ticket?: string;
}

function factsOf(prepared: Prepared, before: RunState | undefined, background: boolean | undefined): RunFacts {
  const { graph, project, keys, decisions, basis, branch } = prepared;
  const [last] = basis.sameRequest;
  const reused = surelyReused(decisions);
  const sources = [...decisions.values()].flatMap((each) =>
    each.action === 'reuse' && each.provisional
      ? [each.source]
      : each.action === 'run' && each.expected
        ? [each.expected.source]
        : [],
  );
  const isRetry = last && ['failed', 'cancelled', 'interrupted'].includes(last.state.status);
  return {
    ...(before?.facts ?? {
      retry_of: isRetry ? last.folder.key : undefined,
      reusable_from: [...new Set(sources.map(({ folder }) => folder.key))],
      resumed_nodes: reused,
      resume_source_run_key_name: reused.length ? (last ?? basis.history[0])?.folder.key : undefined,
    }),
    crewdeck_format: CREWDECK_FORMAT,
    workflow_name: before?.workflow ?? graph.name,
    workflow_identity: graph.identity,
    workflow_signature: keys.signature(graph),
    referenced_workflows: graph.sources.map(({ file, text }) => ({ path: file, sha256: sha256(text) })),
    key_version: KEY_VERSION,
    mock: isMockRun(graph, project.agents),
    declared_mock: prepared.declaredMock,
    declared_budget: graph.budget,
    passes: graph.repeat,
    base_commit: prepared.checkoutBase?.start,
    branch: branch && { name: branch.name, base: branch.base, top: branch.top, prefix: branch.prefix },
    background,
  };
}

/** An amount that the user gave holds for the rest of the run, unless the workflow's own amount was edited since. */
function budgetOf({ graph, request }: Prepared, before: RunState | undefined, { amendment }: Occasion): Budget {
  if (!before) return { ...graph.budget, ...request.budget };
  const given = (['usd', 'tokens', 'minutes'] as const)
    .filter((name) => before.budget[name] !== undefined && before.facts.declared_budget?.[name] === graph.budget[name])
    .map((name) => [name, before.budget[name]]);
  return { ...graph.budget, ...Object.fromEntries(given), ...amendment?.budget };
}

/** The stages of a run that goes on whose state stays as it is. */
function keptStages({ decisions, request: { only } }: Prepared, before: RunState): string[] {
  const after = withDescendants(before.stages.values(), only ?? []);
  return [...before.stages.values()].flatMap(({ id, group, status }) => {
    // Its question was about a result that is about to be replaced.
    if (status === 'waiting' && id !== only && after.has(id)) return [];
    const decision =
      decisions.get(id) ??
      (group && decisions.get(group)?.action === 'leave out' ? { action: 'leave out' } : undefined);
    const isOpenGate = status === 'waiting' && decision && 'earlier' in decision && decision.earlier;
    return decision && (decision.action !== 'run' || isOpenGate) ? [id] : [];
  });
}

/** The finished stages that `--only` leaves standing on the old result of its stage. */
function outdatedStages({ request: { only }, decisions }: Prepared, before: RunState): string[] {
  return [...(only === undefined ? [] : withDescendants(before.stages.values(), only))].filter(
    (id) => decisions.get(id)?.action === 'leave out' && before.stages.get(id)?.result,
  );
}

export function maskedInputs({ inputs = {} }: RunRequest, masker: Masker): Record<string, string> {
  return Object.fromEntries(Object.entries(inputs).map(([name, text]) => [name, masker.mask(text)]));
}

export function maskedAmendment({ steering, budget }: Amendment, masker: Masker): Amendment {
  return { budget, steering: steering && { ...steering, note: steering.note && masker.mask(steering.note) } };
}

/** Begins the journal of a run, or goes on with it. `onStarted` is called once the record can be read by others. */
export function openRun(
  folder: RunFolder,
  prepared: Prepared,
  occasion: Occasion,
  onStarted: (journal: Journal) => void,
): Journal {
  const { graph, project, decisions, basis } = prepared;
  const { masker, agents } = project;
  const record = basis.inPlace ? basis.sameRequest[0] : undefined;
  const before = record?.state;
  const facts = factsOf(prepared, before, occasion.background);
  const hasInputs = before?.facts.crewdeck_format === CREWDECK_FORMAT;
  const request = { ...prepared.request, inputs: hasInputs ? undefined : maskedInputs(prepared.request, masker) };
  const state = before ?? initialState({ key: folder.key, id: folder.id, startedAt: Date.now() }, facts, request);
  const kept = before && keptStages(prepared, before);
  const journal = new Journal(folder, state, record?.offset);
  try {
    journal.add({
      event_type: 'workflow_started',
      request,
      amendment: occasion.amendment && maskedAmendment(occasion.amendment, masker),
      ticket: occasion.ticket,
      facts,
      stages: graph.stages
        .filter(({ id }) => decisions.get(id)?.action !== 'leave out' || before?.stages.has(id))
        .map((stage) => outlineOf(stage, agents)),
      kept,
      outdated: before && outdatedStages(prepared, before),
      budget: budgetOf(prepared, before, occasion),
    });
    // Archives and copies drop a folder that was still empty.
    if (before) mkdirSync(folder.results, { recursive: true, mode: 0o700 });
    writeManifest(folder, journal.run);
    if (graph.sources[0]) writeNew(folder.workflowCopy, masker.mask(graph.sources[0].text));
    onStarted(journal);
    carryOver(journal, prepared);
    const stays = new Set(kept);
    for (const { id, result, repeated } of before?.stages.values() ?? [])
      if (result && !repeated && !stays.has(id)) retireArtifacts(folder, id, result.artifacts);
    return journal;
  } catch (error) {
    journal.close();
    throw error;
  }
}
