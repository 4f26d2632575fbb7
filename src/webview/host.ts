import { batch, computed, signal } from '@preact/signals';
import { createBirpc } from 'birpc';
import { reduce } from '../core/records/reducer';
import type { RunState, StageState } from '../core/records/state';
import { fromWire, type PanelApi, type PanelHostApi, type PanelView } from '../protocol/panel';
import type { PanelAction } from '../protocol/panel-actions';

interface Saved {
  root?: string;
  key?: string;
  file?: string;
  chosen?: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

const editor = acquireVsCodeApi();

export const run = signal<RunState | undefined>(undefined);
export const preview = signal<(PanelView & { kind: 'preview' }) | undefined>(undefined);
export const trusted = signal(false);
/** The stage that the user picked. Until they pick one, the panel follows the run. */
export const chosen = signal<string | undefined>(undefined);
/** Ticks while something runs, for elapsed times and countdowns. */
export const now = signal(Date.now());

let followed: string | undefined;

/** Where the user is needed, or else what is running, or else where the run ended. */
function mostRelevant(state: RunState): StageState | undefined {
  const stages = [...state.stages.values()];
  const first = (status: StageState['status']): StageState | undefined =>
    stages.find((stage) => stage.status === status);
  const current = state.stages.get(followed ?? '');
  const still = (status: StageState['status']): StageState | undefined =>
    current?.status === status ? current : first(status);
  const lastDone = stages.findLast(({ status }) => status === 'succeeded');
  return still('waiting') ?? still('running') ?? first('failed') ?? first('cancelled') ?? lastDone ?? stages[0];
}

export const selected = computed((): StageState | undefined => {
  const state = run.value;
  const stage = state && (state.stages.get(chosen.value ?? '') ?? mostRelevant(state));
  followed = stage?.id;
  return stage;
});

export function choose(stage: string | undefined): void {
  chosen.value = stage;
  editor.setState({ ...editor.getState(), chosen: stage });
}

const page: PanelApi = {
  show: (view) =>
    batch(() => {
      const saved = editor.getState();
      const isSame = view.kind === 'run' && saved?.key === view.state.key;
      editor.setState(view.kind === 'run' ? { root: view.root, key: view.state.key } : { file: view.file });
      choose(view.select ?? (isSame ? saved?.chosen : undefined));
      run.value = view.kind === 'run' ? fromWire(view.state) : undefined;
      preview.value = view.kind === 'preview' ? view : undefined;
      trusted.value = view.kind === 'run' && view.trusted;
    }),
  update(events) {
    run.value &&= reduce(run.value, events);
    now.value = Date.now();
  },
  select: choose,
};

export const host = createBirpc<PanelHostApi, PanelApi>(page, {
  post: (message) => editor.postMessage(message),
  on: (listener) => window.addEventListener('message', ({ data }) => listener(data)),
  eventNames: ['ready', 'act', 'keepNote'],
  timeout: -1,
});

export function act(action: PanelAction): void {
  // A new run of the workflow should be followed again.
  if (['resume', 'runAgain', 'answerGate'].includes(action.do)) choose(undefined);
  void host.act(action);
}

setInterval(() => {
  if (run.value?.status === 'running') now.value = Date.now();
}, 1000);
