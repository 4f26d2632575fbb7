import { summarise } from '../agents/failure';
import type { Project } from '../agents/open-project';
import { findProgram, unwrapShim } from '../process/find';
import { captureProgram, describeExit } from '../process/run';
import type { RunFolder } from '../records/layout';
import { type RunState, waitingGates } from '../records/state';
import type { LiveRun } from './client';
import { runAsJson } from './run-json';

const TIMEOUT_SECONDS = 30;
/** Most gates pause their run within this time, and the news then says so. */
const GATE_MILLISECONDS = 250;

/** Runs the user's `notify` command when a run needs a person, fails or finishes. */
export class Notifier {
  private project: Project | undefined;
  private gateTimer: NodeJS.Timeout | undefined;
  private sent: Promise<void> = Promise.resolve();

  constructor(
    private readonly folder: RunFolder,
    private readonly onFailure: (message: string) => void,
  ) {}

  /** A gate that opens while other stages work needs a person as much as one that pauses the run. */
  watch(live: LiveRun, project: Project): void {
    if (!project.preferences.notify.length) return;
    this.project = project;
    live.listen((event) => {
      if (event.event_type === 'permission_requested') this.send(live.state);
      if (event.event_type !== 'gate_opened') return;
      this.gateTimer ??= setTimeout(() => {
        this.gateTimer = undefined;
        if (waitingGates(live.state).length) this.send(live.state);
      }, GATE_MILLISECONDS);
    });
  }

  stopped(state: RunState): void {
    const hasNewGate = this.gateTimer !== undefined && waitingGates(state).length > 0;
    clearTimeout(this.gateTimer);
    this.gateTimer = undefined;
    if (hasNewGate || state.pause?.reason === 'budget' || state.status === 'failed' || state.status === 'succeeded')
      this.send(state);
  }

  /** One after another, so that the news comes in order. The run does not wait for it. */
  send(state: RunState): void {
    const { project, folder } = this;
    if (!project) return;
    const input = `${JSON.stringify(runAsJson(state, folder))}\n`;
    this.sent = this.sent.then(async () => {
      const [name = '', ...args] = project.preferences.notify;
      const [cwd, environment] = [project.root, project.agents.environmentOf()];
      const command = [...unwrapShim(findProgram(name, cwd, environment)?.file ?? name), ...args];
      const { exit, stderr } = await captureProgram(
        { command, cwd, environment, input, timeoutSeconds: TIMEOUT_SECONDS },
        2000,
      );
      if (exit.kind === 'exit' && exit.code === 0) return;
      const said = project.masker.mask(summarise(stderr));
      this.onFailure(`The notify command '${name}' failed. ${describeExit(exit)}${said && `: ${said}`}`);
    });
  }

  done(): Promise<void> {
    return this.sent;
  }
}
