import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { config, MAIN, Project, stage, until, workflow } from '../support/project';
import { useEditor, waitsFor } from './workbench';

describe('steering a run, in the editor', () => {
  const { editor, open } = useEditor();

  it('retries with a note, then with another agent after undoing, and compares with an earlier run', async () => {
    const project = new Project({
      '.crewplane/config.yml': config({
        picky: 'echo edit >> work.txt; grep -q please && echo polite answer',
        other: 'cat >/dev/null; echo other answer',
      }),
      [MAIN]: workflow([stage('one', ['picky'])]),
    });
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.runWithConsent();
    await window.button('Another Agent…').click();
    await window.pick('other');
    await window.dialog.getByText('one changed files last time. Undo that first?').waitFor();
    await window.confirm('Undo and Run');
    await window.dialog.getByText(/Agent other/).waitFor();
    await window.confirm('Run');
    await window.panel.getByText('other answer').waitFor();
    assert.equal(project.has('work.txt'), false);

    await window.button('Run Again').click();
    await window.button('Retry with a Note…').click();
    await window.answer('What should it do differently?', 'please');
    await window.panel.getByText('polite answer').waitFor();
    await window.button('Compare with an Earlier Run…').click();
    await window.quickInput.locator('.monaco-list-row', { hasText: 'done' }).click();
    await window.page.locator('.monaco-diff-editor .view-line', { hasText: 'other answer' }).first().waitFor();
  });

  it('compares two worktrees and applies one', async () => {
    const worktrees = { left: { kind: 'worktree' }, right: { kind: 'worktree' } };
    const project = new Project({
      'app.txt': 'plain\n',
      '.crewplane/config.yml': config(
        { a: 'echo leftish > app.txt; echo ok', b: 'echo rightish > app.txt; echo ok' },
        { workspace: { enabled: true } },
      ),
      [MAIN]: workflow(
        [stage('one', ['a'], { worktree: 'left' }), stage('two', ['b'], { worktree: 'right' })],
        {},
        { worktrees },
      ),
    });
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.runWithConsent();
    await window.runStatus('done · 2 of 2').waitFor();
    await window.tab('Changes');
    await window.button('Compare with Alternative').click();
    for (const text of ['leftish', 'rightish'])
      await window.page.locator('.multiDiffEditor').getByText(text).first().waitFor();
    await window.button('Apply to Project').click();
    await window.confirm('Apply');
    await until(() => project.read('app.txt') === 'rightish\n');
    await window.button('Undo Applying').click();
    await window.confirm('Undo');
    await until(() => project.read('app.txt') === 'plain\n');
  });

  it('takes answers to its gates from a terminal, a notification and the tree', async () => {
    const gates = ['first', 'second', 'third'].map((id, index, all) => ({
      id,
      mode: 'gate',
      needs: all.slice(0, index),
    }));
    const project = new Project({ [MAIN]: workflow(gates) });
    const window = await open(project.root);
    await window.showSidebar();
    await window.treeRow('Workflows', 'main').hover();
    await window
      .treeRow('Workflows', 'main')
      .getByRole('button', { name: /Run Workflow/ })
      .click();
    await window.node('first', 'waiting').waitFor();
    await window.command('View: Close All Editor Groups');
    await project.cli(['approve', 'latest', 'first']);
    await window.toast('is waiting for you at second').getByRole('button', { name: 'Approve' }).click();
    await window.treeRow('Workflows', /third.*waiting/).hover();
    await window
      .treeRow('Workflows', /third.*waiting/)
      .getByRole('button', { name: /Approve/ })
      .click();
    await window.toast("'Test' finished: 3 of 3 stages").waitFor();
  });

  it('runs two workflows at once, each in its own panel, and pages through the history', async () => {
    const project = new Project();
    project.write({
      '.crewplane/config.yml': config({ slow: `${waitsFor(project.path('../go'))}; echo ok` }),
      'left.task.md': workflow([stage('one', ['slow'])], {}, { name: 'Left' }),
      'right.task.md': workflow([stage('one', ['slow'])], {}, { name: 'Right' }),
      'old.task.md': workflow([stage('one')], {}, { name: 'Old', repeat_force_run_count: 26 }),
    });
    await project.cli(['run', 'old.task.md']);
    const window = await open(project.root);
    await window.showSidebar();
    await window.treeRow('Workflows', 'left').click();
    await window.runWithConsent();
    await window.runStatus('running').waitFor();
    await window.treeRow('Workflows', 'right').click();
    await window.clickLens('Run', window.page.locator('.tab', { hasText: /^Right/ }));
    await window.page.locator('.statusbar-item', { hasText: '2 runs' }).waitFor();
    await window.page.locator('.tab', { hasText: /^Left/ }).waitFor();
    project.write({ '../go': '' });
    await window.toast("'Left' finished").waitFor();
    await window.runStatus('done').waitFor();

    await window.treeRow('Runs', 'Right').click();
    await window.press('End');
    await window.treeRow('Runs', 'Show Older Runs').click();
    await window.page.locator('.monaco-list-row[aria-setsize="28"]').first().waitFor();
  });

  it('names an API key that would be billed, and can withhold it', async () => {
    const project = new Project({ [MAIN]: workflow([stage('one', ['codex'])]) });
    const answer = `{"type":"item.completed","item":{"type":"agent_message","text":"key: '"\${CODEX_API_KEY:-absent}"'"}}`;
    fs.writeFileSync(
      path.join(editor.bin, 'codex'),
      `#!/bin/sh\ncat >/dev/null\necho '${answer}'\necho '{"type":"turn.completed"}'\n`,
      { mode: 0o755 },
    );
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.clickLens('Run', window.dialog.getByText('CODEX_API_KEY is set'));
    assert.doesNotMatch(await window.dialog.innerText(), /not-a-real-key/);
    await window.confirm('Run Without CODEX_API_KEY');
    await window.panel.getByText('key: absent').waitFor();
  });

  it("answers a planner's question, plans from the Explorer and from a problem, and runs the user's own command", async () => {
    const project = new Project({
      'bad.json': '{"a": }\n',
      '.crewplane/commands/greet.md': '---\nvars: [who]\nagent: mock\n---\nGreet $who\n',
      '.crewplane/config.yml': config({
        asker: `cat > "$HOME/told"; if grep -q Postgres "$HOME/told"; then printf '1. Use it\\nPLAN READY'; else echo 'Which database?'; fi`,
      }),
    });
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'asker' } });
    await window.contextMenu(window.page.locator('.explorer-item', { hasText: 'bad.json' }), 'Plan This Change');
    await window.quickInput.getByText('Context: bad.json.').waitFor();
    await window.answer('What should change?', 'Store it');
    await window.confirm('Run');
    await window.toast('not a finished plan').getByRole('button', { name: 'Reply…' }).click();
    await window.answer('Answer its question', 'Postgres');
    await window.page.locator('.monaco-diff-editor .view-line', { hasText: 'PLAN READY' }).waitFor();
    assert.match(
      fs.readFileSync(path.join(editor.home, 'told'), 'utf8'),
      /Store it[\s\S]*Which database\?[\s\S]*Postgres/,
    );
    await window.command('View: Close All Editor Groups');

    await window.openFile('bad.json');
    await window.editor('bad.json').locator('.squiggly-error').first().waitFor();
    await window.goTo('bad.json', 1, 7);
    await window.press('Control+.');
    await window.page.locator('.action-widget').getByText('Plan a Fix with Crewdeck').waitFor();
    await window.press('Enter');
    await window.quickInput.getByText('Context: bad.json, problems.').waitFor();
    await window.press('Escape');

    await window.command('Crewdeck: Run My Command…');
    await window.pick('greet');
    await window.answer('who', 'everyone');
    await window.panel.getByText(/begins: Greet everyone/).waitFor();
  });

  it('shows hovers, definitions, the rendered prompt and the walkthrough', async () => {
    const project = new Project({
      'a.txt': 'included text',
      [MAIN]: workflow([stage('one'), stage('two', ['mock'], { needs: ['one'] })], {
        two: '{{one.output}} {{file:a.txt}}',
      }),
    });
    await project.cli(['run']);
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.goTo('main.task.md', 14, 4);
    await window.command('Show or Focus Hover');
    await window.page
      .locator('.monaco-hover')
      .getByText(/Mock.Invocation.Output/)
      .waitFor();
    await window.press('Escape');
    await window.command('Crewdeck: Preview Stage Prompt');
    await window.line('prompt', 'included text').waitFor();
    await window.goTo('main.task.md', 14, 4);
    await window.press('F12');
    await window.page.locator('.statusbar-item', { hasText: /Ln (4|8),/ }).waitFor();
    await window.command('Welcome: Open Walkthrough...');
    await window.pick('Get Started with Crewdeck');
    await window.page.getByText('Switch to a real agent').first().waitFor();
    await window.screenshot('walkthrough');
  });
});
