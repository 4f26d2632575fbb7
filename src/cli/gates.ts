import { UserError } from '../core/errors';
import { readIfPresent } from '../core/files';
import { findRun, RunRecord, runRecords } from '../core/records/history';
import type { RunFolder } from '../core/records/layout';
import { awaitsAnswer } from '../core/records/state';
import { changesOf } from '../core/run/changes/changes';
import { answerGate } from '../core/run/intervene';
import { listSome } from '../core/text';
import { currentProject } from './locate';
import { commandToRun } from './run-report';
import { EXIT, type Question, say } from './terminal';

const POLL_MILLISECONDS = 200;

function whatNext(record: RunRecord): string {
  const { state } = record.refresh();
  if (state.status === 'running') return '';
  for (const { header } of runRecords(record.folder.root, state)) {
    if (header.key === state.key) break;
    if (header.mock === state.mock && header.planOnly === state.planOnly)
      return ` But run ${header.id} of this workflow is newer, and 'crewdeck run' goes on from that one.`;
  }
  return ` Go on with: ${commandToRun(record)}`;
}

export function answerFromCommandLine(run: string, stage: string, approved: boolean, note = ''): number {
  const record = findRun(currentProject(), run);
  answerGate(record, stage, approved, note);
  say(`${approved ? 'Approved' : 'Rejected'} '${stage}'.${whatNext(record)}`);
  return EXIT.done;
}

async function showGate(record: RunRecord, id: string, textFile: string): Promise<void> {
  const { folder } = record;
  const { files } = await changesOf(record);
  say(`\n? ${id} is waiting for you`, 'bold');
  say(`\n${readIfPresent(folder.within('stages', textFile)) ?? ''}\n`);
  const paths = files.map(({ path }) => path);
  if (paths.length) say(`Changed so far: ${listSome(paths, 20)}. See: crewdeck diff ${folder.id}\n`);
}

/** Shows a gate and asks. An empty answer leaves it waiting, and the question ends when someone else answers it. */
export async function askAtGate(folder: RunFolder, id: string, ask: Question, cancel: AbortSignal): Promise<void> {
  const record = RunRecord.open(folder.root, folder.key);
  const { attempt, gate } = record?.state.stages.get(id) ?? {};
  const isOpen = (): boolean => {
    const stage = record?.refresh().state.stages.get(id);
    return stage !== undefined && stage.attempt === attempt && awaitsAnswer(stage);
  };
  if (!record || !gate || !isOpen() || cancel.aborted) return;
  const closed = new AbortController();
  const signal = AbortSignal.any([cancel, closed.signal]);
  const poller = setInterval(() => isOpen() || closed.abort(), POLL_MILLISECONDS);
  try {
    await showGate(record, id, gate.textFile);
    let choice: string | undefined;
    do choice = (await ask('[a]pprove, [r]eject, or Enter to decide later: ', signal))?.toLowerCase();
    while (choice && !['a', 'approve', 'r', 'reject'].includes(choice));
    const approved = Boolean(choice?.startsWith('a'));
    const note = choice ? await ask(approved ? 'Note (optional): ' : 'What should change? ', signal) : undefined;
    if (note !== undefined) answerGate(record, id, approved, note, attempt);
    else if (closed.signal.aborted) say(`\n'${id}' is no longer waiting.`);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    say(error.message, 'yellow');
  } finally {
    clearInterval(poller);
  }
}
