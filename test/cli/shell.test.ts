import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { GITHUB_TOKEN, PlanningProject } from '../support/planning';
import { isAlive, MAIN, stage, until, workflow } from '../support/project';

const piped = (project, ...lines) => project.cli(['shell'], { input: lines.join('\n') });

describe('crewdeck shell', () => {
  describe('with piped lines', () => {
    it('keeps its state, and goes on after an error', async () => {
      const project = new PlanningProject();
      const { code, stdout, stderr } = await piped(
        project,
        ...['hello', '', '/', '/agnet', '/cd', '/agent claude', '/effort High', '/effort bogus', '/effort'],
        ...['/think', '/plan', 'one', 'two', '/clear', '/help', '/exit', 'never sent'],
      );
      assert.equal(code, 0);
      assert.match(stderr, /\[err\] no active agent.*\[unknown\].*\/agent\?.*usage: \/workspace.*no effort level/s);
      assert.match(stdout, /^agent → claude\neffort → high\neffort → high\nshow-thinking: true\nplan-mode: true\n/);
      assert.equal(stdout.match(/Let me ponder/g).length, 2);
      assert.ok(stdout.includes('\u001b[2J\u001b[H  /help'));
      assert.deepEqual(
        project.calls.map(({ args }) => /--tools Read.*--effort high/.test(args.join(' '))),
        [true, true],
      );
    });

    it('carries the conversation across turns and agents, until /new', async () => {
      const project = new PlanningProject({ other: 'cat >"$OUTSIDE/told"; echo Other answers.' });
      await piped(
        project,
        '/agent claude',
        'one',
        'two',
        '/agent other',
        'three',
        '/agent claude',
        'four',
        '/new',
        'five',
      );
      const [one, two, four, five] = project.calls;
      assert.deepEqual(
        [one, two, four, five].map(({ args }) => args.includes('--resume')),
        [false, true, false, false],
      );
      assert.deepEqual([two.prompt.trim(), five.prompt.trim()], ['two', 'five']);
      assert.match(project.read('../told'), /one.*Claude answers.*two.*three/s);
      assert.match(four.prompt, /one.*two.*three.*Other answers.*four/s);
    });

    it('retells a conversation whose session the agent has lost', async () => {
      const project = new PlanningProject({}, { '../forgot': '' });
      await piped(project, '/agent claude', 'one', 'two', 'two again');
      assert.match(project.calls.at(-1).prompt, /one.*Claude answers.*two again/s);
    });

    it('sends the files that @ names, and warns of those it cannot', async () => {
      const files = {
        'my notes.md': 'spaced',
        'a..b.md': '@a.ts dots',
        bin: '\0',
        '../out': 'hush',
        '../home/h.md': 'at home',
      };
      const project = new PlanningProject({}, files);
      fs.symlinkSync('../out', project.path('link'));
      const line =
        '(@a.ts), @"my notes.md" see@a..b.md @~/h.md me@example.com @ @- @gone. @../out @link @bin @.crewplane';
      const { stdout, stderr } = await piped(project, '/agent echo', line);
      assert.ok(stdout.includes(line));
      assert.deepEqual(stdout.match(/(?<=^~~~ file: .*\n).*/gm), ['old', 'spaced', '@a.ts dots', 'at home']);
      assert.deepEqual(stderr.match(/^@\S+/gm), ['@gone', '@../out', '@link', '@bin', '@.crewplane']);
    });

    it('works in another project after /cd, with a new conversation', async () => {
      const project = new PlanningProject({}, { '../other one/.crewplane/keep': '' });
      await piped(project, '/agent claude', 'one', '/cd "../other one"', 'two');
      const { cwd, prompt, args } = project.calls[1];
      assert.deepEqual([cwd, prompt.trim(), args.includes('--resume')], [project.path('../other one'), 'two', false]);
    });

    it('runs a workflow, undoes a turn, and says how to allow a command', async () => {
      const project = new PlanningProject({ edit: 'cat >a.ts; echo ok' }, { [MAIN]: workflow([stage('a', ['edit'])]) });
      const { stderr } = await piped(
        project,
        '/run --nope',
        '/run --mock',
        '/agent edit',
        'x',
        '/undo',
        '/agent claude',
        'TESTS',
      );
      assert.match(
        stderr,
        /unknown option '--nope'.*Workflow 'Test' finished.*Undid 1 file.*crewdeck allow 'npm test'/s,
      );
      assert.equal(project.read('a.ts'), 'old\n');
    });

    it('goes on to the next line after a SIGINT, and leaves on a SIGTERM', async () => {
      const project = new PlanningProject({ slow: 'echo working; exec sleep 600' });
      const { child, output, done } = project.start(['shell', '--agent', 'slow'], { input: 'one\ntwo\n/plan\n' });
      await until(() => output.stdout === 'working\n');
      child.kill('SIGINT');
      await until(() => output.stdout === 'working\nworking\n');
      child.kill('SIGTERM');
      const { code, stdout, stderr } = await done;
      assert.deepEqual([code, stdout, stderr], [130, 'working\nworking\n', '[cancelled]\n[cancelled]\n']);
    });

    it('keeps its history without secrets, and works where it cannot', async () => {
      const project = new PlanningProject();
      await piped(project, `use ${GITHUB_TOKEN}`);
      assert.equal((await piped(project, '/history')).stdout, 'use [masked]\n/history\n');
      fs.rmSync(project.path('../home/.config/crewdeck/history'));
      project.write({ '../home/.config/crewdeck/history/in-the-way': '' });
      const { stdout, stderr } = await piped(project, '/plan');
      assert.equal(stdout, 'plan-mode: true\n');
      assert.match(stderr, /history will not be kept/);
    });
  });

  describe('on a terminal', () => {
    let terminal: ReturnType<PlanningProject['terminal']>;
    const open = async (project, agent) => {
      terminal = project.terminal(['shell', '--agent', agent]);
      await terminal.sees(`crewdeck [${agent}] › `);
    };
    afterEach(() => terminal.kill());

    it('completes commands, agents and paths, and recalls an earlier shell', async () => {
      const project = new PlanningProject({}, { 'lib/my notes.md': 'the notes' });
      await open(project, 'mock');
      for (const [keys, shown] of [
        ['/ag', '/ag'],
        ['\t', 'ent'],
        [' ec', ' ec'],
        ['\t', 'ho'],
        ['\r', 'crewdeck [echo] › '],
        ['read @li', '@li'],
        ['\t', 'b/'],
        ['\t', '@"lib/my notes.md"'],
      ])
        await terminal.type(keys, shown);
      await terminal.type('\r', 'the notes', '› ');
      await terminal.type('\u0004');
      assert.equal(await terminal.exited, 0);
      await open(project, 'echo');
      await terminal.type('\u001b[A', 'read @"lib/my notes.md"');
    });

    it('outlives Tab in a project whose config is broken', async () => {
      await open(new PlanningProject({}, { '.crewplane/config.yml': 'agents: [' }), 'mock');
      await terminal.type('/agent m', 'm');
      await terminal.type('\t');
      await terminal.type('\r', 'config.yml', '› ');
      await terminal.type('/quit\r');
      assert.equal(await terminal.exited, 0);
    });

    it('cancels the turn on Ctrl-C, and not the shell', async () => {
      const project = new PlanningProject({ slow: 'echo $$ >"$OUTSIDE/pid"; echo working; exec sleep 600' });
      await open(project, 'slow');
      await terminal.type('go\r', 'working');
      await terminal.type('\u0003', '[cancelled]', '› ');
      assert.ok(!isAlive(Number(project.read('../pid'))));
      await terminal.type('half a line\u0003/plan\r', 'plan-mode: true', '› ');
      await terminal.type('\u0003', 'Ctrl-D or /quit leaves');
    });

    it('sends a paste of several lines as one turn', async () => {
      const project = new PlanningProject();
      await open(project, 'claude');
      await terminal.type('\u001b[200~first\r\tsecond\rthird\u001b[201~', 'third');
      await terminal.type('\r', '[done]', '› ');
      assert.deepEqual(
        project.calls.map(({ prompt }) => prompt.trim()),
        ['first\n\tsecond\nthird'],
      );
    });

    it('allows a denied command and continues, only on a yes', async () => {
      const project = new PlanningProject();
      await open(project, 'claude');
      await terminal.type('TESTS\r', "Allow 'npm test'");
      await terminal.type('\u0003', '› ');
      await terminal.type('TESTS\r', "Allow 'npm test'");
      await terminal.type('y\r', '[done]', '› ');
      assert.deepEqual(
        project.calls.map(({ args }) => args.includes('Bash(npm test)')),
        [false, false, true],
      );
    });

    it('asks at the gate of a workflow', async () => {
      const nodes = [{ id: 'signoff', mode: 'gate' }, stage('a', ['mock'], { needs: ['signoff'] })];
      await open(new PlanningProject({}, { [MAIN]: workflow(nodes) }), 'mock');
      await terminal.type('/run\r', '[a]pprove');
      await terminal.type('a\r', 'Note');
      await terminal.type('\r', "Workflow 'Test' finished", '› ');
    });
  });
});
