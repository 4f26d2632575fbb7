import { statSync } from 'node:fs';
import { openAgents } from '../core/agents/open';
import { UserError } from '../core/errors';
import { unlessMissing } from '../core/files';
import { projectPath } from '../core/project';
import { RunRecord, runRecords } from '../core/records/history';
import { RunFolder } from '../core/records/layout';
import type { RunHeader } from '../core/records/state';
import { reportOf } from '../core/run/report';
import { runGit } from '../core/workspace/git';
import { Store } from '../core/workspace/store';
import type { RecordFile } from '../protocol/panel';
import type { RecordsApi, RunRef } from '../protocol/worker';
import { readExcerpt, searchFile } from './excerpts';
import type { Host } from './jobs';

const LIVE_MILLISECONDS = 40;
const IDLE_MILLISECONDS = 250;
/** A longer batch is reduced here, so that the extension host need not. */
const MOST_EVENTS_SENT = 2000;

export function openRecord({ root, key }: RunRef): RunRecord {
  const record = RunRecord.open(root, key);
  if (!record) throw new UserError(`The record of ${key} is missing or cannot be read.`);
  return record;
}

function pathOf({ root, key }: RunRef, file: RecordFile): string {
  const folder = new RunFolder(root, key);
  if ('stage' in file) return folder.within('results', folder.result(file.stage, file.kind));
  return folder.within(file.kind === 'call' ? 'stages' : 'results', file.path);
}

function firstHeaders(records: Iterable<RunRecord>, most: number): RunHeader[] {
  const headers: RunHeader[] = [];
  for (const record of records) if (headers.push(record.header) >= most) break;
  return headers;
}

function stampOf(root: string): string {
  return (['execution-stages', 'locks', 'plans'] as const)
    .map((folder) => unlessMissing(() => statSync(projectPath(root, folder)))?.mtimeMs)
    .join();
}

/** Every run is followed through its journal, whether this thread, a terminal or another window is running it. */
export function recordsApi(host: Host): RecordsApi {
  const followed = new Map<string, RunRecord>();
  const stamps = new Map<string, string>();
  const idOf = ({ root, key }: RunRef): string => `${root}\0${key}`;
  let liveTimer: NodeJS.Timeout | undefined;

  function refresh(record: RunRecord): void {
    try {
      const { state, events, settled } = record.refresh();
      const whole = settled || events.length > MOST_EVENTS_SENT;
      if (whole || events.length)
        void host.runChanged(
          { root: record.folder.root, key: record.folder.key },
          whole ? [] : events,
          whole ? state : undefined,
        );
    } catch {
      followed.delete(idOf(record.folder));
    }
  }

  function pollLive(): void {
    clearTimeout(liveTimer);
    const live = [...followed.values()].filter(({ state }) => state.status === 'running');
    for (const record of live) refresh(record);
    if (live.length) liveTimer = setTimeout(pollLive, LIVE_MILLISECONDS);
  }

  // A few stats now and then are cheaper than watching folders in which agents write logs.
  setInterval(() => {
    for (const record of followed.values()) if (record.state.status !== 'running') refresh(record);
    pollLive();
    for (const [root, stamp] of stamps) {
      stamps.set(root, stampOf(root));
      if (stamps.get(root) !== stamp) void host.projectChanged(root);
    }
  }, IDLE_MILLISECONDS);

  return {
    watch(root) {
      if (!stamps.has(root)) stamps.set(root, stampOf(root));
    },
    listRuns(root, most) {
      const runs = firstHeaders(runRecords(root), most + 1);
      return { runs: runs.slice(0, most), more: runs.length > most };
    },
    runsOf: (root, workflow, most) => firstHeaders(runRecords(root, workflow), most),
    follow(run) {
      const record = openRecord(run);
      const { state } = record;
      followed.set(idOf(run), record);
      clearTimeout(liveTimer);
      liveTimer = setTimeout(pollLive, LIVE_MILLISECONDS);
      return state;
    },
    unfollow: (run) => void followed.delete(idOf(run)),
    pathOf,
    readExcerpt: (run, file, window) => readExcerpt(pathOf(run, file), window),
    searchLog: (run, file, text) => searchFile(pathOf(run, file), text),
    async readBlob(root, blob, inRepository) {
      const { stdout } = await runGit(
        ['cat-file', 'blob', '--end-of-options', blob],
        inRepository ? { cwd: root } : new Store(root).options(),
      );
      return stdout.includes(0)
        ? `(a binary file of ${stdout.length} bytes)`
        : openAgents(root).masker.mask(stdout.toString('utf8'));
    },
    report: (run) => reportOf(openRecord(run)),
  };
}
