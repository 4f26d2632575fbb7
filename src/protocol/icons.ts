import { permissionsOpenIn, type RunStatus, type StageState, type StageStatus } from '../core/records/state';

/** A codicon and a theme colour. Each status has a shape of its own, so that none is told by colour alone. */
export interface Icon {
  id: string;
  colour?: string;
}

export const STAGE_ICONS: Record<StageStatus, Icon> = {
  pending: { id: 'circle-large-outline' },
  running: { id: 'loading~spin', colour: 'charts.blue' },
  waiting: { id: 'bell', colour: 'editorWarning.foreground' },
  succeeded: { id: 'pass', colour: 'testing.iconPassed' },
  skipped: { id: 'debug-step-over' },
  failed: { id: 'error', colour: 'testing.iconFailed' },
  blocked: { id: 'circle-slash' },
  cancelled: { id: 'debug-stop' },
};

const DOUBTFUL_ICON: Icon = { id: 'warning', colour: 'editorWarning.foreground' };

export const RUN_ICONS: Record<RunStatus, Icon> = {
  ...STAGE_ICONS,
  paused: STAGE_ICONS.waiting,
  interrupted: { id: 'debug-disconnect' },
};

export function iconOfStage(stage: StageState): Icon {
  if (permissionsOpenIn(stage).length) return STAGE_ICONS.waiting;
  return stage.status === 'succeeded' && (stage.result?.not_approved || stage.result?.only_asks || stage.outdated)
    ? DOUBTFUL_ICON
    : STAGE_ICONS[stage.status];
}

/** The stages that the graph sets apart from plain agent stages. */
export const KIND_ICONS = { gate: 'person', command: 'terminal', review: 'sync', input: 'file', foreach: 'layers' };
export type StageKind = keyof typeof KIND_ICONS;

export function kindOf({ mode, agents }: Pick<StageState, 'mode' | 'agents'>): StageKind | undefined {
  if (mode === 'sequential') return agents.length > 1 ? 'review' : undefined;
  return mode === 'gate' || mode === 'command' || mode === 'input' || mode === 'foreach' ? mode : undefined;
}
