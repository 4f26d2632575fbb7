import { events, pathOf, type RunEvents, stampOf } from '../core/service/history';
import { markWatched } from '../core/service/permissions';
import type { RecordsApi, RunRef } from '../protocol/worker';
import { readExcerpt, searchFile } from './excerpts';
import type { Host } from './jobs';

const LIVE_MILLISECONDS = 40;
const IDLE_MILLISECONDS = 250;
/** A longer batch is reduced here, so that the extension host need not. */
const MOST_EVENTS_SENT = 2000;

/** Every run is followed through its journal, whether this thread, a terminal or another window is running it. */
export function recordsApi(host: Host): RecordsApi {
  const followed = new Map<string, RunEvents>();
  const stamps = new Map<string, string>();
  const idOf = ({ root, key }: RunRef): string => `${root}\0${key}`;
  let liveTimer: NodeJS.Timeout | undefined;

  function refresh(record: RunEvents): void {
    try {
      const { state, events: added, settled } = record.refresh();
      const whole = settled || added.length > MOST_EVENTS_SENT;
      if (whole || added.length) void host.runChanged(record.ref, whole ? [] : added, whole ? state : undefined);
    } catch {
      followed.delete(idOf(record.ref));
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
    for (const { ref, state } of followed.values())
      if (state.background && state.status === 'running') markWatched(ref);
    for (const [root, stamp] of stamps) {
      stamps.set(root, stampOf(root));
      if (stamps.get(root) !== stamp) void host.projectChanged(root);
    }
  }, IDLE_MILLISECONDS);

  return {
    watch(root) {
      if (!stamps.has(root)) stamps.set(root, stampOf(root));
    },
    follow(run) {
      const record = events(run);
      const { state } = record;
      followed.set(idOf(run), record);
      clearTimeout(liveTimer);
      liveTimer = setTimeout(pollLive, LIVE_MILLISECONDS);
      return state;
    },
    unfollow: (run) => void followed.delete(idOf(run)),
    readExcerpt: (run, file, window) => readExcerpt(pathOf(run, file), window),
    searchLog: (run, file, text) => searchFile(pathOf(run, file), text),
  };
}
