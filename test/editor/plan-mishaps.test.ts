import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { config, Project, until } from '../support/project';
import { useEditor, type Workbench, waitsFor } from './workbench';

const PLAN =
  '## Steps\n1. Add a flag.\n2. Drop the table.\n3. Test it.\n\n## Files\n- [a.txt](src/a.txt)\n\n## Risks\n- None.\n\nPLAN READY\n';
const FILE = '.crewplane/plans/mine.md';

/** Its agents note their prompts, wait for an answer from the test, and fail on an empty one. */
class Scripted extends Project {
  constructor(files = {}) {
    super({ 'src/a.txt': 'old\n', '../prompts/.keep': '', ...files });
    const [prompts, answer] = [this.path('../prompts'), this.path('../answer')];
    const script = (name: string) =>
      `cat > ${prompts}/.new; mv ${prompts}/.new ${prompts}/$(ls ${prompts} | wc -l | tr -d ' ')-${name}; ${waitsFor(answer)}; a=$(cat ${answer}); rm ${answer}; [ -n "$a" ] || { echo 'it broke' >&2; exit 1; }; printf '%s\\n' "$a"`;
    this.write({
      '.crewplane/config.yml': config({
        planner: script('planner'),
        second: script('second'),
        gone: { cli_cmd: ['no-such-agent'] },
        builder: `cat > ${this.path('../told')}; sh ${this.path('../build')}`,
      }),
    });
  }

  get calls() {
    return this.list('../prompts');
  }

  /** Waits for that call, counted from 0. */
  async prompt(index: number) {
    return this.read(`../prompts/${await until(() => this.calls[index])}`);
  }

  answer(text: string) {
    this.write({ '../answer.new': text });
    fs.renameSync(this.path('../answer.new'), this.path('../answer'));
  }
}

/** A plan that `planner` wrote. */
function withPlan() {
  const text = `---\nrequest: Add a flag\nagent: planner\n---\n\n${PLAN}`;
  return new Scripted({
    '.crewplane/.gitignore': 'plans\n',
    [FILE]: text,
    '.crewplane/plans/.records/mine/revision-1.md': text,
    '.crewplane/plans/.records/mine/plan.json': JSON.stringify({
      crewdeck_format: 1,
      request: 'Add a flag',
      agent: 'planner',
      revisions: 1,
    }),
  });
}

const box = (window: Workbench) => window.quickInput.locator('input[type=text]');
const choose = (window: Workbench, toast: string | RegExp, name: string) =>
  window.toast(toast).getByRole('button', { name, exact: true }).click();
const thread = (window: Workbench, text: string) => window.page.locator('.review-widget', { hasText: text });

async function openPlan(window: Workbench, project: Project) {
  await window.command('File: Open File...');
  // The dialog fills its own box once it has listed the folder.
  await window.quickInput.getByText('.crewplane', { exact: true }).waitFor();
  await box(window).fill(project.path(FILE));
  await window.quickInput.getByText(path.basename(FILE)).first().waitFor();
  await window.press('Enter');
  await window.lens('Ready').waitFor();
}

