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
      'if { echo FAIL; bad; } | grep -q FAIL; then exit 1; fi',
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
      '(cd .; bad; echo a) && echo built',
      'f() { bad; echo a; }; true && f && echo built',
      '[ -d . ] && { bad; echo a; } && echo built',
      'bad && OK=1',
      'export V=$(bad)',
      'f() { local v="$(bad)"; }; f',
      'echo "built $(bad | cat)"',
      'echo built `bad | cat`',
      'echo built $(echo "$(bad)") | cat',
      'V=$(bad) echo built',
      'x="$(bad)$(true)"',
      'for x in a $(bad); do echo built; done',
      'case $(bad) in *) echo built;; esac',
      'test -z "$(bad)"',
      'for x in a; do [ -d . ] && bad; done | cat',
      'if bad | cat; then echo built; else exit $?; fi',
      'set -euo pipefail\nbad',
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
      ['if yes | grep -q y; then echo seen; fi', 'seen\n'],
      ['! false | cat', ''],
      ['set -euo pipefail', ''],
      ['python3 -c "for i in range(10**5): print(i)" | sed 1q', '0\n'],
      ['python3 -c "while True: print(1)" | cat | head -n 1', '1\n'],
      ['for f in . none; do [ -d $f ] && echo $f; done | sort', '.\n'],
      ['echo none | while read f; do [ -d $f ] && cd $f && ls; done', ''],
      ['echo "a$([ -f none ] && echo b)"', 'a\n'],
      ['x=$([ -f none ] && echo b) || echo none', 'none\n'],
      ['f() { [ -f none ] && echo a; }; f || echo b', 'b\n'],
      ['echo "$(false)a" || echo b', 'a\n'],
      ['[ -z "$(echo a | grep b)" ]; [ -n "$(false)" ] && echo a', ''],
      [`x=a; echo \${x:-$(false)}`, 'a\n'],
      ['A=a B=$(echo $A) C=$(echo c); echo $B$C', 'ac\n'],
      ['printf "<%s>" $(echo a b) "$(echo c d)"x; echo', '<a><b><c dx>\n'],
      [`a=( $(echo b c) ); for x in $(echo d) \${a[1]}\ndo echo $x; done`, 'd\nc\n'],
      ['echo a | echo "$(cat)$(cat <<E\nb\nE\n)"', 'ab\n'],
      ['set +e; false; echo $? $(true); x=$(exit 3); echo $?; false && echo a && echo b', '1\n3\n'],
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

  it('fails at a negation that does not hold, and at a question that ends it', () => {
    for (const text of ['! true; echo built', '! echo a | grep -q a; echo built', '[ -f none ] && echo built'])
      assert.deepEqual([run(text).status, run(text).stdout], [1, ''], text);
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
