import { readIfPresent } from '../core/files';
import { findRun, RunRecord } from '../core/records/history';
import type { RunFolder } from '../core/records/layout';
import { waitingGates } from '../core/records/state';
import { changesOf } from '../core/run/changes';
import { answerGate } from '../core/run/steer';
import { listSome } from '../core/text';
import { currentProject } from './locate';
import { EXIT, type Question, say } from './terminal';

export function answerFromCommandLine(run: string, stage: string, approved: boolean, note = ''): number {
  const record = findRun(currentProject(), run);
  answerGate(record, stage, approved, note);
  say(
    `${approved ? 'Approved' : 'Rejected'} '${stage}'.${record.state.status === 'running' ? '' : ` Go on with: crewdeck run ${record.state.identity}${record.state.mock ? ' --mock' : ''}`}`,
  );
  return EXIT.done;
}

/** Shows a gate and asks. An empty answer leaves it waiting. `signal` ends the question when someone else has answered. */
export async function askAtGate(folder: RunFolder, id: string, ask: Question, signal: AbortSignal): Promise<void> {
  const record = RunRecord.open(folder.root, folder.key);
  const gate = record && waitingGates(record.state).find((stage) => stage.id === id)?.gate;
  if (!record || !gate) return;
  say(`\n? ${id} is waiting for you`, 'bold');
  say(`\n${readIfPresent(folder.within('stages', gate.textFile)) ?? ''}\n`);
  const { files } = await changesOf(record);
  if (files.length)
    say(
      `Changed so far: ${listSome(
        files.map(({ path }) => path),
        20,
      )}. See: crewdeck diff ${folder.id}\n`,
    );
  let choice: string | undefined;
  do choice = (await ask('[a]pprove, [r]eject, or Enter to decide later: ', signal))?.toLowerCase();
  while (choice && !['a', 'approve', 'r', 'reject'].includes(choice));
  const note = choice
    ? await ask(choice.startsWith('a') ? 'Note (optional): ' : 'What should change? ', signal)
    : undefined;
  if (choice && note !== undefined && waitingGates(record.refresh().state).some((stage) => stage.id === id))
    answerGate(record, id, choice.startsWith('a'), note);
}
