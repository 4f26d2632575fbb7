import { PassThrough, type Writable } from 'node:stream';
import type { TimeLimits } from '../process/time-limits';
import { wait } from '../wait';
import { usesOwnArguments } from './command-line';
import { runsOwnProgram } from './registry';
import type { Agent, Ask, Channel, Dialogue, PermissionAnswer, PermissionRequest } from './types';

/** How long a server has to store its session and exit by itself. */
const GRACE_SECONDS = 1;
const OWN_INPUT = /^--(input-format|permission-prompt)/;

/** A wrapper may read its stdin to the end first, and a config entry may have its own use for it. */
export function canTalk(agent: Agent, { access }: Ask): boolean {
  const { prompt_transport, prompt_transport_arg, cli_cmd, extra_args } = agent.fields;
  const leavesStdin =
    prompt_transport !== 'argv' &&
    !prompt_transport_arg &&
    ![...cli_cmd, ...extra_args].some((word) => OWN_INPUT.test(word));
  return usesOwnArguments(agent, access) || (runsOwnProgram(agent) && leavesStdin);
}

/** Connects an adapter's dialogue with its running program, and with the person who is asked. */
export class Talk {
  /** The program is to be ended. */
  readonly stopped: AbortSignal;
  private readonly lines = new PassThrough({ objectMode: true });
  private readonly stop = new AbortController();
  private readonly over = new AbortController();
  private held: Promise<void> | undefined;
  private thrown: { error: unknown } | undefined;

  constructor(
    private readonly dialogue: Dialogue,
    private readonly ask: Ask,
  ) {
    // A server is told of a cancel by its dialogue, which then ends.
    const isTold = dialogue.isServer && !ask.signal.aborted;
    this.stopped = AbortSignal.any([this.stop.signal, ...(isTold ? [] : [ask.signal])]);
  }

  readonly hear = (line: string): void => {
    if (this.lines.writable) this.lines.write(line);
  };

  readonly begin = (stdin: Writable, limits: TimeLimits): void => {
    // A program that has died says why by its exit.
    stdin.on('error', () => undefined);
    const channel: Channel = {
      lines: this.lines.iterator({ destroyOnReturn: false }),
      send: (message) => stdin.writable && stdin.write(`${JSON.stringify(message)}\n`),
      permit: (request, subject, withdrawn) => limits.pausedFor(this.permit(request, subject, withdrawn)),
    };
    this.held = this.dialogue
      .hold(channel)
      .catch((error) => this.fail(error))
      .then(() => {
        this.over.abort();
        this.lines.end();
        stdin.end();
        if (this.dialogue.isServer) void wait(GRACE_SECONDS, this.stop.signal).then(() => this.stop.abort());
      });
  };

  /** Once the program has ended. It throws what the dialogue or the asking threw. */
  async end(): Promise<void> {
    this.over.abort();
    this.lines.end();
    await this.held;
    this.stop.abort();
    if (this.thrown) throw this.thrown.error;
  }

  private fail(error: unknown): void {
    this.thrown ??= { error };
    this.stop.abort();
  }

  private async permit(
    request: PermissionRequest,
    subject: string,
    withdrawn: AbortSignal,
  ): ReturnType<Channel['permit']> {
    const { askPermission, grants, signal: cancelled } = this.ask;
    const key = JSON.stringify([request.tool, subject]);
    const grant = grants.get(key) ?? new AbortController();
    grants.set(key, grant);
    const ends = [withdrawn, cancelled, this.over.signal];
    const isGone = (): boolean => ends.some((end) => end.aborted);
    if (isGone()) return undefined;
    if (grant.signal.aborted || !askPermission) return grant.signal.aborted;
    const signal = AbortSignal.any([...ends, grant.signal]);
    const settled = new AbortController();
    const answer = await new Promise<PermissionAnswer>((resolve, reject) => {
      signal.addEventListener('abort', () => resolve('deny'), { signal: settled.signal });
      askPermission(request, signal).then(resolve, reject);
    }).catch((error) => this.fail(error));
    settled.abort();
    if (answer === 'always') grant.abort();
    return isGone() ? undefined : answer === 'once' || grant.signal.aborted;
  }
}
