import * as path from 'node:path';
import { Editor } from '../test/editor/launch';
import { Workbench, waitsFor } from '../test/editor/workbench';
import { config, MAIN, until } from '../test/support/project';
import {
  AGENT,
  chain,
  independent,
  LOUD_AGENT,
  layered,
  median,
  ms,
  multiplyRuns,
  printHead,
  printRow,
  projectWith,
} from './workloads';

const PROBE = path.join(__dirname, 'probe');
/** Prints the time, so that the panel can tell how old a line is when it shows. */
const CLOCK = `let n = 0; const timer = setInterval(() => { console.log('at ' + Date.now()); if (++n === 30) clearInterval(timer); }, 210)`;

/** As the editor itself reports it, in a new window. */
async function timeActivation(editor: Editor, folder: string) {
  const { page, close } = await editor.open(folder);
  const window = new Workbench(page, close);
  await window.ready();
  // Typing in the palette meanwhile would take the cores from the extension host.
  await page.waitForTimeout(3000);
  await window.command('Developer: Show Running Extensions');
  const row = page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Crewdeck' });
  const shown = await row.locator('.activation-time').first().innerText();
  await close();
  return Number(/\d+/.exec(shown)?.[0]);
}

/** In a project with a workflow of 200 stages and a history of 1,000 runs. The probe is a second extension in the same host. */
export async function benchEditor() {
  const project = projectWith({
    [MAIN]: layered(200),
    'large.task.md': layered(2000),
    'loud.task.md': independent(8, 'loud'),
    'clock.task.md': chain(1, 'clock'),
  });
  project.write({
    '.crewplane/config.yml': config(
      {
        a: AGENT,
        loud: `${waitsFor(project.path('../go'))}; ${LOUD_AGENT}`,
        clock: { cli_cmd: [process.execPath, '-e', CLOCK] },
      },
      { max_concurrent_nodes: 8 },
    ),
  });
  await project.cli(['run']);
  multiplyRuns(project, 1000);
  const editor = new Editor();
  await editor.start();
  try {
    const activations = [];
    for (let round = 0; round < 5; round++) activations.push(await timeActivation(editor, project.root));
    const { page, close } = await editor.open(project.root, PROBE);
    const window = new Workbench(page, close);
    const probe = async (title: string) => {
      project.write({ '../probe.json': '' });
      await window.command(`Probe: ${title}`);
      return JSON.parse(await until(() => project.read('../probe.json')));
    };
    const start = async (name: string) => {
      await window.openFile(name);
      await window.runWithConsent();
      await window.runStatus('running').waitFor();
    };
    await window.ready();
    await window.showSidebar();
    printHead('In the editor', 'Measured', 'Target');

    printRow('Activation', ms(median(activations)), '50 ms');

    for (const [name, size] of [
      [MAIN, '200'],
      ['large.task.md', '2,000'],
    ]) {
      await window.openFile(name);
      await window.lens('Mock Run').waitFor();
      const { keystroke, completion, rename } = await probe('Time the Language Features');
      printRow(
        `Problems and lenses after a keystroke, ${size} stages`,
        ms(median(keystroke)),
        size === '200' ? '50 ms' : '',
      );
      printRow(`Completion, and rename, ${size} stages`, `${ms(median(completion))}, ${ms(median(rename))}`, '');
      await window.command('View: Revert and Close Editor');
    }

    const paints = [];
    for (let round = 0; round < 3; round++) {
      const row = window.treeRow('Runs', 'Test');
      await row.waitFor();
      await row.click();
      const clicked = Date.now();
      await window.panel.locator('.node').first().waitFor();
      paints.push(
        (await window.panel
          .locator('body')
          .evaluate(() => performance.timeOrigin + performance.getEntriesByName('graph drawn')[0].startTime)) - clicked,
      );
      await window.command('View: Close All Editor Groups');
    }
    printRow('The panel painted, 200 stages', ms(median(paints)), '500 ms');

    await start('clock.task.md');
    const ages = await window.panel.locator('body').evaluate(
      (body) =>
        new Promise<number[]>((resolve) => {
          const seen = new Map();
          new MutationObserver(() => {
            const last = [...body.textContent.matchAll(/at (\d{13})/g)].at(-1)?.[1];
            if (last && !seen.has(last)) seen.set(last, Date.now() - Number(last));
            if (seen.size === 12) resolve([...seen.values()].slice(1));
          }).observe(body, { subtree: true, childList: true, characterData: true });
        }),
    );
    printRow('Agent output on screen', ms(median(ages)), '100 ms');
    await window.runStatus('done').waitFor();

    await start('loud.task.md');
    await window.tab('Log');
    await probe('Report the Longest Block');
    project.write({ '../go': '' });
    await window.runStatus('done · 8 of 8').waitFor();
    const { longest, megabytes } = await probe('Report the Longest Block');
    printRow('Longest block of the extension host, eight agents logging 50 MB each', ms(longest), '50 ms');
    printRow("The extension host's peak memory, all extensions and the worker included", `${megabytes} MB`, '');
    await close();
  } finally {
    await editor.stop();
  }
}
