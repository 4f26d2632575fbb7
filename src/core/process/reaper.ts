import { endProcesses } from './end';
import { removeLeftScratch } from './scratch';

// The watchdog runs this after its owner died with agents still running, or with temporary folders.
const [mark, ...pids] = process.argv.slice(2);
const leaders = pids.map(Number).filter((pid) => pid > 1);
if (mark)
  void endProcesses(leaders, mark).finally(() => {
    removeLeftScratch(mark);
    // It has nothing to flush, and the next run waits for it, so it skips Node's own shutdown.
    process.kill(process.pid, 'SIGKILL');
  });
