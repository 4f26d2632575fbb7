import { useEffect, useState } from 'preact/hooks';
import type { Excerpt, RecordFile, Window } from '../protocol/panel';
import { host, run } from './host';

const LIVE_MILLISECONDS = 25;

/** A part of a run's file, read again for as long as it is `live`, and whenever `revision` changes. */
export function useExcerpt(
  file: RecordFile | undefined,
  from: Window['from'],
  live: boolean,
  revision?: unknown,
): Excerpt | undefined {
  const identity = JSON.stringify([run.value?.key, file]);
  const [loaded, setLoaded] = useState<{ identity: string; excerpt: Excerpt }>();
  useEffect(() => {
    let [wanted, known]: [boolean, string | undefined] = [true, undefined];
    let timer: number | undefined;
    const read = async (): Promise<void> => {
      const failed = (error: Error): Excerpt => ({ text: error.message, start: 0, end: 0, size: 0, version: '' });
      const excerpt = file && (await host.read(file, { from, known }).catch(failed));
      if (!wanted) return;
      const started = performance.now();
      known = excerpt?.version ?? known;
      if (excerpt) setLoaded({ identity, excerpt });
      // The slower the page is to paint, the less often it asks, so a flood of output cannot make it unresponsive.
      if (!live) return;
      await new Promise(requestAnimationFrame);
      if (wanted) timer = window.setTimeout(read, Math.max(LIVE_MILLISECONDS, 2 * (performance.now() - started)));
    };
    void read();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [identity, from, live, revision]);
  return loaded?.identity === identity ? loaded.excerpt : undefined;
}
