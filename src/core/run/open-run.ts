import { writeNew } from '../files';
import { sha256 } from '../hash';
import type { StageResult } from '../records/events';
import type { RunRecord } from '../records/history';
import { Journal } from '../records/journal';
import { localTime, type RunFolder } from '../records/layout';
import { CREWDECK_FORMAT, headerOf, identityFields, type Manifest, writeManifest } from '../records/manifest';
import { initialState } from '../records/reducer';
import { retireArtifacts } from '../records/results';
import { listSome } from '../text';
import type { Budget } from '../workflow/schema';
import { Spending } from './budget';
import { Tracker } from './changes/tracker';
import type { Run } from './context';
import { Gates } from './gates';
import { isMockRun, type Loaded } from './load';
import { outlineOf } from './outline';
import { carryOver } from './reuse/carry-over';
import type { Keys } from './reuse/keys';
import { type Prepared, reusedStages } from './reuse/prepare';
import { WorktreeLines } from './worktree-lines';

function newManifest(
  folder: RunFolder,
  { graph, agents, request, pass }: Loaded,
  signature: string,
  { decisions, last }: Prepared,
): Manifest {
  const reused = reusedStages(decisions);
  return {
    ...identityFields(folder, {
      workflow_identity: graph.identity,
      workflow_name: graph.name,
      workflow_signature: signature,
    }),
    crewdeck_format: CREWDECK_FORMAT,
    status: 'running',
    started_at: localTime(),
    mock: isMockRun(graph, agents),
    mock_asked: Boolean(request.mock),
    plan_only: Boolean(request.planOnly),
    config_file: request.configFile,
    only: request.only,
    pass,
    bound_inputs: Object.fromEntries(Object.keys(request.inputs ?? {}).map((name) => [name, graph.inputs[name] ?? ''])),
    referenced_workflows: graph.sources.map(({ file, text }) => ({ path: file, sha256: sha256(text) })),
    resumed_nodes: reused,
    resume_source_run_id: reused.length ? last?.folder.id : undefined,
    resume_source_run_key_name: reused.length ? last?.folder.key : undefined,
  };
}

/** What `--budget` set stays, unless the workflow's own amount was edited since. */
function amountsGiven({ state, manifest }: RunRecord, { declaredBudget = {} }: Loaded): Budget {
  return Object.fromEntries(
    Object.entries(state.budget).filter(
      ([name]) => manifest.declared_budget?.[name] === Reflect.get(declaredBudget, name),
    ),
  );
}

/** Starts the record of a run, or takes up that of a paused one. `onJournal` is called before the first event. */
export function openRun(
  folder: RunFolder,
  loaded: Loaded,
  prepared: Prepared,
  keys: Keys,
  signature: string,
  onJournal: (journal: Journal) => void,
): Run {
  const { graph, agents, request } = loaded;
  const { decisions, last, code, changed } = prepared;
  const paused = prepared.trust === 'continuing' ? last : undefined;
  const manifest: Manifest = {
    ...(paused?.manifest ?? newManifest(folder, loaded, signature, prepared)),
    workflow_signature: signature,
    status: 'running',
    completed_at: undefined,
    replaced_agents: loaded.replacedAgents,
    declared_mock: loaded.declaredMock,
    mock: isMockRun(graph, agents),
    declared_budget: loaded.declaredBudget,
  };
  writeManifest(folder, manifest);
  if (graph.sources[0]) writeNew(folder.workflowCopy, agents.masker.mask(graph.sources[0].text));
  const journal = new Journal(folder, paused?.state ?? initialState(headerOf(folder, manifest), []), paused?.offset);
  const gates = new Gates(journal);
  onJournal(journal);

  const kept = paused && reusedStages(decisions);
  const budget = { ...graph.budget, ...(paused && amountsGiven(paused, loaded)), ...request.budget };
  const stages = graph.stages
    .filter(({ id }) => decisions.get(id)?.action !== 'leave out')
    .map((stage) => outlineOf(stage, agents));
  journal.add({ event_type: 'workflow_started', stages, kept, budget });

  const tracker = new Tracker(prepared.checkpoints, journal, code.sources);
  if (typeof code.now === 'string')
    journal.note(
      'warning',
      'no_checkpoints',
      `No checkpoints are taken, because ${code.now}. Stages cannot be reused or undone.`,
    );
  else tracker.record(code.now, paused ? changed : []);
  for (const warning of prepared.worktrees?.warnings ?? []) journal.note('warning', 'workspace', warning);
  if (paused && changed.length)
    journal.note('warning', 'changed_since_pause', `Changed since the run paused: ${listSome(changed, 20)}.`);

  const results = new Map<string, StageResult>();
  const run: Run = {
    graph,
    agents,
    folder,
    manifest,
    journal,
    keys,
    tracker,
    spending: new Spending(budget, journal.state),
    worktrees: prepared.worktrees,
    decisions,
    results,
    gates,
    lines: new WorktreeLines(results),
    planOnly: Boolean(request.planOnly),
    steering: request.steering,
  };
  carryOver(run, prepared);
  for (const { id, result } of paused?.state.stages.values() ?? [])
    if (result && decisions.get(id)?.action !== 'reuse') retireArtifacts(folder, id, result.artifacts);
  return run;
}
