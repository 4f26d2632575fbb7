import assert from 'node:assert/strict';
import { ANSWER, APPROVE, Crew, command, gate, HANG, loop, OBJECT, step, turns } from '../support/crew';
import { MAIN, until } from '../support/project';

const EDITS = `echo "turn $turn" >> app.txt; ${ANSWER}`;
const INCLUDES = { look: '{{file:app.txt}}', edit: '{{file:app.txt}}', after: '{{file:app.txt}}' };
const FIRST = [step('look'), step('edit', ['look'])];

describe('a run that edits a file which its prompts include', () => {
  it('goes on past a gate, and later stages get the new text', async () => {
    const crew = new Crew([...FIRST, gate('ok', ['edit']), step('after', ['ok'])], {
      prompts: INCLUDES,
      scripts: { 'a@edit': EDITS },
    });
    await crew.run(3, ['a@look', 'a@edit']);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@after']);
    assert.match(crew.prompt('a@after', 1), /turn 1/);
    assert.match(await crew.expect(0, 'run', '--dry-run'), /look would run: it includes app\.txt, which changed/);
  });

  it('retries only a failed command, also through an input stage and after a fix by hand', async () => {
    const text = { id: 'text', mode: 'input', source: '{{file:app.txt}}' };
    const crew = new Crew([text, step('edit', ['text']), command('check', ['edit'], 'grep -q fixed app.txt')], {
      scripts: { 'a@edit': EDITS },
    });
    await crew.run(1, ['a@edit']);
    await crew.run(1, []);
    crew.write({ 'app.txt': 'fixed\n' });
    assert.match(await crew.expect(0, 'run', '--dry-run'), /edit would run/);
    await crew.run(0, [], '--resume');
  });

  it('gives its review one more round', async () => {
    const scripts = { 'a@edit': EDITS, 'b@edit': turns(OBJECT, OBJECT, APPROVE) };
    const crew = new Crew([loop('edit')], { prompts: INCLUDES, scripts });
    await crew.run(1, ['a@edit', 'b@edit', 'a@edit', 'b@edit']);
    await crew.run(0, ['a@edit', 'b@edit'], '--one-more-round', 'edit');
  });

  it('resumes after it was killed in the stage that edits', async () => {
    const scripts = { 'a@edit': turns(`echo two > app.txt; ${HANG}`, ANSWER) };
    const crew = new Crew(FIRST, { prompts: INCLUDES, scripts });
    const { child, done } = crew.start(['run']);
    await until(() => crew.read('app.txt') === 'two\n');
    child.kill('SIGKILL');
    await done;
    crew.calls();
    await crew.run(0, ['a@edit']);
  });

  it('still runs a stage again for a file that only the user changed, or for its own prompt', async () => {
    const prompts = { look: '{{file:app.txt}} {{file:task.txt}} Look' };
    const crew = new Crew([...FIRST, gate('ok', ['edit'])], {
      prompts,
      scripts: { 'a@edit': EDITS },
      files: { 'task.txt': 'a' },
    });
    await crew.run(3, ['a@look', 'a@edit']);
    crew.write({ 'task.txt': 'b' });
    await crew.run(3, ['a@look', 'a@edit']);
    crew.edit(MAIN, 'Look', 'See');
    await crew.run(3, ['a@look', 'a@edit']);
  });
});
