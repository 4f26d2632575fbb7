import { events } from '../core/service/history';
import {
  describePermission,
  type OpenPermission,
  openPermissions,
  type PermissionAnswer,
  type RunRef,
} from '../core/service/model';
import { answerPermission, watch } from '../core/service/permissions';
import { type Question, say, whileOpen } from './terminal';

const ANSWERS: Record<string, PermissionAnswer> = {
  y: 'once',
  yes: 'once',
  a: 'always',
  always: 'always',
  n: 'deny',
  no: 'deny',
};

/** Ctrl-C denies, since the agent is waiting. The question ends when someone else answers it. */
export async function askForPermission(run: RunRef, id: string, ask: Question, cancel: AbortSignal): Promise<void> {
  const followed = events(run);
  const find = (): OpenPermission | undefined =>
    openPermissions(followed.refresh().state).find((each) => each.id === id);
  const request = find();
  if (!request || cancel.aborted) return;
  const stopWatching = watch(run);
  await whileOpen(
    () => find() !== undefined,
    cancel,
    async (signal) => {
      say(`\n? ${describePermission(request)}`, 'bold');
      const prompt = `Allow it? [y]es once, ${request.command ? '[a]lways in this project, ' : ''}[n]o: `;
      let answer: PermissionAnswer | undefined;
      while (!answer || (answer === 'always' && !request.command)) {
        const reply = (await ask(prompt, signal))?.toLowerCase() ?? 'no';
        if (signal.aborted) return say(`\n'${id}' is no longer waiting.`);
        answer = Object.hasOwn(ANSWERS, reply) ? ANSWERS[reply] : undefined;
      }
      await answerPermission(run, id, answer);
    },
  ).finally(stopWatching);
}
