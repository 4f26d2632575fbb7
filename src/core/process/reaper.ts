import { endProcesses } from './end';

// The watchdog runs this after its owner died with agents still running.
const [mark, ...pids] = process.argv.slice(2);
if (mark)
  void endProcesses(
    pids.map(Number).filter((pid) => pid > 1),
    mark,
  );
