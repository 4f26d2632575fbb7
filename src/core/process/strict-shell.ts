// Makes a user's shell text fail when any part of it does. `set -e` overlooks the left side of `&&`, dash has no
// `pipefail`, and that option would fail `yes | head` and turn conditions around. So checks are written into the text.
import * as path from 'node:path';
import { realPath } from '../files';
import { type Environment, findProgram } from './find';
import type { Exit } from './run';
import { type Chain, chainsIn, type Pipeline } from './shell-syntax';

const SHELL = '/bin/sh';
const NOT_FOUND = 127;

/** Under `set -e`, this ends the shell if the chain before it failed. */
const CHECK_CHAIN = 'crewdeck_chain() { return $?; }; ';
/**
 * Takes two statuses for each command of a pipeline: its own, and one that is 141 (SIGPIPE) if its reader left early.
 * The trap keeps a missing program from hiding behind the failure of its reader.
 */
const CHECK_PIPE = [
  'crewdeck_pipe() { while [ $# -gt 0 ]; do case $1/$2 in 0/*|141/*|*/141) shift 2;; *) return $1;; esac; done; }',
  `trap 'case "$- \${PIPESTATUS[*]} " in *e*" ${NOT_FOUND} "*) exit ${NOT_FOUND};; esac' ERR; `,
].join('; ');

/**
 * Python and Node exit from a closed pipe as from any error. This stands between such a writer and `head`. When `head`
 * has left, it gives the writer a second and 20 MB to reach its own end, and gives 141 if it has to cut it off.
 */
const RELAY = `crewdeck_relay() { set +e; ${[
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
const CONSEQUENCE = /^(?:\{\s[^}]*?[;\n]\s*|\{\s+)?(?:exit|return|break|continue)\b|^\w+=\w*$/;
const LEAVES_EARLY = /^(?:head\b|grep\s+(?:-\w+\s+)*-\w*q)/;

type Insertion = [offset: number, text: string];

function chainChecks(text: string, chain: Chain): Insertion[] {
  const isQuestion = ({ starts, end }: Pipeline): boolean =>
    [starts[0], starts.at(-1)].some((start) => QUESTION.test(text.slice(start, end)));
  // What follows the last `||` runs or not on the author's own terms.
  const afterOr = chain.findLastIndex(({ operator }) => operator === '||') + 1;
  const work = chain.findIndex((pipeline, index) => index >= afterOr && !isQuestion(pipeline));
  const [first, last] = [chain[afterOr && work === afterOr ? 0 : work], chain.at(-1)];
  if (!first || !last || work === chain.length - 1 || CONSEQUENCE.test(text.slice(last.starts[0], last.end))) return [];
  return [
    [first.starts[0] ?? 0, '{ '],
    [last.end, '; crewdeck_chain; }'],
  ];
}

function pipeChecks(text: string, { starts, end }: Pipeline): Insertion[] {
  const [first = 0] = starts;
  if (starts.length < 2 || text[first] === '!') return [];
  const relays: Insertion[] = [];
  const statuses = starts.map((_, index) => {
    const position = index + relays.length;
    const status = (offset: number): string => `\${PIPESTATUS[${position + offset}]}`;
    const reader = starts[index + 1];
    if (reader === undefined) return `${status(0)} 0`;
    if (!LEAVES_EARLY.test(text.slice(reader, end))) return `${status(0)} 0`;
    relays.push([reader, 'crewdeck_relay | ']);
    return `${status(0)} ${status(1)}`;
  });
  return [[first, '{ '], ...relays, [end, `; crewdeck_pipe ${statuses.join(' ')}; }`]];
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
export function strictCommand(text: string, cwd: string, environment: Environment): string | string[] {
  if (process.platform === 'win32') return asOneLine(text);
  const chains = chainsIn(text);
  const ofChains = chains.flatMap((chain) => chainChecks(text, chain));
  const ofPipes = chains.flat().flatMap((pipeline) => pipeChecks(text, pipeline));
  const script = (start: string, checks: Insertion[]): string =>
    `${start}${CHECK_CHAIN}set -e; ${inserted(text, [...checks, ...ofChains])}`;
  if (!ofPipes.length) return [SHELL, '-c', script('', [])];
  // Only bash tells the status of each side of a pipe. It takes on the ways of the shell that it stands in for.
  const bash = findProgram('bash', cwd, { ...environment, PATH: `/bin:/usr/bin:${environment.PATH ?? ''}` });
  if (!bash) return [SHELL, '-c', script('set -o pipefail; ', [])];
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
