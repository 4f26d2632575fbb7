import { readIfPresent, writeNew } from '../files';
import { sha256 } from '../hash';
import type { RunRecord } from '../records/history';
import { Journal } from '../records/journal';
import { localTime, type RunFolder } from '../records/layout';
import { CREWDECK_FORMAT, headerOf, identityFields, type Manifest, writeManifest } from '../records/manifest';
import { initialState } from '../records/reducer';
import { isFinished, latestCalls, type StageState } from '../records/state';
import { listSome } from '../text';
import { Spending } from './budget';
import type { Run } from './context';
import type { Keys } from './keys';
import { outlineOf } from './outline';
import { isMockRun, type Loaded, type Prepared, reusedStages } from './prepare';
import { previousAnswerFile } from './prompt';
import { Tracker } from './tracker';

function newManifest(
  folder: RunFolder,
  { graph, agents, request }: Loaded,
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
    plan_only: Boolean(request.planOnly),
    config_file: request.configFile,
    bound_inputs: Object.fromEntries(Object.keys(request.inputs ?? {}).map((name) => [name, graph.inputs[name] ?? ''])),
    referenced_workflows: graph.sources.map(({ file, text }) => ({ path: file, sha256: sha256(text) })),
    resumed_nodes: reused,
    resume_source_run_id: reused.length ? last?.folder.id : undefined,
    resume_source_run_key_name: reused.length ? last?.folder.key : undefined,
  };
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
  const manifest: Manifest = paused
    ? { ...paused.manifest, workflow_signature: signature, status: 'running', completed_at: undefined }
    : newManifest(folder, loaded, signature, prepared);
  writeManifest(folder, manifest);
  if (graph.sources[0]) writeNew(folder.workflowCopy, agents.masker.mask(graph.sources[0].text));
  const journal = new Journal(folder, paused?.state ?? initialState(headerOf(folder, manifest), []), paused?.offset);
  onJournal(journal);

  const kept =
    paused &&
    reusedStages(decisions).filter((id) => {
      const decision = decisions.get(id);
      return decision?.action === 'reuse' && decision.source === paused;
    });
  // A budget that was raised stays raised, unless the workflow now allows more.
  const raised = Object.entries(paused?.state.budget ?? {}).filter(
    ([name, amount]) => (amount ?? 0) > (Reflect.get(graph.budget, name) ?? 0),
  );
  const budget = { ...graph.budget, ...Object.fromEntries(raised), ...request.budget };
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

  const earlier = [...journal.state.stages.values()];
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
    results: new Map(),
    attempts: new Map(earlier.map((stage) => [stage.id, stage.attempt])),
    feedback: new Map(earlier.map((stage) => [stage.id, stage.feedback])),
    lines: new Map(),
    sentBackCommits: new Map(),
    planOnly: Boolean(request.planOnly),
    steering: request.steering,
  };
  if (last) takeOverUnfinished(run, last, prepared);
  return run;
}

function previousAnswer(source: RunRecord, stage: StageState): string | undefined {
  const call = latestCalls(stage).findLast(({ role }) => role === 'executor');
  const file = isFinished(stage)
    ? source.folder.result(stage.id, 'output')
    : call && source.folder.within('stages', call.files.output);
  return (file && readIfPresent(file)) || readIfPresent(previousAnswerFile(source, stage.id));
}

/** A stage that runs again keeps what its earlier attempts changed, and what it was told. */
function takeOverUnfinished(run: Run, last: RunRecord, { trust, changed, code }: Prepared): void {
  const { journal, steering } = run;
  const tell = (stage: StageState, notes: string[], previous: string | undefined): void => {
    if (previous) writeNew(previousAnswerFile(run, stage.id), previous);
    for (const text of notes) journal.add({ event_type: 'feedback_given', node_id: stage.id, text });
    run.feedback.set(stage.id, [...(run.feedback.get(stage.id) ?? []), ...notes]);
  };
  const { stages: present } = journal.state;
  const lastTree = last.state.checkpoints.at(-1)?.checkpoint.tree;
  const cutOff: string[] = [];
  const killedSet = `${Date.now().toString(36)}-killed`;
  for (const stage of last.state.stages.values()) {
    const isSteered = steering?.stage === stage.id;
    if (!present.has(stage.group ?? stage.id)) continue;
    const goesOn =
      trust !== 'continuing' &&
      run.decisions.get(stage.id)?.action === 'run' &&
      (isSteered || (!isFinished(stage) && (trust !== undefined || !changed.length)));
    if (goesOn && stage.feedback.length) tell(stage, stage.feedback, readIfPresent(previousAnswerFile(last, stage.id)));
    if (isSteered && steering.note) tell(stage, [run.agents.masker.mask(steering.note)], previousAnswer(last, stage));
    if (!goesOn || stage.group) continue;
    for (const changes of stage.changeSets.flatMap((set) => last.state.changeSets.get(set) ?? []))
      journal.add({ event_type: 'changes_recorded', node_id: stage.id, changes });
    if (
      trust === 'killed' &&
      changed.length &&
      stage.status === 'cancelled' &&
      lastTree &&
      typeof code.now !== 'string'
    ) {
      journal.add({
        event_type: 'changes_recorded',
        node_id: stage.id,
        changes: { id: killedSet, before: lastTree, after: code.now.tree, saved: [], reported: [] },
      });
      cutOff.push(`'${stage.id}'`);
    }
  }
  if (cutOff.length)
    journal.note(
      'warning',
      'changed_since_kill',
      `The last run was killed in ${listSome(cutOff)}. These changes count as its own: ${listSome(changed, 20)}.`,
    );
}
