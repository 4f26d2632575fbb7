// Cuts runs short at seeded points, in the command and in the editor's worker, and checks what is left and what the next run does.
// Usage: node scripts/soak.mjs [rounds] [first seed] [part of a fault's name]. It needs a build, and Linux for /proc.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const HOST = fileURLToPath(new URL('soak-host.mjs', import.meta.url));
const WORKFLOW = '.crewplane/workflows/soak.task.md';
/** What is started, and the signal that it gets. */
const FAULTS = [
  { name: 'a killed command', args: [CLI, 'run'], signal: 'SIGKILL' },
  { name: 'a killed extension host', args: [HOST, WORKFLOW], signal: 'SIGKILL' },
  { name: 'a window reload', args: [HOST, WORKFLOW], signal: 'SIGHUP' },
  { name: 'a crashed worker', args: [HOST, WORKFLOW], signal: 'SIGUSR2' },
  { name: 'a killed branch run', args: [CLI, 'run', '--branch', 'soak'], signal: 'SIGKILL', onBranch: true },
].filter(({ name }) => name.includes(process.argv[4] ?? ''));
const NEEDS = { a: [], b: ['a'], c: ['a'], d: ['b', 'c'], e: ['d'] };
const GONE_WITHIN_MILLISECONDS = 5000;

/** It edits a file and leaves a child and a daemon. While the file `slow` exists it would go on for minutes. */
const AGENT = `
prompt=$(cat); id=$(echo "$prompt" | grep -x '[a-e]')
echo $id >> ~/calls
sleep 600 & setsid sleep 600 >/dev/null 2>&1 &
echo "by $id" > $id.txt; sleep 0.04
[ -e ~/slow ] && sleep 600
echo "<$id$(echo "$prompt" | grep -o '<.*>' | tr -d '\\n')>"`;

const answerOf = (id) => `<${id}${NEEDS[id].map(answerOf).join('')}>`;
const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name[0] !== '.') : []);
const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');

const git = (root, ...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' });

function createProject(folder) {
  const root = path.join(folder, 'project');
  const stages = Object.entries(NEEDS);
  const nodes = stages.map(([id, needs]) => ({ id, needs, mode: 'sequential', providers: ['agent'] }));
  const sections = stages.map(
    ([id, needs]) => `## ${id}\n\n${id}\n${needs.map((need) => `{{${need}.output}}\n`).join('')}`,
  );
  fs.mkdirSync(path.join(root, '.crewplane/workflows'), { recursive: true });
  fs.writeFileSync(
    path.join(root, WORKFLOW),
    `---\nname: Soak\nnodes: ${JSON.stringify(nodes)}\n---\n\n${sections.join('\n')}`,
  );
  const config = { version: '1.0', agents: { agent: { cli_cmd: ['sh', '-c', AGENT] } } };
  fs.writeFileSync(path.join(root, '.crewplane/config.yml'), JSON.stringify(config));
  git(root, 'init', '-q');
  git(root, '-c', 'user.name=Soak', '-c', 'user.email=soak@example.com', 'commit', '-qm', 'Start', '--allow-empty');
  return root;
}

/** `ready` is when it listens for signals. A host that outlives its worker is `done` with the crash. */
function start(root, tag, args) {
  const env = { PATH: process.env.PATH, HOME: path.dirname(root), SOAK_TAG: tag };
  const stdio = ['ignore', 'ignore', 'pipe', ...(args[0] === HOST ? ['ipc'] : [])];
  const child = spawn(process.execPath, args, { cwd: root, env, stdio });
  let said = '';
  child.stderr.on('data', (text) => {
    said += text;
  });
  const done = new Promise((resolve) => {
    child.on('close', (code) => resolve({ code, said }));
    child.on('message', (message) => message === 'crashed' && resolve({ code: null, said }));
  });
  return { child, done, ready: child.connected && once(child, 'message') };
}

function tagged(tag, host) {
  return list('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && Number(pid) !== host && read(`/proc/${pid}/environ`).includes(`SOAK_TAG=${tag}\0`);
    } catch {
      return false;
    }
  });
}

/** How long the last process of that start lived on. Any that outstay the limit are killed, and are a fault. */
async function lingering(tag, host) {
  const since = Date.now();
  let left = [];
  // A process shows no variables while it loads another program, so one look that finds none proves nothing.
  for (let emptyLooks = 0; emptyLooks < 3 && Date.now() - since < GONE_WITHIN_MILLISECONDS; await sleep(25)) {
    left = tagged(tag, host);
    emptyLooks = left.length ? 0 : emptyLooks + 1;
  }
  for (const pid of left) {
    console.error(`Still there: ${read(`/proc/${pid}/cmdline`).replaceAll('\0', ' ').slice(0, 100)}`);
    spawnSync('kill', ['-9', pid]);
  }
  return left.length ? Infinity : Date.now() - since;
}

function journalsOf(root) {
  const runs = path.join(root, '.crewplane/execution-stages');
  return list(runs).map((key) => path.join(runs, key, 'logs/events.ndjson'));
}

