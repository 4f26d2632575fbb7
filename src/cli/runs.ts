import { once } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { fileSize, readRange } from '../core/files';
import {
  asJson,
  events,
  findRun,
  foldersOf,
  gateText,
  headerAsJson,
  listRuns as list,
  pathOf,
  report as reportOf,
} from '../core/service/history';
import { currentProject } from '../core/service/locate';
import {
  type CallState,
  describeCall,
  describePermission,
  describeProgress,
  describeSpent,
  describeStage,
  describeWaiting,
  localTime,
  permissionsOpenIn,
  runTime,
  runWord,
  spentBy,
  stageOf,
} from '../core/service/model';
import { wait } from '../core/wait';
import { STATUS_MARKS } from './progress';
import { answer, answerJson, EXIT, nearby, printable, say } from './terminal';

const CHUNK_BYTES = 1 << 20;

export function listRuns({ limit, json }: { limit: number; json?: boolean }): number {
  const { runs: headers, older } = list(currentProject(), limit || Infinity);
  if (json) answerJson(headers.map(headerAsJson));
  else if (!headers.length) say("There are no runs yet. Start one with 'crewdeck run'.");
  else {
    answer(
      headers
        .map(
          (run) =>
            `${run.id.padEnd(22)}  ${runWord(run).padEnd(11)}  ${runTime(run).padStart(11)}  ${run.name ? `${run.name} · ` : ''}${run.workflow}${run.branch ? ` on ${run.branch}` : ''}${run.mock ? ' (mock)' : ''}`,
        )
        .join('\n'),
    );
    if (older > 0) say(`${older} older ones are not shown. Use --limit 0 for all.`);
  }
  return EXIT.done;
}

export async function showRun(name: string, { json, report }: { json?: boolean; report?: boolean }): Promise<number> {
  const run = findRun(currentProject(), name);
  const { state } = events(run);
  if (json) answerJson(asJson(run, state));
  else if (report) answer(await reportOf(run));
  else {
    const facts = [
      runWord(state),
      describeProgress(state),
      runTime(state),
      describeSpent(spentBy(state.stages.values())),
      state.mock && 'mock',
      state.branch && `${state.branchState?.isDiscarded ? 'discarded, was ' : ''}on the branch ${state.branch}`,
      state.background && 'in the background',
    ];
    const lines = [
      `${state.name ? `${state.name} · ` : ''}${state.workflow} (${state.identity || 'no file'})`,
      `Run ID: ${state.id}, started ${localTime(new Date(state.startedAt)).slice(0, 19).replace('T', ' ')}`,
      facts.filter(Boolean).join(' · '),
      ...(state.pause ? [state.pause.reason === 'gate' ? describeWaiting(state) : state.pause.message] : []),
      ...(state.error && ![...state.stages.values()].some(({ error }) => error) ? [state.error] : []),
      '',
    ];
    for (const stage of state.stages.values()) {
      const asked = stage.status === 'waiting' && gateText(run, stage);
      const requests = permissionsOpenIn(stage).map((each) => `${describePermission(each)}\nAnswer it as: ${each.id}`);
      const details = [stage.error, ...stage.notices.map(({ message }) => message), asked, ...requests]
        .filter(Boolean)
        .join('\n');
      lines.push(
        `${STATUS_MARKS[stage.status]} ${stage.id}: ${describeStage(stage)}`,
        ...(details ? [details.replace(/^/gm, '    ')] : []),
      );
    }
    answer(
      [
        ...lines,
        ...state.notices.map(({ message }) => `! ${message}`),
        '',
        `Results: ${nearby(foldersOf(run).results)}`,
      ].join('\n'),
    );
  }
  return EXIT.done;
}

export async function openRun(name: string, { results }: { results?: boolean }): Promise<number> {
  const folder = foldersOf(findRun(currentProject(), name));
  const target = results ? folder.results : folder.stages;
  answer(target);
  if (!process.stdout.isTTY) return EXIT.done;
  const opener = { darwin: 'open', win32: 'explorer' }[process.platform as string] ?? 'xdg-open';
  // The path is printed, so a machine with no desktop has lost nothing.
  const { execa } = await import('execa');
  execa(opener, [target], { detached: true, stdio: 'ignore', cleanup: false, reject: false }).unref();
  return EXIT.done;
}

export async function showLogs(
  name: string,
  { node, stage = node, follow }: { node?: string; stage?: string; follow?: boolean },
): Promise<number> {
  const record = events(findRun(currentProject(), name));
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
        const file = pathOf(record.ref, { kind: 'call', path: call.files.log });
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
