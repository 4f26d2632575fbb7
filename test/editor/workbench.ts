import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { Crew } from '../support/crew';
import { until } from '../support/project';
import { Editor } from './launch';

const ROOT = path.resolve(__dirname, '../..');

const succeeds = (step: Promise<unknown>) =>
  step.then(
    () => true,
    () => false,
  );

async function retry(attempt: () => Promise<boolean>, what: string) {
  for (let tries = 0; tries < 8; tries++) if (await attempt()) return;
  throw new Error(`Gave up on ${what}`);
}

/** One window, used as a person would: by keyboard and mouse. */
export class Workbench {
  constructor(
    readonly page: Page,
    readonly close: () => Promise<void>,
  ) {
    page.setDefaultTimeout(45_000);
  }

  get panel() {
    return this.page.frameLocator('iframe.webview.ready >> visible=true').frameLocator('#active-frame');
  }

  get quickInput() {
    return this.page.locator('.quick-input-widget');
  }

  async ready() {
    await this.page.locator('.activitybar [aria-label^="Crewdeck"]').first().waitFor();
  }

  async press(...keys: string[]) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** A list can be redrawn under a click, and a key can reach a webview instead, so this repeats until `row` has been chosen. */
  private async quickOpen(text: string, row: Locator) {
    await retry(async () => {
      await this.page.locator('.part.statusbar').click({ position: { x: 700, y: 10 } });
      // An open palette keeps the list that it started with.
      if (await this.quickInput.isVisible())
        await this.quickInput
          .locator('input[type=text]')
          .press('Escape', { timeout: 1000 })
          .catch(() => undefined);
      await this.press('F1');
      await this.quickInput
        .locator('input[type=text]')
        .fill(text, { timeout: 3000 })
        .catch(() => undefined);
      return succeeds(row.first().click({ timeout: 3000 }));
    }, `the palette entry ${text}`);
  }

  private row(label: string | RegExp) {
    return this.quickInput
      .locator('.monaco-list-row')
      .filter({ has: this.page.locator('.label-name').getByText(label, { exact: true }) });
  }

  async command(title: string) {
    await this.quickOpen(`>${title}`, this.row(title));
  }

  async openFile(name: string) {
    await this.quickOpen(name, this.row(path.basename(name)));
    await this.editor(name).locator('.view-line').first().waitFor();
  }

  /** A menu that opens before the extension's entries are registered does not get them later. */
  async contextMenu(target: Locator, title: string) {
    await retry(async () => {
      await this.press('Escape');
      await target.click({ button: 'right' });
      return succeeds(this.page.getByRole('menuitem', { name: title }).hover({ timeout: 3000 }));
    }, `the menu entry ${title}`);
    await this.press('Enter');
  }

  async pick(label: string | RegExp) {
    await this.row(label).first().click();
  }

  async answer(placeholder: string, text: string) {
    await this.quickInput.getByPlaceholder(placeholder).fill(text);
    await this.press('Enter');
  }

  /** Gives the input that is being asked for a text of its own. */
  async typeInput(text: string) {
    await this.pick(/Typed text/);
    await this.quickInput.locator('.quick-input-list').waitFor({ state: 'hidden' });
    await this.quickInput.locator('input[type=text]').fill(text);
    await this.press('Enter');
  }

  editor(name: string) {
    return this.page.locator(`.editor-instance .monaco-editor[data-uri*="${name}"]`).first();
  }

  line(name: string, text: string | RegExp) {
    return this.editor(name).locator('.view-line').filter({ hasText: text }).first();
  }

  /** Puts the cursor there, counting from 1. */
  async goTo(name: string, line: number, column = 1) {
    // On the line numbers: its first line may have scrolled out of sight, and a lens may be anywhere.
    await this.editor(name).click({ position: { x: 35, y: 30 } });
    await this.press('Control+g');
    await this.quickInput.locator('input[type=text]').fill(`:${line}:${column}`);
    await this.press('Enter');
  }

  lens(title: string | RegExp) {
    return this.page
      .locator('.codelens-decoration > :is(a, span)')
      .filter({ hasText: typeof title === 'string' ? new RegExp(`^\\s*${title}\\s*$`) : title });
  }

