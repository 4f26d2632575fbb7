import { changes } from '../core/service/changes';
import { answerGate } from '../core/service/control';
import { events, gateText } from '../core/service/history';
import { awaitsAnswer, type RunRef, type RunState, type StageState } from '../core/service/model';
import { listSome } from '../core/text';
import { type Question, say, whileOpen } from './terminal';

async function showGate(run: RunRef, { id }: RunState, gate: StageState): Promise<void> {
  const paths = (await changes(run)).files.map(({ path }) => path);
  say(`\n? ${gate.id} is waiting for you`, 'bold');
  say(`\n${gateText(run, gate)}\n`);
  if (paths.length) say(`Changed so far: ${listSome(paths, 20)}. See: crewdeck diff ${id}\n`);
}

/** Shows a gate and asks. An empty answer leaves it waiting, and the question ends when someone else answers it. */
export async function askAtGate(run: RunRef, id: string, ask: Question, cancel: AbortSignal): Promise<void> {
  const followed = events(run);
  const gate = followed.state.stages.get(id);
  const isOpen = (): boolean => {
    const stage = followed.refresh().state.stages.get(id);
    return stage !== undefined && stage.attempt === gate?.attempt && awaitsAnswer(stage);
  };
  if (!gate || !isOpen() || cancel.aborted) return;
  await whileOpen(isOpen, cancel, async (signal) => {
    await showGate(run, followed.state, gate);
    let choice: string | undefined;
    do
      choice = signal.aborted
        ? undefined
        : (await ask('[a]pprove, [r]eject, or Enter to decide later: ', signal))?.toLowerCase();
    while (choice && !['a', 'approve', 'r', 'reject'].includes(choice));
    const approved = Boolean(choice?.startsWith('a'));
    const note = choice ? await ask(approved ? 'Note (optional): ' : 'What should change? ', signal) : undefined;
    if (note !== undefined) await answerGate(run, id, { approved, note, attempt: gate.attempt });
    else if (signal.aborted && !cancel.aborted) say(`\n'${id}' is no longer waiting.`);
  });
}