/** The work is on the branch and nowhere else, and `cleanup` removes all the rest. */
function checkBranch(root) {
  for (const id of Object.keys(NEEDS)) assert.equal(git(root, 'show', `soak:${id}.txt`), `by ${id}\n`);
  assert.deepEqual(list(root), []);
  const env = { PATH: process.env.PATH, HOME: path.dirname(root) };
  for (const what of [['workspaces'], ['runs', '--keep', '0']])
    execFileSync(process.execPath, [CLI, 'cleanup', ...what, '--yes'], { cwd: root, env, stdio: 'pipe' });
  const left = [
    git(root, 'for-each-ref', 'refs/crewdeck'),
    ...git(root, 'worktree', 'list').split('\n').slice(1),
    ...list(path.join(root, '.crewplane/checkpoints/branches')),
    ...list(path.join(root, '.crewplane/execution-stages')),
  ];
  assert.deepEqual(left.filter(Boolean), []);
}

async function round(seed, runMilliseconds) {
  const random = (what) => createHash('sha256').update(`${seed} ${what}`).digest().readUInt32BE() / 2 ** 32;
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'crewdeck-soak-')));
  const root = createProject(folder);
  const calls = () => read(path.join(folder, 'calls')).split('\n').filter(Boolean);
  const kills = runMilliseconds === undefined ? 0 : random('twice') < 0.3 ? 2 : 1;
  const [watches, children] = [[], []];
  const fault = FAULTS[seed % FAULTS.length];
  let isToResume = false;
  const finishing = () => {
    if (!fault.onBranch) return [CLI, isToResume ? 'resume' : 'run'];
    // The kill may have come too late, and a finished run's branch cannot be run again.
    return journalsOf(root).some((file) => read(file).includes('"workflow_finished"'))
      ? [CLI, 'resume', 'soak']
      : fault.args;
  };
  try {
    for (let kill = 0; ; kill++) {
      const journals = journalsOf(root).map(read).join('');
      const finished = Array.from(journals.matchAll(/"node_finished","node_id":"(\w)".*\}\n/g), ([, id]) => id);
      const [earlierCalls, startedAt, tag] = [calls().length, Date.now(), `${folder}-${kill}`];
      const { child, done, ready } = start(root, tag, kill < kills && !fault.onBranch ? fault.args : finishing());
      children.push(child);
      if (kill < kills) {
        await ready;
        await Promise.race([sleep((random(`when ${kill}`) * runMilliseconds) / (kill + 1)), done]);
        fs.writeFileSync(path.join(folder, 'slow'), '');
        child.kill(fault.signal);
      }
      const { code, said } = await done;
      const took = Date.now() - startedAt;
      watches.push(lingering(tag, child.pid));
      // Half the time the next run starts at once, while the agents of this one are still being ended.
      if (kill === kills || random(`wait ${kill}`) < 0.5) await watches.at(-1);
      fs.rmSync(path.join(folder, 'slow'), { force: true });
      const repeated = calls()
        .slice(earlierCalls)
        .filter((id) => finished.includes(id));
      assert.deepEqual(repeated, [], `finished stages ran again: ${repeated}\n${said}`);
      // What an agent writes between the kill and its own end may as well be the user's, so a plain run asks first.
      if (code === 1 && !isToResume && /did not finish.*crewdeck resume/s.test(said)) {
        [isToResume, kill] = [true, kills - 1];
        continue;
      }
      assert.ok(code === 0 || (code === null && kill < kills), `exit ${code}\n${said}`);
      if (kill === kills) {
        const results = path.join(root, /^Results: (.*)$/m.exec(said)[1]);
        for (const id of Object.keys(NEEDS)) {
          assert.ok(read(path.join(results, `${id}-result.md`)).includes(answerOf(id)), `wrong result of ${id}`);
          if (!fault.onBranch) assert.equal(read(path.join(root, `${id}.txt`)), `by ${id}\n`);
        }
        const lived = Math.max(...(await Promise.all(watches)));
        assert.ok(lived < Infinity, 'a process lived on');
        if (fault.onBranch) checkBranch(root);
        return { took, lived, kills };
      }
      const journal = journalsOf(root).at(-1);
      if (journal && read(journal) && random(`tear ${kill}`) < 0.3)
        fs.appendFileSync(journal, '{"event_type":"node_fi');
    }
  } finally {
    await Promise.all(watches);
    for (const child of children) if (child.connected) child.disconnect();
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

const [rounds = 200, firstSeed = 1] = process.argv.slice(2).map(Number);
const unbroken = [];
for (const seed of FAULTS.keys()) unbroken.push(await round(seed, undefined));
let [failed, kills, longest] = [0, 0, 0];
for (let seed = firstSeed; seed < firstSeed + rounds; seed++) {
  try {
    const outcome = await round(seed, unbroken[seed % FAULTS.length].took);
    [kills, longest] = [kills + outcome.kills, Math.max(longest, outcome.lived)];
  } catch (error) {
    failed++;
    console.error(`Seed ${seed}, ${FAULTS[seed % FAULTS.length].name}: ${error.message}`);
  }
}
console.log(
  `${rounds - failed} of ${rounds} rounds passed, with ${kills} kills. The last process was gone after ${longest} ms.`,
);
process.exitCode = failed ? 1 : 0;
