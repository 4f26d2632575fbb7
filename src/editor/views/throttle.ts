const REPAINT_MILLISECONDS = 100;

/** The first call goes through at once. Those that follow closely become one. */
export function throttled(work: () => void): () => void {
  let waiting = false;
  let again = false;
  const run = (): void => {
    again = waiting;
    if (waiting) return;
    waiting = true;
    setTimeout(() => {
      waiting = false;
      if (again) run();
    }, REPAINT_MILLISECONDS);
    work();
  };
  return run;
}
