import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { _electron, chromium, type Page } from 'playwright-core';
import * as editors from '../../scripts/editors.mjs';
import { scratchFolder } from '../support/project';

const VSIX = path.resolve(__dirname, '../../crewdeck.vsix');
const SIZE = { width: 1440, height: 860 };
const SETTINGS = {
  'window.dialogStyle': 'custom',
  'window.menuStyle': 'custom',
  'files.autoSave': 'off',
  'files.simpleDialog.enable': true,
  'editor.minimap.enabled': false,
  'editor.stickyScroll.enabled': false,
  'git.openRepositoryInParentFolders': 'never',
  'terminal.integrated.gpuAcceleration': 'off',
  'workbench.colorTheme': 'Dark Modern',
  'workbench.preferredDarkColorTheme': 'Dark Modern',
  'workbench.preferredLightColorTheme': 'Light Modern',
};

/** A real VS Code with the packaged extension installed: the desktop build where it can be had, else code-server. */
export class Editor {
  readonly profile = scratchFolder();
  /** On the editor's PATH, for fake agents. */
  readonly bin = scratchFolder();
  readonly home = scratchFolder();
  private readonly env = {
    ...Object.fromEntries(
      ['DISPLAY', 'WAYLAND_DISPLAY', 'XAUTHORITY', 'XDG_RUNTIME_DIR', 'SystemRoot'].flatMap((name) =>
        process.env[name] ? [[name, process.env[name]]] : [],
      ),
    ),
    HOME: this.home,
    SHELL: '/bin/sh',
    CODEX_API_KEY: 'not-a-real-key',
    PATH: [this.bin, path.dirname(process.execPath), '/usr/bin', '/bin'].join(path.delimiter),
  };
  private desktop;
  server;
  private browser;

  constructor(private readonly trustEverything = true) {}

  async start() {
    this.configure({});
    // The editor takes its PATH from a login shell.
    fs.writeFileSync(path.join(this.home, '.profile'), `export PATH='${this.env.PATH}'\n`);
    const desktop = await editors.downloadDesktop();
    if (desktop.executable) {
      this.desktop = desktop;
      execFileSync(desktop.command, [...editors.profileArgs(this.profile), '--install-extension', VSIX]);
      return;
    }
    try {
      const executablePath = editors.browserPath();
      this.server = await editors.startCodeServer({
        profile: this.profile,
        vsix: VSIX,
        env: this.env,
        trustEverything: this.trustEverything,
      });
      this.browser = await chromium.launch({
        executablePath,
        args: ['--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1'],
      });
    } catch (error) {
      throw new Error(`No editor to test in. Desktop VS Code: ${desktop.reason}. code-server: ${error.message}`);
    }
  }

  configure(settings) {
    editors.writeSettings(this.profile, { ...SETTINGS, ...settings });
  }

  /** `helper` is the folder of a second extension, loaded for this window only. */
  async open(folder: string, helper?: string): Promise<{ page: Page; close(): Promise<void> }> {
    if (this.desktop) {
      const flags = [
        '--no-sandbox',
        '--skip-welcome',
        '--disable-updates',
        ...(this.trustEverything ? ['--disable-workspace-trust'] : []),
        ...(helper ? [`--extensionDevelopmentPath=${helper}`] : []),
      ];
      const app = await _electron.launch({
        executablePath: this.desktop.executable,
        args: [...editors.profileArgs(this.profile), ...flags, folder],
        env: this.env,
      });
      return { page: await app.firstWindow(), close: () => app.close() };
    }
    const context = await this.browser.newContext({
      viewport: SIZE,
      deviceScaleFactor: Number(process.env.CREWDECK_SCALE ?? 1),
    });
    const page = await context.newPage();
    await page.goto(
      editors.workbenchUrl(this.server.url, folder, helper ? [['extensionDevelopmentPath', helper]] : []),
    );
    // Leaving the page properly lets its extension host end, where closing would keep it waiting for a reconnection.
    page.on('dialog', (dialog) => dialog.accept());
    return { page, close: async () => page.isClosed() || page.goto('about:blank').finally(() => context.close()) };
  }

  /** Crewdeck's output channel and the extension host's own log, from the newest window. */
  logs() {
    const folder = path.join(this.profile, 'data/logs');
    const files = fs
      .readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => /Crewdeck\.log$|exthost\.log$/.test(name))
      .map((name) => path.join(folder, name));
    return files
      .sort((a, b) => fs.statSync(a).mtimeMs - fs.statSync(b).mtimeMs)
      .slice(-2)
      .map((file) => fs.readFileSync(file, 'utf8').slice(-3000))
      .join('\n');
  }

  async stop() {
    await this.browser?.close();
    this.server?.stop();
  }
}
