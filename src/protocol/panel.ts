import type { RunEvent } from '../core/records/events';
import type { RunState, StageState } from '../core/records/state';
import type { StageChanges } from '../core/run/changes/changes';
import type { RecordFile } from '../core/service/history';
import type { ChangeSet } from '../core/workspace/change-set';
import type { StageKind } from './icons';
import type { PanelAction } from './panel-actions';

export interface GraphNode {
  id: string;
  needs: string[];
}

/** Points are the centres of nodes. An edge's `via` are the bends between its ends. */
export interface Layout {
  width: number;
  height: number;
  /** The size of every node, which is enough for the longest id. */
  node: { width: number; height: number };
  nodes: Record<string, { x: number; y: number }>;
  edges: { from: string; to: string; via: [number, number][] }[];
}

export type { RecordFile };

export interface Window {
  /** A byte offset, or `end` for the last part. */
  from: number | 'end';
  /** The version that the caller already has; nothing is sent while it still holds. */
  known?: string;
}

/** Files stay on disk. Only this much of one travels at a time. */
export const EXCERPT_BYTES = 128 * 1024;

export interface Excerpt {
  text: string;
  start: number;
  end: number;
  size: number;
  version: string;
}

export interface LogMatch {
  offset: number;
  line: number;
  text: string;
}

/** A webview's messages are JSON, which has no maps. */
export type WireState = Omit<RunState, 'stages' | 'changeSets' | 'applied'> & {
  stages: StageState[];
  changeSets: [string, ChangeSet][];
  applied: [string, ChangeSet][];
};

export function toWire(state: RunState): WireState {
  // The panel has no use for the inputs' texts, which can be large.
  const request = { ...state.request, inputs: undefined };
  const { stages, changeSets, applied } = state;
  return { ...state, request, stages: [...stages.values()], changeSets: [...changeSets], applied: [...applied] };
}

export function fromWire(state: WireState): RunState {
  return {
    ...state,
    stages: new Map(state.stages.map((stage) => [stage.id, stage])),
    changeSets: new Map(state.changeSets),
    applied: new Map(state.applied),
  };
}

export interface PreviewStage extends GraphNode {
  detail: string;
  kind?: StageKind;
  sendsBackTo?: string;
}

export type PanelView =
  | { kind: 'run'; root: string; state: WireState; trusted: boolean; select?: string }
  | { kind: 'preview'; file: string; stages: PreviewStage[]; errors: number; isStale: boolean; select?: string };

/** What the panel may ask of the extension host. */
export interface PanelHostApi {
  ready(): void;
  layOut(nodes: GraphNode[]): Promise<Layout>;
  read(file: RecordFile, window: Window): Promise<Excerpt | undefined>;
  search(file: RecordFile, text: string): Promise<LogMatch[]>;
  changes(stage: string): Promise<StageChanges>;
  /** What the user has typed for that stage and not sent. */
  note(stage: string): string;
  keepNote(stage: string, text: string): void;
  act(action: PanelAction): void;
}

export interface PanelApi {
  show(view: PanelView): void;
  update(events: RunEvent[]): void;
  select(stage: string): void;
}
