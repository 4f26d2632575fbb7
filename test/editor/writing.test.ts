import assert from 'node:assert/strict';
import { config, MAIN, Project, stage, until, workflow } from '../support/project';
import { useEditor } from './workbench';

const CHAIN = `---
name: Chain
nodes:
  - id: draft
    mode: sequential
    providers: [mock]
  - id: polish
    mode: sequential
    providers: [mock]
---

## draft

Write it.

## polish

Improve {{draft.output}}
`;

describe('writing workflows, in the editor', () => {
  const { open } = useEditor();

  it('fixes, completes and renames, with the graph following', async () => {
    const outer = workflow(
      [stage('last', ['mock'], { needs: ['lib.draft'] })],
      { last: '{{lib.draft.output}}' },
      { imports: [{ path: 'main.task.md', as: 'lib' }] },
    );
    const project = new Project({
      [MAIN]: CHAIN.replaceAll('\n', '\r\n'),
      '.crewplane/workflows/outer.task.md': outer,
      'README.md': '{{ x }}\n',
    });
    const window = await open(project.root);
    await window.openFile('README.md');
    await window.openFile(MAIN);
    const problems = (count: number) =>
      window.page.locator('#status\\.problems').filter({ hasText: new RegExp(`^\\s*${count}\\s+0\\s*$`) });
    await problems(1).waitFor();
    await window.clickLens('Graph', window.page.locator('.tab', { hasText: 'Graph: main.task.md' }));
    await window.panel.getByText('This workflow has 1 error').waitFor();

    await window.goTo('main.task.md', 18, 13);
    await window.panel.locator('.node[aria-current=true]', { hasText: 'polish' }).waitFor();
    await window.press('Control+.');
    await window.page.locator('.action-widget').getByText("Add 'draft' to the needs of 'polish'").waitFor();
    await window.press('Enter');
    await problems(0).waitFor();

    await window.press('Control+End');
    await window.page.keyboard.type('{{dr', { delay: 60 });
    await window.page.locator('.suggest-widget').getByText('draft.output_path').waitFor();
    await window.screenshot('writing');
    await window.press('Escape', 'Shift+Home', 'Shift+End', 'Home', 'Shift+End', 'Delete');

    await window.goTo('main.task.md', 13, 6);
    await window.press('F2');
    await window.page.locator('.rename-box input').fill('sketch');
    await window.press('Enter');
    await window.node('sketch').waitFor();
    await window.command('File: Save All Files');
    await until(
      () =>
        project.read('.crewplane/workflows/outer.task.md').includes('{{lib.sketch.output}}') &&
        project.read(MAIN).includes('sketch'),
    );
    assert.doesNotMatch(project.read(MAIN), /draft/);
    assert.equal((await project.cli(['validate', '.crewplane/workflows/outer.task.md'])).code, 0);
  });

  it('suggests keys and whole stages as you type, accepts parameters, and refuses a rename that could miss', async () => {
    const OUTER = '.crewplane/workflows/outer.task.md';
    const imports = [{ path: 'main.task.md', as: 'lib', with: { tone: 'dry' } }];
    const outer = workflow([stage('last', ['mock'], { needs: ['lib.draft'] })], {}, { imports });
    const project = new Project({
      [MAIN]: CHAIN.replace('Write it.', 'Be {{param:tone}}.'),
      [OUTER]: outer,
      '.crewplane/config.yml': config({ gone: { cli_cmd: ['no-such-agent'] }, writer: 'cat', critic: 'cat' }),
    });
    const window = await open(project.root);
    await window.openFile(MAIN);
    const problems = (count: number) =>
      window.page.locator('#status\\.problems').filter({ hasText: new RegExp(`^\\s*${count}\\s+\\d\\s*$`) });
    await problems(1).waitFor();
    const accept = async (typed: string, label: string) => {
      await window.page.keyboard.type(typed, { delay: 60 });
      await window.page.locator('.suggest-widget .focused').getByText(label, { exact: true }).waitFor();
      await window.press('Enter');
    };
    await window.line('main.task.md', 'id: polish').click();
    await window.press('ArrowDown', 'ArrowDown', 'End', 'Enter');
    await accept('nee', 'needs');
    await accept('', 'draft');
    await problems(0).waitFor();
    await window.press('End', 'Escape', 'Enter');
    await accept('rev', 'review loop');
    await window.page.keyboard.type('check');
    await window.press('Escape', 'Control+s');
    await until(() => project.read(MAIN).includes('check'));
    assert.equal(
      /^ {4}needs[\s\S]*?(?=^---)/m.exec(project.read(MAIN))[0],
      `    needs: [draft]
  - id: check
    mode: sequential
    providers: [writer, {provider: critic, role: reviewer}]
    depth: 3
    needs: [polish]
`,
    );

    project.write({ [OUTER]: outer.replace('name: "Test"', 'name: "Test') });
    await window.line('main.task.md', 'id: draft').click();
    await window.press('ArrowLeft', 'F2');
    await window.page.locator('.rename-box input').fill('sketch');
    await window.press('Enter');
    await window.toast('Correct the YAML of outer.task.md first').waitFor();
    assert.equal(await window.line('main.task.md', 'sketch').count(), 0);
  });

  it('makes a workflow from a starter, offers to save it, and runs from a stage', async () => {
    const project = new Project({ 'a.txt': 'code\n' });
    const window = await open(project.root);
    await window.showSidebar();
    await window.page.locator('.welcome-view').getByRole('button', { name: 'New Workflow' }).click();
    await window.pick('First look');
    await window.quickInput.getByText('Its name').waitFor();
    await window.press('Enter');
    await window.line('first-look', 'name:').click();
    await window.press('Control+End');
    await window.page.keyboard.type('Typed, not saved.');
    await window.press('Control+Home');
    await window.clickLens('Run', window.dialog.getByText('Save your changes before the run?'));
    await window.confirm('Save and Run');
    await window.runStatus('done · 3 of 3').waitFor();
    await window.lens('would be reused').first().waitFor();
    await (await window.tab('Prompt')).getByText('Typed, not saved.').waitFor();

    const journal = `.crewplane/execution-stages/${(await project.latestRun()).run_key}/logs/events.ndjson`;
    const starts = () =>
      Array.from(project.read(journal).matchAll(/^.*"node_started".*\n/gm), ([line]) => JSON.parse(line).node_id);
    await window.clickLens('Run from Here', () => starts().length === 5, 1);
    await window.runStatus('done · 3 of 3').waitFor();
    assert.deepEqual(starts(), ['structure', 'risks', 'summary', 'risks', 'summary']);

    await window.command('Tasks: Run Task');
    await window.pick(/^\s*crewdeck\s*$/);
    await window.pick(/first-look/);
    await window.page.locator('.xterm-rows').getByText('Identical context detected').waitFor();
  });

  it('runs a workflow on a diff, in the folder that owns it', async () => {
    const first = new Project({ 'a.txt': 'a\n' });
    const nodes = [
      { id: 'diff', mode: 'input', source: '{{file:b.txt}}' },
      stage('review', ['mock'], { needs: ['diff'] }),
    ];
    const second = new Project({
      'b.txt': 'b\n',
      [MAIN]: workflow(nodes, { review: '{{diff.output}}' }, { inputs: { diff: 'diff' } }),
    });
    second.write({ 'b.txt': 'changed\n' });
    first.write({
      '../both.code-workspace': JSON.stringify({
        folders: [
          { path: first.root, name: 'A' },
          { path: second.root, name: 'B' },
        ],
      }),
    });
    const window = await open(first.path('../both.code-workspace'));
    // The Git extension's mark shows that extensions know both folders. A window can start without them.
    const changed = window.page.locator('.explorer-folders-view [aria-label*="b.txt"][aria-label*="Modified"]').first();
    await changed.waitFor({ timeout: 15_000 }).catch(() => window.reload());
    await changed.waitFor();
    await window.command('Crewdeck: Run Workflow on Diff');
    await window.runStatus('done · 2 of 2').waitFor();
    await (await window.tab('Prompt')).getByText(/\+changed/).waitFor();
    assert.equal(second.list('.crewplane/execution-results').length, 1);
    assert.equal(first.has('.crewplane'), false);
  });
});

describe('an untrusted workspace', () => {
  const { open } = useEditor({ trustEverything: false });

  it('shows workflows and runs, and offers no way to start anything', async () => {
    const project = new Project({ [MAIN]: workflow([stage('one')]) });
    await project.cli(['run']);
    const window = await open(project.root, { settings: { 'security.workspace.trust.startupPrompt': 'never' } });
    await window.ready();
    await window.openFile(MAIN);
    await window.clickLens(/done · 1 of 1/, window.page.locator('.tab', { hasText: 'Test' }));
    await window.panel.getByText('Mock Invocation Output').waitFor();
    assert.equal(await window.lens(/Run/).count(), 0);
    assert.equal(await window.button('Run Again').count(), 0);
  });
});
