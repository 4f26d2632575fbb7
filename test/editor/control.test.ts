import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { config, isAlive, MAIN, Project, stage, until, workflow } from '../support/project';
import { shopFiles, useEditor, waitsFor } from './workbench';

const review = (verdict: string, major = 'None') =>
  `printf '## Major Issues\\n${major}\\n\\n## Minor Issues\\nNone\\n\\n## Nitpicks\\nNone\\n\\n---\\nVERDICT: ${verdict}\\n'`;
const RELEASE_NOTES = `---
name: Release notes
nodes:
  - id: write
    mode: sequential
    providers:
      - writer
      - {provider: critic, role: reviewer}
  - id: use
    mode: sequential
    needs: [write]
    providers: [mock]
---

## write

Write the notes for this release.

## use

Announce it: {{write.output}}
`;
const STARTER = path.resolve(__dirname, '../../examples/starters/plan-build-test.task.md');

describe('staying in charge, in the editor', () => {
  const { editor, open } = useEditor();

  it('takes the starter through a gate, a review and tests that fail first, then undoes the build', async () => {
    const wrong = `sed -i.bak 's/495/490/' src/cart.js; rm src/cart.js.bak; echo 'Lowered the fee in src/cart.js:7.'`;
    const right = `sed -i.bak 's/490/495/' src/cart.js; rm src/cart.js.bak; echo 'export const CODES = { SAVE10: 0.1 };' > src/codes.js; printf 'Put the fee back, and added the codes in src/codes.js:1.\\n\\n~~~js\\nexport const CODES = { SAVE10: 0.1 };\\n~~~\\n'`;
    const { '.crewplane/workflows/discounts.task.md': _, ...files } = shopFiles();
    const project = new Project({
      ...files,
      '.crewplane/config.yml': config({
        builder: `if grep -q "'npm test' failed"; then ${right}; else ${wrong}; fi`,
        checker: review('NO_FINDINGS'),
      }),
      '.crewplane/workflows/starters/request.md': files['request.md'],
      [MAIN]: fs.readFileSync(STARTER, 'utf8').replace('[mock, {provider: mock,', '[builder, {provider: checker,'),
    });
    const window = await open(project.root);
    await window.showSidebar();
    await window.treeRow('Workflows', 'main').click();
    await window.clickLens('Run', window.dialog.getByText(/Stage test: npm test/));
    await window.confirm('Run');
    await window.panel.getByLabel('Note').fill('Name the codes file');
    await window.button('Reject').click();
    await window.panel.getByText('You have sent this back 1 time.').waitFor();

    await window.reload();
    await window.runStatus('paused').waitFor();
    await window.panel.locator('.markdown').getByText('PLAN READY').waitFor();
    await window.command('Notifications: Clear All Notifications');
    await window.screenshot('gate');
    await window.button('Approve').click();
    await window.runStatus('done · 6 of 6').waitFor();
    await window.panel.getByText("'test' sent the work back to 'build' (1 of 3).").waitFor();
    assert.equal(project.list('.crewplane/execution-stages').length, 1);
    assert.equal(project.git('status', '--porcelain'), '?? src/codes.js\n');

    await window.treeRow('Workflows', /^build/).click();
    await window.panel.locator('.hljs-keyword').first().waitFor();
    await window.panel.getByRole('link', { name: 'src/codes.js:1' }).click();
    await window.line('codes.js', 'SAVE10').waitFor();
    const changes = await window.tab('Changes');
    await changes.getByRole('button', { name: 'Open All Changes' }).click();
    await window.page.locator('.multiDiffEditor .view-line', { hasText: 'SAVE10' }).first().waitFor();
    await window.screenshot('changes');
    await changes.getByRole('button', { name: 'Undo Stage' }).click();
    await window.dialog.getByText('src/codes.js').waitFor();
    await window.confirm('Undo');
    await changes.getByText('undone', { exact: true }).waitFor();
    assert.equal(project.git('status', '--porcelain'), '');
    await changes.getByRole('button', { name: 'Redo Stage' }).click();
    await window.confirm('Redo');
    await until(() => project.has('src/codes.js'));
  });

  it('gives a review that ran out one more round, accepts it anyway, and reruns after an edited output', async () => {
    const project = new Project({
      '.crewplane/config.yml': config({
        writer: 'cat >/dev/null; echo x >> ../drafts; echo "Draft $(wc -l < ../drafts)"',
        critic: review('CHANGES_REQUESTED', '- Too vague'),
      }),
      [MAIN]: RELEASE_NOTES,
    });
    const window = await open(project.root, { settings: { 'workbench.colorTheme': 'Light Modern' } });
    await window.openFile(MAIN);
    await window.runWithConsent();
    await window.node('write', 'failed, not approved').waitFor();
    await window.screenshot('review-light');
    await window.button('One More Round').click();
    await window.panel.getByRole('region', { name: 'Round 3' }).getByText('changes requested').waitFor();
    await window.runStatus('failed').waitFor();
    await window.button('Accept Anyway').click();
    await window.runStatus('done · 2 of 2 stages, 1 not approved').waitFor();
    assert.equal(project.read('../drafts'), 'x\nx\nx\n');

    await window.command('Notifications: Clear All Notifications');
    await window.node('write', 'not approved').click();
    await window.button('Edit Output').click();
    await window.line('write-edited', 'write Results').click();
    await window.page.keyboard.type(' by hand');
    await window.press('Control+s');
    await window.node('use', 'outdated').waitFor();
    await window.toast('Stored a new output').getByRole('button', { name: 'Rerun What Depends on It' }).click();
    await window.node('use', 'done').click();
    await (await window.tab('Prompt')).getByText(/by hand/).waitFor();
    assert.equal(project.read('../drafts'), 'x\nx\nx\n');
  });

  it("keeps what the user saves or renames meanwhile out of a stage's changes, also for a run from a terminal", async () => {
    const project = new Project({ 'mine.txt': 'mine\n', 'both.txt': 'first\n', 'old.txt': 'old\n' });
    project.write({
      '.crewplane/config.yml': config({
        slow: `echo agent | tee -a both.txt old.txt > theirs.txt; echo started; ${waitsFor(project.path('../go'))}`,
      }),
      [MAIN]: workflow([stage('one', ['slow'])]),
    });
    const window = await open(project.root);
    const run = project.start(['run']);
    await until(() => project.has('theirs.txt') && project.read('old.txt').includes('agent'));
    for (const [file, line] of Object.entries({ 'mine.txt': 'mine', 'both.txt': 'first' })) {
      await window.openFile(file);
      await window.line(file, line).click();
      await window.page.keyboard.type(' and edited');
      await window.press('Control+s');
      await until(() => project.read(file).includes('edited'));
    }
    await window.openFile('theirs.txt');
    await window.press('Control+s');
    // The explorer selects the open file, even from under a menu.
    await window.openFile('old.txt');
    await window.contextMenu(window.page.locator('.explorer-item', { hasText: 'old.txt' }), 'Rename');
    await window.page.locator('.explorer-item input').fill('new.txt');
    await window.press('Enter');
    await until(() => project.has('new.txt'));
    // A click is lost while the status bar is redrawn.
    await until(async () => {
      await window.page.locator('.statusbar-item', { hasText: 'Test: 0 of 1 stage' }).click();
      return window.panel
        .getByText('started')
        .waitFor({ timeout: 8000 })
        .then(
          () => true,
          () => false,
        );
    });
    project.write({ '../go': '' });
    assert.equal((await run.done).code, 0);
    await window.runStatus('done').waitFor();
    const changes = await window.tab('Changes');
    await changes.getByText('Left out, because you saved or moved them meanwhile: mine.txt').waitFor();
    assert.deepEqual(await changes.locator('.files li').allInnerTexts(), ['both.txt', 'new.txt', 'theirs.txt']);
    await window.button('Undo Stage').click();
    await window.confirm('Undo');
    await until(() => !project.has('theirs.txt'));
    assert.deepEqual(
      project.list('.').map((file) => `${file}: ${project.read(file)}`),
      ['both.txt: first and edited\n', 'mine.txt: mine and edited\n', 'new.txt: old\n'],
    );
  });

  it('pauses at a budget and goes on once it is raised', async () => {
    const project = new Project({
      '.crewplane/config.yml': config({ talker: 'cat >/dev/null; echo a fairly long answer' }),
      [MAIN]: workflow(
        [stage('one', ['talker']), stage('two', ['talker'], { needs: ['one'] })],
        {},
        { budget: { tokens: 2 } },
      ),
    });
    const window = await open(project.root, { settings: { 'workbench.colorTheme': 'Default High Contrast' } });
    await window.openFile(MAIN);
    await window.runWithConsent();
    await window.button('Timeline').click();
    await window.screenshot('budget-contrast');
    await window.button('Raise Budget…').click();
    await window.quickInput.getByText('Raise the tokens budget').waitFor();
    await window.page.keyboard.type('1000\n');
    await window.runStatus('done · 2 of 2').waitFor();
  });

  it('finds an agent, offers to allow a denied command, and continues in the same session', async () => {
    const project = new Project({ [MAIN]: workflow([stage('one', ['claude'])]) });
    const event = (value: object) => `echo '${JSON.stringify({ session_id: 'session-1', ...value })}'`;
    const denied = [
      event({
        type: 'assistant',
        message: { content: [{ type: 'tool_use', id: 't', name: 'Bash', input: { command: 'make check' } }] },
      }),
      event({ type: 'system', subtype: 'permission_denied', tool_use_id: 't' }),
      event({ type: 'result', result: 'I was denied.' }),
    ];
    const script = `#!/bin/sh\ncase "$*" in --version) echo 9.9.9; exit;; auth*) exit 0;; "--resume session-1") echo reopened session; sleep 600;; esac\nread -r prompt; echo "$*" >> ${project.path('../args')}\ncase "$*" in *"Bash(make check)"*) ${event({ type: 'result', result: 'The check passed.' })};; *) ${denied.join('; ')};; esac\n`;
    fs.writeFileSync(path.join(editor.bin, 'claude'), script, { mode: 0o755 });
    const window = await open(project.root);
    await window.command('Crewdeck: Set Up Agents');
    await window.quickInput.getByText('Claude Code · 9.9.9 · logged in').waitFor();
    await window.screenshot('agents');
    await window.pick('claude');
    await window.toast('claude is now your default agent').waitFor();
    await window.openFile(MAIN);
    await window.clickLens('Run', window.dialog.getByText(`Claude Code: ${path.join(editor.bin, 'claude')}`));
    await window.confirm('Run');
    await (await window.tab('Activity')).getByText('Bash (denied)').waitFor();
    await window.tab('Output');
    await window.button('Allow and Continue').click();
    await window.confirm('Allow and Continue');
    await window.panel.getByText('The check passed.').waitFor();
    assert.match(project.read('../args').split('\n')[1], /--resume session-1/);
    await window.button('Continue in Terminal').click();
    await window.page.locator('.xterm-rows').getByText('reopened session').waitFor();
  });

  for (const [how, command] of [
    ['a window reload', undefined],
    ['a killed extension host', 'Helper: Kill the Extension Host'],
    ['a crashed worker', 'Helper: Kill the Worker'],
  ]) {
    it(`ends the agents on ${how}, and offers Resume`, async () => {
      const project = new Project();
      const [go, pid] = [project.path('../go'), project.path('../pid')];
      project.write({
        '.crewplane/config.yml': config({
          once: 'echo x >> ../calls; echo done',
          slow: `trap '' TERM; echo $$ > ${pid}; ${waitsFor(go)}; echo done`,
        }),
        [MAIN]: workflow([stage('one', ['once']), stage('two', ['slow'], { needs: ['one'] })]),
      });
      const window = await open(project.root, { helper: command && path.join(__dirname, 'helper') });
      if (command) await window.page.getByText('helper ready').waitFor();
      await window.openFile(MAIN);
      await window.runWithConsent();
      await window.node('two', 'running').waitFor();
      const agent = Number(await until(() => project.has(pid) && project.read(pid).trim()));
      if (command) await window.command(command);
      else await window.reload();
      await until(() => !isAlive(agent));
      project.write({ [go]: '' });
      if (command?.endsWith('Host')) await window.reload();
      await window.toast("'Test' was interrupted after 1 of 2 stages").getByRole('button', { name: 'Resume' }).click();
      await window.runStatus('done · 2 of 2').waitFor();
      assert.equal(project.read('../calls'), 'x\n');
    });
  }
});
