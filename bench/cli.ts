import { spawnSync } from 'node:child_process';
import { CLI, type Project } from '../test/support/project';
import {
  AGENT,
  chain,
  independent,
  LOUD_AGENT,
  layered,
  median,
  ms,
  multiplyRuns,
  overItems,
  printHead,
  printRow,
  projectWith,
  sourceFiles,
} from './workloads';

const ROUNDS = 7;
const PEER_SECONDS = 60;
const RUN = ['run', '--no-live', '--force'];
const peer = process.env.PEER?.split(' ');

function timed(project: Project, [program, ...args]: string[], timeout?: number) {
  const started = performance.now();
  const { status, stderr } = spawnSync(program, args, {
    cwd: project.root,
    env: project.env,
    timeout,
    stdio: ['ignore', 'ignore', 'pipe'],
    maxBuffer: Infinity,
  });
  if (status !== 0 && !timeout) throw new Error(`${args.join(' ')} failed:\n${stderr}`);
  return status === 0 ? performance.now() - started : Infinity;
}

/** Node starting and spawning the agent as often, one after another. */
function floor(calls: number, agent: string) {
  const script = `for (let n = 0; n < ${calls}; n++) require('child_process').spawnSync('sh', ['-c', ${JSON.stringify(agent)}], { input: 'prompt', maxBuffer: Infinity })`;
  return [process.execPath, '-e', script];
}

function peakMegabytes(project: Project, args: string[]) {
  project.write({
    '../peak.js': `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(project.path('../peak'))}, String(process.resourceUsage().maxRSS)))`,
  });
  timed(project, [process.execPath, '-r', project.path('../peak.js'), CLI, ...args]);
  return `${Math.round(Number(project.read('../peak')) / 1024)} MB`;
}

function compare(name: string, make: () => Project, args: string[], calls: number, target: number, agent = AGENT) {
  const project = make();
  const ours = [process.execPath, CLI, ...args];
  timed(project, ours);
  // Taken in turns, so that a busy moment falls on both.
  const rounds = Array.from({ length: ROUNDS }, () => [timed(project, ours), timed(project, floor(calls, agent))]);
  const [time, base] = [0, 1].map((column) => median(rounds.map((round) => round[column])));
  const theirProject = peer && make();
  const theirs = () => timed(theirProject, [...peer, ...args], PEER_SECONDS * 1000);
  const first = peer && theirs();
  const theirTime = first < 5000 ? median([theirs(), theirs(), theirs()]) : first;
  const versus = !peer
    ? []
    : Number.isFinite(theirTime)
      ? [ms(theirTime), `${(theirTime / time).toFixed(1)}×`]
      : [`over ${PEER_SECONDS} s`, ''];
  printRow(name, ms(time), ms(base), (time / base).toFixed(1), target, peakMegabytes(project, args), ...versus);
}

export function benchTargets(wanted: (name: string) => boolean) {
  printHead(
    'Work',
    'Crewdeck',
    'Floor',
    'Floors',
    'Target',
    'Peak memory',
    ...(peer ? ['Crewplane', 'Faster by'] : []),
  );
  const rows: Parameters<typeof compare>[] = [
    ['`validate`, 6 stages', () => projectWith(chain(6)), ['validate'], 0, 2.2],
    ['`validate`, 1,000 stages', () => projectWith(chain(1000)), ['validate'], 0, 7],
    ['`run`, a chain of 6', () => projectWith(chain(6)), RUN, 6, 2.6],
    ['The same again, all reused', () => projectWith(chain(6)), ['run', '--no-live'], 0, 2.3],
    ['A chain of 6 in 20,000 files', () => projectWith(chain(6), { fileCount: 20_000 }), RUN, 6, 7],
    ['A chain of 100', () => projectWith(chain(100)), RUN, 100, 4.2],
    ['200 independent stages', () => projectWith(independent(200)), RUN, 200, 2.6],
    ['One stage that logs 50 MB', () => projectWith(chain(1), { agent: LOUD_AGENT }), RUN, 1, 5.2, LOUD_AGENT],
    ['500 stages in layers of 10', () => projectWith(layered(500)), RUN, 500, 3],
  ];
  for (const row of rows) if (wanted(row[0])) compare(...row);
}

/** Each gives a project and the commands to time in it, for a job of some size. */
const GROWTH: [name: string, size: number, prepare: (size: number) => [Project, ...string[][]]][] = [
  [
    '`plan`, changed files in the diff',
    500,
    (size) => {
      const project = projectWith(chain(1), { fileCount: size });
      project.write(sourceFiles(size, 2));
      return [project, ['plan', '--agent', 'mock', '--with-git-diff', 'Review']];
    },
  ],
  [
    '`plan` in a throwaway copy, files',
    2000,
    (size) => [
      projectWith(chain(1), { fileCount: size, agent: 'cat >/dev/null; echo 1. Do; echo PLAN READY' }),
      ['plan', '--agent', 'a', 'Go'],
    ],
  ],
  [
    '`runs list`, stored runs',
    1000,
    (size) => {
      const project = projectWith(chain(1));
      timed(project, [process.execPath, CLI, 'run']);
      multiplyRuns(project, size);
      return [project, ['runs', 'list']];
    },
  ],
  ['`validate`, stages', 1000, (size) => [projectWith(layered(size)), ['validate']]],
  ['`run --mock`, stages', 1000, (size) => [projectWith(layered(size)), [...RUN, '--mock']]],
  ['`foreach`, items', 100, (size) => [projectWith(overItems(size)), RUN]],
  ['`run --mock`, `foreach` stages of one item', 300, (size) => [projectWith(overItems(1, size)), [...RUN, '--mock']]],
  [
    '`run`, stages that each add a file',
    50,
    (size) => [projectWith(chain(size), { agent: 'cat >/dev/null; echo $$ > src/d0/new$$.ts; echo done' }), RUN],
  ],
  [
    '`run`, megabytes of log',
    50,
    (size) => [projectWith(chain(1), { agent: LOUD_AGENT.replace('50000000', `${size}000000`) }), RUN],
  ],
  [
    '`run`, megabytes of answer',
    5,
    (size) => [projectWith(chain(1), { agent: LOUD_AGENT.replace('50000000 >&2', `${size}000000`) }), RUN],
  ],
  [
    '`diff`, `undo` and `redo`, changed files',
    200,
    (size) => {
      const project = projectWith(chain(1), {
        fileCount: size,
        agent: 'cat >/dev/null; for file in src/*/*.ts; do echo more >> $file; done; echo done',
      });
      timed(project, [process.execPath, CLI, 'run']);
      return [project, ['diff', 'latest'], ['undo', 'latest'], ['redo', 'latest']];
    },
  ],
];

export function benchGrowth(wanted: (name: string) => boolean) {
  printHead('Work', 'Size', 'Time', 'At ten times the size', 'Growth', 'Peak memory then');
  for (const [name, size, prepare] of GROWTH.filter(([each]) => wanted(each))) {
    const [small, large] = [size, 10 * size].map((each) => {
      const [project, ...commands] = prepare(each);
      const once = () => commands.reduce((total, args) => total + timed(project, [process.execPath, CLI, ...args]), 0);
      const first = once();
      return {
        time: first > 4000 ? once() : median([once(), once(), once()]),
        peak: () => peakMegabytes(project, commands[0]),
      };
    });
    printRow(
      name,
      size.toLocaleString('en'),
      ms(small.time),
      ms(large.time),
      `${(large.time / small.time).toFixed(1)}×`,
      large.peak(),
    );
  }
}
