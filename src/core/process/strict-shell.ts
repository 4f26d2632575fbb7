// Makes a user's shell text fail when any part of it does. `set -e` overlooks the left side of `&&` and a `$(…)` in an
// argument, and `pipefail` would fail `yes | head`. So checks are written into the text.
import * as path from 'node:path';
import { realPath } from '../files';
import { type Environment, findProgram } from './find';
import type { Exit } from './run';
import { type Chain, type Command, chainsIn, type Extent, type Pipeline } from './shell-syntax';

const SHELL = '/bin/sh';
const NOT_FOUND = 127;

/** Repeats the last status. Under `set -e`, it ends the shell if the chain before it failed. */
const CHECK_CHAIN = 'crewdeck_chain() { return $?; }; ';
/**
 * Takes two statuses for each command of a pipeline: its own, and one that is 141 (SIGPIPE) if its reader left early.
 * The trap keeps a missing program from hiding behind the failure of its reader.
 */
const CHECK_PIPE = [
  'crewdeck_pipe() { while [ $# -gt 0 ]; do case $1/$2 in 0/*|141/*|*/141) shift 2;; *) return $1;; esac; done; }',
  // A failure must not turn the yes of `a | grep -q FAIL` into a no.
  'crewdeck_search() { [ $1 = 0 ] || return $1; shift; crewdeck_pipe "$@" || exit; }',
  `trap 'case "$- \${PIPESTATUS[*]} " in *e*" ${NOT_FOUND} "*) exit ${NOT_FOUND};; esac' ERR; `,
].join('; ');

/**
 * Python and Node exit from a closed pipe as from any error. This stands between a writer and its reader. When the
 * reader has left, it gives the writer a second and 20 MB to reach its own end, and gives 141 if it has to cut it off.
 */
const RELAY = `crewdeck_relay() { { set +ex; } 2>/dev/null; ${[
  'command -p cat 2>/dev/null && return',
  'exec 3<&0 >/dev/null 2>&1',
  'PATH=/usr/bin:/bin:$PATH',
  'head -c 20000000 <&3 & drain=$!',
  '{ sleep 1 && kill $drain; } 3<&- </dev/null & timer=$!',
  'wait $drain && ! read -r -n 1 -t 1',
  'ended=$?',
  'kill $timer',
  'return $((ended ? 141 : 0))',
].join('; ')}; }; `;

