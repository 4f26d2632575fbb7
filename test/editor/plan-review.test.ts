import assert from 'node:assert/strict';
import * as path from 'node:path';
import { config, Project, until } from '../support/project';
import { shopFiles, useEditor } from './workbench';

describe('reviewing a plan, in the editor', () => {
  const { open } = useEditor();

  it('plans, comments, reloads, revises, approves, implements and checks against the plan', async () => {
    const project = new Project({
      ...shopFiles(),
      '.crewplane/config.yml': config({
        builder: 'cat > ../told; echo "// free" >> src/cart.js; echo x > extra.txt; echo built',
      }),
    });
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'mock' } });
    await window.openFile('src/cart.js');
    await window.command('Crewdeck: Plan This Change');
    await window.answer('What should change?', 'Free shipping');
    await window.line('free-shipping', 'PLAN READY').waitFor();

    await window.line('free-shipping', 'Make the change').click();
    await window.clickLens('Comment', window.page.locator('.review-widget'));
    await window.page.locator('.review-widget .comment-form .monaco-editor').click();
    await window.page.keyboard.type('Members only');
    await window.page.locator('.review-widget').getByRole('button', { name: 'Add Comment' }).click();
    await window.lens(/Revise \(1\)/).waitFor();

    await window.line('free-shipping', '## Steps').click();
    await window.press('End');
    await window.page.keyboard.type('\nMy own line.');
    await window.press('Control+s');
    const plan = `.crewplane/plans/${project.list('.crewplane/plans')[0]}`;
    await until(() => project.read(plan).includes('My own line.'));

    await window.reload();
    await window.page.locator('.review-widget .comment-body', { hasText: 'Members only' }).waitFor();
    await window.lens(/Revise \(1\)/).waitFor();
    // The label would quote the line if the comment stood on another.
    await window.page.locator('.review-widget').getByText('Sent with the next Revise').waitFor();
    await window.screenshot('plan-review');
    await window.clickLens(
      /Revise \(1\)/,
      window.page.locator('.monaco-diff-editor .view-line', { hasText: 'Members only' }),
    );
    await window.page.locator('.editor-actions').getByRole('button', { name: 'Approve Plan' }).click();
    await window.page.locator('.editor-actions').getByRole('button', { name: 'Implement Plan…' }).waitFor();
    await window.command('View: Close Editor');
    await window.lens(/Approved/).waitFor();
    assert.deepEqual(project.list('.crewplane/execution-stages'), [], 'approving starts nothing');
    await window.clickLens('Implement…', window.quickInput.getByText('Implement with'));
    await window.pick('builder');
    await window.confirm('Run');
    await window.runStatus('done · 1 of 1').waitFor();
    assert.match(project.read('../told'), /Members only/);
    await window
      .toast(/1 file changed as planned\. Unplanned: extra\.txt/)
      .getByRole('button', { name: 'Check Against Plan' })
      .click();
    await window.quickInput.getByText('1 as planned, 1 unplanned, 0 untouched').waitFor();
    await window.pick(/src\/cart\.js/);
    await window.page.locator('.monaco-diff-editor .view-line', { hasText: '// free' }).first().waitFor();
  });

  it('shows what will be sent and masked, takes a critique as comments, compares, and makes a workflow', async () => {
    const project = new Project({ 'settings.txt': 'DB_PASSWORD=correct-horse-9\n' });
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'mock' } });
    await window.openFile('settings.txt');
    // The view's welcome text shows that the extension's key bindings are registered too.
    await window.showSidebar();
    await window.page.locator('.welcome-view').getByRole('button', { name: 'New Workflow' }).waitFor();
    await window.goTo('settings.txt', 1);
    await window.press('Control+Alt+p');
    await window.quickInput.getByRole('button', { name: 'Review Context' }).click();
    await window.quickInput.getByText('Secrets masked in settings.txt').waitFor();
    await window.pick(/Git log/);
    await window.quickInput.getByText('git log', { exact: false }).nth(1).waitFor();
    await window.screenshot('context');
    await window.pick(/Back to the request/);
    await window.quickInput.getByText('Context: settings.txt, git log.').waitFor();
    await window.answer('What should change?', 'Rotate it');
    await window.line('rotate-it', 'PLAN READY').waitFor();
    const [name] = project.list('.crewplane/plans');
    const sent = project.read(`.crewplane/plans/.records/${path.basename(name, '.md')}/revision-1.prompt.md`);
    assert.match(sent, /DB_PASSWORD=\[masked\][\s\S]*git log\n\w+ Work/);

    await window.clickLens('More…', window.quickInput.getByText('Another agent comments'));
    await window.pick('Critique…');
    await window.pick('mock');
    await window.page
      .locator('.review-widget .comment-body', { hasText: 'Say how this step will be checked' })
      .waitFor();
    await window.line('rotate-it', 'request:').click();
    await window.command('Crewdeck: Turn Plan into Workflow');
    await window.pick('mock');
    await window.lens('Mock Run').waitFor();
    assert.equal((await project.cli(['validate', '.crewplane/workflows/from-plans/rotate-it.task.md'])).code, 0);

    await window.page.locator('.tab', { hasText: name }).click();
    await window.command('Crewdeck: Compare Plans…');
    await window.pick('mock');
    await window.quickInput.getByRole('button', { name: 'OK' }).click();
    await until(() => project.list('.crewplane/plans').length === 2);
    const other = project.list('.crewplane/plans').find((each) => each !== name);
    await window.line(other, '## Steps').waitFor();
    await window.line(name, '## Steps').waitFor();
  });

  it("plans with the editor's own language model, and opens the shell", async () => {
    const project = new Project();
    const window = await open(project.root, {
      settings: { 'crewdeck.defaultAgent': 'vscode', 'chat.disableAIFeatures': false },
      helper: path.join(__dirname, 'helper'),
    });
    await window.page.getByText('helper ready').waitFor();
    await window.command('Crewdeck: Plan This Change');
    await window.answer('What should change?', 'Say hello');
    await window.line('say-hello', 'The editor model read: Say hello').waitFor();

    await window.command('Crewdeck: Open Shell');
    const terminal = window.page.locator('.terminal-wrapper.active .xterm-rows');
    await terminal.getByText('/help lists the commands').waitFor();
    await window.page.keyboard.type('/agent mock\nhello there\n', { delay: 20 });
    await terminal.getByText(/begins: hello there/).waitFor();
  });
});
