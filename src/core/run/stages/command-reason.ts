import { stripVTControlCharacters } from 'node:util';
import { summarise } from '../../agents/failure';
import { clip } from '../../text';

/** What package managers and build tools print around the output of the program that they ran. */
const WRAPPING =
  /^(npm (error|ERR!|warn|notice)|> |g?make(\[\d+\])?: (\*\*\* \[|Leaving)|error Command failed|info Visit|ELIFECYCLE|error: (could not compile|test failed, to rerun|aborting due|script ".*" exited))/;
/** npm's own complaint comes before its advice, amid fields such as the path of its log. */
const NPM_COMPLAINT =
  /^npm (error|ERR!) (?!(code|syscall|path|errno|command|workspace|location|Lifecycle script|A complete log|Log files) ).*\p{L}/u;
/** A compiler's or a test runner's account of one fault, as opposed to its totals. */
const FAULT = /^\w*(Error|Exception)( \[\w+\])?: |\berror( \w+|\[\w+\])?: .*\w|^(FAILED |not ok |--- FAIL: )/;

/** The line of a failed command's output that most likely says why. */
export function reasonIn(output: string): string {
  const lines = stripVTControlCharacters(output.slice(-20_000))
    .split('\n')
    .map((line) => line.trim());
  const own = lines.filter((line) => !WRAPPING.test(line));
  const named = own.findLast((line) => FAULT.test(line)) ?? lines.find((line) => NPM_COMPLAINT.test(line));
  return named ? clip(named, 400) : summarise(own.join('\n')) || summarise(output);
}
