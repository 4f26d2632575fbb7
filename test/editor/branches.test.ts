import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ACP_PROGRAM } from '../support/acp';
import { ANSWER, command, gate, step, TICKET, TICKETS, waitFor } from '../support/crew';
import { config, isAlive, MAIN, Project, until } from '../support/project';
import { crewOf, useEditor, type Workbench } from './workbench';

const FLOW = [TICKET, step('build', ['ticket']), command('test', ['build'], 'npm test'), gate('ok', ['test'])];
const BUILD = `ticket=$(echo "$prompt" | grep -o 'T[0-9]'); ${waitFor('go.$ticket')}; echo "exports.name = '$ticket';" > "$ticket.js"; ${ANSWER}`;

/** A package with a dependency that only `npm ci` puts in place. */
function shop() {
  const manifest = { name: 'shop', version: '1.0.0', scripts: { test: 'node -e "require(\'cents\')"' } };
  const crew = crewOf(FLOW, {
    ...TICKETS,
    scripts: { 'a@build': BUILD },
    files: {
      ...TICKETS.files,
      '.gitignore': 'node_modules\n',
      '.npmrc': 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n',
      'package.json': JSON.stringify({ ...manifest, dependencies: { cents: 'file:vendor/cents' } }),
      'vendor/cents/package.json': JSON.stringify({ name: 'cents', version: '1.0.0' }),
      'vendor/cents/index.js': '',
    },
  });
  execFileSync('npm', ['install', '--package-lock-only'], { cwd: crew.root, env: crew.env });
  crew.commit();
  crew.write({ 'app.txt': 'Work in progress\n' });
  return crew;
}

async function startTicket(window: Workbench, ticket: string, branch: string) {
  await window.openFile(MAIN);
  await window.clickLens('Run on a New Branch…', window.quickInput.getByText('Input: ticket'));
  await window.typeInput(ticket);
  await window.answer('Such as the ticket', ticket);
  await window.quickInput.getByText(/uncommitted changes stay out: app\.txt/).waitFor();
  assert.equal(await window.quickInput.getByPlaceholder('The name of the branch').inputValue(), branch);
  await window.screenshot('branch-name');
  await window.press('Enter');
}

