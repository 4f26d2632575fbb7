import assert from 'node:assert/strict';
import { ANSWER, gate, step, TICKET, TICKETS, turns, waitFor } from '../support/crew';
import { config, isAlive, MAIN, until } from '../support/project';
import { CHOICE, onTerminal } from '../support/terminal';
import { crewOf, useEditor, type Workbench } from './workbench';

const TICKET_FLOW = [TICKET, step('plan', ['ticket']), gate('ok', ['plan']), step('build', ['ticket', 'ok'])];

async function startTicket(window: Workbench, lens: string, text: string, name: string) {
  await window.clickLens(lens, window.quickInput.getByText('Input: ticket'));
  await window.typeInput(text);
  await window.answer('Such as the ticket', name);
}

const heading = (window: Workbench, name: string) => window.panel.getByRole('heading', { name, exact: true });

describe('several runs, in the editor', () => {
  const { open } = useEditor();

  it('resumes each of two paused tickets by name, one of them with its own config', async () => {
    const other = config({ a: 'echo "Other config: $(cat)"' });
    const crew = crewOf(TICKET_FLOW, { ...TICKETS, files: { ...TICKETS.files, '.crewplane/other.yml': other } });
    await crew.run(3, ['a@plan'], '--name', 'PAY-1', '--input', 'ticket=Alpha');
    await crew.run(3, [], '--name', 'PAY-2', '--input', 'ticket=Beta', '--config', '.crewplane/other.yml');
    await crew.expect(0, 'approve', 'PAY-1', 'ok');
    const window = await open(crew.root);
    await window.showSidebar();
    await window.treeRow('Runs', /PAY-2.*needs you at ok/).click();
    await window.button('Approve').waitFor();
    await window.screenshot('tickets');
    await window.command('Crewdeck: Resume Run');
    await window.pick('PAY-1');
    await window.confirm('Run');
    await window.treeRow('Runs', /PAY-1.*done/).waitFor();
    assert.match(crew.prompt('a@build', 1), /Alpha/);

    await window.treeRow('Runs', /PAY-2.*needs you at ok/).click();
    await heading(window, 'PAY-2').waitFor();
    await window.button('Approve').click();
    await window.confirm('Run');
    await window.treeRow('Runs', /PAY-2.*done/).waitFor();
    assert.match(crew.read((await crew.show('PAY-2')).stages[3].result), /Other config:[\s\S]*Beta/);
    assert.deepEqual([crew.calls(), crew.runKeys().length], [['a@build'], 2]);
  });

  it('keeps a background run through closing the window, and answers it from a new one', async () => {
    const crew = crewOf(TICKET_FLOW, { ...TICKETS, scripts: { 'a@plan': `${waitFor('go')}; ${ANSWER}` } });
    const first = await open(crew.root, { helper: `${__dirname}/helper` });
    await first.page.getByText('helper ready').waitFor();
    await first.openFile(MAIN);
    await startTicket(first, 'Run in Background', 'Gamma', 'PAY-3');
    await first.confirm('Run');
    await first.node('plan', 'running').waitFor();
    const [owner] = crew.owners();
    const host = Number((await first.page.getByText(/^helper ready/).innerText()).split(' ').at(-1));
    await first.close();
    await until(() => !isAlive(host));
    crew.write({ '../go': '' });
    await crew.expect(3, 'wait', 'PAY-3');

    const second = await open(crew.root, { settings: { 'workbench.colorTheme': 'Light Modern' } });
    await second.showSidebar();
    await second.page.locator('.statusbar-item', { hasText: 'PAY-3 is waiting for you' }).click();
    await second.button('Approve').waitFor();
    await second.screenshot('background-light');
    assert.deepEqual(crew.owners(), [owner]);
    await second.button('Approve').click();
    await second.runStatus('done · 4 of 4').waitFor();
    assert.deepEqual(crew.calls(), ['a@plan', 'a@build']);
    assert.match(crew.prompt('a@build', 1), /Gamma/);
    await until(() => !isAlive(owner));
  });

  (process.platform === 'linux' ? it : it.skip)(
    "lets a terminal's run go on in the terminal, 20 approvals in a row",
    async () => {
      const crew = crewOf([gate('ok', []), step('build', ['ok'])], {
        scripts: { 'a@build': 'echo "$WHERE" >> ../where; echo Built' },
      });
      const window = await open(crew.root);
      await window.showSidebar();
      const names = Array.from({ length: 20 }, (_, index) => `try-${index + 1}`);
      for (const name of names) {
        const terminal = onTerminal(crew, `run --name ${name}`, { WHERE: name });
        await terminal.shows(CHOICE);
        await window.page.locator('.statusbar-item', { hasText: `${name} is waiting for you` }).click();
        await heading(window, name).waitFor();
        await window.button('Approve').click();
        assert.equal(await terminal.done, 0);
        await terminal.shows('build: done');
      }
      assert.deepEqual(crew.read('../where').trim().split('\n'), names);
    },
  );

  it('retries one stage in its own run, shows one row for it, and stops it while paused', async () => {
    const fails = (times: number) => turns(ANSWER, ...Array(times).fill('exit 1'), ANSWER);
    const crew = crewOf([step('p'), step('q'), gate('ok', ['p', 'q'])], {
      scripts: { 'a@p': fails(1), 'a@q': fails(1) },
    });
    await crew.expect(3, 'run');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(0, 'resume');
    await crew.expect(1, 'run', '--force', '--name', 'Second');
    crew.calls();
    const window = await open(crew.root);
    await window.showSidebar();
    await window.treeRow('Runs', /Second.*failed/).click();
    await window.node('q', 'failed').click();
    await window.button('Retry').click();
    await window.confirm('Run');
    await window.node('q', 'done').waitFor();
    await window.runStatus('failed').waitFor();
    assert.deepEqual(crew.calls(), ['a@q']);
    await window.node('p', 'failed').click();
    await window.button('Retry').click();
    await window.runStatus('paused').waitFor();
    assert.deepEqual([crew.calls(), crew.runKeys().length], [['a@p'], 2]);
    await window.button('Stop').click();
    await window.treeRow('Runs', /Second.*stopped/).waitFor();
    await until(() => !crew.owners().length);

    // A plain run makes a new record for the retry, which still takes the same row.
    await crew.run(3, []);
    await window
      .treeRow('Runs', /Second.*needs you at ok/)
      .locator('.monaco-tl-twistie')
      .click();
    await window.treeRow('Runs', /Earlier try.*stopped/).waitFor();
    assert.equal(await window.treeRow('Runs', /Second.*stopped/).count(), 0);
  });
});
