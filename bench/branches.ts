import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { config, type Project, stage, workflow } from '../test/support/project';
import { AGENT, chain, median, ms, printHead, printRow, projectWith } from './workloads';

const SETUP = 'echo >> "$OUTSIDE/setups"';
const TICKETS = ['a', 'b', 'c'];

async function timedRuns(project: Project, ...runs: string[][]) {
  const started = performance.now();
  const ended = await Promise.all(runs.map((flags) => project.cli(['run', '--no-live', ...flags])));
  for (const { code, stderr } of ended) if (code) throw new Error(stderr);
  return performance.now() - started;
}

/** Three tickets of ten stages each, on branches or in Crewplane's worktrees. */
async function countSetups(inWorktrees: boolean) {
  const nodes = Array.from({ length: 10 }, (_, at) => stage(`s${at}`, ['a'], { needs: at ? [`s${at - 1}`] : [] }));
  const front = inWorktrees ? { worktrees: { work: { kind: 'worktree', setup_profile: 'all' } } } : { setup: SETUP };
  const settings = { workspace: { enabled: true, setup_profiles: { all: { run: [['sh', '-c', SETUP]] } } } };
  const project = projectWith({
    '.crewplane/workflows/main.task.md': workflow(nodes, {}, front),
    '.crewplane/config.yml': config({ a: AGENT }, settings),
  });
  await timedRuns(project, ...TICKETS.map((name) => [inWorktrees ? '--name' : '--branch', name]));
  return project.read('../setups').length;
}

async function toFirstCall() {
  const project = projectWith(chain(1), { fileCount: 20_000, agent: `touch "$OUTSIDE/called"; ${AGENT}` });
  const rounds: number[][] = [];
  for (let round = 0; round < 7; round++) {
    const started = Date.now();
    await timedRuns(project, ['--branch', `b${round}`]);
    const ours = fs.statSync(project.path('../called')).mtimeMs - started;
    const begun = performance.now();
    spawnSync('git', ['worktree', 'add', '-q', `../plain${round}`], { cwd: project.root, env: project.env });
    rounds.push([ours, performance.now() - begun]);
  }
  return [0, 1].map((column) => median(rounds.map((round) => round[column])));
}

async function atOnce() {
  const project = projectWith(chain(1), { agent: `sleep 5; echo new > new.txt; ${AGENT}` });
  const one = await timedRuns(project, ['--branch', 'alone']);
  return [await timedRuns(project, ...Array.from({ length: 8 }, (_, at) => ['--branch', `b${at}`])), one];
}

export async function benchBranches(wanted: (name: string) => boolean) {
  printHead('Work', 'Measured', 'Against', 'Ratio', 'Target');
  const ratio = ([ours, base]: number[], against: string) => [
    ms(ours),
    `${ms(base)}, ${against}`,
    (ours / base).toFixed(2),
  ];
  const rows = {
    'Three tickets of ten stages on branches: set-ups': async () => [await countSetups(false), '', '', 3],
    "The same in Crewplane's worktrees": async () => [await countSetups(true), '', '', 3],
    '`--branch` in 20,000 files, to the first call': async () => [
      ...ratio(await toFirstCall(), '`git worktree add`'),
      1.3,
    ],
    'Eight branch runs at once, agents of 5 s': async () => [...ratio(await atOnce(), 'one run'), 1.5],
  };
  for (const [name, measure] of Object.entries(rows)) if (wanted(name)) printRow(name, ...(await measure()));
}