  /** A click on a lens that has only just appeared can be lost, so it is repeated until its effect shows. */
  async clickLens(title: string | RegExp, effect: Locator | (() => boolean), nth = 0) {
    await this.lens(title).nth(nth).waitFor();
    await retry(async () => {
      await this.lens(title)
        .nth(nth)
        .click({ timeout: 2000 })
        .catch(() => undefined);
      return succeeds(typeof effect === 'function' ? until(effect) : effect.first().waitFor({ timeout: 8000 }));
    }, `the effect of the lens ${title}`);
  }

  get dialog() {
    return this.page.locator('.monaco-dialog-box');
  }

  async confirm(button: string) {
    await this.dialog.getByRole('button', { name: button, exact: true }).click();
  }

  /** Runs the open workflow from its lens, and agrees to start its programs. */
  async runWithConsent() {
    await this.clickLens('Run', this.dialog);
    await this.confirm('Run');
  }

  toast(text: string | RegExp) {
    return this.page.locator('.notification-toast').filter({ hasText: text });
  }

  async showSidebar() {
    await this.page.locator('.activitybar [aria-label^="Crewdeck"]').first().click();
  }

  treeRow(view: string, text: string | RegExp) {
    return this.page
      .locator('.pane')
      .filter({ has: this.page.locator(`.pane-header[aria-label^="${view}"]`) })
      .locator('.monaco-list-row')
      .filter({ hasText: text })
      .first();
  }

  node(id: string, state = '') {
    return this.panel.locator(`.node[aria-label^="${id}: ${state}"]`);
  }

  runStatus(text: string | RegExp) {
    return this.panel.getByRole('status').filter({ hasText: text });
  }

  button(name: string) {
    return this.panel.getByRole('button', { name, exact: true });
  }

  async tab(name: string) {
    await this.panel.getByRole('tab', { name }).click();
    return this.panel.getByRole('tabpanel', { name });
  }

  async reload() {
    await Promise.all([this.page.waitForEvent('load'), this.command('Developer: Reload Window')]);
    await this.ready();
  }

  /** `npm run screenshots` keeps these for the docs. */
  async screenshot(name: string) {
    if (!process.env.CREWDECK_SCREENSHOTS) return;
    await this.page.mouse.move(200, 16);
    await this.page.waitForTimeout(800);
    await this.page.screenshot({ path: path.resolve(ROOT, process.env.CREWDECK_SCREENSHOTS, `${name}.png`) });
  }
}

/** Starts one editor for the enclosing suite. Each test opens its own window, whose picture and log are kept if it fails. */
export function useEditor({ trustEverything = true } = {}) {
  const editor = new Editor(trustEverything);
  let window: Workbench | undefined;
  before(function () {
    this.timeout(1_200_000);
    return editor.start();
  });
  // The workbench can lose a click or a key while it starts. The first try still leaves its picture and log.
  beforeEach(function () {
    this.currentTest.retries(1);
  });
  afterEach(async function () {
    if (!this.currentTest.isPassed() && !this.currentTest.isPending()) {
      fs.mkdirSync(path.join(ROOT, 'test-results'), { recursive: true });
      await window?.page.screenshot({
        path: path.join(ROOT, 'test-results', `${this.currentTest.title.replace(/\W+/g, '-').slice(0, 40)}.png`),
      });
      console.error(editor.logs());
    }
    await window?.close();
    window = undefined;
  });
  after(() => editor.stop());

  async function open(folder: string, { settings = {}, helper = undefined } = {}) {
    editor.configure(settings);
    const { page, close } = await editor.open(folder, helper);
    window = new Workbench(page, close);
    if (trustEverything) await window.ready();
    return window;
  }
  return { editor, open };
}

/** The example project's files, for `new Project(…)`. */
export function shopFiles() {
  const folder = path.join(ROOT, 'examples/shop');
  const names = fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile() && !/^\.crewplane[\\/](?!workflows)/.test(name));
  return Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(folder, name), 'utf8')]));
}

/** The editor's environment lacks OUTSIDE, so the config sets it for the agents. */
export function crewOf(nodes, options = {}) {
  const crew = new Crew(nodes, options);
  for (const name of ['a', 'b'])
    crew.edit('.crewplane/config.yml', `"NAME": "${name}"`, `"NAME": "${name}", "OUTSIDE": "${crew.outside}"`);
  crew.commit();
  return crew;
}

/** A line of shell that waits until the test creates this file outside the project. */
export function waitsFor(file: string) {
  return `while [ ! -e '${file}' ]; do sleep 0.05; done`;
}
