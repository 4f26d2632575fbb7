import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { fileSize, readIfPresent, readRange } from '../core/files';
import {
  describeCall,
  describeProgress,
  describeSpent,
  describeStage,
  elapsed,
  runWord,
} from '../core/records/describe';
import { findRun, runKeys, runRecords } from '../core/records/history';
import { localTime } from '../core/records/layout';
import { type CallState, type RunHeader, spentBy } from '../core/records/state';
import { stageOf } from '../core/run/changes/changes';
import { wait } from '../core/wait';
import { currentProject } from './locate';
import { STATUS_MARKS } from './progress';
import { headerAsJson, runAsJson } from './run-json';
import { answer, answerJson, EXIT, nearby, printable, say } from './terminal';

const CHUNK_BYTES = 1 << 20;

export function listRuns({ limit, json }: { limit: number; json?: boolean }): number {
  const root = currentProject();
  const headers: RunHeader[] = [];
  for (const record of runRecords(root)) if (headers.push(record.header) === limit) break;
  if (json) answerJson(headers.map(headerAsJson));
  else if (!headers.length) say("There are no runs yet. Start one with 'crewdeck run'.");
  else {
    answer(
      headers
        .map(
          (run) =>
            `${run.id.padEnd(22)}  ${runWord(run).padEnd(11)}  ${elapsed(run).padStart(11)}  ${run.name}${run.mock ? ' (mock)' : ''}`,
        )
        .join('\n'),
    );
    const more = headers.length === limit ? runKeys(root).length - limit : 0;
    if (more > 0) say(`${more} older ones are not shown. Use --limit 0 for all.`);
  }
  return EXIT.done;
}

export async function showRun(name: string, { json, report }: { json?: boolean; report?: boolean }): Promise<number> {
  const record = findRun(currentProject(), name);
  const { state, folder } = record;
  if (json) answerJson(runAsJson(state, folder));
  else if (report) answer(await (await import('../core/run/report')).reportOf(record));
  else {
    const facts = [
      runWord(state),
      describeProgress(state),
      elapsed(state),
      describeSpent(spentBy(state.stages.values())),
      state.mock && 'mock',
    ];
    const lines = [
      `${state.name} (${state.identity || 'no file'})`,
      `Run ID: ${state.id}, started ${localTime(new Date(state.startedAt)).slice(0, 19).replace('T', ' ')}`,
      facts.filter(Boolean).join(' · '),
      ...(state.pause ? [state.pause.message] : []),
      ...(state.error && ![...state.stages.values()].some(({ error }) => error) ? [state.error] : []),
      '',
    ];
    for (const stage of state.stages.values()) {
      const gateText =
        stage.status === 'waiting' && stage.gate
          ? readIfPresent(folder.within('stages', stage.gate.textFile))
          : undefined;
      const details = [stage.error, ...stage.notices.map(({ message }) => message), gateText]
        .filter(Boolean)
        .join('\n');
      lines.push(
        `${STATUS_MARKS[stage.status]} ${stage.id}: ${describeStage(stage)}`,
        ...(details ? [details.replace(/^/gm, '    ')] : []),
      );
    }
    answer(
      [...lines, ...state.notices.map(({ message }) => `! ${message}`), '', `Results: ${nearby(folder.results)}`].join(
        '\n',
      ),
    );
  }
  return EXIT.done;
}

export function openRun(name: string, { results }: { results?: boolean }): number {
  const { folder } = findRun(currentProject(), name);
  const target = results ? folder.results : folder.stages;
  answer(target);
  if (!process.stdout.isTTY) return EXIT.done;
  const opener = { darwin: 'open', win32: 'explorer' }[process.platform as string] ?? 'xdg-open';
  // The path is printed, so a machine with no desktop has lost nothing.
  spawn(opener, [target], { detached: true, stdio: 'ignore' })
    .on('error', () => undefined)
    .unref();
  return EXIT.done;
}

export async function showLogs(
  name: string,
  { node, stage = node, follow }: { node?: string; stage?: string; follow?: boolean },
): Promise<number> {
  const record = findRun(currentProject(), name);
  if (stage !== undefined) stageOf(record.state, stage);
  const readers = new Map<string, { offset: number; decoder: StringDecoder }>();
  const finished = new Set<CallState>();
  let current: string | undefined;
  for (;;) {
    const { state } = record.refresh();
    for (const { id, calls } of state.stages.values()) {
      for (const call of stage === undefined || stage === id ? calls : []) {
        if (!call.files.log || finished.has(call)) continue;
        if (call.status !== 'running') finished.add(call);
        const file = record.folder.within('stages', call.files.log);
        const reader = readers.get(file) ?? { offset: 0, decoder: new StringDecoder('utf8') };
        readers.set(file, reader);
        for (
          const size = fileSize(file) ?? 0;
          reader.offset < size;
          reader.offset = Math.min(size, reader.offset + CHUNK_BYTES)
        ) {
          if (current !== file) answer(`\n==> ${id}: ${describeCall(call)}, round ${call.round} <==`);
          current = file;
          const text = reader.decoder.write(
            readRange(file, reader.offset, Math.min(size, reader.offset + CHUNK_BYTES)),
          );
          if (!process.stdout.write(printable(text))) await once(process.stdout, 'drain');
        }
      }
    }
    if (!follow || state.status !== 'running') break;
    await wait(0.1);
  }
  if (!current) say('This run has no logs: its stages were reused, or no agent was called.');
  return EXIT.done;
}
