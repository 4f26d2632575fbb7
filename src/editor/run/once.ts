import type { Engine } from '../engine';

const DOUBLE_CLICK_MILLISECONDS = 500;

const underWay = new Map<string, object>();
let lastClick = { place: '', time: 0 };

/**
 * Does `work`, unless the same action is still asking its questions or starting its run. `place` is the lens or row
 * that was clicked, where the second half of a double click may find another action, such as Stop in place of Run.
 */
export async function once(engine: Engine, action: string, work: () => unknown, place?: string): Promise<void> {
  const [key, token] = [`${action} ${place}`, {}];
  const isSecondClick = place === lastClick.place && Date.now() - lastClick.time < DOUBLE_CLICK_MILLISECONDS;
  if (isSecondClick || underWay.has(key)) return;
  if (place) lastClick = { place, time: Date.now() };
  underWay.set(key, token);
  const release = (): unknown => underWay.get(key) === token && underWay.delete(key);
  // The work lasts as long as its run, through every pause.
  const started = engine.onRunStarted(release);
  try {
    await work();
  } finally {
    started.dispose();
    release();
  }
}
