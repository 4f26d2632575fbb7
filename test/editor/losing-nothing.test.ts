import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ANSWER, command, gate, loop, OBJECT, step, TICKET, TICKETS, turns, waitFor } from '../support/crew';
import { MAIN, Project, stage, until, workflow } from '../support/project';
import { crewOf, useEditor, type Workbench } from './workbench';

const box = (window: Workbench) => window.quickInput.locator('input[type=text]');

async function typeAtEnd(window: Workbench, file: string, line: string, text: string) {
  await window.line(file, line).click();
  await window.press('End');
  await window.page.keyboard.type(text);
}

describe('losing nothing of a run, in the editor', () => {
  const { editor, open } = useEditor();

  it("keeps a gate's note, shows an edited output in the gate, and takes a double click as one", async () => {
    const crew = crewOf([
      step('plan'),
      gate('ok', ['plan'], { send_back: { to: 'plan', max: 3 } }),
      gate('sure', ['ok']),
      step('build', ['plan', 'sure']),
    ]);
    const window = await open(crew.root);
    const note = window.panel.getByLabel('Note');
    const hasNote = (text: string) => until(async () => (await note.inputValue()) === text);
    await window.openFile(MAIN);
    await window.lens('Run').waitFor();
    await until(async () => {
      await window.lens('Run').dblclick();
      return window.dialog.waitFor({ timeout: 8000 }).then(
        () => true,
        () => false,
      );
    });
    await window.confirm('Run');
    await note.fill('Mind the "cents"');
    assert.equal(
      await window.page.locator('.notification-toast .codicon-error, .notification-toast .codicon-warning').count(),
      0,
    );
    await window.node('plan').click();
    await window.node('ok').click();
    await hasNote('Mind the "cents"');
    await window.reload();
    await hasNote('Mind the "cents"');

    await window.node('plan').click();
    await window.button('Edit Output').click();
    await typeAtEnd(window, 'plan-edited', 'Answer of', ' by hand');
    await window.press('Control+s');
    await window.node('ok').click();
    await window.panel.getByText('Answer of a@plan.1 by hand').waitFor();
    assert.equal(
      crew.read(
        crew
          .events('gate_opened')
          .at(-1)
          .text_file.replace(/^(?!\/)/, `${crew.record('')}/`),
      ),
      'STAGE:ok  Answer of a@plan.1 by hand',
    );
    await hasNote('Mind the "cents"');
    await window.button('Reject').dblclick();
    await window.panel.getByText('Answer of a@plan.2').waitFor();
    assert.match(crew.prompt('a@plan', 2), /Feedback\nMind the "cents"\n/);
    assert.equal(await note.inputValue(), '');

    await window.button('Approve').dblclick({ delay: 150 });
    await window.node('sure', 'waiting').waitFor();
    await window.runStatus('paused').waitFor();
    assert.deepEqual(
      crew.events('gate_answered').map((event) => event.node_id),
      ['ok', 'ok'],
    );
    assert.deepEqual([crew.calls(), crew.runKeys().length], [['a@plan', 'a@plan'], 1]);
  });

  it('stays at a gate while another opens, approves from a lens with the note, and asks before an old copy is stored', async () => {
    const crew = crewOf(
      [
        step('slow'),
        gate('first', ['slow']),
        step('plan'),
        gate('ok', ['plan'], { send_back: { to: 'plan', max: 3 } }),
      ],
      { scripts: { 'a@slow': `${waitFor('go')}; ${ANSWER}` } },
    );
    const window = await open(crew.root);
    const note = window.panel.getByLabel('Note');
    await window.openFile(MAIN);
    await window.runWithConsent();
    await note.click();
    await window.page.keyboard.type('Mind ');
    crew.write({ '../go': '' });
    await window.runStatus('paused').waitFor();
    await window.page.keyboard.type('the cents');
    assert.equal(await note.inputValue(), 'Mind the cents');

    await window.node('plan').click();
    await window.button('Edit Output').click();
    await window.line('plan-edited', 'Answer of').click();
    await window.press('Control+s');
    await window.node('ok').click();
    await until(async () => (await note.inputValue()) === 'Mind the cents');
    await window.button('Reject').click();
    await window.panel.getByText('Answer of a@plan.2').waitFor();
    assert.equal(await window.toast('Stored a new output').count(), 0);
    await window.line('plan-edited', 'Answer of').click();
    await window.press('Control+s');
    await window.dialog.getByText('plan has run again since').waitFor();
    await window.confirm('Cancel');
    assert.match(crew.result('plan'), /a@plan\.2/);

    await window.button('Approve').click();
    await window.panel.getByText('Answer of a@slow.1').waitFor();
    await note.fill('Go on');
    await window.page.locator('.tab', { hasText: 'main.task.md' }).click();
    await until(async () => (await window.lens('Approve').count()) === 1);
    await window.clickLens('Approve', window.quickInput.getByText('Approve first'));
    await box(window).press('Enter');
    await window.runStatus('done').waitFor();
    assert.equal(crew.events('gate_answered').at(-1).note, 'Go on');
  });

  it('keeps a reply through a cancel and a failure, and accepts one review without touching the other', async () => {
    const failing = `echo 'Out of order' >&2; exit 1`;
    const crew = crewOf([step('ask'), loop('left'), loop('right'), command('check', [], 'npm test')], {
      scripts: { 'a@ask': turns(ANSWER, failing, ANSWER), 'b@left': OBJECT, 'b@right': OBJECT },
      files: { 'package.json': '{}' },
    });
    await crew.expect(1, 'run');
    crew.calls();
    const window = await open(crew.root);
    await window.command('Crewdeck: Show Run');
    await window.node('check').click();
    await window.panel
      .getByRole('alert')
      .getByText(/Missing script: "test"/)
      .waitFor();

    await window.node('ask').click();
    await window.button('Reply…').click();
    await box(window).fill('Use cents');
    await window.press('Escape');
    await window.button('Reply…').click();
    await window.quickInput.getByText('Reply to ask').waitFor();
    assert.equal(await box(window).inputValue(), 'Use cents');
    await box(window).press('Enter');
    await window.confirm('Cancel');
    await window.button('Reply…').click();
    await box(window).waitFor();
    await box(window).press('Enter');
    await window.confirm('Run');
    await window.panel
      .getByRole('alert')
      .getByText(/^a: Exit code 1: Out of order/)
      .waitFor();
    await window.button('Retry').dblclick();
    await window.node('ask', 'done').waitFor();
    await window.runStatus('failed').waitFor();
    assert.deepEqual(crew.calls(), ['a@ask', 'a@ask']);
    assert.match(crew.prompt('a@ask', 3), /Feedback\nUse cents\n/);

    await window.node('left').click();
    const review = window.panel.getByRole('region', { name: 'Round 2' }).locator('.markdown').first();
    await review.getByText('Fault 2').waitFor();
    assert.match(await review.innerText(), /^Major issues\s+Fault 2\s*$/);
    await window.button('Accept Anyway').dblclick();
    await window.node('left', 'not approved').waitFor();
    await window.runStatus('failed').waitFor();
    await window.node('right', 'failed, not approved').waitFor();
    assert.deepEqual(crew.calls(), []);
  });

  it('binds the diff after saving, the selection behind a lens, and the diff of another folder', async () => {
    const crew = crewOf([TICKET, step('review', ['ticket'])], {
      ...TICKETS,
      files: { ...TICKETS.files, 'code.txt': 'first\nchosen line\nlast\n', 'plain.task.md': workflow([stage('one')]) },
    });
    const other = new Project({ 'theirs.txt': 'old\n' });
    other.write({ 'theirs.txt': 'changed in the other folder\n' });
    const folders = [{ path: crew.root }, { path: other.root }];
    crew.write({ 'app.txt': 'saved edit\n', '../both.code-workspace': JSON.stringify({ folders }) });
    const window = await open(crew.path('../both.code-workspace'));
    const prompt = async (turn: number) => {
      await window.panel.getByText(`Answer of a@review.${turn}`).waitFor();
      await window.runStatus('done').waitFor();
      return crew.prompt('a@review', turn);
    };
    await window.openFile('code.txt');
    await typeAtEnd(window, 'code.txt', 'last', ' unsaved edit');
    await window.command('Crewdeck: Run Workflow on Diff');
    await window.confirm('Save and Run');
    await window.confirm('Run');
    assert.match(await prompt(1), /\+saved edit[\s\S]*\+last unsaved edit/);

    await window.goTo('code.txt', 2);
    await window.press('Shift+End');
    await window.openFile(MAIN);
    await window.clickLens('Run with Inputs…', window.quickInput.getByText('code.txt:2'));
    await window.pick(/The selection/);
    await window.answer('Such as the ticket', '');
    assert.match(await prompt(2), /code\.txt.*\nchosen line\n/);
    assert.doesNotMatch(await prompt(2), /nodes:|first/);

    await window.clickLens('Run with Inputs…', window.quickInput.getByText('Input: ticket'));
    await window.pick(/Typed text/);
    await window.quickInput.locator('.quick-input-list').waitFor({ state: 'hidden' });
    await box(window).fill('A long ticket');
    await window.press('Enter');
    await window.quickInput.getByPlaceholder('Such as the ticket').press('Escape');
    await window.quickInput.waitFor({ state: 'hidden' });
    await window.clickLens('Run with Inputs…', window.quickInput.getByText('Typed text'));
    await window.pick(/Typed text/);
    await until(async () => (await box(window).inputValue()) === 'A long ticket');
    await window.press('Enter');
    await window.answer('Such as the ticket', '');
    assert.equal((await prompt(3)).trim(), 'STAGE:review  A long ticket');

    await window.openFile('theirs.txt');
    await window.command('Crewdeck: Run Workflow on Diff');
    await window.quickInput.getByPlaceholder('Whose uncommitted changes?').press('Enter');
    assert.match(await prompt(4), /\+changed in the other folder/);
    assert.doesNotMatch(await prompt(4), /saved edit/);

    await window.showSidebar();
    await window.contextMenu(window.treeRow('Workflows', 'plain'), 'Run Workflow with Inputs…');
    await window.toast("plain.task.md declares no 'inputs'").waitFor();
    assert.equal(crew.runKeys().length, 4);
  });

  it('keeps a renamed folder through an undo, counts a file saved unchanged as the stage’s, and undoes chosen files', async () => {
    const project = new Project({
      'lib/kept.txt': 'kept\n',
      'lib/edited.txt': 'old\n',
      [MAIN]: workflow([stage('one', ['claude']), command('check', ['one'], 'true')]),
    });
    const event = (value: object) => `echo '${JSON.stringify(value)}'`;
    const wrote = (id: string) => {
      const use = { type: 'tool_use', id, name: 'Write', input: { file_path: project.path(id) } };
      const result = { type: 'tool_result', tool_use_id: id, content: 'Written' };
      return `${event({ type: 'assistant', message: { content: [use] } })}; ${event({ type: 'user', message: { content: [result] } })}`;
    };
    const script = [
      '#!/bin/sh',
      'case "$*" in --version) echo 9.9.9; exit;; auth*) exit 0;; esac',
      'read -r prompt; echo new > lib/edited.txt; echo a > untold-a.txt; echo b > untold-b.txt; echo made > made.txt',
      wrote('lib/edited.txt'),
      wrote('made.txt'),
      `OUTSIDE=${project.outside}; ${waitFor('go')}`,
      event({ type: 'result', result: 'Edited.' }),
    ];
    fs.writeFileSync(path.join(editor.bin, 'claude'), script.join('\n'), { mode: 0o755 });
    const window = await open(project.root);
    await window.openFile(MAIN);
    await window.runWithConsent();
    await until(() => project.has('made.txt'));
    await window.openFile('made.txt');
    await window.press('Control+s');
    await window.contextMenu(window.page.locator('.explorer-item', { hasText: /^lib$/ }), 'Rename');
    await window.page.locator('.explorer-item input').fill('src');
    await window.press('Enter');
    await until(() => project.has('src'));
    project.write({ '../go': '' });
    await window.runStatus('done · 2 of 2').waitFor();
    await window.node('one').click();
    const changes = await window.tab('Changes');
    await changes.getByRole('button', { name: 'made.txt', exact: true }).waitFor();

    await window.button('Undo Stage').click();
    await window.confirm('Choose Files…');
    await window.pick('untold-b.txt');
    await window.quickInput.getByRole('button', { name: 'OK' }).click();
    await changes.getByRole('button', { name: 'Redo Stage' }).waitFor();
    assert.deepEqual(project.list('.'), ['src', 'untold-a.txt']);
    assert.deepEqual([project.read('src/kept.txt'), project.read('src/edited.txt')], ['kept\n', 'old\n']);
  });

  it('shows an undo in every run that holds the stage', async () => {
    const crew = crewOf([step('edit'), command('check', ['edit'], 'true')], {
      scripts: { 'a@edit': `echo two > app.txt; ${ANSWER}` },
    });
    await crew.run(0, ['a@edit']);
    const [first] = crew.runKeys();
    await crew.run(0, []);
    const window = await open(crew.root);
    await window.command('Crewdeck: Show Run');
    await window.quickInput.getByPlaceholder('Which run?').press('Enter');
    await window.node('edit', 'reused').click();
    const changes = await window.tab('Changes');
    await window.button('Undo Stage').waitFor();
    await crew.expect(0, 'undo', first, 'edit');
    await changes.getByText('undone', { exact: true }).waitFor();
    await window.button('Redo Stage').click();
    await window.confirm('Redo');
    await until(() => crew.read('app.txt') === 'two\n');
    await window.button('Show the Run It Came From').click();
    await window.node('edit', 'done').waitFor();
    await window.button('Undo Stage').waitFor();
    assert.equal(await changes.getByText('undone', { exact: true }).count(), 0);
  });
});