/** `[ -f x ] && rm x` and `curl x && break` are ways to write `if`. */
const QUESTION = /^(?:\[\[?|!|test|which|type|command\s+-v|grep\s+(?:-\w+\s+)*-\w*q\w*)\s|^\(\(|^git\s+diff.*--quiet/;
const CONSEQUENCE = /^(?:\{\s[^}]*?[;\n]\s*|\{\s+)?(?:exit|return|break|continue)\b/;
const ASSIGNMENT = /^(\w+)(?:\[.*\])?\+?=/;
/** Where a last `[ -f x ] && a` that does nothing would pass for the failure of the whole. */
const LOOP_OR_ARGUMENT = /^(?:for|while|until)$|^crewdeck_\d+=/;

type Insertion = [offset: number, text: string];

function isQuestion(text: string, { commands, end }: Pipeline): boolean {
  return [commands[0], commands.at(-1)].some((command) => QUESTION.test(text.slice(command?.start, end)));
}

/** The substitutions whose status the shell would drop, and which mean the same if they run just before the command. */
function uncheckedIn(text: string, pipeline: Pipeline, { start, words, substitutions }: Command): Extent[] {
  if (!substitutions.length || pipeline.operator === '&' || /\$\{?\?|PIPESTATUS/.test(words.join(' '))) return [];
  // In `[ -z "$(grep x f)" ]`, to find nothing is the answer.
  if (isQuestion(text, pipeline) && (pipeline.operator || /^!|grep\s/.test(text.slice(pipeline.start, pipeline.end))))
    return [];
  const onlyAssigns = words.every(
    (word, index) => ASSIGNMENT.test(word) || /^\d$|^&?[<>]/.test(word) || /^&?[<>]/.test(words[index - 1] ?? ''),
  );
  return substitutions.slice(0, onlyAssigns ? -1 : undefined).filter((each) => {
    const assigned = ASSIGNMENT.test(words[0] ?? '') ? text.slice(start, each.start).match(/\w+(?==\S*\s)/g) : null;
    return !assigned?.some((name) => text.slice(each.start, each.end).includes(name));
  });
}

/** `a "$(b)"` becomes `{ v=$(b); a "$v"; }`, so that `a` does not start if `b` fails. */
function withSubstitutionsFirst(original: string): string {
  let text = original;
  for (let count = original.match(/\$\(|`/g)?.length ?? 0; count > 0; count--) {
    const [found] = chainsIn(text)
      .flatMap(({ pipelines, inCondition }) => (inCondition ? [] : pipelines))
      .flatMap((pipeline) =>
        pipeline.commands.map((command) => ({ command, first: uncheckedIn(text, pipeline, command)[0] })),
      )
      .filter(({ first }) => first);
    if (!found?.first) break;
    const { command, first } = found;
    const name = `crewdeck_${count}`;
    const rest = `${text.slice(command.start, first.start)}\${${name}}${text.slice(first.end, command.end)}`;
    text = `${text.slice(0, command.start)}{ ${name}=${text.slice(first.start, first.end)}; ${rest}; }${text.slice(command.end)}`;
  }
  return text;
}

/** Whether the chain is within a loop, an argument or the writer of a pipe, and no `||` waits for its status. */
function isOnlyOutput({ start, end }: Extent, all: readonly Pipeline[]): boolean {
  const holds = (outer: Extent): boolean => outer.start < start && end <= outer.end;
  const around = all.filter(holds);
  const isWriter = (command: Command, index: number, { length }: Command[]): boolean =>
    holds(command) && (index < length - 1 || LOOP_OR_ARGUMENT.test(command.words[0] ?? ''));
  return around.every(({ operator }) => operator !== '||') && around.some(({ commands }) => commands.some(isWriter));
}

/** What goes before the chain, and what goes after its pipelines. */
function chainChecks(
  text: string,
  { pipelines, inCondition }: Chain,
  all: readonly Pipeline[],
): [Insertion[], Insertion[]] {
  const [head, last] = [pipelines[0], pipelines.at(-1)];
  if (inCondition || !head || !last || CONSEQUENCE.test(text.slice(last.start, last.end))) return [[], []];
  // What follows the last `||` runs or not on the author's own terms.
  const afterOr = pipelines.findLastIndex(({ operator }) => operator === '||') + 1;
  const work = pipelines.findIndex((pipeline, index) => index >= afterOr && !isQuestion(text, pipeline));
  const before: Insertion[] = [];
  const after: Insertion[] = [];
  // A `!` on its own asserts something, although `set -e` overlooks it.
  const asserts = pipelines.length === 1 && text[head.start] === '!';
  if (asserts || (work !== -1 && work < pipelines.length - 1)) {
    before.push([(work > afterOr ? (pipelines[work] ?? head) : head).start, '{ ']);
    // `a; crewdeck_chain && b` means `a && b`, and leaves `set -e` on within `a`.
    after.push(...pipelines.slice(work, -1).map(({ end }): Insertion => [end, '; crewdeck_chain ']));
    after.push([last.end, '; crewdeck_chain; }']);
  }
  const question = !afterOr && pipelines[work - 1];
  if (question && isOnlyOutput({ start: head.start, end: last.end }, all)) {
    before.push([head.start, 'if ']);
    after.push([question.end, '; then : '], [last.end, '; fi']);
  }
  return [before, after];
}

function pipeChecks(text: string, { commands, start, end, operator }: Pipeline): Insertion[] {
  if (commands.length < 2) return [];
  const status = (position: number): string => `\${PIPESTATUS[${position}]}`;
  const statuses = commands.map(
    (_, index) => `${status(2 * index)} ${index < commands.length - 1 ? status(2 * index + 1) : 0}`,
  );
  const isSearch = operator !== '||' && /^(?:[ef]?grep|rg)\s/.test(text.slice(commands.at(-1)?.start, end));
  const check = isSearch ? `crewdeck_search ${status(2 * commands.length - 2)}` : 'crewdeck_pipe';
  return [
    commands[0]?.words[0] === '!' ? [start + 1, ' { '] : [start, '{ '],
    ...commands.slice(1).map((reader): Insertion => [reader.start, 'crewdeck_relay | ']),
    [end, `; ${check} ${statuses.join(' ')}; }`],
  ];
}

/** Those at one offset keep their order. */
function inserted(text: string, insertions: Insertion[]): string {
  const sorted = insertions.sort((a, b) => a[0] - b[0]);
  const pieces = sorted.map(([offset, added], index) => text.slice(sorted[index - 1]?.[0] ?? 0, offset) + added);
  return pieces.join('') + text.slice(sorted.at(-1)?.[0] ?? 0);
}

/** cmd.exe stops reading at the first line break, so the lines become one. */
export function asOneLine(text: string): string {
  const lines = text
    .replace(/\^\r?\n/g, '')
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => line && !/^(?:@?rem(?:\s|$)|::)/i.test(line));
  return lines
    .map((line, index) => {
      const isInBlock = line.endsWith('(') || line.startsWith(')');
      // These would take in the lines that follow, or the space before `&&`.
      const needsBrackets = lines.length > 1 && !isInBlock && /^@?(?:if|for|set)\s|&|\|\|/i.test(line);
      const joint = !index ? '' : line.startsWith(')') || lines[index - 1]?.endsWith('(') ? ' ' : ' && ';
      return joint + (needsBrackets ? `(${line})` : line);
    })
    .join('');
}

/** What to run for `text`. All that is added goes on existing lines, so the shell's errors name the right one. */
export function strictCommand(written: string, cwd: string, environment: Environment): string | string[] {
  if (process.platform === 'win32') return asOneLine(written);
  const text = withSubstitutionsFirst(written);
  const chains = chainsIn(text);
  const pipelines = chains.flatMap((chain) => chain.pipelines);
  const ofChains = chains.map((chain) => chainChecks(text, chain, pipelines));
  const ofPipes = pipelines.flatMap((pipeline) => pipeChecks(text, pipeline));
  const script = (start: string, checks: Insertion[]): string => {
    const all = [...ofChains.flatMap(([before]) => before), ...checks, ...ofChains.flatMap(([, after]) => after)];
    return `${start}${CHECK_CHAIN}set -e; ${inserted(text, all)}`;
  };
  // Only bash tells the status of each side of a pipe. It takes on the ways of the shell that it stands in for.
  const bash = findProgram('bash', cwd, { ...environment, PATH: `/bin:/usr/bin:${environment.PATH ?? ''}` });
  if (!bash) return [SHELL, '-c', script(ofPipes.length ? 'set -o pipefail; ' : '', [])];
  const echoesEscapes = process.platform === 'darwin' || path.basename(realPath(SHELL)) === 'dash';
  const options = `shopt -s inherit_errexit${echoesEscapes ? ' xpg_echo' : ''} 2>/dev/null; `;
  return [bash.file, '--norc', '-c', script(options + RELAY + CHECK_PIPE, ofPipes), SHELL];
}

/** `said` is the end of its output: a test runner may exit with the shell's code for reasons of its own. */
export function lacksProgram(exit: Exit, said: string): boolean {
  if (exit.kind !== 'exit') return exit.kind === 'not-started';
  if (process.platform === 'win32') return exit.code === 9009 || /is not recognized as an internal or/.test(said);
  return exit.code === NOT_FOUND && (!said.trim() || /not found|no such file/i.test(said));
}
