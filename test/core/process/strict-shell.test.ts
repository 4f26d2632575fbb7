import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { asOneLine, lacksProgram, strictCommand } from '../../../src/core/process/strict-shell';
import { scratchFolder } from '../../support/project';

function run(text: string) {
  const cwd = scratchFolder();
  const [program, ...args] = strictCommand(text, cwd, process.env);
  return spawnSync(program, args, { cwd, encoding: 'utf8' });
}

describe('a command in the shell', () => {
  it('fails with the code of whichever part fails, and goes no further', () => {
    const failing = [
      'bad',
      'true; bad',
      'bad | cat',
      'bad | true',
      'bad | head -n 1',
      '{ seq 100000; bad; } | head -n 1',
      'echo a | bad | cat',
      'bad 2>&1 |\n  tee log # keep it',
      'bad && echo built',
      'true && bad && echo built',
      'bad | cat && echo built',
      'true && bad | cat && echo built',
      '[ -d . ] && bad && echo built',
      'false || bad && echo built',
      'x=$(bad | cat)',
      'x="$(bad; echo a)"',
      '(bad | cat)',
      '{ bad; echo a; } | cat',
      'for x in a b; do bad | cat; done',
      'for x in a b; do bad; done | cat',
      'echo a | while read x; do bad; echo; done',
      'if true; then bad | cat; fi',
      'if false; then :; elif true; then bad && :; fi',
      'case a in b|a) bad | cat;; esac',
      'f() {\n bad | cat\n}\nf',
      'f()\n{ bad | cat; }; f',
      "cat <<E\nit's\nE\nbad | cat",
      'bad <<E | cat\ntext\nE',
    ];
    for (const text of failing) {
      const { status, stdout } = run(`bad() { return 7; }\n${text}\necho went on`);
      assert.deepEqual([status, /went on|built/.test(stdout)], [7, false], text);
    }
  });

  it('keeps the meaning of ordinary idioms', () => {
    const idioms = [
      ['echo a | grep -q x || true', ''],
      ['false | cat || echo handled', 'handled\n'],
      ['yes | head -n 1', 'y\n'],
      ['yes | cat | sed 1q', 'y\n'],
      ['x=$(yes | head -n 1); echo "$x"', 'y\n'],
      ['yes | grep -q y && echo found', 'found\n'],
      ['while :; do echo y; done | head -n 1', 'y\n'],
      ['python3 -c "while True: print(1)" | head -n 1', '1\n'],
      ['if (echo FAIL; exit 1) | grep -q FAIL; then echo seen; fi', 'seen\n'],
      ['! echo a | grep b', ''],
      ['[ -f none ] && rm none', ''],
      ['command -v none && none && none', ''],
      ['for i in 1 2; do expr $i = 2 >/dev/null && break; done; echo $i', '2\n'],
      ['ls | grep TODO && { echo found; exit 1; }', ''],
      ['while sleep 0.05; do echo y; done | head -n 1', 'y\n'],
      ['false && echo a || echo b', 'b\n'],
      ['f() { false && true; }; if f; then echo a; else echo b; fi', 'b\n'],
      ['{ false && true; } || echo b', 'b\n'],
      ['mkdir sub && cd sub\nbasename "$PWD"', 'sub\n'],
      ["cat <<'E' | tr a b\na | 'c && d\nE", "b | 'c && d\n"],
      ['cat <<-E && echo b\n\ta | c\n\tE', 'a | c\nb\n'],
      [`echo 'a | b' "c && d" e\\|f \${x:-g|h} $((1|2)) # i | 'j`, 'a | b c && d e|f g|h 3\n'],
      ['echo "$(echo "a|b" | tr -d "|")" `echo c | cat`', 'ab c\n'],
      ['case b in (a|b) echo in | cat ;; *) echo out; esac', 'in\n'],
      ['echo if done } | cat', 'if done }\n'],
      ['{ (echo a | cat) }; if (true) then echo b | cat; fi', 'a\nb\n'],
      ['echo a \\\n  | cat >| out; cat out', 'a\n'],
      ['echo a | cat & wait', 'a\n'],
      ['set +e; false | cat; echo $?', '1\n'],
    ];
    for (const [text, printed] of idioms) {
      const { status, stdout } = run(`${text}\necho end`);
      assert.deepEqual([status, stdout], [0, `${printed}end\n`], text);
    }
  });

  it('tells a missing program from a failing one', () => {
    const lacks = (text: string) => {
      const { status, stdout, stderr } = run(text);
      return lacksProgram({ kind: 'exit', code: status }, stdout + stderr);
    };
    for (const text of ['none --all', './none', 'echo a\nnone\necho b', 'none | grep a', 'none 2>/dev/null && true'])
      assert.ok(lacks(text), text);
    for (const text of ['echo "user not found"; exit 1', 'echo "127 tests failed"; exit 127'])
      assert.ok(!lacks(text), text);
  });

  it('is one line for cmd.exe', () => {
    assert.equal(
      asOneLine('npm ci\r\n\r\nrem why\r\nset A=1\r\nif exist x (\r\n  one\r\n  two ^\r\n--all\r\n)\r\na || b\r\n'),
      'npm ci && (set A=1) && if exist x ( one && two --all ) && (a || b)',
    );
  });
});
