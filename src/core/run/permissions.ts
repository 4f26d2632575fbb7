import type { AskPermission, PermissionAnswer, PermissionRequest } from '../agents/types';
import { allowCommands } from '../config/preferences';
import { formatDuration } from '../text';
import { wait } from '../wait';
import type { Run } from './context';

const POLL_SECONDS = 0.05;

/** Puts one call's requests to the person, through the journal, so that any terminal or window can answer. */
export class PermissionQuestions {
  /** The person has said no to these, and is not to be offered them again. */
  readonly refusedCommands = new Set<string>();

  constructor(
    private readonly run: Run,
    private readonly place: { node_id: string; task_id: string },
  ) {}

  readonly ask: AskPermission = async (request, signal) => {
    const { journal, project, isAttended } = this.run;
    const { allowedCommands } = project.preferences;
    if (request.command !== undefined && allowedCommands.includes(request.command)) return 'once';
    if (!(await isAttended?.(signal)) || signal.aborted) return 'deny';
    const id = `${this.place.node_id}:${(journal.stage(this.place.node_id)?.permissionsAsked ?? 0) + 1}`;
    // Some CLIs read a star in an allowed command as a wildcard, which would allow more than was shown.
    const command = request.command?.includes('*') ? undefined : request.command;
    journal.add({ event_type: 'permission_requested', ...this.place, id, ...request, command });
    const answer = await this.answerTo(id, request, signal);
    if (answer === 'deny' && request.command) this.refusedCommands.add(request.command);
    if (answer === 'always' && command) {
      allowCommands(project.root, [command]);
      allowedCommands.push(command);
    }
    return answer ?? 'deny';
  };

  /** Undefined where the question ended without one. */
  private async answerTo(
    id: string,
    { tool }: PermissionRequest,
    signal: AbortSignal,
  ): Promise<PermissionAnswer | undefined> {
    const { journal, project, isAttended } = this.run;
    const patience = project.preferences.permissionTimeoutSeconds * 1000;
    const deadline = Date.now() + patience;
    const stage = this.place.node_id;
    const given = (): PermissionAnswer | undefined =>
      journal
        .stage(stage)
        ?.calls.flatMap(({ permissions = [] }) => permissions)
        .find((each) => each.id === id)?.answer;
    let why: string | undefined;
    while (!given() && !signal.aborted && !why) {
      await wait(POLL_SECONDS, signal);
      if (Date.now() > deadline) why = `Nobody answered within ${formatDuration(patience)}`;
      else if (!(await isAttended?.(signal))) why = 'Nobody was there any more to answer';
    }
    journal.poll();
    const answer = given();
    if (answer) return answer;
    journal.add({ event_type: 'permission_answered', ...this.place, id, answer: 'deny' });
    if (why && !signal.aborted)
      journal.note('warning', 'permission_unanswered', `${why}, so ${tool} was denied.`, stage);
    return undefined;
  }
}
