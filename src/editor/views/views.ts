import * as path from 'node:path';
import * as vscode from 'vscode';
import { HOME_FOLDER, WORKFLOW_SUFFIX } from '../../core/project';
import { formatDollars, runTime, runTitle, runWord } from '../../core/records/describe';
import {
  canResume,
  glanceAt,
  needsPerson,
  type RunHeader,
  type RunState,
  withRetriesFolded,
} from '../../core/records/state';
import { RUN_ICONS, STAGE_ICONS } from '../../protocol/icons';
import { registerCommands } from '../notify';
import { isSameRun, refOf } from '../run/store';
import type { Services } from '../services';
import { findWorkflows, matches, rootOf, uriOf, WORKFLOWS, workspaceRoots } from '../workspace';
import { describeNeeds, stageRow } from './stage-rows';
import { createTree, type Row } from './tree';

const PAGE = 25;
const PLAN_ICONS = {
  incomplete: 'question',
  ready: 'note',
  approved: 'check',
  implementing: 'sync',
  implemented: 'check-all',
};

function when(time: number): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(vscode.env.language, { dateStyle: today ? undefined : 'medium', timeStyle: 'short' });
}

export function registerViews({ engine, runs, inspections }: Services): vscode.Disposable {
  const changes = new vscode.EventEmitter<void>();
  const files = vscode.workspace.createFileSystemWatcher(`**/*${WORKFLOW_SUFFIX}`, false, true);
  const folders = vscode.workspace.createFileSystemWatcher(
    `**/{${HOME_FOLDER},${HOME_FOLDER}/workflows,${HOME_FOLDER}/workflows/*}`,
    false,
    true,
    true,
  );
  let workflows: Promise<vscode.Uri[]> | undefined;
  let headers: Promise<{ root: string; runs: RunHeader[]; older: number }[]> | undefined;
  let shown = PAGE;
  const reload = (): void => {
    [workflows, headers] = [undefined, undefined];
    changes.fire();
  };
  const allRoots = (): string[] => {
    for (const root of workspaceRoots()) runs.watch(root);
    return [...runs.roots];
  };

  async function stagesOf(parent: Pick<Row, 'id'>, workflow: vscode.Uri): Promise<Row[]> {
    const inspection = await inspections.of(workflow);
    const run = await runs.latestOf(rootOf(workflow), inspection);
    return inspection.stages.map(({ id, needs, mode, agents }) => {
      const stage = run?.state.stages.get(id);
      if (run && stage) return stageRow({ ...parent, workflow }, run, stage);
      const description = [[...new Set(agents)].join(', ') || mode, describeNeeds(needs)].filter(Boolean).join(' · ');
      return {
        id: `${parent.id}/${id}`,
        label: id,
        description,
        icon: STAGE_ICONS.pending,
        traits: ['stage', 'runnable'],
        command: 'crewdeck.revealStage',
        workflow,
        stage: id,
      };
    });
  }

  async function workflowRows(): Promise<Row[]> {
    workflows ??= findWorkflows();
    const found = await workflows;
    return found.map((workflow) => {
      const relative = vscode.workspace.asRelativePath(workflow);
      const active = runs.all.find(
        ({ root, state }) =>
          state.status === 'running' &&
          state.branch === undefined &&
          uriOf(path.resolve(root, state.identity)).fsPath === workflow.fsPath,
      );
      const id = workflow.toString();
      return {
        id,
        label: path.basename(relative, WORKFLOW_SUFFIX),
        description: path.posix
          .dirname(relative)
          .replace(`${HOME_FOLDER}/workflows`, '')
          .replace(/^[./]|\/$/g, '')
          .replace('//', '/'),
        tooltip: relative,
        icon: active ? RUN_ICONS.running : { id: 'type-hierarchy-sub' },
        traits: ['workflow', active ? 'stoppable' : 'idle'],
        command: 'vscode.open',
        workflow,
        run: active && refOf(active),
        expanded: found.length === 1,
        children: () => stagesOf({ id }, workflow),
      };
    });
  }

  function stateOf(root: string, { key }: RunHeader): RunState | undefined {
    return runs.all.find((run) => isSameRun(run, { root, key }))?.state;
  }

  /** Those that need the user come first, and then those at work. */
  function urgencyOf({ root, run }: { root: string; run: RunHeader }): number {
    const state = stateOf(root, run);
    const { status } = state ?? run;
    return state && needsPerson(state) ? 2 : Number(status === 'running' || status === 'paused');
  }

  function runRow(root: string, listed: RunHeader, earlier: readonly RunHeader[], place?: string): Row {
    const ref = { root, key: listed.key };
    const state = stateOf(root, listed);
    const header = state ?? listed;
    const { status, branch } = header;
    const { stage, usd, discarded } = state ? glanceAt(state) : (listed.glance ?? {});
    const isWanted = state !== undefined && needsPerson(state);
    const word = discarded ? 'discarded' : isWanted ? 'needs you' : runWord(header);
    const id = `${root}/${header.key}`;
    const tries = earlier.map((each) => ({ ...runRow(root, each, []), label: 'Earlier try' }));
    return {
      id,
      label: runTitle(header),
      tooltip: [(header.name ?? branch) && header.workflow, header.id].filter(Boolean).join(' · '),
      description: [
        stage && !discarded ? `${word} at ${stage}` : word,
        usd && formatDollars(usd),
        header.name && branch,
        header.mock && 'mock',
        when(header.startedAt),
        status === 'running' || status === 'paused' ? header.background && 'background' : runTime(header),
        place,
      ]
        .filter(Boolean)
        .join(' · '),
      icon: RUN_ICONS[isWanted ? 'paused' : status],
      traits: [
        'record',
        (status === 'running' || status === 'paused') && 'stoppable',
        status !== 'running' && status !== 'succeeded' && canResume(header) && 'unfinished',
        branch !== undefined && !discarded && status !== 'running' && 'branch',
      ],
      command: 'crewdeck.showRun',
      run: ref,
      async children() {
        const run = await runs.get(ref);
        return [...[...run.state.stages.values()].map((stage) => stageRow({ id }, run, stage)), ...tries];
      },
    };
  }

  async function runRows(): Promise<Row[]> {
    headers ??= Promise.all(allRoots().map(async (root) => ({ root, ...(await engine.worker.listRuns(root, shown)) })));
    const lists = await headers;
    const rows = lists
      .flatMap(({ root, runs: list }) => withRetriesFolded(list).map((entry) => ({ root, ...entry })))
      .sort((a, b) => urgencyOf(b) - urgencyOf(a) || b.run.startedAt - a.run.startedAt)
      .map(({ root, run, earlier }) => runRow(root, run, earlier, lists.length > 1 ? path.basename(root) : undefined));
    return lists.some(({ older }) => older > 0)
      ? [...rows, { id: 'more', label: 'Show Older Runs', icon: { id: 'ellipsis' }, command: 'crewdeck.showOlderRuns' }]
      : rows;
  }

  async function planRows(): Promise<Row[]> {
    const plans = (
      await Promise.all(allRoots().map((root) => engine.worker.listPlans(root, vscode.workspace.isTrusted)))
    ).flat();
    return plans.map(({ file, title, status, agent, mock }) => ({
      id: file,
      label: title,
      description: [status, agent, mock && agent !== 'mock' && 'mock'].filter(Boolean).join(' · '),
      icon: { id: PLAN_ICONS[status] },
      traits: ['plan'],
      command: 'vscode.open',
      plan: uriOf(file),
    }));
  }

  return vscode.Disposable.from(
    changes,
    files,
    files.onDidCreate(reload),
    files.onDidDelete(reload),
    vscode.workspace.onDidChangeWorkspaceFolders(reload),
    // The watcher misses a file that comes together with its folder, as after `crewdeck init` or a checkout.
    folders,
    folders.onDidCreate(reload),
    vscode.workspace.onDidOpenTextDocument(async (document) => {
      const listed = matches(WORKFLOWS, document) ? await workflows : undefined;
      if (listed?.every(({ fsPath }) => fsPath !== document.uri.fsPath)) reload();
    }),
    runs.onDidChangeList(() => {
      headers = undefined;
    }),
    createTree(
      'crewdeck.workflows',
      workflowRows,
      changes.event,
      runs.onDidChange,
      runs.onDidChangeList,
      inspections.onDidChange,
    ),
    createTree('crewdeck.runs', runRows, changes.event, runs.onDidChange, runs.onDidChangeList),
    createTree('crewdeck.plans', planRows, changes.event, runs.onDidChangeList, vscode.workspace.onDidSaveTextDocument),
    registerCommands({
      refresh: reload,
      showOlderRuns() {
        shown += 4 * PAGE;
        reload();
      },
    }),
  );
}
