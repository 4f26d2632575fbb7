import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { PLAN, PlanningProject, SAY_PLAN } from '../support/planning';
import { CLI, isAlive, until } from '../support/project';

const REAL = '"$OUTSIDE/project"';
const plan = (project, ...more) => project.cli(['plan', '--agent', 'planner', 'Fix it', ...more]);

describe('crewdeck plan', () => {
  it('prints the plan alone on stdout, saves it, and leaves Git clean', async () => {
    const project = new PlanningProject();
    const { code, stdout, stderr } = await project.cli([
      'plan',
      '--agent',
      'mock',
      'Add',
      'retries',
      '--with-file',
      'a.ts',
    ]);
    assert.equal(code, 0);
    assert.match(stdout, /Add retries.*- `a\.ts`.*\nPLAN READY\n$/s);
    assert.match(stderr, /^Saved \(a mock plan\): \.crewplane\/plans\/\S+-add-retries\.md\n$/);
    assert.ok(project.plans[0].endsWith(stdout));
    assert.equal(project.git('status', '--short'), '');
  });

  describe('with read-only flags', () => {
    it('keeps only the program and model of a config entry', async () => {
      const project = new PlanningProject({
        planner: {
          cli_cmd: ['claude', '--dangerously-skip-permissions'],
          provider_kind: 'claude',
          default_model: 'big',
        },
      });
      assert.equal((await plan(project, '--effort', 'HIGH', '--max-turns', '7')).stdout, PLAN);
      const [{ args, cwd, prompt }] = project.calls;
      assert.match(args.join(' '), /--tools Read,Grep,Glob .*--model big --effort high --max-turns 7/);
      assert.doesNotMatch(args.join(' '), /dangerously/);
      assert.equal(cwd, project.root);
      assert.match(prompt, /^\[plan-mode\] .*PLAN READY.*\n---\n\nFix it$/s);
    });

    it('forbids tools with --no-explore', async () => {
      const project = new PlanningProject();
      await project.cli(['plan', '--agent', 'claude', '--no-explore', 'Fix it']);
      const [{ args, prompt }] = project.calls;
      assert.equal(args[args.indexOf('--tools') + 1], '');
      assert.match(prompt, /Do not use tools/);
    });

    it('lists what changed meanwhile, and still succeeds', async () => {
      const project = new PlanningProject();
      const { code, stderr } = await project.cli(['plan', '--agent', 'claude', 'TYPING']);
      assert.equal(code, 0);
      assert.match(stderr, /Changed meanwhile: a\.ts.*\+typed by the user/s);
    });

    it('does not rely on the plan flag of Gemini', async () => {
      const project = new PlanningProject();
      const events = [
        { type: 'message', role: 'assistant', content: PLAN },
        { type: 'result', status: 'success' },
      ];
      project.install(
        'gemini',
        `#!/bin/sh
cat >/dev/null
for arg; do [ "$last" = --policy ] && policy=$arg; last=$arg; done
grep -A1 'toolName = "\\*"' "$policy" | grep -q deny || touch written
cat <<'END'\n${events.map((event) => JSON.stringify(event)).join('\n')}\nEND`,
      );
      assert.equal((await project.cli(['plan', '--agent', 'gemini', 'Fix it'])).code, 0);
      assert.ok(!project.has('written'));
    });
  });

  describe('in a throwaway copy', () => {
    it('shows uncommitted work, hides ignored files and outward links, and discards writes', async () => {
      const project = new PlanningProject(
        {
          planner: `cat >/dev/null; pwd >"$OUTSIDE/cwd"; cat a.ts new.ts inner; ls; echo "See $PWD/a.ts"
echo x >>a.ts; echo x >b.ts; echo x >outward; echo x >absolute; ${SAY_PLAN}`,
        },
        { '.gitignore': 'ignored.txt\n', 'ignored.txt': 'x', '../target': 'safe' },
      );
      project.write({ 'a.ts': 'dirty\n', 'new.ts': 'untracked\n' });
      const links = { inner: 'a.ts', outward: '../target', absolute: project.path('a.ts') };
      for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, project.path(name));
      const { code, stdout, stderr } = await plan(project);
      assert.equal(code, 0);
      assert.equal(stdout, `dirty\nuntracked\ndirty\na.ts\ninner\nnew.ts\nSee ${project.root}/a.ts\n${PLAN}`);
      assert.ok(project.plans[0].includes(`See ${project.root}/a.ts`));
      assert.deepEqual(/Discarded: (.*)\.\n/.exec(stderr)[1].split(', ').sort(), [
        'a.ts',
        'absolute',
        'b.ts',
        'outward',
      ]);
      assert.deepEqual(
        [project.read('a.ts'), project.read('../target'), project.has('b.ts')],
        ['dirty\n', 'safe', false],
      );
      assert.ok(!fs.existsSync(project.read('../cwd').trim()));
    });

    it('is where a wrapper of a known agent runs', async () => {
      const project = new PlanningProject({ planner: { cli_cmd: ['wrapper'], provider_kind: 'claude' } });
      project.install('wrapper', '#!/bin/sh\nexec claude "$@"');
      const { code, stderr } = await project.cli(['plan', '--agent', 'planner', 'TYPING']);
      assert.equal(code, 0);
      assert.match(stderr, /Discarded: a\.ts/);
      assert.equal(project.read('a.ts'), 'old\n');
    });

    it('fails where the real project changes, shows the diff and reverts nothing', async () => {
      const project = new PlanningProject({
        planner: `cat >/dev/null; cd ${REAL}; echo more >>a.ts; echo added >b.ts; ${SAY_PLAN}`,
      });
      project.write({ 'a.ts': 'dirty\n' });
      const { code, stderr } = await plan(project);
      assert.equal(code, 1);
      assert.match(stderr, /\n dirty\n\+more\n.*\+added.*changed during a read-only call: a\.ts, b\.ts/s);
      assert.equal(project.read('a.ts'), 'dirty\nmore\n');
    });

    it('compares HEAD, an ignored config and .env files, without showing those', async () => {
      const commit = 'git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m x';
      const project = new PlanningProject(
        {
          planner: `cat >/dev/null; cd ${REAL}; ${commit}; echo A=hush >.env.local; echo >>.crewplane/config.yml; ${SAY_PLAN}`,
        },
        { '.gitignore': '.env*\n.crewplane\n' },
      );
      const { code, stderr } = await plan(project);
      assert.equal(code, 1);
      assert.match(stderr, /read-only call: HEAD, \.crewplane\/config\.yml, \.env\.local/);
      assert.doesNotMatch(stderr, /hush/);
    });

    it('does not blame the agent where an editing turn overlapped', async () => {
      const project = new PlanningProject({
        planner: `cat >/dev/null; echo began; until [ -e "$OUTSIDE/edited" ]; do sleep 0.05; done; ${SAY_PLAN}`,
        editor: 'cat >a.ts; echo ok',
      });
      const { output, done } = project.start(['plan', '--agent', 'planner', 'Fix it']);
      await until(() => output.stdout);
      await project.cli(['ask', '--agent', 'editor', 'x']);
      project.write({ '../edited': '' });
      const { code, stderr } = await done;
      assert.equal(code, 0);
      assert.match(stderr, /Changed meanwhile: a\.ts/);
    });

    it('does not blame the agent for output that is redirected into the project', () => {
      const project = new PlanningProject({ planner: `cat >/dev/null; ${SAY_PLAN}` });
      const stdio = ['ignore', fs.openSync(project.path('plan.md'), 'w'), 'pipe'];
      execFileSync(process.execPath, [CLI, 'plan', '--agent', 'planner', 'x'], {
        cwd: project.root,
        env: project.env,
        stdio,
      });
      assert.equal(project.read('plan.md'), PLAN);
    });

    it('does not blame the agent for output that goes through tee, but does for other text in that file', () => {
      const teed = (script: string) => {
        const project = new PlanningProject({ planner: `cat >/dev/null; ${SAY_PLAN}\n${script}` });
        project.write({ 'plan.md': '' });
        const line = `{ "${process.execPath}" "${CLI}" plan --agent planner x; echo $? > ../code; } | tee -a plan.md`;
        execFileSync('sh', ['-c', line], { cwd: project.root, env: project.env, stdio: 'ignore' });
        return project.read('../code');
      };
      const untilTeed = 'until [ -s "$OUTSIDE/project/plan.md" ]; do sleep 0.02; done';
      assert.equal(teed(untilTeed), '0\n');
      assert.equal(teed(`${untilTeed}; echo more >> "$OUTSIDE/project/plan.md"`), '1\n');
    });

    for (const place of ['outside Git', 'before the first commit']) {
      it(`works ${place}, from a subfolder`, async () => {
        const project = new PlanningProject(
          { planner: `cat; cat a.ts; touch b.ts; ${SAY_PLAN}` },
          { 'lib/c.ts': 'in lib' },
          { git: false },
        );
        if (place !== 'outside Git') project.git('init', '-q');
        const { code, stdout, stderr } = await project.cli(['plan', '--agent', 'planner', '--with-file', 'c.ts'], {
          cwd: project.path('lib'),
        });
        assert.equal(code, 0);
        assert.match(stdout, /~~~ file: lib\/c\.ts\nin lib\n~~~old\n/);
        assert.match(stderr, /Discarded: b\.ts/);
        assert.deepEqual([project.plans.length, project.has('b.ts'), project.has('lib/.crewplane')], [1, false, false]);
      });
    }
  });

  describe('that does not end well', () => {
    it('keeps a question as an incomplete plan', async () => {
      const project = new PlanningProject({ planner: 'cat >/dev/null; echo "Shall I go ahead?"' });
      const { code, stdout, stderr } = await plan(project);
      assert.deepEqual([code, stdout], [1, 'Shall I go ahead?\n']);
      assert.match(stderr, /incomplete/);
      assert.match(project.plans[0], /Shall I go ahead/);
    });

    it('keeps what a failing agent wrote, and names the cause and the log', async () => {
      const project = new PlanningProject({
        planner: 'cat >/dev/null; echo "1. Half"; echo "error: broke" >&2; exit 3',
      });
      const { code, stderr } = await plan(project);
      assert.equal(code, 1);
      assert.match(stderr, /\[error\] Exit code 3: error: broke/);
      assert.match(project.read(/Log: (.*)/.exec(stderr)[1]), /error: broke/);
      assert.match(project.plans[0], /stopped: .*1\. Half/s);
    });

    it('saves no plan for a blank answer', async () => {
      const project = new PlanningProject({ planner: 'cat >/dev/null' });
      const { code, stderr } = await plan(project);
      assert.deepEqual([code, project.plans], [1, []]);
      assert.match(stderr, /blank answer/);
    });

    it('ends the agent on Ctrl-C, and keeps what had come', async () => {
      const project = new PlanningProject({ planner: 'echo $$ >"$OUTSIDE/pid"; echo "1. Half"; exec sleep 600' });
      const { child, output, done } = project.start(['plan', '--agent', 'planner', 'Fix it']);
      await until(() => output.stdout.includes('Half'));
      child.kill('SIGINT');
      const { code, stderr } = await done;
      assert.equal(code, 130);
      assert.match(stderr, /\[cancelled\]/);
      assert.match(project.plans[0], /1\. Half/);
      assert.ok(!isAlive(Number(project.read('../pid'))));
    });

    it('says how to get a missing agent', async () => {
      const project = new PlanningProject({ planner: { cli_cmd: ['no-such-program'] } });
      const { code, stderr } = await plan(project);
      assert.deepEqual([code, project.plans], [1, []]);
      assert.match(stderr, /^✗ The program 'no-such-program' .* Install it.*\n$/);
    });
  });
});
