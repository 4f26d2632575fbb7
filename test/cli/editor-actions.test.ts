import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { beginEditorAction, beginSave, endEditorAction } from '../../src/core/service/changes';
import { Crew, step, waitFor } from '../support/crew';
import { until } from '../support/project';
import { picture } from '../support/tree';

/** Does to a project what the editor does, and tells the core in the same way. */
function editorOf(crew: Crew) {
  const { root } = crew;
  return {
    save(path: string, text: string) {
      const before = beginSave(root, path);
      crew.write({ [path]: text });
      return endEditorAction(root, { kind: 'save', path, before, after: Buffer.from(text) });
    },
    move(path: string, to: string) {
      beginEditorAction(root, [path, to]);
      fs.renameSync(crew.path(path), crew.path(to));
      return endEditorAction(root, { kind: 'move', path, to });
    },
    delete(path: string) {
      beginEditorAction(root, [path]);
      fs.rmSync(crew.path(path), { recursive: true });
      return endEditorAction(root, { kind: 'delete', path });
    },
  };
}

/** A run whose first stage does `first`, waits for the user, and does `last`. A second stage changes nothing. */
async function afterEditing(files, [first, last = ':']: string[], user, { git = true } = {}) {
  const script = `${first}; : > "$OUTSIDE/ready"; ${waitFor('go')}; ${last}; echo done`;
  const crew = new Crew([step('one'), step('two', ['one'])], { files, scripts: { 'a@one': script }, git });
  const { done } = crew.start(['run']);
  await until(() => crew.has('../ready'));
  await user(editorOf(crew), crew);
  crew.write({ '../go': '' });
  assert.equal((await done).code, 0);
  return crew;
}

async function undone(crew: Crew) {
  const after = picture(crew.root);
  await crew.expect(0, 'undo');
  const { 'app.txt': _, ...files } = picture(crew.root);
  await crew.expect(0, 'redo');
  assert.deepEqual(picture(crew.root), after);
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [name, text.slice('644 '.length)]));
}

describe('what the user does in the editor while a stage runs', () => {
  for (const git of [true, false]) {
    it(`is theirs for the lines that a save changed ${git ? 'in' : 'outside'} Git`, async () => {
      const files = { apart: 'a\nb\nc\nd\n', beside: 'a\r\nb\r\n', same: 'a\nb\n', untouched: 'a\n', wiped: 'a\n' };
      const first = `sed -i 's/^a/A/' apart beside untouched; printf 'A\\nB\\n' > same; printf 'x\\ny\\n' > added`;
      const last = 'echo E >> apart; echo a > wiped';
      const user = async (editor) => {
        await editor.save('apart', 'A\nb\nmine\nd\n');
        await editor.save('apart', 'A\nb\nmine, twice\nd\n');
        await editor.save('beside', 'A\r\nmine\r\n');
        await editor.save('same', 'A\nmine\n');
        await editor.save('untouched', 'A\n');
        await editor.save('added', 'x\nmine\ny\n');
        await editor.save('wiped', 'a\nmine\n');
        await editor.save('own', 'mine\n');
      };
      const crew = await afterEditing(files, [first, last], user, { git });
      assert.doesNotMatch(await crew.expect(0, 'diff'), /^\+mine/m);
      assert.deepEqual(await undone(crew), {
        apart: 'a\nb\nmine, twice\nd\n',
        beside: 'a\r\nmine\r\n',
        same: 'a\nmine\n',
        untouched: 'a\n',
        added: 'mine\n',
        wiped: 'a\nmine\n',
        own: 'mine\n',
      });
      assert.deepEqual(crew.recordsWith('mine, twice'), []);
    });
  }

  it('is theirs for moves and deletes, of files and of folders', async () => {
    const files = { '.gitignore': 'src/key\nhidden\n', 'src/a': 'a\n', 'src/b': 'b\n', 'src/key': 'key', hidden: 'h' };
    const first = 'echo x | tee -a src/a one old/a > src/new';
    const crew = await afterEditing(
      { ...files, one: '1\n', 'old/a': 'a\n', 'old/b': 'b' },
      [first, 'echo y >> lib/b'],
      async (editor) => {
        await editor.move('src', 'lib');
        await editor.move('one', 'two');
        await editor.save('two', '0\n1\nx\n');
        await editor.move('hidden', 'shown');
        await editor.delete('old');
      },
    );
    assert.deepEqual(await undone(crew), {
      '.gitignore': files['.gitignore'],
      'lib/a': 'a\n',
      'lib/b': 'b\n',
      'lib/key': 'key',
      two: '0\n1\n',
      shown: 'h',
    });
  });

  it("fails no stage where the user takes out another's edit", async () => {
    const crew = new Crew([step('quick'), step('slow')], {
      scripts: {
        'a@quick': 'echo quick >> app.txt; echo done',
        'a@slow': `${waitFor('go')}; sed -i '1i slow' app.txt; echo done`,
      },
    });
    const { done } = crew.start(['run']);
    await crew.until('node_finished', 'quick');
    await editorOf(crew).save('app.txt', 'one\n');
    crew.write({ '../go': '' });
    assert.equal((await done).code, 0);
    assert.match(await crew.expect(0, 'diff', 'latest', 'slow'), /^\+slow$/m);
  });

  it('is waited for where the stage ends in the middle of a save', async () => {
    const crew = await afterEditing({ file: 'a\n' }, [':', 'echo agent >> file'], async (_, crew: Crew) => {
      const before = beginSave(crew.root, 'file');
      crew.write({ file: 'a\nmine\n', '../go': '' });
      await until(() => crew.read('file').includes('agent'));
      await crew.expect(0, 'runs', 'list');
      await endEditorAction(crew.root, { kind: 'save', path: 'file', before, after: Buffer.from('a\nmine\n') });
    });
    assert.equal(
      await crew.expect(0, 'diff', 'latest', 'two', '--name-only').then((said) => /^file$/m.test(said)),
      false,
    );
    assert.deepEqual(await undone(crew), { file: 'a\nmine\n' });
  });

  it('leaves the whole file to the user where the editor never says what it saved', async () => {
    const crew = await afterEditing({ file: 'a\n' }, ['echo agent >> file'], (_, crew: Crew) => {
      beginSave(crew.root, 'file');
      crew.write({ file: 'mine\na\nagent\n' });
    });
    assert.match(await crew.expect(0, 'undo'), /Left alone: file, because you changed it/);
    assert.equal(crew.read('file'), 'mine\na\nagent\n');
  });
});
