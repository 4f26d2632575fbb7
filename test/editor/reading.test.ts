import assert from 'node:assert/strict';
import { ANSWER, command, gate, loop, OBJECT, step, waitFor } from '../support/crew';
import { MAIN, until } from '../support/project';
import { crewOf, useEditor, type Workbench } from './workbench';

const SMALL = { width: 1000, height: 700 };
const LONG = 'implement.the.discount.codes';

describe('reading a run, in a small window', () => {
  const { open } = useEditor();

  /** Nothing in the panel reaches beyond its right edge. With CREWDECK_SCREENSHOTS, it is pictured in each size and theme. */
  async function look(window: Workbench, name: string) {
    const cutOff = await window.panel
      .locator('body')
      .evaluate((body) =>
        [...body.querySelectorAll('button:not(.node), td, select, textarea')]
          .filter((each) => each.getBoundingClientRect().right > body.clientWidth)
          .map((each) => each.textContent),
      );
    assert.deepEqual(cutOff, []);
    if (!process.env.CREWDECK_SCREENSHOTS) return;
    for (const theme of ['Light', 'Dark']) {
      await window.command('Preferences: Toggle between Light/Dark Themes');
      await window.panel.locator(`body.vscode-${theme.toLowerCase()}`).waitFor();
      for (const size of [{ width: 1440, height: 900 }, SMALL]) {
        await window.page.setViewportSize(size);
        await window.screenshot(`${name}-${size.width}-${theme}`);
      }
    }
  }

  it('follows live output, says that it is stopping, and shows gates, reviews and costs whole', async () => {
    const flood = `seq 1 200 | sed 's/^/- line /'; ${waitFor('more')}; echo '- the newest line'; ${waitFor('go')}; ${ANSWER}`;
    const crew = crewOf(
      [
        step('plan'),
        gate('ok', ['plan'], { send_back: { to: 'plan', max: 2 } }),
        { ...loop(LONG), needs: ['ok'] },
        command('test', [LONG], 'echo "Testing $WHAT"', { env: { WHAT: 'the cart' }, send_back: { to: LONG, max: 2 } }),
      ],
      {
        scripts: { 'a@plan': flood, [`b@${LONG}`]: OBJECT },
        agents: { a: { pricing: { input: 300, output: 1500 } } },
        front: { name: 'Discount codes for the whole shop' },
      },
    );
    const window = await open(crew.root);
    await window.page.setViewportSize(SMALL);
    await window.openFile(MAIN);
    await window.showSidebar();
    await window.runWithConsent();
    await window.panel.getByText('line 200').waitFor();
    crew.write({ '../more': '' });
    const newest = window.panel.getByText('the newest line');
    await until(() =>
      newest.evaluate((line) => line.getBoundingClientRect().bottom <= line.ownerDocument.body.clientHeight),
    );
    crew.write({ '../go': '' });
    await window.runStatus('paused').waitFor();
    await window.panel.getByText('Approving lets these commands run:').waitFor();
    await look(window, 'gate');

    await window.button('Approve').click();
    await window.button('Accept Anyway').waitFor();
    await window.panel.getByText('Fault 2').waitFor();
    assert.ok(
      await window
        .node(LONG)
        .locator('.node-name')
        .evaluate(
          (name) => name.scrollWidth <= name.clientWidth && name.offsetHeight < name.closest('.node').clientHeight - 12,
        ),
    );
    assert.equal((await window.panel.locator('.edges.back').getAttribute('d')).match(/M/g).length, 2);
    await look(window, 'review');
    await (await window.tab('Usage'))
      .getByText(/^about \$/)
      .first()
      .waitFor();
    await window.button('Timeline').click();
    await look(window, 'usage');

    crew.script({ [`a@${LONG}`]: `trap '' TERM; echo Working; ${waitFor('never')}` });
    await window.tab('Output');
    await window.button('One More Round').click();
    await window.panel.getByText('Working').waitFor();
    await window.button('Stop').click();
    await window.runStatus('stopping').waitFor();
    await window.runStatus('stopped').waitFor();
  });

  it('keeps the graph and its zoom while the YAML is broken or grows', async () => {
    const crew = crewOf([
      step('plan'),
      gate('ok', ['plan'], { send_back: { to: 'plan', max: 2 } }),
      loop('build'),
      command('test', ['build'], 'true', { send_back: { to: 'build', max: 2 } }),
    ]);
    const window = await open(crew.root);
    await window.page.setViewportSize(SMALL);
    await window.openFile(MAIN);
    await window.clickLens('Graph', window.page.locator('.tab', { hasText: 'Graph: main.task.md' }));
    await window.node('test').waitFor();
    await look(window, 'graph');
    const scale = async () => /scale\(.*\)/.exec(await window.panel.locator('.graph-canvas').getAttribute('style'))[0];
    const fitted = await scale();
    await window.button('Zoom In').click();
    const zoomed = await until(async () => (await scale()) !== fitted && scale());
    crew.edit(MAIN, 'nodes:\n', 'nodes:\n  - {id: more, mode: gate\n');
    await window.panel.getByText('the last graph that could be read').waitFor();
    assert.equal(await window.panel.locator('.node').count(), 4);
    crew.edit(MAIN, 'mode: gate\n', 'mode: gate}\n');
    await window.node('more').waitFor();
    assert.equal(await scale(), zoomed);
  });
});
