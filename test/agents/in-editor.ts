import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { useEditor } from '../editor/workbench';
import { MAIN } from '../support/project';
import { AgentProject } from './agent-project';
import { CLIS } from './clis';
import { FakeModel } from './fake-model';

const PROVIDERS = { claude: 'claude', gemini: 'acp' };
const ACP = JSON.stringify({ acpAgents: { acp: ['gemini', '--acp'] } });

describe('in the editor,', () => {
  const { open, editor } = useEditor();
  let model: FakeModel;
  beforeEach(async () => {
    model = await new FakeModel().start();
  });
  afterEach(() => model.stop());

  for (const [name, provider] of Object.entries(PROVIDERS))
    it(`${name}: as '${provider}', waits for a click before each command`, async () => {
      const cli = CLIS[name];
      const project = new AgentProject(name, model);
      project.add({
        ...cli.cautious,
        'job.js': "require('fs').appendFileSync('ran.txt', process.argv[2])",
        [MAIN]: `---\nname: Job\nnodes:\n  - {id: build, mode: sequential, providers: [${provider}]}\n---\n\n## build\nDo the job.\n`,
      });
      // The editor has a home of its own, without this user's model.
      const variables = Object.entries(project.env).map(([key, value]) => `export ${key}='${value}'\n`);
      fs.writeFileSync(path.join(editor.bin, name), `#!/bin/sh\n${variables.join('')}exec ${name} "$@"\n`, {
        mode: 0o755,
      });
      project.write({ [path.join(editor.home, '.config/crewdeck/settings.json')]: ACP });
      model.will([cli.shell('node job.js a'), cli.shell('node job.js b')], 'Done.');

      const window = await open(project.root);
      const request = (text: string) => window.panel.locator('.permission', { hasText: text }).waitFor();
      await window.openFile(MAIN);
      await window.runWithConsent();
      await request('node job.js a');
      await window.screenshot(`permission-${name}`);
      assert.ok(!project.has('ran.txt'));
      await window.button('Allow Once').click();
      await request('node job.js b');
      await window.button('Deny').click();
      await window.runStatus('done · 1 of 1').waitFor();
      assert.equal(project.read('ran.txt'), 'a');
    });
});
