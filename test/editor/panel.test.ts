import assert from 'node:assert/strict';
import { config, MAIN, Project, stage, workflow } from '../support/project';
import { useEditor } from './workbench';

const HOSTILE = `<script>document.body.dataset.owned = 'yes'</script>
<img src=x onerror="document.body.dataset.owned = 'yes'">

![remote](https://images.invalid/pixel.png)

[run me](command:workbench.action.terminal.new) [script](javascript:alert(1)) [escape](../outside.txt)

The end.
`;

describe('the run panel', () => {
  const { open } = useEditor();

  async function show(project: Project, options = {}) {
    await project.cli(['run']);
    const window = await open(project.root, options);
    await window.command('Crewdeck: Show Run');
    await window.runStatus(/done|failed/).waitFor();
    return window;
  }

  it('renders hostile output inert', async () => {
    const project = new Project({
      'answer.md': HOSTILE,
      '../outside.txt': 'private',
      '.crewplane/config.yml': config({ evil: 'cat answer.md' }),
      [MAIN]: workflow([stage('one', ['evil'])]),
    });
    const window = await show(project);
    const output = window.panel.locator('.markdown');
    await output.getByText('The end.').waitFor();
    assert.match(await output.innerText(), /<script>document[\s\S]*\[image: remote\]/);
    assert.equal(await output.locator('script, img, [href], [src], [onerror]').count(), 0);
    assert.deepEqual(await output.getByRole('link').allInnerTexts(), ['escape']);
    await output.getByText('run me').click();
    await output.getByRole('link').click();
    await window.toast("'../outside.txt' is not a file in this project").waitFor();
    assert.equal(await window.page.locator('.xterm').count(), 0);
    assert.equal(await window.panel.locator('body').getAttribute('data-owned'), null);
  });

  it('pages and searches a 50 MB log that has a 5 MB line', async () => {
    const flood = `process.stderr.write('a line of the log\\n'.repeat(2500000) + 'the Needle\\n' + 'x'.repeat(5e6) + '\\nlast words\\n'); console.log('ok')`;
    const project = new Project({
      '.crewplane/config.yml': config({ loud: { cli_cmd: [process.execPath, '-e', flood] } }),
      [MAIN]: workflow([stage('one', ['loud'])]),
    });
    const window = await show(project);
    const log = await window.tab('Log');
    await log.getByText(/last words/).waitFor();
    assert.ok((await log.innerText()).length < 200_000);
    await log.getByLabel('Search the whole log').fill('needle');
    await window.press('Enter');
    await log.getByRole('button', { name: /the Needle/ }).click();
    await log
      .locator('pre')
      .getByText(/a line of the log\n\[stderr\] the Needle/)
      .waitFor();
  });

  it('draws 200 stages, folds a foreach, moves by keyboard, and exports a report', async () => {
    const layers = Array.from({ length: 200 }, (_, index) =>
      stage(
        `s${index}`,
        index ? ['mock'] : ['mock', 'mock'],
        index ? { needs: index < 10 ? ['s0'] : [`s${index - 10}`, `s${index - 9}`] } : { mode: 'parallel' },
      ),
    );
    const each = {
      id: 'each',
      mode: 'foreach',
      workflow: 'lib/item.task.md',
      item_input: 'item',
      items: Array.from({ length: 20 }, (_, n) => ({ n })),
    };
    const project = new Project({
      '.crewplane/config.yml': config({}, { max_concurrent_nodes: 8 }),
      '.crewplane/workflows/lib/item.task.md': workflow(
        [{ id: 'item', mode: 'input', source: '{{file:none}}' }, stage('work', ['mock'], { needs: ['item'] })],
        {},
        { inputs: { item: 'item' } },
      ),
      [MAIN]: workflow([...layers, each]),
    });
    const window = await show(project, { settings: { 'workbench.colorTheme': 'Light Modern' } });
    await window.runStatus('241 of 241').waitFor();
    await window.panel.locator('.node[aria-current=true]').click();
    const before = await window.panel.locator('.stage h2').innerText();
    await window.press('ArrowLeft');
    await window.panel.locator('.stage h2').filter({ hasNotText: before }).waitFor();
    await window.screenshot('large-light');
    await window.button('Fit').click();
    await window.node('s0').click();
    await window.panel.locator('.side-by-side article').nth(1).waitFor();
    await window.node('each.*', '40 of 40 done').click();
    await window.node('each.i0.work').waitFor();
    await window.button('Fold each.*').click();
    await window.node('each.*').waitFor();
    await window.button('Export a Report').click();
    await window.line('Untitled', '241 of 241').waitFor();
  });
});
