import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { config, isAlive, MAIN, Project, stage, until, workflow } from '../support/project';
import { shopFiles, useEditor, waitsFor } from './workbench';

describe('first use, in the editor', () => {
  const { open } = useEditor();

  it('plans a selection, runs a workflow, and still shows the run after a reload', async () => {
    const { '.crewplane/workflows/discounts.task.md': discounts, ...code } = shopFiles();
    const project = new Project(code);
    const window = await open(project.root);

    await window.openFile('src/cart.js');
    await window.goTo('cart.js', 6);
    await window.press('Shift+ArrowDown', 'Shift+ArrowDown', 'Shift+ArrowDown');
    await window.command('Crewdeck: Plan This Change');
    await window.pick('mock');
    await window.quickInput.getByText('cart.js:6-8').waitFor();
    await window.answer('What should change?', 'Make shipping free for members');
    await window.line('make-shipping-free', 'PLAN READY').waitFor();
    await window.lens(/Ready · mock/).waitFor();
    const [plan] = project.list('.crewplane/plans');
    assert.match(
      project.read(`.crewplane/plans/${plan}`),
      /Make shipping free for members[\s\S]*`src\/cart\.js`[\s\S]*PLAN READY\n$/,
    );
    assert.equal(project.git('status', '--porcelain'), '');
    await window.screenshot('plan');
    await window.command('View: Close All Editor Groups');

    project.write({ '.crewplane/workflows/discounts.task.md': discounts });
    await window.showSidebar();
    await window.treeRow('Workflows', 'discounts').click();
    await window.clickLens('Run', window.page.locator('.tab', { hasText: 'Discount codes' }));
    await window.runStatus('done · 4 of 4 stages').waitFor();
    await window
      .lens(/done · .* · mock/)
      .first()
      .waitFor();
    await window.treeRow('Workflows', /edge-cases.*done/).waitFor();
    await window.treeRow('Runs', /Discount codes.*done · mock/).waitFor();
    await window.panel.getByRole('heading', { name: 'build' }).waitFor();
    await window.screenshot('run');

    await window.node('edge-cases').click();
    await window.panel.locator('.markdown h1', { hasText: 'Mock Invocation Output' }).waitFor();
    await (await window.tab('Prompt')).getByText(/List the edge cases[\s\S]*SAVE10 takes ten percent/).waitFor();
    await (await window.tab('Log')).getByText(/"task_id":"mock_executor_0"/).waitFor();

    await window.reload();
    await window.runStatus('done · 4 of 4 stages').waitFor();
    await window.panel.getByRole('heading', { name: 'edge-cases' }).waitFor();
    await window.treeRow('Runs', /Discount codes.*done/).waitFor();
  });

  it('asks once before it starts a program, follows the running stage, and stops every process', async () => {
    const project = new Project();
    const [go, pids] = [project.path('../go'), project.path('../pids')];
    project.write({
      '.crewplane/config.yml': config({
        quick: `echo thinking; ${waitsFor(go)}; echo first`,
        stubborn: `trap '' TERM; echo 'half an **answer**'; sleep 600 & echo "$$ $!" > ${pids}; wait`,
      }),
      [MAIN]: workflow([stage('one', ['quick']), stage('two', ['stubborn'], { needs: ['one'] })]),
    });
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.clickLens('Run', window.dialog.getByText(/Agent stubborn: sh -c/));
    await window.confirm('Run');
    await window.panel.getByText('thinking').waitFor();
    await window.lens(/^\s*running\s*$/).waitFor();
    project.write({ [go]: '' });
    await window.panel.locator('.markdown strong', { hasText: 'answer' }).waitFor();
    const started = (await until(() => fs.existsSync(pids) && fs.readFileSync(pids, 'utf8').trim()))
      .split(' ')
      .map(Number);
    assert.deepEqual(started.map(isAlive), [true, true]);

    await window.clickLens('Stop', window.runStatus('stopped · 1 of 2'));
    assert.deepEqual(started.map(isAlive), [false, false]);
    await window.panel.getByText('half an').waitFor();

    await window.button('Resume').click();
    await window.node('two', 'running').waitFor();
    await window.node('one', 'done').waitFor();
    assert.equal(
      fs.readdirSync(project.path('.crewplane/execution-results')).filter((key) => key[0] !== '.').length,
      1,
    );
    await window.button('Stop').click();
    await window.runStatus('stopped').waitFor();
  });

  it('streams a plan for the current file, and keeps what came when it is cancelled', async () => {
    const project = new Project({ 'a.txt': 'old\n' });
    project.write({
      '.crewplane/config.yml': config({ slow: `cat > ${project.path('../prompt')}; echo '1. First step'; sleep 600` }),
    });
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'slow' } });
    await window.openFile('a.txt');
    await window.page.keyboard.type('unsaved ');
    await window.command('Crewdeck: Plan This Change');
    await window.answer('What should change?', 'Tidy up');
    await window.confirm('Run');
    await window.line('Planning', 'First step').waitFor();
    await window.toast('Planning with slow').getByRole('button', { name: 'Cancel' }).click();
    await window.line('tidy-up', 'First step').waitFor();
    await window.lens('Incomplete').waitFor();
    assert.equal(await window.lens('Approve').count(), 0);
    assert.match(project.read('../prompt'), /^\[plan-mode\][\s\S]*file: a\.txt\nunsaved old/);
  });

  it('plans the working or the staged diff from Source Control', async () => {
    const project = new Project({ 'staged.txt': 'one\n', 'working.txt': 'one\n' });
    project.write({ 'staged.txt': 'two\n', 'working.txt': 'two\n', 'untracked.txt': 'new\n' });
    project.git('add', 'staged.txt');
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'mock' } });
    const filesOf = async (request: string) => {
      await window.answer('What should change?', request);
      await window.line(request, 'PLAN READY').waitFor();
      const text = project.read(
        `.crewplane/plans/${project.list('.crewplane/plans').find((name) => name.includes(request))}`,
      );
      return Array.from(text.matchAll(/^- `(.*)`$/gm), (match) => match[1]).sort();
    };
    await window.page.locator('.activitybar [aria-label^="Source Control"]').first().click();
    await window.contextMenu(
      window.page.locator('.scm-view .resource-group', { hasText: 'Staged Changes' }),
      'Plan This Change',
    );
    assert.deepEqual(await filesOf('index'), ['staged.txt']);

    await window.page.locator('.scm-view .resource-group', { hasText: 'Staged Changes' }).hover();
    await window.page.locator('.sidebar .pane-header [aria-label*="Plan This Change"]').first().click();
    assert.deepEqual(await filesOf('everything'), ['staged.txt', 'untracked.txt', 'working.txt']);
  });

  it('names the cause and the next step for a broken workflow, a missing agent and a failing one', async () => {
    const project = new Project({
      '.crewplane/config.yml': config({
        gone: { cli_cmd: ['no-such-agent'] },
        failing: 'echo so far so good; echo "it broke" >&2; exit 7',
      }),
      'broken.task.md': workflow([stage('one'), stage('two', ['mock'], { needs: ['onee'] })]),
      'missing.task.md': workflow([stage('one', ['gone'])]),
      'failing.task.md': workflow([stage('one', ['failing']), stage('two', ['mock'], { needs: ['one'] })]),
    });
    const window = await open(project.root);
    await window.openFile('broken.task.md');
    await window.editor('broken').locator('.squiggly-error').first().waitFor();
    await window.clickLens('Run', window.toast(/line 5: Unknown stage 'onee'\. Did you mean 'one'\?/));
    await window.openFile('missing.task.md');
    await window.clickLens('Run', window.toast(/'no-such-agent' .* not found in PATH.*Install it/));
    await window.command('Notifications: Clear All Notifications');
    await window.openFile('failing.task.md');
    await window.runWithConsent();
    await window.panel
      .getByRole('alert')
      .filter({ hasText: /Exit code 7: it broke/ })
      .getByRole('button', { name: 'Retry', exact: true })
      .waitFor();
    await window.panel.getByText('so far so good').waitFor();
    await window.node('two', 'blocked').waitFor();
    await window.screenshot('failure');
  });
});
