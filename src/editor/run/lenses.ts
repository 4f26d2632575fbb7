import * as vscode from 'vscode';
import { describeProgress, describeStage, runWord } from '../../core/records/describe';
import type { StageState } from '../../core/records/state';
import { awaitsAnswer } from '../../core/records/state';
import type { Preview, StagePreview } from '../../core/run/reuse/preview';
import { clip } from '../../core/text';
import { iconOfStage } from '../../protocol/icons';
import type { Inspection } from '../../protocol/worker';
import { withoutIcons } from '../notify';
import type { Services } from '../services';
import { throttled } from '../views/throttle';
import { projectAt, rootOf, WORKFLOWS } from '../workspace';
import type { Target } from './commands';
import { requestOf } from './start';
import { type FollowedRun, refOf } from './store';

type Lens = [title: string, command: string, tooltip?: string];

/** The editor cuts a line of lenses off where its column ends, so they come as several short lines. */
type Lines = Lens[][];

function topLenses(run: FollowedRun | undefined, { inputs }: Inspection): Lines {
  const facts = run && [runWord(run.state), describeProgress(run.state), run.state.mock && 'mock', run.state.name];
  const status: Lens[] = facts
    ? [[withoutIcons(facts.filter(Boolean).join(' · ')), 'showRun', 'Show the latest run']]
    : [];
  const graph: Lens = ['Graph', 'previewGraph', 'Show the graph beside the text'];
  if (!vscode.workspace.isTrusted) return [[graph], status];
  const bind: Lens[] = inputs.length
    ? [['Run with Inputs…', 'runWithInputs', `Bind ${inputs.join(', ')} for one run`]]
    : [];
  const background: Lens = ['Run in Background', 'runInBackground', 'The run outlives this window'];
  // With other inputs, another run can start beside this one.
  const actions: Lens[] =
    run?.state.status === 'running'
      ? [['Stop', 'stop', 'End every process of this run'], ...(inputs.length ? [background] : [])]
      : [
          ['Run', 'run', 'Run what has changed, and reuse the rest'],
          ['Mock Run', 'runMock', 'Run with made-up answers, at no cost'],
          background,
        ];
  const onBranch: Lens = ['Run on a New Branch…', 'runOnBranch', 'In a checkout of its own, while you keep working'];
  return [actions, [onBranch, ...(inputs.length ? [] : [graph])], ...(inputs.length ? [[...bind, graph]] : []), status];
}

function stageLenses(stage: StageState | undefined, idle: boolean, next: StagePreview | undefined): Lines {
  const status: Lens[] = stage
    ? [[`$(${iconOfStage(stage).id})\u00a0${describeStage(stage)}`, 'showRun', stage.error ?? 'Show this stage']]
    : [];
  if (!vscode.workspace.isTrusted) return [[], status];
  if (stage && awaitsAnswer(stage) && !stage.outdated)
    return [
      [
        ['Approve', 'approveGate'],
        ['Reject…', 'rejectGate'],
      ],
      status,
    ];
  const actions: Lens[] = [];
  if (idle) actions.push(['Run from Here', 'runFrom', 'Run this stage and all after it'], ['Run Only This', 'runOnly']);
  if (stage?.status === 'succeeded') actions.push(['Output', 'openOutput', 'Open its result']);
  if (idle && next)
    status.push([next.action === 'reuse' ? 'would be reused' : `would run: ${clip(next.reason, 60)}`, '', next.reason]);
  return [actions, status];
}

export function registerLenses({ inspections, runs, engine }: Services): vscode.Disposable {
  const changes = new vscode.EventEmitter<void>();
  const refresh = throttled(() => changes.fire());
  /** Working out reuse reads the project's files, so lenses never wait for it. */
  const previews = new Map<string, { preview?: Preview; fresh: boolean }>();
  const outdatePreviews = (): void => {
    for (const entry of previews.values()) entry.fresh = false;
    refresh();
  };

  function previewOf(document: vscode.TextDocument): Preview | undefined {
    const known = previews.get(document.uri.toString());
    if (known?.fresh) return known.preview;
    const entry = { preview: known?.preview, fresh: true };
    previews.set(document.uri.toString(), entry);
    void engine.worker.previewStart(projectAt(rootOf(document.uri)), requestOf(document.uri)).then(
      (preview) => {
        entry.preview = preview;
        refresh();
      },
      () => undefined,
    );
    return entry.preview;
  }

  async function provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const inspection = await inspections.of(document.uri);
    const run = await runs.latestOf(rootOf(document.uri), inspection);
    const idle = run?.state.status !== 'running';
    const preview = run && idle && !document.isDirty && vscode.workspace.isTrusted ? previewOf(document) : undefined;
    const next = new Map(preview?.stages.map((stage) => [stage.id, stage]));
    // A command needs no section, and then has its lenses where it is declared.
    const commands = new Set(inspection.stages.filter(({ mode }) => mode === 'command').map(({ id }) => id));
    const lines = document.getText().split('\n');
    const place = (line: number, isOneLine: boolean, both: Lines, stage?: string): vscode.CodeLens[] => {
      const target: Target = { workflow: document.uri, run: run && refOf(run), stage };
      return both.flatMap((lenses, index) => {
        const at = isOneLine ? line : line + index;
        return lenses.map(
          ([title, command, tooltip]) =>
            new vscode.CodeLens(new vscode.Range(at, 0, at, 0), {
              title,
              command: command && `crewdeck.${command}`,
              tooltip,
              arguments: [target],
            }),
        );
      });
    };
    return [
      ...place(0, document.lineCount < 4, topLenses(run, inspection)),
      ...inspection.symbols.flatMap(({ id, section, declaration }) => {
        if (!section && !commands.has(id)) return [];
        const { line } = (section?.heading ?? declaration).start;
        // A declaration on one line, or an empty section, has no second line of its own.
        const isOneLine = section ? section.whole.end.line <= line + 1 : /\}\s*$/.test(lines[line] ?? '');
        return place(line, isOneLine, stageLenses(run?.state.stages.get(id), idle, next.get(id)), id);
      }),
    ];
  }

  return vscode.Disposable.from(
    vscode.languages.registerCodeLensProvider(WORKFLOWS, { provideCodeLenses, onDidChangeCodeLenses: changes.event }),
    runs.onDidChange(({ events }) =>
      events?.some(({ event_type: type }) => type === 'changes_undone' || type === 'output_edited')
        ? outdatePreviews()
        : refresh(),
    ),
    runs.onDidChangeList(outdatePreviews),
    inspections.onDidChange(outdatePreviews),
    vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    // VS Code drops a refresh that is pending when the text loses focus, as it does on a click in the panel.
    vscode.window.onDidChangeActiveTextEditor(refresh),
  );
}
