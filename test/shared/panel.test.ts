import * as fs from 'node:fs';
import * as path from 'node:path';
import { useEditor } from '../editor/workbench';
import { Project } from '../support/project';

const RECORDS = path.join(
  process.env.CREWDECK_SHARED ?? path.resolve(__dirname, '../../../shared'),
  'crewplane-sample/records',
);

describe("Crewplane's own records, in the panel", () => {
  const { open } = useEditor();

  it('opens the finished run and the failed one', async () => {
    const project = new Project();
    for (const name of fs.readdirSync(RECORDS, { recursive: true, encoding: 'utf8' })) {
      if (fs.statSync(path.join(RECORDS, name)).isFile())
        project.write({ [`.crewplane/${name}`]: fs.readFileSync(path.join(RECORDS, name)) });
    }
    const window = await open(project.root);
    await window.showSidebar();
    await window.treeRow('Runs', 'Code Review').click();
    await window.runStatus('done · 3 of 3').waitFor();
    await window.panel.getByText('Node: review.summary').waitFor();
    await (await window.tab('Log')).getByText(/"invoker": "mock"/).waitFor();
    await window.treeRow('Runs', 'Design Review').click();
    await window.runStatus('failed · 1 of 3').waitFor();
    await window.panel
      .getByRole('alert')
      .getByText(/could not resolve fixture/)
      .waitFor();
  });
});
