import { endProcesses } from './end';

// The watchdog runs this after its owner died with agents still running.
const [mark, ...pids] = process.argv.slice(2);
const leaders = pids.map(Number).filter((pid) => pid > 1);
// It has nothing to flush, and the next run waits for it, so it skips Node's own shutdown.
if (mark) void endProcesses(leaders, mark).finally(() => process.kill(process.pid, 'SIGKILL'));