describe('plans in the editor, when things go wrong or the user keeps typing', () => {
  const { open } = useEditor();

  it('keeps a request through every failure, shows what will be sent, and leaves the typing in the code', async () => {
    const project = new Scripted();
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'gone' } });
    const retry = async (toast: string | RegExp) => {
      await choose(window, toast, 'Retry');
      await window.quickInput.getByText('Context: a.txt, git log.').waitFor();
      assert.equal(await box(window).inputValue(), 'Add a flag');
    };
    await window.openFile('src/a.txt');
    await window.command('Crewdeck: Plan This Change');
    await window.quickInput.getByPlaceholder('What should change?').fill('Add a');
    await window.quickInput.getByRole('button', { name: 'Review Context' }).click();
    await window.pick(/Show the whole prompt/);
    await window.line('What', 'file: src/a.txt').waitFor();
    await window.pick(/A command's output/);
    await window.answer('npm test', 'sleep 600');
    await choose(window, 'Running sleep 600', 'Cancel');
    await window.pick(/Git log/);
    await window.line('What', 'git log').waitFor();
    assert.equal(await window.toast('ui_stop').count(), 0);
    await window.pick(/Back to the request/);
    await window.quickInput.getByPlaceholder('What should change?').fill('Add a flag');
    await window.line('What', 'Add a flag').waitFor();
    await window.editor('a.txt').click();
    await window.press('Control+Home', 'End');
    await window.page.keyboard.type('er');
    await window.line('What', 'older').waitFor();
    await box(window).press('Enter');

    await window.confirm('Cancel');
    await retry('Planning with gone was cancelled');
    await window.press('Enter');
    await window.confirm('Run');
    await retry(/Planning with gone failed\. .*no-such-agent/);
    await window.quickInput.getByRole('button', { name: 'Change Agent' }).click();
    await window.pick('planner');
    await window.quickInput.getByText('Plan This Change with planner').waitFor();
    await window.press('Enter');
    await window.confirm('Run');
    project.answer('');
    await retry(/Planning with planner failed\. .*it broke/);
    await window.press('Enter');
    assert.match(
      await project.prompt(1),
      /---\n\nAdd a flag\n\n~+ file: src\/a\.txt\nolder\n~+\n\n~+ git log\n\w+ Work\n~+$/,
    );
    assert.equal(await project.prompt(0), await project.prompt(1));
    assert.equal(await window.page.locator('.tab', { hasText: 'What will be sent' }).count(), 0);

    await window.line('a.txt', 'older').click();
    await window.page.keyboard.type(' before');
    project.write({ 'made.txt': 'in a terminal\n' });
    project.commit();
    project.answer(PLAN);
    await window.toast(/Changed meanwhile: HEAD, made\.txt/).waitFor();
    await window.lens('Ready').waitFor();
    await window.page.keyboard.type(' after');
    await window.press('Control+s');
    await until(() => project.read('src/a.txt') === 'older before after\n');
    const [name] = project.list('.crewplane/plans');
    assert.equal(project.read(`.crewplane/plans/${name}`), `---\nrequest: Add a flag\nagent: planner\n---\n\n${PLAN}`);
    assert.match(name, /^planner-[\d-]+add-a-flag\.md$/);
  });

  it('revises once, with the quote as it was, past a question and a failure, and keeps what is typed meanwhile', async () => {
    const project = withPlan();
    const window = await open(project.root);
    await openPlan(window, project);
    const original = project.read(FILE);
    await window.line('mine.md', 'Drop the table').click();
    await window.clickLens('Comment', window.page.locator('.review-widget'));
    await window.page.locator('.review-widget .comment-form .monaco-editor').click();
    await window.page.keyboard.type('Never');
    await window.page.locator('.review-widget').getByRole('button', { name: 'Add Comment' }).dblclick();
    await window.lens(/Revise \(1\)/).waitFor();
    await thread(window, 'Never').locator('.review-comment').hover();
    await thread(window, 'Never').getByRole('button', { name: 'Edit Comment' }).click();
    await window.page.locator('.review-widget .edit-textarea .monaco-editor').click();
    await window.press('Control+End');
    await window.page.keyboard.type(' do this');
    await window.page.locator('.review-widget').getByRole('button', { name: 'Save' }).click();
    await thread(window, 'Never do this').locator('.comment-body').waitFor();
    await until(async () => (await thread(window, 'Never do this').boundingBox()).height < 120);
    assert.equal(await window.page.locator('.comments-panel').count(), 0);

    await window.line('mine.md', 'Drop the table').click();
    await window.press('Control+Shift+k');
    await window.lens(/Revise \(1\)/).dblclick();
    await window.confirm('Run');
    assert.match(
      await project.prompt(0),
      /Comments on the plan\nOn "2\. Drop the table\.", from You:\nNever do this\n~/,
    );
    project.answer('Which table may stay?');
    await thread(window, 'Which table may stay?').waitFor();
    await thread(window, 'On "2. Drop the table."').waitFor();
    assert.equal(project.read(FILE), original.replace('2. Drop the table.\n', ''));

    await choose(window, 'planner asks: Which table', 'Answer…');
    await window.answer('Answer its question', 'All of them');
    project.answer('');
    await choose(window, /Revising with planner failed/, 'Retry');
    await window.quickInput.getByText('Reply to planner').waitFor();
    assert.equal(await box(window).inputValue(), 'All of them');
    await window.quickInput.getByRole('button', { name: 'Change Agent' }).click();
    await window.pick('second');
    await window.quickInput.getByText('Reply to second').waitFor();
    await window.press('Enter');
    await window.confirm('Run');
    assert.match(
      await project.prompt(2),
      /Your question\nWhich table may stay\?\n.*Never do this\n.*reply\nAll of them\n/s,
    );

    await window.page.locator('.tab', { hasText: 'mine.md' }).click();
    await window.lens('Revising with second…').waitFor();
    await window.command('Crewdeck: Revise Plan');
    await window.toast('second is revising this plan').waitFor();
    await window.line('mine.md', '- None.').click();
    await window.page.keyboard.type(' Or');
    const revised = PLAN.replace('2. Drop the table.', '2. Keep every table.');
    project.answer(revised);
    await window.toast('What you typed meanwhile is in it too').waitFor();
    await window.page.keyboard.type(' some.');
    await window.clickLens('Approve', window.lens('Approved'));
    assert.equal(
      project.read(FILE),
      `---\nrequest: Add a flag\nagent: second\n---\n\n${revised.replace('None.', 'None. Or some.')}`,
    );
    assert.deepEqual(project.calls, ['0-planner', '1-planner', '2-second']);
    assert.equal(await window.page.locator('.review-widget').count(), 0);
  });

  it('keeps what is being typed through a revision and a reload, and comments through a rename', async () => {
    const project = withPlan();
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'planner' } });
    const form = window.page.locator('.review-widget .comment-form .monaco-editor >> visible=true');
    const press = (name: string) => window.page.locator('.review-widget').getByRole('button', { name }).click();
    const startComment = async (line: string, text: string) => {
      await window.line('mine.md', line).click();
      await window.clickLens('Comment', form);
      await window.page.locator('.review-widget .comment-form .monaco-editor.focused').waitFor();
      await window.page.keyboard.type(text);
    };
    await openPlan(window, project);
    await startComment('Test it', 'How?');
    await press('Add Comment');
    await window.lens(/Revise \(1\)/).waitFor();
    await startComment('Add a flag.', 'Never');
    await press('Add Comment');
    await window.lens(/Revise \(2\)/).click();
    await window.confirm('Run');
    await project.prompt(0);
    await window.page.locator('.tab', { hasText: 'mine.md' }).click();
    await startComment('Test it', 'And when?');
    await thread(window, 'Never').locator('.review-comment').hover();
    await thread(window, 'Never').getByRole('button', { name: 'Edit Comment' }).click();
    await window.page.locator('.review-widget .edit-textarea .monaco-editor').click();
    await window.press('Control+End');
    await window.page.keyboard.type(' do');
    project.answer(PLAN.replace('Drop the', 'Keep the'));
    await thread(window, 'How?').waitFor({ state: 'detached' });
    await window.page.keyboard.type(' this');
    await press('Save');
    await press('Add Comment');
    await window.lens(/Revise \(2\)/).waitFor();

    await window.command('File: Reveal Active File in Explorer View');
    await window.contextMenu(window.page.locator('.explorer-item', { hasText: 'mine.md' }), 'Rename');
    await window.page.locator('.explorer-item input').fill('flag.md');
    await window.press('Enter');
    await window.editor('flag.md').locator('.review-widget', { hasText: 'And when?' }).waitFor();
    await window.command('Crewdeck: Reply to Plan…');
    await window.quickInput.getByPlaceholder('Answer its question').fill('Be brief');
    await window.press('Escape');
    await window.command('Crewdeck: Plan This Change');
    await window.answer('What should change?', 'Add another');
    await project.prompt(1);
    await window.reload();
    await window.command('Crewdeck: Plan This Change');
    assert.equal(await window.quickInput.getByPlaceholder('What should change?').inputValue(), 'Add another');
    await window.press('Escape');
    await window.page.locator('.tab', { hasText: 'flag.md' }).click();
    await window.command('Crewdeck: Reply to Plan…');
    await window.quickInput.getByPlaceholder('Answer its question').press('Enter');
    assert.match(await project.prompt(2), /from You:\nNever do this\n.*from You:\nAnd when\?\n.*reply\nBe brief\n/s);
  });

  it('takes all of a critique, and says Implemented only while that is so', async () => {
    const project = withPlan();
    const window = await open(project.root);
    await openPlan(window, project);
    await window.command('Crewdeck: Critique Plan…');
    await window.pick('second');
    await window.confirm('Run');
    project.answer('It is too thin.\n\nL7, L9: Say where.');
    await window.lens(/Revise \(3\)/).waitFor();
    await window.command('Crewdeck: Revise Plan with Another Agent…');
    await window.pick('second');
    assert.match(await project.prompt(1), /Add a flag\n\n~+ Your answer\n## Steps.*It is too thin/s);
    await choose(window, 'Revising with second', 'Cancel');
    await window.toast('Revising with second was cancelled').getByRole('button', { name: 'Another Agent…' }).waitFor();
    await window.clickLens('Approve', window.lens('Approved'));
    await window.line('mine.md', '## Steps').click();
    await window.press('Control+End');
    await window.page.keyboard.type('Mind the cache.');
    await window.press('Control+s', 'Control+Home');

    const implement = async (script: string, state: string, isFirst = false) => {
      project.write({ '../build': script });
      await window.lens('Implement…').dblclick();
      await window.pick('builder');
      if (isFirst) await window.confirm('Run');
      await window.page.locator('.tab', { hasText: 'Implement: Add a flag' }).first().waitFor();
      await window.page.locator('.tab', { hasText: 'mine.md' }).click();
      await window.lens(state).waitFor();
    };
    await implement('exit 1', 'Run failed', true);
    assert.match(
      project.read('../told'),
      /Notes to heed\nMind the cache\.\n.*"## Steps", from second:\nIt is too thin\.\n\nOn "1\. Add a flag\.".*where\.\n\nOn "3\. Test it\.".*where\./s,
    );
    await implement('echo ok', 'Nothing changed');
    await implement(`${waitsFor(project.path('../go'))}; echo new > src/a.txt; echo ok`, 'Implementing');
    await window.command('Crewdeck: Revise Plan');
    await window.toast('This plan is being implemented').waitFor();
    project.write({ '../go': '' });
    await window.lens('Implemented').waitFor();
    await window.toast('1 file changed as planned.').waitFor();
    await window.runStatus('done').waitFor();
    assert.equal(project.list('.crewplane/execution-stages').length, 3);
    await project.cli(['undo', 'latest']);
    await window.lens('Undone').waitFor();
    await window.lens('Implement…').waitFor();
    await project.cli(['redo', 'latest']);
    await window.line('mine.md', '## Steps').click();
    await window.page.keyboard.type(' taken');
    await window.press('Control+s');
    await window.lens('Implemented · edited').waitFor();
    await window.command('Crewdeck: Delete Plan…');
    await window.confirm('Delete');
    await window.page.locator('.tab', { hasText: 'mine.md' }).waitFor({ state: 'detached' });
  });
});