describe('runs on their own branches, in the editor', () => {
  const { open, editor } = useEditor();

  it('takes three tickets at once through a reload, and applies one and discards another', async () => {
    const crew = shop();
    const window = await open(crew.root);
    await startTicket(window, 'T1 Free shipping', 't1-free-shipping');
    await window.confirm('Add Setup');
    await window.dialog.getByText(/npm ci/).waitFor();
    await window.confirm('Run');
    await window.node('build', 'running').waitFor();
    await startTicket(window, 'T2 Gift cards', 't2-gift-cards');
    await startTicket(window, 'T3 Coupons', 't3-coupons');
    await until(() => crew.has('../a@build.3'));
    const before = crew.git('status', '--porcelain');

    await window.reload();
    crew.write({ '../go.T1': '', '../go.T2': '' });
    await window.showSidebar();
    for (const name of ['T1', 'T2']) await window.treeRow('Runs', new RegExp(`${name}.*needs you at ok`)).waitFor();
    assert.match(await window.treeRow('Runs', /T\d/).innerText(), /T2/);
    await window.treeRow('Runs', /T3.*running at build.*t3-coupons/).waitFor();
    await window.treeRow('Runs', /T1/).click();
    await window.panel.getByRole('heading', { name: 'T1 Free shipping' }).waitFor();
    await window.button('Approve').click();
    await window.runStatus('done · 4 of 4').waitFor();
    await window.command('Notifications: Clear All Notifications');
    await window.screenshot('branches');
    assert.equal(crew.git('log', '-1', '--format=%s', 't1-free-shipping'), 'T1 Free shipping\n');
    assert.equal(crew.git('status', '--porcelain'), before);

    await window.button("Open the Run's Changes").click();
    await window.page.locator('.view-line', { hasText: "'T1'" }).first().waitFor();
    await window.button('Apply…').click();
    await window.confirm('Apply');
    await until(() => crew.has('T1.js'));
    assert.deepEqual(
      [crew.read('app.txt'), crew.has('T2.js'), crew.has('node_modules')],
      ['Work in progress\n', false, false],
    );
    await window.button('Continue in Terminal').click();
    await window.page.locator('.terminal-wrapper.active .xterm-rows').getByText(/[#$]/).first().waitFor();
    await window.page.keyboard.type(`git branch --show-current > ${crew.path('../branch')}\n`);
    await until(() => crew.has('../branch') && crew.read('../branch') === 't1-free-shipping\n');

    await window.treeRow('Runs', /T2/).click();
    await window.panel.getByRole('heading', { name: 'T2 Gift cards' }).waitFor();
    await window.node('build').click();
    await window.button('Reply…').waitFor();
    await window.contextMenu(window.treeRow('Runs', /T2/), 'Discard Run…');
    await window.confirm('Discard');
    await window.treeRow('Runs', /T2.*discarded/).waitFor();
    assert.equal(crew.git('branch', '--list', 't2-*'), '');
    const [commit] = /[0-9a-f]{12}/.exec(await window.toast(/the work is commit/).innerText());
    assert.match(crew.git('show', `${commit}:T2.js`), /T2/);
    await window.button('Reply…').waitFor({ state: 'hidden' });
    await crew.expect(0, 'stop', 't3-coupons');

    crew.git('rm', '--quiet', 'package-lock.json');
    crew.commit();
    await window.command('View: Close All Editors');
    await window.openFile('app.txt');
    await window.goTo('app.txt', 1);
    await window.page.keyboard.type('Unsaved ');
    await startTicket(window, 'T4 Refunds', 't4-refunds');
    await window.button('Open Setup Log').click();
    await window.line('setup.log', /npm/).waitFor();
  });

  it('says that a plan is implemented on a branch, until that is applied', async () => {
    const project = new Project({ '.crewplane/config.yml': config({ builder: 'echo x > extra.txt; echo built' }) });
    const window = await open(project.root, { settings: { 'crewdeck.defaultAgent': 'mock' } });
    await window.command('Crewdeck: Plan This Change');
    await window.answer('What should change?', 'Free shipping');
    await window.clickLens('Approve', window.lens(/Approved/));
    await window.command('Crewdeck: Implement Plan on a New Branch…');
    await window.pick('builder');
    await window.answer('The name of the branch', 'shipping');
    await window.confirm('Run');
    await window.runStatus('done · 1 of 1').waitFor();
    await window.showSidebar();
    await window.treeRow('Plans', /Free shipping/).click();
    await window.lens('Implemented on a branch').waitFor();
    await window.command('Crewdeck: Apply Run…');
    await window.confirm('Apply');
    await window.lens('Implemented').waitFor();
    assert.ok(project.has('extra.txt'));
  });

  it("puts an agent's requests in the panel, and ends the agent when the window goes", async () => {
    const orders = '\nRUN touch once.txt\nRUN touch always.txt\nRUN touch denied.txt\nRUN touch unanswered.txt\n';
    const crew = crewOf([step('build', [], { providers: ['scripted'] })], { prompts: { build: orders } });
    const settings = path.join(editor.home, '.config/crewdeck/settings.json');
    const program = ['env', `HOME=${crew.home}`, ...ACP_PROGRAM];
    fs.mkdirSync(path.dirname(settings), { recursive: true });
    fs.writeFileSync(settings, JSON.stringify({ acpAgents: { scripted: program } }));
    const window = await open(crew.root, { settings: { 'workbench.colorTheme': 'Light Modern' } });
    await window.openFile(MAIN);
    await window.runWithConsent();
    const request = (name: string) => window.panel.locator('.permission', { hasText: name }).waitFor();
    await request('once.txt');
    await window.screenshot('permission-light');
    await window.button('Allow Once').dblclick();
    await request('always.txt');
    await window.button('Always in This Project').click();
    await request('denied.txt');
    await window.button('Deny').click();
    await request('unanswered.txt');
    await window.reload();
    await window.toast(/was interrupted/).waitFor();
    await until(() => !isAlive(Number(crew.read('../acp.pid'))));
    assert.deepEqual(
      crew
        .list('.')
        .filter((name) => name.endsWith('.txt'))
        .sort(),
      ['always.txt', 'app.txt', 'once.txt'],
    );
    assert.match(fs.readFileSync(settings, 'utf8'), /"touch always\.txt"/);
  });
});
